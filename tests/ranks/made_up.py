"""Captures of distributed jobs that never ran, at any size and on any clocks.

Times are microseconds. make_ranks.c turns each rank's steps into events.
"""

from __future__ import annotations

import dataclasses
import random
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from sim.system import BUILD

KERNELS = 100
SEND_US = 20
FOR_EVER = 10**12

PerStep = Callable[[int, int], int]
"""Takes a rank and a step."""


@dataclasses.dataclass
class Job:
    """Its ranks run 100 kernels and an all-reduce in each step."""

    ranks: int
    steps: int = 40
    stall_us: PerStep = lambda rank, step: 0
    kernel_us: PerStep = lambda rank, step: 400
    model: Callable[[int], int] = lambda rank: 0
    transfer_us: int = 2000
    jitter_us: int = 0
    start_us: int = 0
    first_pid: int = 1000
    knows_ranks: bool = True

    def timetable(self) -> list[str]:
        """The lines of each rank."""
        chance, start = random.Random(self.first_pid), self.start_us
        lines: list[list[str]] = [[] for _ in range(self.ranks)]
        for step in range(self.steps):
            plans = [
                (
                    self.stall_us(rank, step) + chance.randint(0, self.jitter_us),
                    self.kernel_us(rank, step),
                )
                for rank in range(self.ranks)
            ]
            slowest = max(stall + KERNELS * kernel for stall, kernel in plans)
            end = start + SEND_US + slowest + self.transfer_us
            for rank, (stall, kernel) in enumerate(plans):
                who = f"{self.first_pid + rank} {rank if self.knows_ranks else -1} {self.ranks}"
                lines[rank].append(f"{who} {self.model(rank)} {start} {stall} {kernel} {end}\n")
            start = end
        return ["".join(own) for own in lines]


def write_host(
    folder: Path,
    number: int,
    ranks: Sequence[str],
    wall_error_us: int = 0,
    window_us: tuple[int, int] = (0, FOR_EVER),
) -> Path:
    """Writes the capture of some ranks of a timetable, on a monotonic clock of the host's own."""
    path = folder / f"node{number}.msbpf"
    clock_us = random.Random(number).randrange(10**6, 10**13)
    arguments = map(str, (number, clock_us, wall_error_us, *window_us))
    with path.open("wb") as file:
        command = [str(BUILD / "tests/ranks/make_ranks"), *arguments]
        subprocess.run(command, input="".join(ranks).encode(), stdout=file, check=True)
    return path


def write_hosts(folder: Path, job: Job, per_host: int) -> list[Path]:
    """Each host starts to record at another time, and has a wall clock that is seconds off."""
    ranks, chance = job.timetable(), random.Random(job.ranks)
    return [
        write_host(
            folder,
            first // per_host,
            ranks[first : first + per_host],
            wall_error_us=chance.randrange(-3_000_000, 3_000_000),
            window_us=(chance.randrange(300_000), FOR_EVER),
        )
        for first in range(0, job.ranks, per_host)
    ]
