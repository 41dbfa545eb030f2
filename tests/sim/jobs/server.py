"""An inference server shaped like vLLM, with a client that pauses between requests.

The engine takes requests from a socket and hands each iteration to a worker process through shared
memory, which both poll with sched_yield. The worker owns the NPU: it launches the prefill
operator by operator, and replays graphs for each decoded token. As with asynchronous scheduling, it
launches one iteration while the one before still runs, so the device is the limit during a request.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import mmap
import os
import random
import socket
import time
from collections.abc import Callable

import npu

# Words of the shared memory. The first two count iterations.
ORDERED, DONE, BATCH, KIND, STOPPED = range(5)
PREFILL, DECODE, QUIT = range(3)
BATCH_SIZES = 4
PREFILL_LAYER = ("aclnnRmsNorm", "aclnnMatmul", "aclnnPromptFlashAttention", "aclnnSwiGlu")
SAMPLER = ("aclnnMatmul", "aclnnSoftmax", "aclnnArgMax")
SMALL_TASK_US = 20


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--requests", type=int, help="how many; by default, until told to stop")
    add("--tokens", type=int, default=10, help="decode steps of a request")
    add("--token-ms", type=float, default=10, help="device time of a decode step")
    add("--prefill-tokens", type=float, default=2, help="a prefill takes so many tokens' time")
    add("--layers", type=int, default=8, help="graph replays in a decode step")
    add("--duty", type=float, default=0.2, help="share of the time spent on requests")
    add("--graphs", type=int, default=1800, help="loaded graphs, most of them never replayed")
    add("--stall-ms", type=float, default=0, help="one busy stall in the worker, mid-request")
    add("--stall-request", type=int, default=2, help="the request that has the stall")
    add("--sync-tokens", action="store_true", help="wait for each token before launching the next")
    add("--seed", type=int, default=0, help="for the batch sizes")
    return parser.parse_args()


def yield_until(condition: Callable[[], bool]) -> None:
    while not condition():
        os.sched_yield()


class Worker:
    def __init__(self, options: argparse.Namespace, shared: memoryview) -> None:
        npu.init()
        self.options, self.shared = options, shared
        self.layer_us = options.token_ms * 1000 / options.layers
        prefill_us = self.layer_us * options.prefill_tokens / len(PREFILL_LAYER)
        self.prefill_layer = [npu.Operator(name, prefill_us) for name in PREFILL_LAYER]
        self.sampler = [npu.Operator(name, SMALL_TASK_US) for name in SAMPLER]
        count = max(options.graphs, BATCH_SIZES * options.layers)
        self.graphs = [npu.Graph() for _ in range(count)]

    def wait_for_order(self) -> None:
        yield_until(lambda: self.shared[ORDERED] > self.shared[DONE])

    def execute_model(self, last: bool = False) -> None:
        npu.upload_async(SMALL_TASK_US)
        for layer in range(self.options.layers):
            if self.shared[KIND] == PREFILL:
                for operator in self.prefill_layer:
                    operator()
            else:
                self.graphs[layer * BATCH_SIZES + self.shared[BATCH]].replay(self.layer_us)
        for operator in self.sampler:
            operator()
        if last or self.options.sync_tokens:
            npu.item()
        else:
            npu.synchronize_event()
            npu.record_event()
        npu.step_boundary()
        self.shared[STOPPED] = not npu.running()
        self.shared[DONE] += 1

    def compile_grammar(self) -> None:
        with npu.note("stall"):
            npu.host_work(self.options.stall_ms * 1000)

    def run(self) -> None:
        npu.gate()
        self.shared[DONE] += 1
        for request in itertools.count():
            with npu.note("pause"):
                self.wait_for_order()
            if self.shared[KIND] == QUIT:
                return
            if request == 0:
                npu.step_boundary()
            self.execute_model()
            for token in range(self.options.tokens):
                self.wait_for_order()
                planted = (self.options.stall_request, self.options.tokens // 2)
                if self.options.stall_ms and (request, token) == planted:
                    self.compile_grammar()
                self.execute_model(last=token == self.options.tokens - 1)


def run_client(options: argparse.Namespace, connection: socket.socket) -> None:
    batches = random.Random(options.seed)
    busy_s = (options.tokens + options.prefill_tokens) * options.token_ms / 1000
    with contextlib.suppress(ConnectionError):
        for request in itertools.islice(itertools.count(), options.requests):
            if not connection.recv(1):
                return
            if request:
                time.sleep(busy_s * (1 / options.duty - 1))
            connection.send(bytes([batches.randrange(BATCH_SIZES)]))


class Engine:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.shared = memoryview(mmap.mmap(-1, mmap.PAGESIZE)).cast("q")
        self.shared[ORDERED] = 1  # the worker's start-up
        self.worker = self.fork(lambda: Worker(options, self.shared).run())
        self.connection, theirs = socket.socketpair()

        def client() -> None:
            self.connection.close()
            run_client(options, theirs)

        self.client = self.fork(client)
        theirs.close()

    @staticmethod
    def fork(main: Callable[[], None]) -> int:
        pid = os.fork()
        if not pid:
            main()
            raise SystemExit
        return pid

    def worker_is_done(self) -> bool:
        if os.waitpid(self.worker, os.WNOHANG)[0]:
            raise SystemExit("the worker has died")
        return self.shared[DONE] == self.shared[ORDERED]

    def order(self, kind: int) -> None:
        self.shared[KIND] = kind
        self.shared[ORDERED] += 1

    def next_request(self) -> bytes:
        try:
            self.connection.send(b"\n")
            return self.connection.recv(1)
        except ConnectionError:
            return b""

    def run(self) -> None:
        while not self.worker_is_done():
            time.sleep(0.005)
        while not self.shared[STOPPED] and (request := self.next_request()):
            self.shared[BATCH] = request[0]
            for kind in [PREFILL] + [DECODE] * self.options.tokens:
                self.order(kind)
                yield_until(self.worker_is_done)
        self.order(QUIT)
        self.connection.close()
        os.waitpid(self.client, 0)
        os.waitpid(self.worker, 0)


if __name__ == "__main__":
    Engine(parse_options()).run()
