"""Training with MindSpore's data sinking: one launch of a graph runs many steps.

A second thread sends a tensor for each step. If it is faster than the device, it blocks on the
full channel; if it is slower, the graph waits for data, though its stream always has work pending.
"""

from __future__ import annotations

import argparse
import itertools
import os
import queue
import threading
import time

import npu


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--launches", type=int, help="how many; by default, until told to stop")
    add("--sink-size", type=int, default=50, help="steps in a launch")
    add("--step-ms", type=float, default=20, help="device time of a step")
    add("--load-ms", type=float, default=1, help="the sender's wait for each batch")
    add("--capacity", type=int, default=4, help="tensors that the channel holds")
    return parser.parse_args()


def send_batches(
    options: argparse.Namespace, channel: npu.DataChannel, epochs: queue.SimpleQueue[bool]
) -> None:
    npu.step_boundary()
    while epochs.get():
        for _ in range(options.sink_size):
            with npu.note("load"):
                time.sleep(options.load_ms / 1000)
            channel.send(options.step_ms * 1000)
            npu.step_boundary()


def main() -> None:
    options = parse_options()
    npu.init()
    graph = npu.Graph()
    channel = npu.DataChannel(graph, options.sink_size, options.capacity)
    epochs: queue.SimpleQueue[bool] = queue.SimpleQueue()
    sender = threading.Thread(target=send_batches, args=(options, channel, epochs))
    npu.gate()
    sender.start()
    # The sender is allowed one launch ahead, so it does not stop between launches.
    epochs.put(True)
    for launch in itertools.count(1):
        more = launch != options.launches and npu.running()
        epochs.put(more)
        graph.replay()
        npu.synchronize(0)
        if not more:
            break
    sender.join()


if __name__ == "__main__":
    os.environ.setdefault("TASK_QUEUE_ENABLE", "0")  # the task queue is torch_npu's
    main()
