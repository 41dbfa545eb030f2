"""Watches a host on which jobs come and go, and follows the memory and descriptors of `watch`.

sudo PYTHONPATH=tests python3 tests/watch/soak.py [--phases N]
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import re
import shutil
import time
from pathlib import Path

from watching import Watch, descriptors_of, start_trainer

from sim.harness import Host

AT_ONCE = 12
ROUNDS = 3


@dataclasses.dataclass
class Soak:
    descriptors: dict[str, int]  # of each mode, at the start and again after each phase
    memory_kb: dict[str, list[int]]  # after each phase
    recorders_stayed: bool
    counted_steps: float  # by --steps, of a job that runs all along
    true_steps: range  # that it had done, some time before and after that count was read


def open_libraries(targets: list[str]) -> set[str]:
    """One is opened for its symbols when a sample first hits it, and closed with its last job."""
    return {target for target in targets if re.search(r"\.so\b|/bin/", target)}


def count_descriptors(watch: Watch) -> int:
    targets = descriptors_of(watch.process.pid)
    return len(targets) - len(open_libraries(targets))


def helpers_of(watch: Watch) -> set[str]:
    """Each recorder has its own for the counters, so a second one would show here."""
    found = set()
    for pid in watch.helpers:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if "counters-helper" in Path(f"/proc/{pid}/cmdline").read_text():
                found.add(str(pid))
    return found


def settled_memory_kb(watch: Watch, descriptors: int) -> int:
    """Raises an error if descriptors have leaked."""
    watch.until(lambda: count_descriptors(watch) <= descriptors, f"{descriptors} descriptors")
    status = Path(f"/proc/{watch.process.pid}/status").read_text()
    return int(re.findall(r"RssAnon:\s*(\d+)", status)[0])


def until_jobs(watches: list[Watch], count: int) -> None:
    def all_agree() -> bool:
        return all(watch.metric("jobs") == count for watch in watches)

    watches[0].until(all_agree, f"{count} jobs")


def churn(host: Host, watches: list[Watch]) -> None:
    before = set(host.folder.glob("job*"))
    jobs = [
        host.start("loop", "--work", 300000, "--layers", 1, device=1 + job % 7, task_queue=0)
        for job in range(AT_ONCE)
    ]
    until_jobs(watches, 1 + AT_ONCE)
    for job in jobs:
        job.terminate()
    until_jobs(watches, 1)
    for folder in set(host.folder.glob("job*")) - before:
        shutil.rmtree(folder)


def soak(phases: int) -> Soak:
    often = ("--metrics-interval", 0.1)
    with (
        Host() as host,
        Watch(host, *often) as resting,
        Watch(host, *often, "--steps", "--history", 1) as counting,
    ):
        watches = {"at rest": resting, "--steps": counting}
        steady = start_trainer(host, gate=True)
        until_jobs([resting, counting], 1)
        steady.release()
        counting.until(lambda: counting.metric("job_step_seconds"), "steps")
        resting.until(lambda: helpers_of(resting), "the helper for the first job")
        descriptors = {mode: count_descriptors(watch) for mode, watch in watches.items()}
        memory_kb: dict[str, list[int]] = {mode: [] for mode in watches}
        helpers = [helpers_of(watch) for watch in watches.values()]
        for _ in range(phases):
            for _ in range(ROUNDS):
                churn(host, [resting, counting])
            for mode, watch in watches.items():
                memory_kb[mode].append(settled_memory_kb(watch, descriptors[mode]))
        stayed = helpers == [helpers_of(watch) for watch in watches.values()]
        before = len(steady.truth().steps)
        counting.let_pass(2)
        counted = counting.metric("job_steps_total") or 0
        true_steps = range(before, len(steady.terminate().steps) + 1)
        counting.until(
            lambda: not open_libraries(descriptors_of(counting.process.pid)), "no open library"
        )
        return Soak(descriptors, memory_kb, stayed, counted, true_steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--phases", type=int, default=30, help=f"of {ROUNDS * AT_ONCE} jobs each")
    start = time.monotonic()
    result = soak(parser.parse_args().phases)
    print(f"{time.monotonic() - start:.0f} s")
    print(f"{result.counted_steps:.0f} steps were counted; the truth is in {result.true_steps}")
    for mode, memory_kb in result.memory_kb.items():
        print(f"{mode}: at most {result.descriptors[mode]} descriptors; kB: {memory_kb}")


if __name__ == "__main__":
    main()
