"""A training loop that is held up in the ways that its arguments name.

    held_up.py STEPS STALL...   (the stalls take turns)

The tests find its lines by the comments that end them.
"""

from __future__ import annotations

import ctypes
import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import npu

STALL_US = 30_000
STALL_S = STALL_US / 1e6
Stall = Callable[[], object]


def in_background(work: Stall) -> None:
    def run() -> None:
        ctypes.CDLL(None).prctl(15, b"neighbour")  # PR_SET_NAME
        while True:
            work()

    threading.Thread(target=run, daemon=True).start()


def collection(generation: int) -> Stall:
    # The collector follows each of the list's references twice.
    heavy = [set[None]()] * 8_000_000

    def collect() -> None:
        # Tracking it anew makes it young again, at no cost.
        ctypes.pythonapi.PyObject_GC_UnTrack(ctypes.py_object(heavy))
        ctypes.pythonapi.PyObject_GC_Track(ctypes.py_object(heavy))
        gc.collect(generation)  # collect

    return collect


class Garbage:
    """Only the collector can free it, and then calls `finalizer`."""

    def __init__(self, finalizer: Stall) -> None:
        self.cycle, self.finalizer = self, finalizer

    def __del__(self) -> None:
        self.finalizer()


def compute() -> None:
    npu.host_work(STALL_US)  # compute


def collect_garbage(finalizer: Stall) -> None:
    Garbage(finalizer)
    gc.collect(0)


def beside_collection() -> Stall:
    """Another thread is in a collection nearly all the time, asleep in a finalizer."""
    in_background(lambda: collect_garbage(lambda: time.sleep(0.04)))
    return compute


def gil() -> Stall:
    wanted, taken = threading.Semaphore(0), threading.Semaphore(0)

    def hog() -> None:
        wanted.acquire()
        taken.release()
        npu.host_work(STALL_US)

    def lose_gil() -> None:
        wanted.release()
        taken.acquire()  # lose the GIL

    sys.setswitchinterval(1)
    in_background(hog)
    return lose_gil


def sleep() -> None:
    time.sleep(STALL_S)  # sleep


def without_gil() -> Stall:
    """Runs native code while another thread has the GIL."""

    def half_busy() -> None:
        npu.host_work(2000)
        time.sleep(0.002)

    sys.setswitchinterval(0.0001)
    in_background(half_busy)
    return lambda: npu.native_work(STALL_US)


def descend(depth: int) -> None:
    return descend(depth - 1) if depth else sleep()  # descend


class Layer:
    def __init__(self, stall: Stall) -> None:
        stall()  # construct


def construct() -> None:
    """Calls a class until the interpreter inlines that, and once from C."""
    stalls: list[Stall] = [int] * 100
    for stall in [*stalls, lambda: list(map(Layer, [sleep]))]:  # call from C
        Layer(stall)  # call the class


def generated() -> Stall:
    """Each function is freed before the next is made, so they take turns at one address."""
    turns = iter(range(sys.maxsize))

    def run_new_function() -> None:
        turn = next(turns)
        scope: dict[str, Any] = {"time": time, "npu": npu}
        body = "npu.host_work(10_000); time.sleep(0.05)"
        exec(compile(f"def turn_{turn:06}(): {body}", "made.py", "exec"), scope)
        with npu.note("turn"):
            scope.pop(f"turn_{turn:06}")()

    return run_new_function


def worker() -> Stall:
    """Waits for a forked process, which collects."""
    (requests, request), (replies, reply) = os.pipe(), os.pipe()
    if os.fork() == 0:
        os.close(request)
        collect = collection(2)
        while os.read(requests, 1):
            collect()
            os.write(reply, b".")
        os._exit(0)
    return lambda: (os.write(request, b"."), os.read(replies, 1))


def in_new_thread() -> None:
    def work() -> None:
        for _ in range(3):
            sleep()
        compute()

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def named() -> Stall:
    """Two threads nap, of which one has been made to keep its attributes in a dict."""

    def nap() -> None:
        while True:
            sleep()

    for name in ("größe 1", "with a dict"):
        thread = threading.Thread(target=nap, name=name, daemon=True)
        if "dict" in name:
            vars(thread)
        thread.start()
    return int


def hang() -> None:
    """One thread waits for a lock, and the other for the device."""
    in_background(lambda: threading.Event().wait())  # wait for ever
    npu.Operator("aclnnHang", npu.HANG)()


STALLS: dict[str, Callable[[], Stall]] = {
    "gc0": lambda: collection(0),
    "gc1": lambda: collection(1),
    "gc2": lambda: collection(2),
    "finalizer": lambda: lambda: collect_garbage(compute),
    "beside_collection": beside_collection,
    "gil": gil,
    "compute": lambda: compute,
    "sleep": lambda: sleep,
    "without_gil": without_gil,
    "deep": lambda: lambda: descend(100),
    "too_deep": lambda: lambda: descend(300),
    "construct": lambda: construct,
    "generated": generated,
    "worker": worker,
    "new_thread": lambda: in_new_thread,
    "named": named,
    "hang": lambda: hang,
}


def train_step(operator: npu.Operator, name: str, stall: Stall) -> None:
    with npu.note(name):
        stall()  # stall
    for _ in range(20):
        operator()
    npu.synchronize()  # sync


def main() -> None:
    gc.disable()
    npu.init()
    operator = npu.Operator("aclnnMatmul", device_us=100)
    stalls = [(name, STALLS[name]()) for name in sys.argv[2:]]
    for step in npu.steps(int(sys.argv[1])):
        train_step(operator, *stalls[step % len(stalls)])  # step


main()  # main
