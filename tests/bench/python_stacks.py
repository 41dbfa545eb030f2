"""What --with-stack costs a Python job on top of the default probes, as ratios from one run.

    sudo PYTHONPATH=tests python3 tests/bench/python_stacks.py [DEPTH...] [--rounds N]

The job is wholly host-bound and has the last CPU to itself. Each round measures its rate under the
default probes, with stacks, and under the default probes again.
"""

import argparse
import os
import statistics
import time
from pathlib import Path

from overhead import CPUS, PINNED, SETTLE_SECONDS, WINDOW_SECONDS

from sim.harness import Host, Job

JOB = Path(__file__).resolve().parents[1] / "python" / "jobs" / "nested.py"


def traced_rate(host: Host, job: Job, *options: str) -> float:
    recording = host.start_recording("-p", job.pid, "--max-overhead", 100, *options)
    time.sleep(SETTLE_SECONDS)
    rate = job.launch_rate(WINDOW_SECONDS)
    if recording.interrupt().status:
        raise RuntimeError(recording.stderr)
    return rate


def measure(python: str, depth: int, rounds: int) -> tuple[float, list[float]]:
    """The rate under the default probes, and each round's further slowdown."""
    with Host() as host:
        job = host.start(
            JOB, depth, python=python, wrapper=PINNED, task_queue=0, release_thread=False
        )
        default, slowdowns = [traced_rate(host, job)], []
        for _ in range(rounds):
            with_stack = traced_rate(host, job, "--with-stack")
            default.append(traced_rate(host, job))
            slowdowns.append(statistics.mean(default[-2:]) / with_stack - 1)
        return statistics.median(default), slowdowns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("depths", nargs="*", type=int, default=[20, 180], metavar="DEPTH")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--python", default="/usr/bin/python3")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(CPUS)})
    print("| Frames | Launches, default probes | More with stacks | Quartiles |\n|---|---|---|---|")
    for depth in arguments.depths:
        rate, slowdowns = measure(arguments.python, depth, arguments.rounds)
        low, median, high = statistics.quantiles(slowdowns, n=4)
        print(f"| {depth} | {rate:,.0f}/s | {median:.1%} | {low:.1%} to {high:.1%} |", flush=True)


if __name__ == "__main__":
    main()
