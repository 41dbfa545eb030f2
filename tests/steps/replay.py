"""Replays launch streams through the simulator and the real probes, and scores the report.

    sudo PYTHONPATH=tests python3 tests/steps/replay.py [--seed N] [STREAM...]

prints a table of docs/figures.md.
"""

from __future__ import annotations

import argparse
import bisect
import itertools
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import profiles
from generate import TRAITS, generate, to_csv
from score import RECORDED, has_near

from sim.harness import Host
from sim.product import starved_as_probed
from sim.truth import Truth

# Streams that last under a second are played several times, to have enough queue samples.
LOOPS = {"graph_replay": 5, **profiles.LOOPS}
LENGTHEN = 3  # the generated ones, likewise
GENERATED = "generated:"


@dataclass(frozen=True)
class Score:
    true_steps: int
    steps: int
    f1: float  # a boundary is right if it lies within 2% of a step's tasks of a true one
    time_error: float  # of the mean step, as a share
    true_starved: float
    starved: float


def write_stream(host: Host, name: str, seed: int) -> Path:
    if name.startswith(GENERATED):
        trait = name.removeprefix(GENERATED)
        text = to_csv(generate(trait, seed, LENGTHEN * TRAITS[trait][1]), names=seed % 2 == 0)
    elif name in profiles.LOOPS:
        text = profiles.load(name).csv
    else:
        return RECORDED / f"{name}.csv.gz"
    path = host.folder / "stream.csv"
    path.write_text(text)
    return path


def replay(
    name: str, seed: int, *options: object, loops: int | None = None
) -> tuple[dict[str, Any], Truth]:
    with Host() as host:
        stream = write_stream(host, name, seed)
        job = host.start("replay", stream, "--loops", loops or LOOPS.get(name, 1), gate=True)
        result = host.record("-p", job.pid, "--max-overhead", 100, *options, release=[job])
        return result.job, job.terminate() if job.process.poll() is None else job.truth()


def cuts_of(times: list[int], truth: Truth) -> list[int]:
    """How many tasks precede each time. A probe fires just before the simulator notes a task."""
    sent = [task.sent_ns for task in truth.tasks]
    return [bisect.bisect_right(sent, time + 3000) for time in times]


def score(name: str, seed: int = 0) -> Score:
    job, truth = replay(name, seed)
    steps = job["steps"]
    spans = steps or job["windows"]
    true_starved = truth.starved_fraction(truth.tasks[0].sent_ns, spans[-1]["end_ns"])
    if not steps:
        return Score(len(truth.steps), 0, 0, 1, true_starved, starved_as_probed(job))
    # A boundary before the first task is not in the stream.
    true_ends = [time for time in truth.boundaries if time > truth.tasks[0].sent_ns]
    ends = [step["end_ns"] for step in steps]
    if truth.tasks[0].sent_ns < steps[0]["start_ns"]:
        ends.insert(0, steps[0]["start_ns"])
    cuts, true_cuts = cuts_of(ends, truth), cuts_of(true_ends, truth)
    tolerance = max(1, truth.submissions // len(true_ends) // 50)
    right = sum(has_near(cuts, cut, tolerance) for cut in true_cuts)
    mean, true_mean = ((e[-1] - e[0]) / max(len(e) - 1, 1) for e in (ends, true_ends))
    f1 = 2 * min(right, len(cuts)) / (len(cuts) + len(true_cuts))
    return Score(
        len(true_ends),
        len(ends),
        f1,
        abs(mean / true_mean - 1),
        true_starved,
        starved_as_probed(job),
    )


def keeps_one_whole_step(name: str, seed: int = 0) -> bool:
    job, truth = replay(name, seed, "--active", 1)
    if len(job["steps"]) != 1:
        return False
    (step,) = job["steps"]
    (end,) = cuts_of([step["end_ns"]], truth)
    true_cuts = cuts_of(truth.boundaries, truth)
    tolerance = max(1, step["submissions"] // 50)
    return any(
        abs(last - end) <= tolerance and abs(last - first - step["submissions"]) <= tolerance
        for first, last in itertools.pairwise(true_cuts)
    )


def all_streams() -> list[str]:
    recorded = sorted(path.name.removesuffix(".csv.gz") for path in RECORDED.glob("*.csv.gz"))
    ascend = [name for name in profiles.LOOPS if (profiles.PROFILES / name).exists()]
    return [*recorded, *ascend, *(GENERATED + trait for trait in TRAITS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("streams", nargs="*", default=all_streams(), metavar="STREAM")
    parser.add_argument("--seed", type=int, default=100, help="an even one gives operator names")
    arguments = parser.parse_args()
    print(
        "| Stream | Boundaries: true, found | F1 | Mean step error "
        "| Starved: true, found | `--active 1` |"
    )
    print("|---|---|---|---|---|---|")
    scores = []
    for name in arguments.streams:
        result = score(name, arguments.seed)
        starved = f"{result.true_starved:.1%}, {result.starved:.1%}"
        if name in profiles.LOOPS:
            starved += f" (its own timeline: {profiles.load(name).idle_fraction:.1%})"
        if "no_steps" in name:
            print(f"| `{name}` | none, {result.steps or 'none'} | | | {starved} | |", flush=True)
            continue
        scores.append(result.f1)
        whole = "one whole step" if keeps_one_whole_step(name, arguments.seed) else "wrong"
        steps = f"{result.true_steps}, {result.steps} | {result.f1:.3f} | {result.time_error:.2%}"
        print(f"| `{name}` | {steps} | {starved} | {whole} |", flush=True)
    if scores:
        print(f"\nMean F1: {statistics.mean(scores):.3f}")


if __name__ == "__main__":
    main()
