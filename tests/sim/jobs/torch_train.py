"""Trains a small model on the real torch_npu, with DDP if it has ranks.

Job.tell() replaces the options of the second group while it runs, which saves an import.
"""

# PyTorch is only in the environment that runs this.
# mypy: disable-error-code="import-not-found, misc"

from __future__ import annotations

import argparse
import collections
import contextlib
import gc
import json
import time
from typing import Any

import npu
import runs
import torch
import torch_truth
from torch import nn

VOCABULARY, WIDTH, HEADS, TOKENS = 1000, 128, 4, 64
CLASSES, PIXELS, CHANNELS = 10, 32, 16
BATCH = 8
WARM_UP_STEPS = 3


def parse_options(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument_group("fixed at the start").add_argument
    add("--model", choices=("transformer", "convnet"), default="transformer", help="AdamW or SGD")
    add("--layers", type=int, default=4, help="blocks in the model")
    add = parser.add_argument_group("for each run of steps").add_argument
    add("--steps", type=int, help="how many; by default, until told otherwise")
    add("--then", choices=("exit", "wait"), default="exit", help="wait: for Job.tell()")
    add("--device-us", type=float, default=20, help="device time of a kernel")
    add("--item", action="store_true", help="read the loss in each step")
    add("--layer-item", action="store_true", help="read a value in each of the blocks")
    add("--timers", action="store_true", help="note the forward, backward and optimizer phases")
    add("--workers", type=int, default=1, help="the DataLoader's processes")
    add("--pin", action="store_true", help="relay the batches through the pinning thread")
    add("--load-ms", type=float, default=0, help="how long a worker sleeps for each batch")
    add("--host-ms", type=float, default=0, help="Python code that opens each step")
    add("--cpu-rounds", type=int, default=0, help="of parallel work on the CPU in each step")
    add("--backward-sleep-ms", type=float, default=0, help="in a hook on the autograd thread")
    add("--collect", action="store_true", help="call gc.collect() in each step")
    add("--keep", choices=("all", "recent"), help="keep each step's loss, or the last eight")
    add("--empty-cache", action="store_true", help="give the cached blocks back in each step")
    add("--ranges", action="store_true", help="put the phases in record_function ranges")
    return parser.parse_args(words)


class Block(nn.Module):
    reads_back = False

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.projection = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Any) -> Any:
        heads = self.qkv(self.attention_norm(x)).view(BATCH, TOKENS, 3, HEADS, -1)
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        weights = (query @ key.transpose(-1, -2) * (WIDTH / HEADS) ** -0.5).softmax(-1)
        x = x + self.projection((weights @ value).transpose(1, 2).flatten(2))
        if self.reads_back:
            x.sum().item()  # read in a layer
        return x + self.mlp(self.mlp_norm(x))


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(*convolution(CHANNELS), nn.ReLU(True), *convolution(CHANNELS))

    def forward(self, x: Any) -> Any:
        return (x + self.body(x)).relu()


def convolution(inputs: int) -> list[Any]:
    return [nn.Conv2d(inputs, CHANNELS, 3, padding=1, bias=False), nn.BatchNorm2d(CHANNELS)]


def make_transformer(layers: int) -> Any:
    blocks = (Block() for _ in range(layers))
    head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY), nn.Flatten(0, 1)
    return nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *blocks, *head)


def make_convnet(layers: int) -> Any:
    blocks = (Residual() for _ in range(layers))
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(CHANNELS, CLASSES)
    return nn.Sequential(*convolution(3), nn.ReLU(True), nn.MaxPool2d(2), *blocks, *head)


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, model: str, load_ms: float) -> None:
        self.model, self.load_ms = model, load_ms

    def __iter__(self) -> Batches:
        return self

    def __next__(self) -> tuple[Any, Any]:
        if self.load_ms:
            time.sleep(self.load_ms / 1000)  # load
        if self.model == "convnet":
            return torch.rand(BATCH, 3, PIXELS, PIXELS), torch.randint(CLASSES, (BATCH,))
        tokens = torch.randint(VOCABULARY, (BATCH, TOKENS))
        return tokens, tokens.roll(-1).flatten()


class Trainer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.device = torch_truth.init()
        if options.model == "convnet":
            self.model = make_convnet(options.layers).to(self.device)
            self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1, momentum=0.9)
        else:
            self.model = make_transformer(options.layers).to(self.device)
            self.optimizer = torch.optim.AdamW(self.model.parameters())
        if torch.distributed.is_initialized():
            # All that is read back is zero. So set, DDP never compares values between ranks.
            self.model = nn.parallel.DistributedDataParallel(
                self.model, init_sync=False, find_unused_parameters=True
            )
        self.kind, self.image = options.model, torch.rand(1 << 21)
        self.configure(options)

    def configure(self, options: argparse.Namespace) -> None:
        self.options = options
        self.losses: collections.deque[Any] = collections.deque(
            maxlen=8 if options.keep == "recent" else None
        )
        Block.reads_back = options.layer_item
        npu.set_kernel_time(options.device_us)
        loader = torch.utils.data.DataLoader(
            Batches(self.kind, options.load_ms),
            batch_size=None,
            num_workers=options.workers,
            pin_memory=options.pin,
        )
        self.batches = iter(loader)

    def slow_hook(self, _gradient: Any) -> None:
        time.sleep(self.options.backward_sleep_ms / 1000)  # hook

    def augment(self) -> None:
        npu.host_work(self.options.host_ms * 1000)
        for _ in range(self.options.cpu_rounds):
            self.image.sin_()  # augment

    def train_step(self) -> None:
        batch = next(self.batches)  # next batch
        self.augment()
        inputs, labels = (part.to(self.device, non_blocking=True) for part in batch)
        timer = npu.note if self.options.timers else contextlib.nullcontext
        timer = torch.profiler.record_function if self.options.ranges else timer
        with timer("forward"):
            outputs = self.model(inputs)
        loss = nn.functional.cross_entropy(outputs, labels)  # the loss
        if self.options.backward_sleep_ms:
            loss.register_hook(self.slow_hook)
        with timer("backward"):
            loss.backward()  # backward
        with timer("optimizer"):
            self.optimizer.step()
        self.optimizer.zero_grad()
        if self.options.keep:
            self.losses.append(loss)
        if self.options.empty_cache:
            torch.npu.empty_cache()
        if self.options.item:
            loss.item()  # read the loss
        if self.options.collect:
            gc.collect()  # collect

    def run(self) -> None:
        for _ in torch_truth.steps(self.options.steps):
            self.train_step()
        figures = {
            "allocated_bytes": torch.npu.memory_allocated(),
            "peak_bytes": torch.npu.max_memory_allocated(),
            "reserved_bytes": torch.npu.memory_reserved(),
        }
        print("memory", json.dumps(figures), flush=True)


def main() -> None:
    torch.set_num_threads(2)
    trainer = Trainer(parse_options())
    # The first steps import, start and allocate much.
    for _ in range(WARM_UP_STEPS):
        trainer.train_step()
    torch.npu.synchronize()
    trainer.run()
    while (words := runs.next_orders(wait=trainer.options.then == "wait")) is not None:
        trainer.configure(parse_options(words))
        trainer.run()


if __name__ == "__main__":
    main()
