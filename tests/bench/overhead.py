"""What recording costs a job and a bystander, as ratios from one run.

    sudo PYTHONPATH=tests python3 tests/bench/overhead.py [PATTERN...] [--rounds N]

The job's launch path has the last CPU to itself. The tracer, the simulated driver and the job's
other threads share the first. Each round measures the job with no tracer, under one, and with none
again. The CPU's own speed may drift by more than a tracer costs, so the C loop also times fixed
work, and the real torch_npu takes turns with a twin that is not traced. Rivals that are not on the
PATH are left out.
"""

import argparse
import dataclasses
import fnmatch
import math
import os
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tracers import (
    BENCH,
    FULL,
    Tracer,
    bpftrace,
    empty_probes,
    nothing,
    perf,
    py_spy,
    recorder,
    watch,
)

from sim.harness import Host, Job
from sim.system import threads_of, wait_until

CPUS = os.sched_getaffinity(0)
PINNED = ["taskset", "-c", max(CPUS)]
ALONE_SECONDS = 1.2
CYCLE_SECONDS = 8
# Of Student's t, for a 95% interval, by the degrees of freedom.
T_VALUES = (12.7, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.2, 2.18, 2.16, 2.14, 2.1)


@dataclasses.dataclass
class Case:
    """Each tracer has the seconds for which it is measured: at least one cycle of its bursts."""

    tracers: Mapping[str, tuple[Tracer, float]]
    job: tuple[Any, ...] = ("loop",)  # none: the real torch_npu, and its twin
    chip: str = "910B"
    task_queue: int = 0
    bystander: str | None = None


def usual(budget: float = 1) -> dict[str, tuple[Tracer, float]]:
    return {
        "budget 1": (recorder(budget), CYCLE_SECONDS),
        "no bursts": (recorder(0.01), 3),
        "full": (recorder(FULL), 1),
        "empty send probe": (empty_probes("send"), 1),
    }


RIVALS = {"bpftrace": (bpftrace, 1), "perf": (perf, 1)}
PY_SPY = {"py-spy": (py_spy, 1)}
# A job that takes turns runs for half of the time, so this is 1% of its own.
HALF = 0.5
WATCH = {"watch --steps": (watch(), CYCLE_SECONDS)}
STACKS = {
    f"full {option}": (recorder(FULL, option), 1) for option in ("--no-stacks", "--with-stack")
}
TORCH = Path(__file__).with_name("torch_loop.py")
TWINS = usual(HALF) | {"no tracer": (nothing, 1)}
BESIDE = {
    "budget 1": (recorder(1), 2.5),
    "full": (recorder(FULL), 0.5),
    "empty scheduler probes": (empty_probes("scheduler"), 0.5),
}
CASES = {
    "loop": Case(usual() | WATCH | {"no tracer": (nothing, 1)} | RIVALS),
    "loop with a task queue": Case(usual(), task_queue=1),
    "310P": Case({"budget 1": (recorder(1), 10), "full": (recorder(FULL), 0.5)}, chip="310P"),
    "torch_npu 0": Case(TWINS, ()),
    "torch_npu 1": Case(
        TWINS
        | {"watch --steps": (watch("--max-overhead", HALF), CYCLE_SECONDS)}
        | STACKS
        | RIVALS
        | PY_SPY,
        (),
        task_queue=1,
    ),
    "torch_npu 2": Case(TWINS, (), task_queue=2),
    "device-bound loop": Case({"full": (recorder(FULL), 1)}, ("loop", "--device-us", 200)),
    "bystander of system calls": Case(BESIDE, bystander="syscalls"),
    "bystander of switches": Case(BESIDE, bystander="switches"),
}


def end_interval(job: Job) -> tuple[float, float]:
    lines = job.output.count("at work")
    os.kill(job.pid, signal.SIGUSR1)
    wait_until(lambda: job.output.count("at work") > lines, "the job's rate")
    rate, _, at_work, *_ = job.output.splitlines()[-1].split()
    return float(rate), float(at_work)


def speed(case: Case, job: Job, seconds: float) -> float:
    if case.bystander:
        command = [*PINNED, BENCH / "bystander", case.bystander, seconds]
        return float(subprocess.check_output([*map(str, command)]))
    end_interval(job)
    time.sleep(seconds)
    rate, at_work = end_interval(job)
    return rate if "--device-us" in case.job else at_work


def start(host: Host, case: Case) -> Job:
    settings: dict[str, Any] = {"task_queue": case.task_queue, "wrapper": PINNED}
    if case.job:
        settings["wrapper"] = () if case.bystander else PINNED
        jobs = [host.start(*case.job, **settings)]
    else:
        for turn in range(2):
            os.mkfifo(host.folder / f"turn{turn}")
        jobs = [
            host.start(TORCH, host.folder, turn, real_torch=True, device=turn, **settings)
            for turn in range(2)
        ]
    for job in jobs:
        job.wait_for_steps(20)
        for tid in threads_of(job.pid):
            if Path(f"/proc/{tid}/comm").read_text().startswith(("acl_thread", "release_", "RT_")):
                os.sched_setaffinity(tid, {min(CPUS)})
    return jobs[0]


def interval(slowdowns: list[float]) -> str:
    t_value = T_VALUES[min(len(slowdowns) - 1, len(T_VALUES)) - 1]
    mean = statistics.mean(slowdowns)
    margin = t_value * statistics.stdev(slowdowns) / math.sqrt(len(slowdowns))
    return f"{mean:.2%} ({mean - margin:.2%} to {mean + margin:.2%})"


def mean_of(costs: list[dict[str, Any]], key: str) -> str:
    known = [cost[key] for cost in costs if cost[key] is not None]
    return f"{statistics.mean(known):.1%}" if known else ""


def measure(name: str, case: Case, patterns: list[str], rounds: int) -> None:
    tracers = {
        label: each
        for label, each in case.tracers.items()
        if any(fnmatch.fnmatch(f"{name}, {label}", pattern) for pattern in patterns)
        and (label not in ("perf", "py-spy") or shutil.which(label))
    }
    if not tracers:
        return
    with Host(case.chip) as host:
        job = start(host, case)
        for label, (tracer, seconds) in tracers.items():
            costs: list[dict[str, Any]] = []
            slowdowns, before = [], speed(case, job, ALONE_SECONDS)
            for _ in range(rounds):
                with tracer(host, job, costs):
                    traced = speed(case, job, seconds)
                after = speed(case, job, ALONE_SECONDS)
                slowdowns.append((before + after) / 2 / traced - 1)
                before = after
            keys = () if case.bystander else ("estimated_slowdown", "measured_slowdown")
            cells = (name, label, interval(slowdowns), *(mean_of(costs, key) for key in keys))
            print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'torch_npu ?, full'")
    parser.add_argument("--rounds", type=int, default=8)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(CPUS)})
    print("| Job | Under | Slowdown (95% interval) | Its report's estimate | And measurement |")
    print("|---|---|---|---|---|")
    for name, case in CASES.items():
        measure(name, case, arguments.patterns, arguments.rounds)


if __name__ == "__main__":
    main()
