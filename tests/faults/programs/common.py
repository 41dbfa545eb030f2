"""What the faulty job and its neighbours share."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

_LONGEST_CLOCK_READ_NS = 20_000

HOME_CPU, OTHER_CPU = (int(cpu) for cpu in os.environ["FAULT_CPUS"].split(","))
EXTRA_SECONDS = float(os.environ["FAULT_EXTRA_SECONDS"])


def name_thread(name: str) -> None:
    Path("/proc/thread-self/comm").write_text(name)


def bind(cpu: int, tid: int = 0) -> None:
    os.sched_setaffinity(tid, {cpu})


def compute(milliseconds: float) -> None:
    """Runs Python code. Time off the CPU does not count, as it would not for real work."""
    left_ns, then = milliseconds * 1e6, time.monotonic_ns()
    while left_ns > 0:
        now = time.monotonic_ns()
        left_ns -= min(now - then, _LONGEST_CLOCK_READ_NS)
        then = now


def repeat_for(milliseconds: float, action: Callable[[], object]) -> None:
    end = time.monotonic() + milliseconds / 1000
    while time.monotonic() < end:
        action()


def take_priority() -> None:
    """From now on, the caller preempts any ordinary thread."""
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))


def start_thread(name: str, action: Callable[[], object]) -> None:
    """Repeats the action for ever."""

    def loop() -> None:
        name_thread(name)
        while True:
            action()

    threading.Thread(target=loop, daemon=True).start()


def start_process(name: str, action: Callable[[], object]) -> None:
    """Repeats the action in a child, which is killed with the job's process group."""
    if os.fork():
        return
    try:
        name_thread(name)
        while True:
            action()
    finally:
        os._exit(1)


def start_stranger(name: str, action: Callable[[], object]) -> None:
    """As start_process(), but it is no descendant of the job, and so is not watched with it."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    start_process(name, action)
    os._exit(0)
