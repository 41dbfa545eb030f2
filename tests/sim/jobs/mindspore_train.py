"""Trains a small model on the real MindSpore, or runs it as a compiled graph.

Job.tell() replaces the options while it runs, which saves an import. After each run, it prints the
allocator's own figures.
"""

# MindSpore is only in the environment that runs this.
# mypy: disable-error-code="import-not-found, misc"

from __future__ import annotations

import argparse
import gc
import json
import time
from collections.abc import Iterator
from typing import Any

import mindspore
import npu
import numpy as np
import runs
from mindspore import mint, nn

WIDTH, CLASSES, BATCH, LAYERS = 64, 10, 8, 4
WARM_UP_STEPS = 3


def parse_options(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--steps", type=int, help="how many; by default, until told otherwise")
    add("--then", choices=("exit", "wait"), default="exit", help="wait: for Job.tell()")
    add("--device-us", type=float, default=20, help="device time of a kernel")
    add("--jit", action="store_true", help="run only the forward pass, as a compiled graph")
    add("--map-ms", type=float, default=0, help="how long the dataset's map sleeps for each row")
    add("--host-ms", type=float, default=0, help="Python code that opens each step")
    add("--layer-read", action="store_true", help="read a value in each of the blocks")
    add("--collect", action="store_true", help="call gc.collect() in each step")
    add("--keep", action="store_true", help="keep each step's outputs")
    return parser.parse_args(words)


class Block(nn.Cell):
    reads_back = False

    def __init__(self) -> None:
        super().__init__()
        self.up, self.down = mint.nn.Linear(WIDTH, 4 * WIDTH), mint.nn.Linear(4 * WIDTH, WIDTH)

    def construct(self, x: Any) -> Any:
        x = mint.add(x, self.down(mint.nn.functional.gelu(self.up(x))))
        if self.reads_back:
            x.asnumpy()  # read in a layer
        return x


class Model(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.SequentialCell([Block() for _ in range(LAYERS)])
        self.head = mint.nn.Linear(WIDTH, CLASSES)

    def construct(self, x: Any) -> Any:
        return self.head(self.blocks(x))  # head


class Compiled(nn.Cell):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    @mindspore.jit  # type: ignore[untyped-decorator]
    def construct(self, x: Any) -> Any:
        return self.model(x)


def rows() -> Iterator[tuple[Any]]:
    while True:
        yield (np.ones(WIDTH, np.float32),)


class Trainer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.model = Model()
        self.compiled = Compiled(self.model)
        self.optimizer = mint.optim.AdamW(self.model.trainable_params())
        self.gradients = mindspore.value_and_grad(self.loss, None, self.optimizer.parameters)
        self.kept: list[Any] = []
        self.options = options
        dataset = mindspore.dataset.GeneratorDataset(rows, ["x"], shuffle=False)
        dataset = dataset.map(self.decode, "x", num_parallel_workers=1).batch(BATCH)
        self.batches = dataset.create_tuple_iterator(num_epochs=1)

    def decode(self, row: Any) -> Any:
        if self.options.map_ms:
            time.sleep(self.options.map_ms / 1000)  # decode
        return row

    def loss(self, x: Any) -> Any:
        return self.model(x).mean()

    def step(self) -> None:
        (x,) = next(self.batches)  # next batch
        npu.host_work(self.options.host_ms * 1000)  # augment
        if self.options.jit:
            self.compiled(x)  # run the graph
        else:
            _, gradients = self.gradients(x)  # backward
            self.optimizer(gradients)  # optimize
        if self.options.keep:
            self.kept.append(mint.zeros((WIDTH, WIDTH)))  # keep
        if self.options.collect:
            gc.collect()  # collect

    def run(self, options: argparse.Namespace, boundary: Any) -> None:
        self.options = options
        Block.reads_back = options.layer_read
        npu.set_kernel_time(options.device_us)
        for _ in runs.steps(options.steps, boundary.record, mindspore.runtime.synchronize):
            self.step()
        figures = {
            "allocated_bytes": mindspore.runtime.memory_allocated(),
            "peak_bytes": mindspore.runtime.max_memory_allocated(),
            "reserved_bytes": mindspore.runtime.memory_reserved(),
        }
        print("memory", json.dumps(figures), flush=True)


def main() -> None:
    options = parse_options()
    mindspore.set_device("Ascend", 0)
    npu.load_truth()
    trainer = Trainer(options)
    for _ in range(WARM_UP_STEPS):
        trainer.step()
    mindspore.runtime.synchronize()
    # Recording it sends no task, but passes through the pipeline in order with the launches.
    boundary = mindspore.runtime.Event()
    npu.mark_steps_by(None)
    boundary.record()
    trainer.run(options, boundary)
    while (words := runs.next_orders(wait=trainer.options.then == "wait")) is not None:
        trainer.run(parse_options(words), boundary)


if __name__ == "__main__":
    main()
