"""Plants each fault with the task queue off, on and spinning, and prints the confusion table."""

from __future__ import annotations

import argparse
import collections
import fnmatch
import itertools
import json
import statistics
import sys
import tempfile
from pathlib import Path

from faults.cases import CASES
from faults.cgroups import Unavailable
from faults.trial import HEALTHY, QUEUE_MODES, TOLERANCE, Score, plant, score

GOAL = 0.95


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m faults", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", default=["*"], help=f"names or patterns among: {', '.join(CASES)}")
    add("--queue", choices=QUEUE_MODES, action="append", help="only this mode of the task queue")
    add("--runs", type=int, default=1, help="of each case in each mode")
    add("--max-overhead", type=float, metavar="PCT", help="also makes each run longer")
    add("--keep", type=Path, help="a folder for the captures; those in it are only scored again")
    options = parser.parse_args()
    for pattern in options.cases:
        if not fnmatch.filter(CASES, pattern):
            parser.error(f"no case matches {pattern}; --help lists them")
    return options


def run(name: str, queue: str, capture: Path, budget: float | None) -> Score:
    planted = capture.with_suffix(".json")
    if not planted.exists():
        capture.unlink(missing_ok=True)
        planted.write_text(json.dumps(plant(CASES[name], queue, capture, budget)))
    return score(CASES[name], json.loads(planted.read_text()), capture)


def print_table(scores: list[Score]) -> None:
    print("\n| Planted | Runs | Named first | Right culprit and order | Time: median, worst |")
    print("|---|---|---|---|---|")
    for expected in dict.fromkeys(each.expected for each in scores):
        row = [each for each in scores if each.expected == expected]
        named = collections.Counter(each.named for each in row).most_common()
        errors = [each.errors[expected] for each in row if expected in each.errors]
        cells = (
            f"`{expected}`",
            len(row),
            ", ".join(f"`{cause}` {count}" for cause, count in named),
            sum(not each.wrong for each in row),
            f"{statistics.median(errors):+.0%}, {max(errors, key=abs):+.0%}" if errors else "",
        )
        print("|", " | ".join(map(str, cells)), "|")


def print_summary(scores: list[Score]) -> bool:
    """Returns whether the goals are met."""
    faulty = [each for each in scores if each.expected != HEALTHY]
    healthy = [each for each in scores if each.expected == HEALTHY]
    right = sum(not each.wrong for each in faulty)
    timed = sum(max(map(abs, each.errors.values())) <= TOLERANCE for each in faulty)
    alarms = sum(bool(each.wrong) for each in healthy)
    print(f"\nRight causes and culprits: {right} of {len(faulty)} runs")
    print(f"Planted time within {TOLERANCE:.0%}: {timed} of {len(faulty)} runs")
    print(f"False alarms: {alarms} of {len(healthy)} runs")
    print(f"Time between bursts: {sum(each.light for each in scores) / max(len(scores), 1):.0%}")
    return bool(scores) and min(right, timed) >= GOAL * len(faulty) and not alarms


def main() -> int:
    options = parse_options()
    names = [name for name in CASES if any(fnmatch.fnmatch(name, p) for p in options.cases)]
    scores = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for index, name, queue in itertools.product(
            range(options.runs), names, options.queue or QUEUE_MODES
        ):
            try:
                capture = folder / f"{name}-{queue}-{index}.msbpf"
                scores.append(run(name, queue, capture, options.max_overhead))
                outcome = "; ".join(scores[-1].complaints) or "ok"
            except Unavailable as reason:
                outcome = f"skipped: {reason}"
            print(f"{name:27} {queue:9} {outcome}", flush=True)
    print_table(scores)
    return 0 if print_summary(scores) else 1


if __name__ == "__main__":
    sys.exit(main())
