"""Faults inside a job. Each function sets one up, and returns what a step calls to suffer it.

The argument is about how many milliseconds it should cost.
"""

from __future__ import annotations

import ctypes
import fcntl
import functools
import gc
import itertools
import mmap
import multiprocessing
import os
import queue
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

import npu
from common import (
    HOME_CPU,
    OTHER_CPU,
    bind,
    compute,
    name_thread,
    repeat_for,
    start_process,
    start_thread,
    take_priority,
)

Stall = Callable[[], object]

DISK = Path(os.environ["FAULT_DISK"])
MB = 1 << 20
_FORK = multiprocessing.get_context("fork")


def _nap(ms: float) -> None:
    time.sleep(ms / 1000)


def _in_turn(*actions: Stall) -> Stall:
    return lambda: [action() for action in actions]


def sleep(ms: float) -> Stall:
    return lambda: _nap(ms)


def timed_wait(ms: float) -> Stall:
    return lambda: threading.Event().wait(ms / 1000)


def python_code(ms: float) -> Stall:
    return lambda: compute(ms)


def collect(ms: float) -> Stall:
    heap = [[index] for index in range(int(ms * 15_000))]
    return lambda: (gc.collect(), len(heap))


def python_thread(_ms: float) -> Stall:
    start_thread("tokenizer", lambda: compute(100))
    return lambda: None


def native_thread(_ms: float) -> Stall:
    """Busy without the GIL, and only on a CPU that nobody else wants."""

    def work() -> None:
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        npu.native_work(5e6)

    start_thread("compressor", work)
    return lambda: None


def spinning_pool(_ms: float) -> Stall:
    for _ in range(3):
        start_thread("omp_worker", lambda: npu.native_work(5e6))
    return lambda: None


def _held_lock(ms: float, acquire: Stall, release: Stall) -> Stall:
    wanted, taken = threading.Semaphore(0), threading.Semaphore(0)
    start_thread("metrics", _in_turn(wanted.acquire, acquire, taken.release, sleep(ms), release))
    return _in_turn(wanted.release, taken.acquire, acquire, release)


def python_lock(ms: float) -> Stall:
    lock = threading.Lock()
    return _held_lock(ms, lock.acquire, lock.release)


def pthread_mutex(ms: float) -> Stall:
    libc, mutex = ctypes.CDLL(None), (ctypes.c_uint64 * 8)()
    return _held_lock(
        ms, lambda: libc.pthread_mutex_lock(mutex), lambda: libc.pthread_mutex_unlock(mutex)
    )


def condition(ms: float) -> Stall:
    """A wait that times out and is renewed, for a thread that computes without the GIL."""
    wanted, done = threading.Semaphore(0), threading.Semaphore(0)
    start_thread(
        "metrics", _in_turn(wanted.acquire, lambda: npu.native_work(ms * 1000), done.release)
    )

    def wait() -> None:
        wanted.release()
        while not done.acquire(timeout=0.004):
            pass

    return wait


def fsync(ms: float) -> Stall:
    def save() -> None:
        with (DISK / "checkpoint.pt").open("wb", buffering=0) as file:
            file.write(block)
            os.fsync(file.fileno())

    block = bytes(MB // 4)
    return lambda: repeat_for(ms, save)


def read_file(ms: float) -> Stall:
    """From the page cache, so all of it is on the CPU."""
    (DISK / "shard.bin").write_bytes(bytes(4 * MB))
    fd, buffer = os.open(DISK / "shard.bin", os.O_RDONLY), bytearray(b"x" * 4 * MB)
    return lambda: repeat_for(ms, lambda: os.preadv(fd, [buffer], 0))


def file_lock(ms: float) -> Stall:
    theirs, ours = (os.open(DISK / "cache.lock", os.O_CREAT) for _ in range(2))
    wanted, taken = _FORK.Semaphore(0), _FORK.Semaphore(0)

    def flock(fd: int, operation: int) -> Stall:
        return lambda: fcntl.flock(fd, operation)

    hold = _in_turn(flock(theirs, fcntl.LOCK_EX), taken.release, sleep(ms))
    start_process("indexer", _in_turn(wanted.acquire, hold, flock(theirs, fcntl.LOCK_UN)))
    return _in_turn(
        wanted.release, taken.acquire, flock(ours, fcntl.LOCK_EX), flock(ours, fcntl.LOCK_UN)
    )


def log_pipe(ms: float) -> Stall:
    source, sink = os.pipe()
    size = fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, mmap.PAGESIZE)
    start_process("log_reader", _in_turn(lambda: os.read(source, size), sleep(ms / 4)))
    return lambda: os.write(sink, bytes(6 * size))


def _tcp_pair() -> tuple[socket.socket, socket.socket]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        near = socket.create_connection(server.getsockname())
        return near, server.accept()[0]


def log_socket(ms: float) -> Stall:
    near, far = socket.socketpair()
    near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    start_process("log_reader", _in_turn(lambda: far.recv(4096), sleep(ms / 4)))
    return lambda: near.sendall(bytes(7 * 4096))


def page_faults(ms: float) -> Stall:
    def touch() -> None:
        with mmap.mmap(-1, 4 * MB, flags=mmap.MAP_PRIVATE) as memory:
            memory[:: mmap.PAGESIZE] = bytes(4 * MB // mmap.PAGESIZE)

    return lambda: repeat_for(ms, touch)


def reclaim(ms: float) -> Stall:
    """Walks through a mapped file that is far larger than the job's memory limit."""
    with (DISK / "weights.bin").open("w+b") as file:
        file.truncate(1024 * MB)
        memory = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    memory.madvise(mmap.MADV_RANDOM)
    offsets = itertools.cycle(range(0, len(memory), MB))

    def touch() -> None:
        start = next(offsets)
        memory[start : start + MB : mmap.PAGESIZE]

    for _ in range(64):
        touch()
    return lambda: repeat_for(ms, touch)


def _queue_loader(load: Stall, workers: int = 2, name: str = "loader") -> tuple[Stall, Stall]:
    """Returns how to ask each worker for a sample, and how to wait for them all."""
    samples = _FORK.Queue()
    requests = [_FORK.SimpleQueue() for _ in range(workers)]
    for request in requests:
        start_process(name, _in_turn(request.get, load, lambda: samples.put(bytes(1000))))
    return (
        _in_turn(*(functools.partial(request.put, None) for request in requests)),
        lambda: [samples.get(timeout=5) for _ in requests],
    )


def loader(ms: float) -> Stall:
    return _in_turn(*_queue_loader(sleep(ms)))


def loader_on_one_core(ms: float) -> Stall:
    return _in_turn(*_queue_loader(_in_turn(lambda: bind(OTHER_CPU), python_code(ms / 2)), 4))


def loader_behind_lock(ms: float) -> Stall:
    lock = _FORK.Lock()
    return _in_turn(*_queue_loader(_in_turn(lock.acquire, sleep(ms / 4), lock.release), 4))


def loader_on_disk(ms: float) -> Stall:
    return _in_turn(*_queue_loader(fsync(ms), 1))


def loader_preempted(ms: float) -> Stall:
    load = _in_turn(lambda: bind(OTHER_CPU), _summon(ms, OTHER_CPU))
    return _in_turn(*_queue_loader(load, 1))


def loader_with_relay(ms: float) -> Stall:
    ask, collect_samples = _queue_loader(sleep(ms))
    batches: queue.Queue[object] = queue.Queue()
    start_thread("pin_memory", lambda: batches.put(collect_samples()))
    return _in_turn(ask, batches.get)


def _stream_loader(ms: float, near: tuple[int, int], far: tuple[int, int]) -> Stall:
    """Each end is the descriptors that it reads and writes."""
    start_process(
        "loader", _in_turn(lambda: os.read(far[0], 1), sleep(ms), lambda: os.write(far[1], b"x"))
    )
    return _in_turn(lambda: os.write(near[1], b"x"), lambda: os.read(near[0], 1))


def loader_on_pipe(ms: float) -> Stall:
    down, up = os.pipe(), os.pipe()
    return _stream_loader(ms, (up[0], down[1]), (down[0], up[1]))


def loader_on_tcp(ms: float) -> Stall:
    near, far = (end.detach() for end in _tcp_pair())
    return _stream_loader(ms, (near, near), (far, far))


def loader_in_pool(ms: float) -> Stall:
    """The result comes by way of the pool's own handler thread."""
    pool = _FORK.Pool(2, name_thread, ("loader",))
    return lambda: pool.apply(_nap, (ms,))


def subcommand(ms: float) -> Stall:
    return lambda: subprocess.run(["sleep", str(ms / 1000)], check=True)


def _summon(ms: float, cpu: int) -> Stall:
    """Wakes a daemon that takes the CPU, and keeps the caller runnable meanwhile."""
    source, sink = os.pipe()
    start_process(
        "logshipper",
        _in_turn(
            lambda: bind(cpu),
            take_priority,
            lambda: os.read(source, 1),
            lambda: repeat_for(ms, lambda: None),
        ),
    )
    return _in_turn(lambda: os.write(sink, b"x"), python_code(0.1))


def daemon(ms: float) -> Stall:
    return _summon(ms, HOME_CPU)


def roam(_ms: float) -> Stall:
    cpus = itertools.cycle((HOME_CPU, OTHER_CPU))
    return lambda: bind(next(cpus))


def copy(ms: float) -> Stall:
    return lambda: npu.copy(int(ms * 20e6))


def allocate(ms: float) -> Stall:
    return lambda: npu.free(npu.malloc(int(ms * 64e6)))


def new_shape(ms: float) -> Stall:
    return lambda: npu.Operator("aclnnConv2d").compile(ms * 1000)
