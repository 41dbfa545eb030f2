"""What its stacks cost a Python job on top of the other probes, as ratios from one run.

    sudo PYTHONPATH=tests python3 tests/bench/python_stacks.py [DEPTH...] [--rounds N]

The job is wholly host-bound and has the last CPU to itself. Each round times its steps without
stacks, with them, and without them again. As a busy machine drowns that
ratio, it also times one stack, as what it adds to a sync, and multiplies by their number.
"""

import argparse
import os
import statistics
import time
from pathlib import Path

from overhead import CPUS, PINNED, SETTLE_SECONDS, WINDOW_SECONDS

from sim.harness import Host, Job
from sim.truth import Span

JOB = Path(__file__).resolve().parents[1] / "python" / "jobs" / "nested.py"
SAMPLE_HZ = 199


def traced_window(host: Host, job: Job, *options: str) -> Span:
    recording = host.start_recording("-p", job.pid, "--max-overhead", 100, *options)
    time.sleep(SETTLE_SECONDS)
    start_ns = time.monotonic_ns()
    time.sleep(WINDOW_SECONDS)
    window = Span(start_ns, time.monotonic_ns())
    if recording.interrupt().status:
        raise RuntimeError(recording.stderr)
    return window


def durations(spans: list[Span], windows: list[Span]) -> list[int]:
    return [span.ns for start, end in windows for span in spans if start <= span.start_ns < end]


def measure(python: str, depth: int, rounds: int) -> str:
    with Host() as host:
        job = host.start(
            JOB, depth, python=python, wrapper=PINNED, task_queue=0, release_thread=False
        )
        turns = [("--no-stacks",), *[(), ("--no-stacks",)] * rounds]
        windows = [traced_window(host, job, *options) for options in turns]
        truth = job.stop()
    steps = [statistics.mean(durations(truth.steps, [window])) for window in windows]
    triples = zip(steps[::2], steps[1::2], steps[2::2], strict=False)
    slowdowns = [2 * stacks / (before + after) - 1 for before, stacks, after in triples]
    low, median, high = statistics.quantiles(slowdowns, n=4)
    step_ns = statistics.median(steps[::2])
    plain_ns, stacked_ns = (
        statistics.median(durations(truth.notes["sync"], windows[first::2])) for first in (0, 1)
    )
    stack_ns = stacked_ns - plain_ns
    estimate = stack_ns * (SAMPLE_HZ / 1e9 + 1 / step_ns)
    return (
        f"| {depth} | {step_ns / 1e6:.1f} ms | {median:.1%} | {low:.1%} to {high:.1%} "
        f"| {stack_ns / 1e3:.0f} µs | {estimate:.1%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("depths", nargs="*", type=int, default=[20, 180], metavar="DEPTH")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--python", default="/usr/bin/python3")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(CPUS)})
    print("| Frames | Step | More with stacks | Quartiles | One stack | Estimate |")
    print("|---|---|---|---|---|---|")
    for depth in arguments.depths:
        print(measure(arguments.python, depth, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
