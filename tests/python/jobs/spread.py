"""Host time that is spread over lines, a wait and a second thread, each under its own timer."""

from __future__ import annotations

import threading
import time
import zlib

import npu


def prepare() -> None:
    sum(i * i for i in range(200_000))  # prepare


def schedule() -> None:
    sum(i * i for i in range(120_000))  # first
    sum(i * i for i in range(120_000))  # second
    sum(i * i for i in range(120_000))  # third
    sum(i * i for i in range(120_000))  # fourth


def rest(depth: int) -> None:
    return rest(depth - 1) if depth else time.sleep(0.008)


def compress() -> None:
    data = bytes(range(256)) * 1000
    while True:
        zlib.compress(data)
        time.sleep(0.02)


def main() -> None:
    npu.init()
    operators = [npu.Operator(f"aclnnOp{number}", 5) for number in range(20)]
    threading.Thread(target=compress, name="compressor", daemon=True).start()
    for _ in npu.steps():
        with npu.note("prepare"):
            prepare()
        with npu.note("schedule"):
            schedule()
        with npu.note("rest"):
            rest(3)
        for operator in operators:
            operator()
        npu.synchronize()


main()
