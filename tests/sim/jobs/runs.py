"""Takes a job on a real framework from one run of steps to the next, as Job.tell() orders."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import npu

ORDERS = Path(os.environ["NPU_SIM_ORDERS"])
POLL_SECONDS = 0.005


def steps(
    count: int | None, boundary: Callable[[], object], synchronize: Callable[[], object]
) -> Iterator[int]:
    """As npu.steps(). An endless run also ends at Job.tell()."""
    npu.gate()
    with npu.note("run_start"):
        boundary()
    with npu.note("run"):
        for index in itertools.count() if count is None else range(count):
            if not npu.running() or (count is None and ORDERS.exists()):
                break
            yield index
            boundary()
        synchronize()


def next_orders(wait: bool) -> list[str] | None:
    """The arguments of Job.tell(). None if there are none, or the job is to stop."""
    while wait and npu.running() and not ORDERS.exists():
        time.sleep(POLL_SECONDS)
    if not ORDERS.exists():
        return None
    words = ORDERS.read_text().split()
    ORDERS.unlink()
    return words
