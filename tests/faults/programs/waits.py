"""Faults in which a job waits for other threads or processes. They are set up as in stalls.py."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import functools
import http.client
import http.server
import importlib.metadata
import itertools
import logging
import mmap
import multiprocessing
import os
import pickle
import random
import shutil
import socket
import struct
import subprocess
import threading
import time
import zlib
from pathlib import Path

import npu
from common import (
    HOME_CPU,
    OTHER_CPU,
    bind,
    compute,
    name_thread,
    start_process,
    start_stranger,
    start_thread,
)
from stalls import DISK, MB, Stall


def _resident(size: int) -> mmap.mmap:
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    memory[:: mmap.PAGESIZE] = b"x" * (size // mmap.PAGESIZE)
    return memory


def loader_on_socket(ms: float) -> Stall:
    here, there = multiprocessing.Pipe()

    def make_batch() -> None:
        there.recv()
        time.sleep(ms / 1000)
        there.send(b"batch")

    def next_batch() -> None:
        here.send(True)
        here.recv()

    start_process("batch_maker", make_batch)
    return next_batch


def _tracker(record: Stall, protocol: str) -> int:
    """Returns the port of a server that is no child of the job."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = protocol

        def do_POST(self) -> None:
            record()
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        start_stranger("mlflow_server", server.handle_request)
        return server.server_port


def tracker(ms: float) -> Stall:
    """On a new connection each time."""

    def store_metrics() -> None:
        compute(ms)

    port = _tracker(store_metrics, "HTTP/1.0")

    def log_metrics() -> None:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as link:
            link.request("POST", "/metrics")
            link.getresponse().read()

    return log_metrics


def slow_tracker(ms: float) -> Stall:
    """Every twentieth step, on a connection that is older than the recording."""
    port = _tracker(lambda: time.sleep(ms / 1000), "HTTP/1.1")
    link, steps = http.client.HTTPConnection("127.0.0.1", port), itertools.count(1)
    link.connect()

    def log_metrics() -> None:
        if next(steps) % 20 == 0:
            link.request("POST", "/metrics")
            link.getresponse().read()

    return log_metrics


def shared_batches(ms: float) -> Stall:
    """As in PyTorch, each batch's memory comes from the worker over a new connection."""
    listener = socket.create_server(("127.0.0.1", 0))

    def hand_over() -> None:
        with listener.accept()[0] as link:
            time.sleep(ms / 1000)
            link.send(b"x")

    def next_batch() -> None:
        with socket.create_connection(listener.getsockname()) as link:
            link.recv(1)

    start_process("pt_data_worker", hand_over)
    return next_batch


def _use_own_resolver() -> None:
    for kind in ("net", "mnt"):
        if os.path.samefile(f"/proc/self/ns/{kind}", f"/proc/{os.getppid()}/ns/{kind}"):
            raise SystemExit("start this job under `unshare --net --mount`")
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 0x9))  # SIOCSIFFLAGS: up
    for name, text in ("resolv.conf", "nameserver 127.0.0.1\n"), ("nsswitch.conf", "hosts: dns\n"):
        (DISK / name).write_text(text)
        subprocess.run(["mount", "--bind", DISK / name, f"/etc/{name}"], check=True)


def name_lookup(ms: float) -> Stall:
    _use_own_resolver()
    resolver = socket.socket(type=socket.SOCK_DGRAM)
    resolver.bind(("127.0.0.1", 53))

    def answer() -> None:
        query, asker = resolver.recvfrom(512)
        time.sleep(ms / 1000)
        header = query[:2] + struct.pack("!5H", 0x8180, 1, 1, 0, 0)
        record = struct.pack("!3HIH4B", 0xC00C, 1, 1, 0, 4, 127, 0, 0, 1)
        resolver.sendto(header + query[12:] + record, asker)

    def find_store() -> None:
        socket.getaddrinfo("store.test.", 80, socket.AF_INET)

    start_stranger("resolver", answer)
    return find_store


def _shell_named(name: str, ms: float) -> list[str]:
    """A command that computes for about so long."""
    program = shutil.copy("/bin/sh", DISK / name)
    return [str(program), "-c", f"i=0; while [ $i -lt {ms * 500:.0f} ]; do i=$((i+1)); done"]


def status_command(ms: float) -> Stall:
    command = _shell_named("git", ms)

    def current_commit() -> None:
        subprocess.run(command, capture_output=True, check=True)

    return current_commit


def kernel_compiler(ms: float) -> Stall:
    """As Triton runs it for a new shape, here by way of a script."""
    command = ["sh", "-c", '"$@"; true', "-", *_shell_named("bishengir-compile", ms)]

    def compile_for_new_shape() -> None:
        subprocess.run(command, capture_output=True, check=True)

    return compile_for_new_shape


def progress_bar(ms: float) -> Stall:
    import tqdm  # only this case pays for it

    screen, terminal = os.openpty()

    def draw() -> None:
        os.read(screen, 4096)
        time.sleep(ms / 4000)

    start_stranger("terminal", draw)
    stream = os.fdopen(terminal, "w")
    bar = tqdm.tqdm(total=10**6, file=stream, ncols=4000, ascii=True, mininterval=0, miniters=1)

    def show_progress() -> None:
        for _ in range(4):
            bar.update()

    return show_progress


def greenlets(ms: float) -> Stall:
    import greenlet

    main = greenlet.getcurrent()

    def augment() -> None:
        while True:
            until = time.thread_time() + ms / 1000
            while time.thread_time() < until:
                sum(range(3000))
            main.switch()

    return functools.partial(greenlet.greenlet(augment).switch)


def openmp_barrier(ms: float) -> Stall:
    """One thread of the team has all the work."""
    os.environ["OMP_WAIT_POLICY"] = "passive"
    openmp = ctypes.CDLL("libgomp.so.1")

    def body(_: object) -> None:
        if openmp.omp_get_thread_num():
            name_thread("omp_worker")
            npu.native_work(ms * 1000)

    region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(body)

    def parallel_sort() -> None:
        openmp.GOMP_parallel(region, None, 2, 0)

    return parallel_sort


def yielding_barrier(ms: float) -> Stall:
    """LLVM's and Intel's OpenMP wait so."""
    wanted, done, libc = threading.Semaphore(0), threading.Event(), ctypes.CDLL(None)

    def work() -> None:
        wanted.acquire()
        npu.native_work(ms * 1000)
        done.set()

    def parallel_sort() -> None:
        done.clear()
        wanted.release()
        while not done.is_set():
            libc.sched_yield()

    start_thread("omp_worker", work)
    return parallel_sort


def tokenizer_pool(ms: float) -> Stall:
    import tokenizers

    words = ["".join(random.choices("abcdefgh", k=6)) for _ in range(2000)]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=500, show_progress=False)
    tokenizer.train_from_iterator(words, trainer)
    texts = [" ".join(random.choices(words, k=200)) for _ in range(int(ms * 5))]

    def collate() -> None:
        tokenizer.encode_batch(texts)

    return collate


def optimizer_on_cpu(ms: float) -> Stall:
    state = os.urandom(MB // 16)

    def cpu_adam_step() -> None:
        until = time.thread_time() + ms / 1000
        while time.thread_time() < until:
            zlib.compress(state, 1)

    return cpu_adam_step


def version_check(ms: float) -> Stall:
    def kernel_is_new_enough() -> None:
        until = time.thread_time() + ms / 1000
        while time.thread_time() < until:
            importlib.metadata.version("pytest")

    return kernel_is_new_enough


def pickled_checkpoint(ms: float) -> Stall:
    state = [{"step": index, "name": str(index)} for index in range(2000)]

    def save_state() -> None:
        until = time.thread_time() + ms / 1000
        while time.thread_time() < until:
            pickle.dumps(state)

    return save_state


def mapped_dataset(ms: float) -> Stall:
    size, path = 32 * MB, DISK / "tokens.arrow"
    path.write_bytes(os.urandom(MB) * (size // MB))
    fd = os.open(path, os.O_RDONLY)
    os.fsync(fd)
    rows = mmap.mmap(fd, size, prot=mmap.PROT_READ)
    rows.madvise(mmap.MADV_RANDOM)
    os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
    pages = range(0, size, mmap.PAGESIZE)
    offsets = itertools.cycle(random.sample(pages, len(pages)))

    def next_batch() -> None:
        until = time.monotonic() + ms / 1000
        with npu.note("major_faults"):  # dropping the pages again is no I/O
            while time.monotonic() < until:
                rows[next(offsets)]
        rows.madvise(mmap.MADV_DONTNEED)  # as if the data were far larger than memory
        os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)

    return next_batch


def smaps_monitor(_ms: float) -> Stall:
    weights, rollup = _resident(1024 * MB), Path(f"/proc/{os.getpid()}/smaps_rollup")
    wanted, reading = multiprocessing.Semaphore(0), mmap.mmap(-1, 1)

    def read_memory_use() -> None:
        wanted.acquire()
        with rollup.open("rb", buffering=0) as file:
            reading[0] = 1
            file.read(4096)
        reading[0] = 0

    def scratch_buffer() -> None:
        wanted.release()
        while not reading[0]:
            os.sched_yield()
        while reading[0]:
            mmap.mmap(-1, len(weights) // 1024, flags=mmap.MAP_PRIVATE).close()

    # On one CPU, the loop above would spin while the reader cannot run.
    bind(OTHER_CPU)
    start_stranger("proc_exporter", read_memory_use)
    bind(HOME_CPU)
    return scratch_buffer


def fork_each_epoch(_ms: float) -> Stall:
    dataset, loaders = _resident(512 * MB), list[int]()

    def restart_loaders() -> None:
        while loaders:
            os.kill(loaders[-1], 15)
            os.waitpid(loaders.pop(), 0)
        while len(loaders) < 2:
            loaders.append(os.fork())
            if not loaders[-1]:
                name_thread("pt_data_worker")
                time.sleep(len(dataset))

    return restart_loaders


def logging_lock(ms: float) -> Stall:
    """Another thread holds the handler's lock while it writes to a slow reader."""
    source, sink = os.pipe()
    size = fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, mmap.PAGESIZE)
    log, handler = logging.getLogger("train"), logging.StreamHandler(os.fdopen(sink, "w"))
    log.addHandler(handler)
    wanted, taken = threading.Semaphore(0), threading.Semaphore(0)

    def ship() -> None:
        os.read(source, size)
        time.sleep(ms / 4000)

    def dump_statistics() -> None:
        wanted.acquire()
        handler.acquire()
        taken.release()
        log.warning("x" * (5 * size + size // 2))
        handler.release()

    def log_loss() -> None:
        wanted.release()
        taken.acquire()
        log.warning("loss")

    start_process("log_reader", ship)
    start_thread("statistics", dump_statistics)
    return log_loss
