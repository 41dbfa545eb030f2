"""The predicted gain of ten planted faults, against what curing each of them does gain.

    sudo PYTHONPATH=tests python3 tests/bench/gains.py [FAULT...] [--task-queue N] [--seconds S]

Each job is recorded, cured, and recorded again. The step times are the job's own.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any

from python.observed import FAVOURED, JOBS, frame
from sim.harness import Host, Job

JOB = JOBS / "planted.py"
GOAL = 0.15
# Each fault's cause, and the function that holds its line if the cause has others too.
FAULTS = {
    "sleep": ("sleep", None),
    "half_hidden": ("sleep", None),
    "now_and_then": ("sleep", None),
    "no_sync": ("sleep", None),
    "code": ("host_code", "before_step"),
    "layer_code": ("host_code", "before_layer"),
    "gc": ("gc", None),
    "loader": ("input", None),
    "alloc": ("alloc", None),
    "item": ("sync", None),
}
# In these, the host runs ahead for so many steps before the ring holds it back.
SETTLING_STEPS = {"no_sync": 50}


def record(host: Host, job: Job, steps: int, seconds: float) -> tuple[dict[str, Any], float]:
    job.wait_for_steps(len(job.truth().steps) + steps)
    report = host.record("-p", job.pid, "--duration", seconds).job
    start, end = report["steps"][0]["start_ns"], report["steps"][-1]["end_ns"]
    return report, statistics.mean(s.ns for s in job.truth().steps if start <= s.start_ns < end)


def measure(fault: str, task_queue: int, seconds: float) -> tuple[float, float]:
    with Host() as host:
        cure = Path(host.folder / "cure")
        job = host.start(JOB, fault, cure, task_queue=task_queue, wrapper=FAVOURED)
        report, before_ns = record(host, job, 3, seconds)
        cure.touch()
        _, after_ns = record(host, job, SETTLING_STEPS.get(fault, 3), seconds / 2)
    name, function = FAULTS[fault]
    (found,) = (each for each in report["causes"] if each["cause"] == name)
    if function:
        where = frame(function, JOB, fault)
        (found,) = (each for each in found["lines"] if each["where"] == where)
    return found["gain_ns"], before_ns - after_ns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faults", nargs="*", default=list(FAULTS), metavar="FAULT")
    parser.add_argument("--task-queue", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3)
    arguments = parser.parse_args()
    print("| Fault | Predicted | Measured | Ratio |\n|---|---|---|---|")
    near = 0
    for fault in arguments.faults:
        predicted, measured = measure(fault, arguments.task_queue, arguments.seconds)
        near += abs(predicted / measured - 1) <= GOAL
        times = f"{predicted / 1e6:.1f} ms | {measured / 1e6:.1f} ms"
        print(f"| {fault} | {times} | {predicted / measured:.2f} |", flush=True)
    print(f"\n{near} of {len(arguments.faults)} are within {GOAL:.0%}.")


if __name__ == "__main__":
    main()
