"""Seeded launch streams whose steps are known, one for each trait that makes steps hard to find.

    python3 tests/steps/generate.py TRAIT [--seed N] [--steps N] [--names] > stream.csv

The columns are those of a recorded launch stream, with an optional `name`. A `step` row is a true
boundary. The seed picks the model's size and speed as well as the noise.
"""

from __future__ import annotations

import argparse
import random
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

US = 1_000
MS = 1_000_000
CALL_NS = 6 * US
QUEUE_DEPTH = 1024
MAIN, BACKWARD, SIDE = 0, 1, 2

ATTENTION = ["LayerNorm", "MatMul", "MatMul", "MatMul", "ApplyRotaryPosEmb", "FlashAttention"]
FEED_FORWARD = ["MatMul", "Add", "LayerNorm", "Addmm", "Gelu", "Addmm", "Add"]
EXTRAS = ["Cast", "Mul", "Transpose", "Dropout", "Slice", "Concat", "Muls"]
OPTIMIZERS = [
    [("ApplyAdamW", 12)],
    [("ForeachMul", 2), ("ForeachLerp", 2), ("ForeachSqrt", 2), ("ForeachAddcdiv", 2)],
    [("LpNorm", 6), ("Stack", 1), ("Reciprocal", 1), ("SGD", 6)],
]


class Row(NamedTuple):
    kind: str
    start_ns: int
    dur_ns: int = 0
    thread: int = MAIN
    stream: int | None = None
    op: int | None = None
    device_start_ns: int | None = None
    device_dur_ns: int | None = None
    name: str = ""


class Job:
    """A host that launches into bounded queues, and a device that runs each in order."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.rows: list[Row] = []
        self.now = 0
        self.gap_ns = self.random.randint(25, 60) * US
        self.kernel_ns = int(self.gap_ns * self.random.choice([0.3, 0.7, 1.6]))
        self.anonymous = False
        self.ops: dict[tuple[str, int], int] = {}
        self.queues: dict[int, deque[int]] = {}

    def pause(self, mean_ns: float) -> None:
        self.now += int(mean_ns * self.random.lognormvariate(0, 0.15))

    def launch(
        self,
        name: str,
        *,
        variant: int = 0,
        thread: int = MAIN,
        stream: int = 0,
        kind: str = "launch",
        device_ns: int = 0,
    ) -> None:
        self.pause(self.gap_ns)
        if self.random.random() < 0.001:
            self.pause(MS)  # the scheduler
        if self.anonymous and kind == "launch":
            name, variant = "", 0
        op = self.ops.setdefault((name, variant), len(self.ops))
        ends = self.queues.setdefault(stream, deque([0], QUEUE_DEPTH))
        sent = max(self.now, ends[0] if len(ends) == QUEUE_DEPTH else 0) + CALL_NS
        begin = max(sent, ends[-1])
        length = int((device_ns or self.kernel_ns) * self.random.uniform(0.9, 1.1))
        ends.append(begin + length)
        call_ns = sent - self.now
        self.rows.append(Row(kind, self.now, call_ns, thread, stream, op, begin, length, name))
        self.now = sent

    def copy(self, name: str) -> None:
        self.launch(name, kind="memcpy")

    def sync(self, thread: int = MAIN) -> None:
        self.pause(3 * US)
        done = max([self.now, *(ends[-1] for ends in self.queues.values())]) + CALL_NS
        self.rows.append(Row("sync", self.now, done - self.now, thread))
        self.now = done

    def read_back(self) -> None:
        self.copy("CopyToHost")
        self.sync()

    def mark(self) -> None:
        self.rows.append(Row("step", self.now))


@dataclass(frozen=True)
class Traits:
    """How a model is run."""

    accumulate: int = 1
    shapes: int = 1  # how many variants each matrix kernel has
    experts: int = 0
    layer_syncs: bool = False
    input_copy: bool = True
    reads_loss: bool = True
    backward_thread: bool = True
    side_stream: bool = False
    evaluate_every: int = 0
    checkpoint_every: int = 0
    log_every: int = 0


class Model:
    """A transformer of random depth, which can train and decode."""

    def __init__(self, job: Job, traits: Traits, family: int = 0) -> None:
        self.job, self.traits, self.family = job, traits, 1000 * family
        rng = job.random
        self.layers = rng.randint(6, 12) if traits.accumulate < 8 else 4
        self.layers = 25 if traits.layer_syncs else self.layers
        self.layer = ATTENTION + rng.sample(EXTRAS, rng.randint(2, 6)) + FEED_FORWARD
        self.optimizer = rng.choice(OPTIMIZERS)
        self.shape = 0
        self.side_pending = 0

    def run(self, names: list[str], thread: int = MAIN) -> None:
        for name in names:
            shaped = name.startswith(("MatMul", "Addmm", "FlashAttention"))
            self.job.launch(name, variant=self.family + shaped * self.shape, thread=thread)
            if self.side_pending and self.job.random.random() < 0.2:
                self.side_pending -= 1
                self.job.launch("HcclAllGather", thread=SIDE, stream=1)

    def route(self, suffix: str, thread: int) -> None:
        rng = self.job.random
        self.run([f"MoeGating{suffix}"], thread)
        for _ in range(rng.randint(self.traits.experts // 2, self.traits.experts)):
            self.job.launch(f"Index{suffix}", thread=thread)
            self.job.launch(f"ExpertMatMul{suffix}", variant=rng.randrange(6), thread=thread)

    def run_layers(self, backward: bool = False) -> None:
        thread = BACKWARD if backward and self.traits.backward_thread else MAIN
        names = self.layer
        if backward:
            names = [name if name in ("MatMul", "Add") else f"{name}Grad" for name in names[::-1]]
        for _ in range(self.layers):
            self.side_pending += self.traits.side_stream
            self.run(names, thread)
            if self.traits.experts:
                self.route("Grad" * backward, thread)
            if self.traits.layer_syncs:
                self.job.sync(thread)

    def forward(self) -> None:
        self.job.pause(15 * self.job.gap_ns)
        if self.traits.input_copy:
            self.job.copy("CopyToDevice")
        self.run(["Arange", "Embedding", "Add"])
        self.run_layers()
        self.run(["LayerNorm", "MatMulHead"])

    def micro_batch(self, first: bool) -> None:
        thread = BACKWARD if self.traits.backward_thread else MAIN
        self.shape = self.job.random.randrange(self.traits.shapes)
        self.forward()
        self.run(["LogSoftmax", "NllLoss", "OnesLike"])
        self.job.pause(8 * self.job.gap_ns)
        self.run(["NllLossGrad", "LogSoftmaxGrad", "MatMul", "LayerNormGrad"], thread)
        self.run_layers(backward=True)
        self.run(["EmbeddingDenseGrad"] + ["InplaceAdd"] * (0 if first else self.layers), thread)

    def between_steps(self, step: int) -> None:
        traits = self.traits
        if step and traits.evaluate_every and step % traits.evaluate_every == 0:
            for _ in range(3):
                self.forward()
                self.run(["ArgMax", "Equal", "ReduceSum"])
                self.job.read_back()
        if step and traits.checkpoint_every and step % traits.checkpoint_every == 0:
            for _ in range(4 * self.layers):
                self.job.read_back()
            self.job.pause(100 * MS)

    def train(self, step: int) -> None:
        self.between_steps(step)
        for index in range(self.traits.accumulate):
            self.micro_batch(first=index == 0)
        self.job.pause(10 * self.job.gap_ns)
        self.run([name for name, count in self.optimizer for _ in range(count)])
        if self.traits.log_every and step % self.traits.log_every == 0:
            self.run(["ReduceMean"])
            self.job.read_back()
        if self.traits.reads_loss:
            self.job.read_back()
        self.job.mark()

    def decode(self, shape: int) -> None:
        self.shape = shape
        self.forward()
        self.run(["Softmax", "ArgMax"])
        self.job.read_back()
        self.job.mark()


Script = Callable[[Job, int], None]


def training(traits: Traits, anonymous: bool = False) -> Script:
    def script(job: Job, steps: int) -> None:
        job.anonymous = anonymous
        model = Model(job, traits)
        job.mark()
        for step in range(steps):
            model.train(step)

    return script


def accumulation(job: Job, steps: int) -> None:
    count = job.random.choice([2, 3, 4, 8])
    training(Traits(accumulate=count, backward_thread=job.random.random() < 0.5))(job, steps)


def serving(prefill_chance: float, request_tokens: int = 0, batch_sizes: int = 1) -> Script:
    def script(job: Job, steps: int) -> None:
        model = Model(job, Traits(shapes=batch_sizes))
        batch = 0
        job.mark()
        for step in range(steps):
            if job.random.random() < 0.3:
                batch = job.random.randrange(batch_sizes)
            due = request_tokens and step % request_tokens == 0
            prefill = due or job.random.random() < prefill_chance
            if prefill:
                job.pause(5 * MS)
                model.run(["Tril", "Fill", "Cumsum"])
            model.run(["SliceRequest"] * (2 * batch))
            model.decode(batch_sizes + job.random.randrange(3) if prefill else batch)

    return script


def graph_replay(pieces: int, request_tokens: int = 0) -> Script:
    def script(job: Job, steps: int) -> None:
        model = Model(job, Traits())
        job.mark()
        for step in range(steps):
            if request_tokens and step % request_tokens == 0:
                model.decode(0)  # the prefill is eager
                continue
            job.pause(2 * job.gap_ns)
            job.copy("CopyToDevice")
            for piece in range(pieces):
                if piece:
                    job.launch("PagedAttention")
                job.launch("Replay", kind="graph", device_ns=800 * US)
            job.launch("ArgMax")
            job.read_back()
            job.mark()

    return script


def simple(names: list[str], sleeps: bool) -> Script:
    """A fixed number of launches from a cycle of names, and then a sync or a sleep."""

    def script(job: Job, steps: int) -> None:
        launches = job.random.choice([23, 47, 101, 199])
        job.kernel_ns = job.kernel_ns if sleeps else 30 * MS // launches
        job.mark()
        for step in range(steps):
            job.pause(30 * MS * sleeps)
            for index in range(step * launches, (step + 1) * launches):
                job.launch(names[index % len(names)])
            if not sleeps:
                job.sync()
            job.mark()

    return script


def stall(job: Job, steps: int) -> None:
    training(Traits())(job, steps)
    at = job.random.randrange(len(job.rows) // 4, len(job.rows) // 2)
    job.rows[at:] = [delayed(row, 300 * MS) for row in job.rows[at:]]


def delayed(row: Row, delay_ns: int) -> Row:
    begin = None if row.device_start_ns is None else row.device_start_ns + delay_ns
    return row._replace(start_ns=row.start_ns + delay_ns, device_start_ns=begin)


def prologue(job: Job, steps: int) -> None:
    for _ in range(job.random.randint(50, 300)):
        job.copy("CopyToDevice")
        job.launch(job.random.choice(["Cast", "Normal", "Fill", "Uniform"]))
        if job.random.random() < 0.3:
            job.sync()
    job.pause(100 * MS)
    training(Traits())(job, steps)


def lost_items(job: Job, steps: int) -> None:
    training(Traits())(job, steps)
    job.rows = [row for row in job.rows if row.kind == "step" or job.random.random() > 0.002]


def pattern_change(job: Job, steps: int) -> None:
    training(Traits(reads_loss=False))(job, steps // 3)
    model = Model(job, Traits(), family=1)
    for _ in range(steps - steps // 3):
        model.decode(0)


def warm_up_then_syncs(job: Job, steps: int) -> None:
    """The sync that ends each early step later ends each layer."""
    job.mark()
    for _ in range(steps // 2):
        for _ in range(300):
            job.launch("Warm")
        job.sync()
        job.mark()
    model = Model(job, Traits(layer_syncs=True))
    for step in range(steps // 2):
        model.train(step)


def no_steps(job: Job, steps: int) -> None:
    """Random operators of up to three kernels, with a sync after a fixed number of them."""
    operators = [[f"Op{index}Part{part}" for part in range(1 + index % 3)] for index in range(14)]
    for _ in range(steps):
        for _ in range(20):
            for name in job.random.choice(operators):
                job.launch(name)
        job.sync()


def no_steps_skewed(job: Job, steps: int) -> None:
    """A few common kernels and many rare ones, with syncs and pauses at random."""
    kinds = job.random.choice([1, 5, 40, 600])
    weights = [1 / rank for rank in range(1, kinds + 1)]
    for _ in range(steps):
        for op in job.random.choices(range(kinds), weights, k=int(job.random.expovariate(0.03))):
            job.launch(f"Op{op}")
        if job.random.random() < 0.7:
            job.sync()
        else:
            job.pause(job.random.expovariate(1 / MS))


CYCLE = ["MatMul", "Add", "Relu", "Softmax", "Mul"]

# Each trait's script, and how many steps make one to three seconds.
TRAITS: dict[str, tuple[Script, int]] = {
    "layers": (training(Traits()), 60),
    "one_thread": (training(Traits(backward_thread=False)), 60),
    "no_syncs": (training(Traits(reads_loss=False)), 60),
    "kernels_only": (training(Traits(reads_loss=False, input_copy=False)), 60),
    "fifty_syncs": (training(Traits(layer_syncs=True)), 25),
    "accumulation": (accumulation, 20),
    "accumulation_32": (training(Traits(accumulate=32)), 6),
    "accumulation_and_shapes": (training(Traits(accumulate=4, shapes=5)), 20),
    "shapes": (training(Traits(shapes=12)), 60),
    "routing": (training(Traits(experts=8)), 45),
    "streams": (training(Traits(side_stream=True)), 60),
    "evaluation": (training(Traits(evaluate_every=10)), 55),
    "checkpoints": (training(Traits(checkpoint_every=12)), 55),
    "logging": (training(Traits(reads_loss=False, log_every=5)), 60),
    "prefill": (serving(0.15), 120),
    "fixed_requests": (serving(0, request_tokens=16), 120),
    "batch_sizes": (serving(0.05, batch_sizes=8), 120),
    "graph_replay": (graph_replay(1), 1500),
    "graph_pieces": (graph_replay(13), 150),
    "graph_and_prefill": (graph_replay(1, request_tokens=32), 1200),
    "anonymous": (training(Traits(backward_thread=False), anonymous=True), 60),
    "anonymous_syncs": (training(Traits(layer_syncs=True), anonymous=True), 25),
    "same_then_sync": (simple(["MatMul"], sleeps=False), 50),
    "same_then_sleep": (simple(["MatMul"], sleeps=True), 50),
    "cycle_then_sync": (simple(CYCLE, sleeps=False), 50),
    "cycle_then_sleep": (simple(CYCLE, sleeps=True), 50),
    "stall": (stall, 60),
    "prologue": (prologue, 60),
    "lost_items": (lost_items, 60),
    "pattern_change": (pattern_change, 105),
    "syncs_change_meaning": (warm_up_then_syncs, 70),
    "no_steps": (no_steps, 800),
    "no_steps_skewed": (no_steps_skewed, 1000),
}


def generate(trait: str, seed: int = 0, steps: int | None = None) -> list[Row]:
    script, default_steps = TRAITS[trait]
    job = Job(seed)
    script(job, steps or default_steps)
    return job.rows


def to_csv(rows: list[Row], names: bool = False) -> str:
    columns = len(Row._fields) - (not names)
    lines = [",".join(Row._fields[:columns])]
    lines += [
        ",".join(["" if cell is None else str(cell) for cell in row[:columns]]) for row in rows
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a launch stream with known steps.")
    parser.add_argument("trait", choices=TRAITS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--names", action="store_true", help="add the column of operator names")
    args = parser.parse_args()
    sys.stdout.write(to_csv(generate(args.trait, args.seed, args.steps), args.names))


if __name__ == "__main__":
    main()
