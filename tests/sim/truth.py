"""Reads what a simulated job really did. Times are CLOCK_MONOTONIC nanoseconds."""

from __future__ import annotations

import bisect
import collections
import functools
import itertools
import os
import struct
from pathlib import Path
from typing import NamedTuple

NEVER = 1 << 62
"""The end of a task that hangs, or that still waits for another."""

# The layout of struct truth_file in libs/truth.c.
_HEADER = struct.Struct("7Q")
_NAME = struct.Struct("128s")
_NOTE = struct.Struct("3Q")
_TASK = struct.Struct("3Q2I")
_MAX_TASKS = 1 << 21
_STOP_AT = 16
_NOTES_AT = _HEADER.size + 4096 * _NAME.size
_TASKS_AT = _NOTES_AT + (1 << 18) * _NOTE.size


class Header(NamedTuple):
    pid: int
    ready: int
    stop: int
    names: int
    notes: int
    submissions: int
    full_rings: int


class Span(NamedTuple):
    start_ns: int
    end_ns: int

    @property
    def ns(self) -> int:
        return self.end_ns - self.start_ns


class Task(NamedTuple):
    sent_ns: int
    ready_ns: int  # when it reached the hardware queue
    end_ns: int
    name: str  # empty for a copy, an event or a graph's control task
    queue: int


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        return Header(*_HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0")))


def request_stop(path: Path) -> None:
    with path.open("r+b", buffering=0) as file:
        os.pwrite(file.fileno(), b"\1", _STOP_AT)


class Truth:
    """A snapshot of a job's truth file."""

    def __init__(self, path: Path) -> None:
        header = read_header(path)
        self.pid = header.pid
        self.submissions = header.submissions
        self.full_rings = header.full_rings
        with path.open("rb") as file:
            fd = file.fileno()
            self._tasks = os.pread(fd, min(header.submissions, _MAX_TASKS) * _TASK.size, _TASKS_AT)
            notes = os.pread(fd, header.notes * _NOTE.size, _NOTES_AT)
            names = os.pread(fd, read_header(path).names * _NAME.size, _HEADER.size)
        self._names = [
            name.rstrip(b"\0").decode(errors="replace") for (name,) in _NAME.iter_unpack(names)
        ]
        self.notes: dict[str, list[Span]] = collections.defaultdict(list)
        for name, start, end in _NOTE.iter_unpack(notes):
            self.notes[self._names[name]].append(Span(start, end))

    def drop_tasks_before(self, time_ns: int) -> None:
        """Unpacking a long run's takes many seconds beside its busy threads."""
        older = bisect.bisect(
            range(0, len(self._tasks), _TASK.size),
            time_ns,
            key=lambda at: _TASK.unpack_from(self._tasks, at)[0],
        )
        self._tasks = self._tasks[older * _TASK.size :]

    @functools.cached_property
    def tasks(self) -> list[Task]:
        """One for each successful send."""
        if self.submissions > _MAX_TASKS:
            raise ValueError(f"only the first {_MAX_TASKS} of the job's tasks were kept")
        return [
            Task(sent, ready, end, self._names[name], queue)
            for sent, ready, end, name, queue in _TASK.iter_unpack(self._tasks)
        ]

    @property
    def operators(self) -> dict[str, int]:
        return collections.Counter(task.name for task in self.tasks if task.name)

    @property
    def boundaries(self) -> list[int]:
        return [span.start_ns for span in self.notes["step"]]

    @property
    def steps(self) -> list[Span]:
        return list(itertools.starmap(Span, itertools.pairwise(self.boundaries)))

    @property
    def span(self) -> Span:
        """From the first submission to the last submission or end of a task."""
        ends = (task.sent_ns if task.end_ns == NEVER else task.end_ns for task in self.tasks)
        return Span(self.tasks[0].sent_ns, max(ends))

    @functools.cached_property
    def idle(self) -> list[Span]:
        """When the hardware had nothing pending, before and after the job's work too."""
        gaps, busy_until = [], 0
        for ready, end in sorted((task.ready_ns, task.end_ns) for task in self.tasks):
            if ready > busy_until:
                gaps.append(Span(busy_until, ready))
            busy_until = max(busy_until, end)
        return [*gaps, Span(busy_until, NEVER)]

    def submissions_between(self, start_ns: int, end_ns: int) -> int:
        return sum(start_ns < task.sent_ns <= end_ns for task in self.tasks)

    def starved_ns(self, start_ns: int, end_ns: int) -> int:
        return sum(max(0, min(end_ns, end) - max(start_ns, start)) for start, end in self.idle)

    def starved_fraction(self, start_ns: int | None = None, end_ns: int | None = None) -> float:
        """Over `span`, unless told otherwise."""
        start = self.span.start_ns if start_ns is None else start_ns
        end = self.span.end_ns if end_ns is None else end_ns
        return self.starved_ns(start, end) / (end - start)
