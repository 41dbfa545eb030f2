"""How often the true starved share lies inside the reported bounds, which claim 99%.

    sudo PYTHONPATH=tests python3 tests/bench/bounds.py [KIND...] [--runs N] [--seed N]

Each run draws a job's times at random within its kind, and records it once.
"""

import argparse
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sim.harness import Host
from sim.product import starved_as_probed


@dataclass(frozen=True)
class Trial:
    job: list[object]
    options: list[object] = field(default_factory=lambda: ["--duration", 0.7])
    chip: str = "910B"
    has_procfs: bool = True


def train(draw: random.Random, *more: object) -> list[object]:
    host_us = draw.randint(60, 400)
    return ["train", "--host-us", host_us, "--device-us", host_us * draw.uniform(0.2, 1.1), *more]


def short_tasks(draw: random.Random) -> list[object]:
    task_us = draw.randint(10, 20)
    return ["loop", "--device-us", task_us, "--rate", int(1e6 * draw.uniform(0.3, 1.2) / task_us)]


KINDS: dict[str, Callable[[random.Random], Trial]] = {
    "launch_bound": lambda draw: Trial(train(draw)),
    "device_bound": lambda draw: Trial(
        ["train", "--step-ms", 5, "--device-us", draw.randint(200, 900)]
    ),
    "stalls": lambda draw: Trial(train(draw, "--stall-ms", draw.randint(2, 60))),
    "many_syncs": lambda draw: Trial(train(draw, "--sync-layers", "--sync", "item")),
    "two_streams": lambda draw: Trial(train(draw, "--side-stream")),
    "graphs": lambda draw: Trial(train(draw, "--graph-us", draw.randint(500, 20000))),
    "short_tasks": lambda draw: Trial(short_tasks(draw)),
    "other_chips": lambda draw: Trial(train(draw), chip=draw.choice(["310P", "950"])),
    "one_step": lambda draw: Trial(train(draw), ["--active", 1]),
    "no_send_probe": lambda draw: Trial(train(draw), ["--duration", 0.7, "--no-send-probe"]),
    "between_bursts": lambda draw: Trial(
        draw.choice([train, train, short_tasks])(draw), ["--duration", 2.5, "--max-overhead", 0.01]
    ),
    "no_queues": lambda draw: Trial(
        train(draw), ["--duration", 0.7, "--activities", "cpu"], has_procfs=False
    ),
}


def measure(trial: Trial, task_queue: int) -> tuple[float, dict[str, Any]]:
    """The true share, and the report's."""
    with Host(trial.chip) as host:
        program, *arguments = trial.job
        job = host.start(str(program), *arguments, task_queue=task_queue)
        job.wait_for_steps(2)
        found = host.record("-p", job.pid, *trial.options, procfs=trial.has_procfs).job
        truth = job.stop().starved_fraction(found["start_ns"], found["end_ns"])
        return truth, found["starved"] | {"fraction": starved_as_probed(found)}


def print_row(name: str, results: list[tuple[float, dict[str, Any]]]) -> None:
    inside = sum(found["low"] - 1e-4 <= truth <= found["high"] + 1e-4 for truth, found in results)
    errors = [100 * (found["fraction"] - truth) for truth, found in results]
    width = statistics.median(100 * (found["high"] - found["low"]) for _, found in results)
    error = f"{statistics.mean(errors):+.1f}, {max(errors, key=abs):+.1f}"
    print(f"| {name} | {inside} of {len(results)} | {error} | {width:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", default=list(KINDS), metavar="KIND")
    parser.add_argument("--runs", type=int, default=20, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    draw = random.Random(options.seed)
    print("| Kind of job | Inside | Error in points: mean, worst | Median width |")
    print("|---|---|---|---|")
    everything = []
    for kind in options.kinds:
        results = [measure(KINDS[kind](draw), run % 2) for run in range(options.runs)]
        print_row(f"`{kind}`", results)
        everything += results
    print_row("All", everything)


if __name__ == "__main__":
    main()
