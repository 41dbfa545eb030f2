"""A loop with the fault that its first argument names, until the file of its second exists.

Without the fault, a step is device-bound.
"""

from __future__ import annotations

import gc
import os
import sys
import time

import npu

FAULT, CURE = sys.argv[1:3]
LAYERS, HOST_US, DEVICE_US = 24, 150, 300


def start_loader() -> tuple[int, int]:
    (requests, request), (replies, reply) = os.pipe(), os.pipe()
    if os.fork() == 0:
        os.close(request)
        while os.read(requests, 1):
            time.sleep(0.015)
            os.write(reply, b".")
        os._exit(0)
    return request, replies


def before_step(fault: str, step: int, loader: tuple[int, int]) -> None:
    if fault == "sleep":
        time.sleep(0.02)  # sleep
    elif fault == "code":
        sum(range(1_500_000))  # code
    elif fault == "gc":
        gc.collect()  # gc
    elif fault == "loader":
        os.read(loader[1], os.write(loader[0], b"."))  # loader
    elif fault == "alloc":
        npu.free(npu.malloc(1 << 30))
    elif fault == "now_and_then" and step % 4 == 0:
        time.sleep(0.06)  # now_and_then
    elif fault == "no_sync":
        time.sleep(0.03)  # no_sync


def before_layer(fault: str, layer: int) -> None:
    if fault == "half_hidden" and layer == LAYERS - 4:
        time.sleep(0.025)  # half_hidden
    elif fault == "layer_code":
        sum(range(100_000))  # layer_code
    elif fault == "item":
        npu.item()


def main() -> None:
    loader = start_loader()
    heap: list[list[int]] = [[] for _ in range(400_000 if FAULT == "gc" else 0)]
    npu.init()
    operators = [npu.Operator(f"aclnnOp{number}", DEVICE_US) for number in range(4)]
    last = npu.Operator("aclnnApplyAdamW", DEVICE_US)
    for step in npu.steps():
        fault = "" if os.path.exists(CURE) else FAULT
        before_step(fault, step, loader)
        for layer in range(LAYERS):
            before_layer(fault, layer)
            for operator in operators:
                npu.host_work(HOST_US)
                operator()
        last()
        if FAULT != "no_sync":
            npu.synchronize()
    heap.clear()


main()
