"""What a job on the real torch_npu needs to write down its truth. All else is plain PyTorch.

import torch_truth

device = torch_truth.init()
model = torch.nn.Linear(8, 8).to(device)
for _ in torch_truth.steps(20):
    model(torch.ones(8, device=device)).sum().backward()

npu.note() works too.
"""

# PyTorch is only in the environment that runs this.
# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from typing import Any

import npu
import runs
import torch
import torch_npu


def init() -> Any:
    """Opens the job's device, and joins the other ranks if there are any."""
    index = int(os.environ.get("NPU_SIM_LOGICAL_DEVICE", os.environ.get("NPU_SIM_DEVICE", "0")))
    torch_npu.npu.set_device(index)
    npu.load_truth()
    _boundary_event()
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        meeting = f"{os.environ['NPU_SIM_HOST']}/group{os.environ.get('NPU_SIM_GROUP', '1')}"
        torch.distributed.init_process_group(
            "hccl",
            init_method=f"file://{meeting}",
            rank=int(os.environ["RANK"]),
            world_size=int(os.environ["WORLD_SIZE"]),
        )
    return torch.device("npu", index)


@functools.cache
def _boundary_event() -> Any:
    """Recording it sends no task, but passes through the task queue in order with the launches."""
    event = torch_npu.npu.Event()
    event.record()
    torch_npu.npu.synchronize()
    npu.mark_steps_by(event.npu_event)
    return event


def steps(count: int | None = None) -> Iterator[int]:
    return runs.steps(count, _boundary_event().record, torch_npu.npu.synchronize)
