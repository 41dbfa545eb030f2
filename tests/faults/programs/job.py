"""A training loop that keeps its NPU busy, until faults are planted in it."""

from __future__ import annotations

import argparse
import json
import os
import time
from pathlib import Path

import npu
import stalls
import waits
from common import EXTRA_SECONDS, HOME_CPU, OTHER_CPU, bind, compute

NAMES = ("Embedding", "LayerNorm", "Matmul", "Softmax", "Gelu", "Add", "Mul", "Cast", "Sum", "Adam")
UPDATE_STREAM = 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("stalls", nargs="*", metavar="STALL:MS", help="functions of stalls.py and waits.py")
    add("--seconds", type=float, default=0.6)
    add("--host-us", type=float, default=150, help="of each launch")
    add("--device-us", type=float, default=800, help="of each launch")
    add("--sync", choices=("step", "launch", "never"), default="step")
    add("--hide", action="store_true", help="stall behind the step's queued work, not before it")
    add("--bind", choices=("main", "dispatch", "all"), help="who runs on the home CPU")
    add("--graph-updates", action="store_true", help="replay a graph, then send its updates")
    add("--infer", action="store_true", help="sample a token, in place of the optimizer")
    add("--all-reduce", action="store_true")
    return parser.parse_args()


def thread_names() -> dict[int, str]:
    tasks = Path("/proc/self/task").iterdir()
    return {int(task.name): (task / "comm").read_text().strip() for task in tasks}


def bind_threads(who: str) -> None:
    while os.environ["TASK_QUEUE_ENABLE"] != "0" and "acl_thread" not in thread_names().values():
        os.sched_yield()
    names = thread_names()
    dispatcher = next((tid for tid, name in names.items() if "acl_thread" in name), os.getpid())
    at_home = {"main": {os.getpid()}, "dispatch": {dispatcher}, "all": set(names)}[who]
    for tid in names:
        bind(HOME_CPU if tid in at_home else OTHER_CPU, tid)


class Trainer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        names = (*NAMES[:-1], "ArgMax") if options.infer else NAMES
        self.operators = [npu.Operator(f"aclnn{name}", options.device_us) for name in names]
        self.graph = npu.Graph() if options.graph_updates else None
        self.stalls = {
            name: getattr(waits if hasattr(waits, name) else stalls, name)(float(ms or 0))
            for name, _, ms in (text.partition(":") for text in options.stalls)
        }
        self.cpu_ns = dict.fromkeys(self.stalls, 0)

    def suffer(self) -> None:
        for name, stall in self.stalls.items():
            self.cpu_ns[name] -= time.thread_time_ns()
            with npu.note(name):
                stall()
            self.cpu_ns[name] += time.thread_time_ns()

    def launch(self) -> None:
        for operator in self.operators:
            compute(self.options.host_us / 1000)
            operator()
            if self.options.sync == "launch":
                npu.item()

    def replay(self, graph: npu.Graph) -> None:
        graph.replay(len(NAMES) * self.options.host_us * 1.2)
        with npu.note("updates"):
            for _ in NAMES:
                compute(self.options.host_us / 1000)
                npu.record_event(UPDATE_STREAM)

    def step(self) -> None:
        if not self.options.hide:
            self.suffer()
        if self.graph:
            self.replay(self.graph)
        else:
            self.launch()
        if self.options.hide:
            self.suffer()
        if self.options.all_reduce:
            npu.collective(100)
        if self.options.sync == "step":
            npu.synchronize()


def main() -> None:
    options = parse_options()
    npu.init(streams=2 if options.graph_updates else 1)
    trainer = Trainer(options)
    if options.bind:
        bind_threads(options.bind)
    end = None
    for _ in npu.steps(30 + int(40 * EXTRA_SECONDS) if options.all_reduce else None):
        end = end or time.monotonic() + options.seconds + EXTRA_SECONDS
        trainer.step()
        if time.monotonic() > end and not options.all_reduce:
            break
    print(json.dumps(trainer.cpu_ns), flush=True)
    os._exit(0)  # without waiting for the faults' threads and children


if __name__ == "__main__":
    main()
