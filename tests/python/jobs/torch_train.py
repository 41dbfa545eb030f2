"""Trains a small model with real PyTorch, whose operators are forwarded to the simulator.

The tensors live on a PrivateUse1 device called "npu", as with torch_npu, so PyTorch starts its own
autograd and pinning threads. The values are computed on the CPU.
"""

# PyTorch is only in the environment that runs this.
# mypy: disable-error-code="import-not-found, misc"

from __future__ import annotations

import argparse
import functools
import gc
import time
from typing import Any

import npu
import torch
from torch.utils._pytree import tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend
from torch.utils.data import DataLoader

WIDTH = 16


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--steps", type=int, help="by default, until it is stopped")
    add("--layers", type=int, default=4)
    add("--device-us", type=float, default=20, help="for each operator")
    add("--workers", type=int, default=1)
    add("--load-ms", type=float, default=0, help="how long a worker sleeps for each batch")
    add("--pin", action="store_true", help="relay the batches through PyTorch's pinning thread")
    add("--backward-sleep-ms", type=float, default=0, help="in a hook on the autograd thread")
    add("--cpu-rounds", type=int, default=0, help="of parallel work on the CPU in each step")
    add("--collect", action="store_true", help="call gc.collect() in each step")
    return parser.parse_args()


OPTIONS = parse_options()


@functools.cache
def operator(name: str) -> npu.Operator:
    return npu.Operator("aclnn" + name.title().replace("_", ""), OPTIONS.device_us)


class NpuTensor(torch.Tensor):
    values: Any
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values: Any) -> Any:
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, values.shape, strides=values.stride(), dtype=values.dtype, device="npu:0"
        )
        tensor.values = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not func.is_view:
            operator(func.overloadpacket.__name__)()
        plain, named = tree_map_only(cls, lambda tensor: tensor.values, (args, kwargs or {}))
        result = func(*plain, **named)
        return args[0] if func._schema.is_mutable else tree_map_only(torch.Tensor, cls, result)


class Batch:
    def __init__(self, samples: list[Any]) -> None:
        self.values = torch.stack(samples)

    def pin_memory(self) -> Batch:
        """A CPU build has no pinned memory, so this only copies."""
        self.values = self.values.clone()
        return self


class Samples(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> Any:
        time.sleep(OPTIONS.load_ms / 1000)  # load
        return torch.full((WIDTH,), index % 7 / 7)


def make_model() -> Any:
    def block() -> Any:
        linear = torch.nn.Linear(WIDTH, WIDTH)
        for name, parameter in list(linear.named_parameters()):
            setattr(linear, name, torch.nn.Parameter(NpuTensor(parameter.detach())))
        return torch.nn.Sequential(linear, torch.nn.Tanh())

    return torch.nn.Sequential(*(block() for _ in range(OPTIONS.layers)))


def slow_hook(_gradient: Any) -> None:
    time.sleep(OPTIONS.backward_sleep_ms / 1000)  # hook


def augment(image: Any) -> None:
    for _ in range(OPTIONS.cpu_rounds):
        image.sin_()  # augment


def train_step(model: Any, optimizer: Any, batch: Batch) -> None:
    result = model(NpuTensor(batch.values))
    if OPTIONS.backward_sleep_ms:
        result.register_hook(slow_hook)
    result.square().sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    if OPTIONS.collect:
        gc.collect()  # collect


def main() -> None:
    _setup_privateuseone_for_python_backend("npu")
    torch.set_num_threads(2)
    npu.init()
    model = make_model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, foreach=False)
    loader = DataLoader(
        Samples(), num_workers=OPTIONS.workers, collate_fn=Batch, pin_memory=OPTIONS.pin
    )
    batches, image = iter(loader), torch.rand(1 << 21)
    # The first step imports and starts much.
    train_step(model, optimizer, next(batches))
    npu.synchronize()
    for _ in npu.steps(OPTIONS.steps):
        batch = next(batches)  # next batch
        augment(image)
        train_step(model, optimizer, batch)


main()
