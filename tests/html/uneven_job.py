"""A training job with several kinds of trouble, for the screenshot."""

import gc
import os
import random
import time

import npu

LAYER = ("aclnnLayerNorm", "aclnnMatmul", "aclnnFlashAttentionScore", "aclnnGelu")


def serve_batches(requests: int, batches: int) -> None:
    chance = random.Random(1)
    while os.read(requests, 1):
        time.sleep(0.04 if chance.random() < 0.1 else chance.uniform(0.009, 0.016))
        os.write(batches, b".")


def start_loader() -> tuple[int, int]:
    """Returns the pipes to ask on and to read from."""
    (requests, asking), (reading, batches) = os.pipe(), os.pipe()
    if not os.fork():
        os.close(asking)
        with open("/proc/self/comm", "w") as name:
            name.write("pt_data_worker")
        serve_batches(requests, batches)
        os._exit(0)
    return asking, reading


def next_batch(asking: int, reading: int) -> None:
    os.write(asking, b".")
    os.read(reading, 1)


def run_layers(operators: list[npu.Operator], host_us: float) -> None:
    for operator in operators * 8:
        npu.host_work(host_us)
        operator()


def train_step(operators: list[npu.Operator]) -> None:
    npu.copy(40_000_000)
    run_layers(operators, 180)
    npu.item()
    npu.host_work(2500)
    run_layers(operators[::-1], 260)
    npu.collective(2500)
    npu.synchronize(0)


def main() -> None:
    pipes = start_loader()
    npu.init()
    operators = [npu.Operator(name, 420) for name in LAYER]
    heap = [[number] for number in range(300_000)]  # for the collector to walk
    for step in npu.steps(64):
        with npu.mstx_range(f"step {step}"):
            next_batch(*pipes)
            if step % 16 == 11:
                gc.collect()
            train_step(operators)
    del heap


if __name__ == "__main__":
    main()
