"""An inference worker, and the ways in which work reaches it or fails to.

Each way sets up the other processes, and returns how the worker waits for its next request.
"""

from __future__ import annotations

import argparse
import asyncio
import functools
import gc
import itertools
import mmap
import multiprocessing
import os
import queue
import select
import socket
import threading
import time
from collections.abc import Callable

import npu
from common import EXTRA_SECONDS, compute, name_thread, start_process, start_stranger, start_thread

Wait = Callable[[], object]

LAYERS = ("Embedding", *("LayerNorm", "Matmul", "Softmax", "Add") * 2)
# Longer than a request and ten more steps, so that no user's request is waiting.
THINKING_S = 0.25
# A client that counted from before the gate would make the first pause of any length.
SERVING = multiprocessing.Event()


def _shared_turns(prepare: Wait, spin: Wait) -> Wait:
    """The engine is the worker's parent, and both spin on a flag in shared memory, as in vLLM."""
    turn = mmap.mmap(-1, 1)

    def wait_for(value: int) -> None:
        while turn[0] != value:
            spin()

    def wait_for_engine() -> None:
        turn[0] = 2
        wait_for(1)

    if not (worker := os.fork()):
        name_thread("Worker_TP0")
        return wait_for_engine
    name_thread("EngineCore")
    threading.Thread(target=lambda: os._exit(os.waitpid(worker, 0)[1] != 0)).start()
    while True:
        wait_for(2)
        prepare()
        turn[0] = 1


def fill_grammar_masks() -> None:
    compute(20)


def busy_engine() -> Wait:
    return _shared_turns(fill_grammar_masks, os.sched_yield)


def busy_engine_with_naps() -> Wait:
    """How vLLM spins on aarch64."""
    return _shared_turns(fill_grammar_masks, functools.partial(time.sleep, 0))


def collecting_engine() -> Wait:
    heap, steps = [[index] for index in range(1_000_000)], itertools.count(1)

    def schedule() -> None:
        if next(steps) % 20 == 0:
            for _ in range(4):
                gc.collect()
        len(heap)

    return _shared_turns(schedule, os.sched_yield)


def _zeromq(name: str, prepare: Wait) -> Wait:
    """The worker asks, and a process that is no child of it answers."""
    import zmq  # only these cases pay for it

    address = f"ipc://{os.environ['FAULT_DISK']}/requests"

    @functools.cache
    def end(is_front: bool) -> zmq.Socket[bytes]:
        link = zmq.Context().socket(zmq.PAIR)
        (link.bind if is_front else link.connect)(address)
        return link

    def answer() -> None:
        end(True).recv()
        prepare()
        end(True).send(b"request")

    def receive() -> None:
        end(False).send(b"ready")
        end(False).recv()

    start_stranger(name, answer)
    return receive


def apply_chat_template() -> None:
    compute(20)


def busy_front() -> Wait:
    """Two processes away: the engine in between only waits."""
    return _shared_turns(_zeromq("APIServer", apply_chat_template), os.sched_yield)


def _think() -> None:
    time.sleep(THINKING_S)


def quiet_front() -> Wait:
    """The engine's input thread fills a queue, on which the engine waits."""
    receive, requests = _zeromq("APIServer", _think), queue.Queue[object]()

    @functools.cache
    def start() -> None:
        start_thread("input", lambda: requests.put(receive()))

    return _shared_turns(lambda: (start(), requests.get()), os.sched_yield)


def _quiet_socket() -> socket.socket:
    front, back = socket.socketpair()

    def ask() -> None:
        SERVING.wait()
        _think()
        front.send(b"r")

    start_process("tokenizer_mgr", ask)
    return back


def _polls(between: Wait) -> Wait:
    back, requests = _quiet_socket(), select.poll()
    requests.register(back, select.POLLIN)

    def receive() -> None:
        while not requests.poll(0):
            between()
        back.recv(1)

    return receive


def quiet_polls() -> Wait:
    return _polls(lambda: sum(range(300)))


def quiet_polls_with_naps() -> Wait:
    return _polls(lambda: time.sleep(0.002))


def quiet_socket() -> Wait:
    return functools.partial(_quiet_socket().recv, 1)


def _listener(pause: Wait) -> socket.socket:
    listener = socket.create_server(("127.0.0.1", 0))

    def ask() -> None:
        pause()
        with socket.create_connection(listener.getsockname()) as link:
            link.recv(1)

    start_stranger("client", ask)
    return listener


def quiet_event_loop() -> Wait:
    listener, requests = _listener(_think), queue.Queue[object]()

    async def take(_reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        requests.put(None)
        writer.close()

    async def serve() -> None:
        await asyncio.start_server(take, sock=listener)
        while True:
            await asyncio.sleep(0.01)  # as uvicorn looks for signals

    start_thread("uvicorn", lambda: asyncio.run(serve()))
    return requests.get


def quiet_listener() -> Wait:
    listener = _listener(lambda: time.sleep(0.03))

    def receive() -> None:
        link, _ = listener.accept()
        link.close()

    return receive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", help="a function of this file")
    parser.add_argument("--tokens", type=int, default=1, help="steps of a request")
    parser.add_argument("--last", default="ArgMax", help="the operator that ends a step")
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    wait_for_request = globals()[options.way]()
    npu.init()
    operators = [npu.Operator(f"aclnn{name}", 1000) for name in (*LAYERS, options.last)]
    end = None
    for step in npu.steps():
        end = end or time.monotonic() + options.seconds + EXTRA_SECONDS
        if not step:
            SERVING.set()
        if step % options.tokens == 0:
            if time.monotonic() > end:
                break
            with npu.note("wait"):
                wait_for_request()
        for operator in operators:
            operator()
        npu.synchronize()
    os._exit(0)  # without waiting for the other threads and processes


if __name__ == "__main__":
    main()
