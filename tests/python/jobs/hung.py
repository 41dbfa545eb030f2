"""Stops after a few steps: alone on a deadlocked loader, or as one of ranks of which 2 strays."""

from __future__ import annotations

import ctypes
import multiprocessing
import os
import threading
import time

import npu

context, held = multiprocessing.get_context("fork"), threading.Lock()


def decode_sample() -> None:
    ctypes.CDLL(None).prctl(15, b"pt_data_worker")  # PR_SET_NAME
    held.acquire()  # held at the fork


def wait_for_file() -> None:
    while True:
        time.sleep(0.05)  # poll


def main() -> None:
    rank = os.environ.get("RANK")
    with held:
        loader = context.Process(target=decode_sample, daemon=True)
        loader.start()
    npu.init()
    operator = npu.Operator("aclnnMatmul", 100)
    for step in npu.steps():
        operator()
        if step == 5 and rank is None:
            loader.join()  # next batch
        if step == 5 and rank == "2":
            wait_for_file()  # stray
        if rank is not None:
            npu.collective(100)
        npu.synchronize()  # sync


main()
