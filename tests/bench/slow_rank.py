"""How long `report` takes to find the slow one among many made-up ranks.

    PYTHONPATH=tests python3 tests/bench/slow_rank.py [--ranks N] [--steps N] [--per-host N]

Every host has a clock of its own and a wall clock that is seconds off.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from ranks.made_up import KERNELS, Job, write_hosts
from sim import product


def timed_report(captures: list[Path]) -> tuple[float, str]:
    start = time.monotonic()
    result = product.run("report", "--json", *captures, timeout=600)
    seconds = time.monotonic() - start
    if result.status:
        sys.exit(result.stderr)
    return seconds, result.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--per-host", type=int, default=8)
    options = parser.parse_args()
    late_rank = options.ranks * 2 // 3
    job = Job(
        options.ranks,
        options.steps,
        stall_us=lambda rank, step: 20_000 * (rank == late_rank),
        jitter_us=2000,
    )
    with tempfile.TemporaryDirectory() as folder:
        captures = write_hosts(Path(folder), job, options.per_host)
        one_seconds, _ = timed_report(captures[:1])
        seconds, text = timed_report(captures)
    report = json.loads(text)
    waiting = sum(each["verdict"] == "waiting_for_peer" for each in report["jobs"])
    slow = report["slow_rank"] or {}
    if (slow.get("rank"), slow.get("cause"), waiting) != (late_rank, "sleep", options.ranks - 1):
        sys.exit(f"rank {late_rank} sleeps, but the report has {slow} and {waiting} waiting")
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    tasks = options.ranks * options.steps * (KERNELS + 1)
    print(f"{options.ranks} ranks, {len(captures)} captures, {tasks / 1e6:.1f} million tasks")
    print(f"{seconds:.1f} s and {peak_mb:.0f} MB at most")
    print(f"{seconds / one_seconds / len(captures):.2f} times the cost of each capture alone")


if __name__ == "__main__":
    main()
