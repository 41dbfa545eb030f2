"""A transformer's training loop. A step has 8 launches for each layer, and 4 more."""

from __future__ import annotations

import argparse
import contextlib
import time

import npu

FORWARD = ("aclnnLayerNorm", "aclnnMatmul", "aclnnFlashAttentionScore", "aclnnGelu")
BACKWARD = (
    "aclnnGeluBackward",
    "aclnnFlashAttentionScoreGrad",
    "aclnnMatmul",
    "aclnnLayerNormBackward",
)
OPENING = ("aclnnEmbedding",)
LOSS = ("aclnnLogSoftmax", "aclnnNLLLoss")
OPTIMIZER = ("aclnnApplyAdamW",)
# With --mixed, these take the place of built-in operators.
OTHER_ROUTES = {
    "aclnnLayerNorm": ("LayerNormV3", "aclop"),
    "aclnnFlashAttentionScore": ("triton_attention", "direct"),
    "aclnnGelu": ("aclnnSwiGluCustom", "generated"),
    "aclnnGeluBackward": ("aclnnRotaryCustom", "generated"),
    "aclnnLayerNormBackward": ("LayerNormGradV3", "aclop_v2"),
}
SIDE_STREAM = 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--steps", type=int, help="how many; by default, until told to stop")
    add("--layers", type=int, default=12, help="identical layers in a step")
    add("--step-ms", type=float, default=50, help="host time of a step, without stalls")
    add("--host-us", type=float, help="host time of a launch, in place of --step-ms")
    add("--device-us", type=float, default=100, help="device time of a launch")
    add(
        "--sync",
        choices=("none", "item", "stream", "event", "device"),
        default="stream",
        help="how each step ends",
    )
    add("--sync-layers", action="store_true", help="also sync after each forward layer")
    add("--stall-ms", type=float, default=0, help="a stall that opens each step")
    add("--stall-step", type=int, help="stall in this step only")
    add(
        "--stall-kind",
        choices=("sleep", "busy", "copy", "alloc", "compile"),
        default="sleep",
        help="what the stall is",
    )
    add("--side-stream", action="store_true", help="run backward on a second stream")
    add("--all-reduce-us", type=float, help="a collective before the optimizer")
    add("--graph-us", type=float, help="replay a graph in each step")
    add("--parked-graphs", type=int, default=0, help="graphs that are never replayed")
    add("--sqes", type=int, default=1, help="queue entries of each attention task")
    add("--ffts", action="store_true", help="attention tasks are FFTS+, with no start address")
    add("--mixed", action="store_true", help="also generated, aclop and Triton operators")
    add("--mstx", action="store_true", help="wrap each step in an mstx range")
    add("--then", choices=("exit", "idle", "hang"), default="exit", help="after the last step")
    return parser.parse_args()


class Trainer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        launches = options.layers * len(FORWARD + BACKWARD) + len(OPENING + LOSS + OPTIMIZER)
        self.host_us = options.host_us
        if self.host_us is None:
            self.host_us = options.step_ms * 1000 / launches
        names = OPENING + FORWARD + LOSS + BACKWARD + OPTIMIZER
        self.operators = {name: self.define(name) for name in names}
        self.graph = npu.Graph() if options.graph_us else None
        self.parked = [npu.Graph() for _ in range(options.parked_graphs)]

    def define(self, name: str) -> npu.Operator:
        if self.options.mixed and name in OTHER_ROUTES:
            other, route = OTHER_ROUTES[name]
            return npu.Operator(other, self.options.device_us, via=route)
        if "Attention" in name:
            kind = "ffts_plus" if self.options.ffts else "cube"
            return npu.Operator(name, self.options.device_us, kind=kind, sqes=self.options.sqes)
        kind = "cube" if "Matmul" in name else "vector"
        return npu.Operator(name, self.options.device_us, kind=kind)

    def launch(self, names: tuple[str, ...], stream: int = 0) -> None:
        for name in names:
            npu.host_work(self.host_us)
            self.operators[name](stream=stream)

    def load_batch(self) -> None:
        stall_us, kind = self.options.stall_ms * 1000, self.options.stall_kind
        with npu.note("stall"):
            if kind == "sleep":
                time.sleep(stall_us / 1e6)
            elif kind == "busy":
                npu.host_work(stall_us)
            elif kind == "copy":
                npu.copy(int(stall_us * 20_000))
            elif kind == "alloc":
                npu.free(npu.malloc(int(stall_us * 64_000)))
            else:
                self.operators[OPENING[0]].compile(stall_us)

    def forward(self) -> None:
        self.launch(OPENING)
        for _ in range(self.options.layers):
            self.launch(FORWARD)
            if self.options.sync_layers:
                npu.synchronize(0)
        if self.graph:
            self.graph.replay(self.options.graph_us)
        self.launch(LOSS)

    def backward(self) -> None:
        stream = SIDE_STREAM if self.options.side_stream else 0
        if stream:
            npu.wait_stream(stream, 0)
        for _ in range(self.options.layers):
            self.launch(BACKWARD, stream)
        if stream:
            npu.wait_stream(0, stream)
        if self.options.all_reduce_us is not None:
            npu.collective(self.options.all_reduce_us)

    def read_loss(self) -> None:
        if self.options.sync == "item":
            npu.item()
        elif self.options.sync == "event":
            npu.record_event()
            npu.synchronize_event()
        elif self.options.sync != "none":
            npu.synchronize(0 if self.options.sync == "stream" else None)

    def train_step(self, step: int) -> None:
        if self.options.stall_ms and self.options.stall_step in (None, step):
            self.load_batch()
        self.forward()
        self.backward()
        self.launch(OPTIMIZER)
        self.read_loss()


def main() -> None:
    options = parse_options()
    npu.init(streams=2 if options.side_stream else 1)
    trainer = Trainer(options)
    for step in npu.steps(options.steps):
        with npu.mstx_range(f"step {step}") if options.mstx else contextlib.nullcontext():
            trainer.train_step(step)
    if options.then == "hang":
        trainer.operators[OPENING[0]](npu.HANG)
        trainer.forward()
        npu.synchronize()
    while options.then == "idle" and npu.running():
        time.sleep(0.2)


if __name__ == "__main__":
    main()
