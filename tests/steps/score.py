"""Runs the step finder on launch streams and scores it against their true steps.

    python3 tests/steps/score.py [--seeds N] [TRAIT...]

prints a table of docs/figures.md.
"""

from __future__ import annotations

import argparse
import bisect
import gzip
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from generate import TRAITS, generate, to_csv

ROOT = Path(__file__).resolve().parents[2]
FIND_STEPS = Path(os.environ.get("MSPROF_BUILD", ROOT / "build")) / "tests/steps/find_steps"
RECORDED = ROOT.parent / "shared/launches"


@dataclass(frozen=True)
class Score:
    found: int
    f1: float  # a boundary is right if it lies within 2% of a step's items of a true one
    exact: float  # the share of true boundaries that were found between the very same two items
    time_error: float  # of the mean step, as a share
    first_published_ns: int | None  # since the first item
    doubt: str | None


class Stream:
    def __init__(self, text: str) -> None:
        self.text = text
        self.times: list[int] = []  # of each item, as the finder is given them
        self.cuts: list[int] = []  # how many items precede each true boundary
        for line in text.splitlines()[1:]:
            kind, start, duration, _ = line.split(",", 3)
            if kind == "step":
                self.cuts.append(len(self.times))
            else:
                self.times.append(max([int(start) + int(duration), *self.times[-1:]]))

    @classmethod
    def recorded(cls, name: str) -> Stream:
        return cls(gzip.decompress((RECORDED / f"{name}.csv.gz").read_bytes()).decode())

    def score(self, live: bool = False, skip: int = 0) -> Score:
        command = [str(FIND_STEPS), "--skip", str(skip), *["--live"] * live]
        output = subprocess.run(
            command, input=self.text, capture_output=True, text=True, check=True
        )
        lines, _, doubt = output.stdout.partition("doubt: ")
        pairs = [[int(number) for number in line.split()] for line in lines.splitlines()]
        cuts = [max(skip, bisect.bisect_right(self.times, boundary)) for boundary, _ in pairs]
        truth = [cut for cut in self.cuts if cut >= skip]
        if len(cuts) < 2 or len(truth) < 2:
            return Score(len(cuts), 0, 0, 1, None, doubt.strip() or None)
        tolerance = (truth[-1] - truth[0]) // (len(truth) - 1) // 50
        right = sum(has_near(cuts, cut, tolerance) for cut in truth)
        return Score(
            found=len(cuts),
            f1=2 * right / (len(cuts) + len(truth)),
            exact=len(set(cuts) & set(truth)) / len(truth),
            time_error=abs(self.mean_step_ns(cuts) / self.mean_step_ns(truth) - 1),
            first_published_ns=pairs[1][1] - self.times[skip],
            doubt=doubt.strip() or None,
        )

    def mean_step_ns(self, cuts: list[int]) -> float:
        first, last = (self.times[max(cut - 1, 0)] for cut in (cuts[0], cuts[-1]))
        return (last - first) / (len(cuts) - 1)


def has_near(cuts: list[int], cut: int, tolerance: int) -> bool:
    return bisect.bisect_left(cuts, cut - tolerance) < bisect.bisect_right(cuts, cut + tolerance)


def table_row(name: str, streams: list[Stream]) -> str:
    offline = [stream.score() for stream in streams]
    live = [stream.score(live=True, skip=len(stream.times) // 77) for stream in streams]
    wait_ns = max(score.first_published_ns or 0 for score in live)
    cells = [
        name,
        f"{statistics.mean(score.f1 for score in offline):.3f}",
        f"{statistics.mean(score.f1 for score in live):.3f}",
        f"{max(score.time_error for score in offline + live):.2%}",
        f"{wait_ns / 1e9:.1f} s",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the step finder.")
    parser.add_argument("traits", nargs="*", default=list(TRAITS))
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    print("| Stream | F1 offline | F1 live | Worst error of the mean step | Longest wait |")
    print("|---|---|---|---|---|")
    for path in sorted(RECORDED.glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        if name != "no_steps":
            print(table_row(f"`{name}` (recorded)", [Stream.recorded(name)]))
    for trait in args.traits:
        if not trait.startswith("no_steps"):
            jobs = [generate(trait, seed) for seed in range(args.seeds)]
            streams = [Stream(to_csv(rows, names)) for rows in jobs for names in (False, True)]
            print(table_row(f"`{trait}`", streams), flush=True)


if __name__ == "__main__":
    main()
