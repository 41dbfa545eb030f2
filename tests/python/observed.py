"""What a capture says of a job's Python threads."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sim.harness import Host, Job
from sim.product import Result
from sim.system import BUILD
from sim.truth import Span

TOOLS = BUILD / "tests" / "python"
JOBS = Path(__file__).resolve().parent / "jobs"
# So that on a busy machine the planted stall, and not preemption, is what holds a job up.
FAVOURED = ("nice", "-n", "-20")


class Observation(NamedTuple):
    moment: str  # "sample" or "wait"
    tid: int
    thread: str
    time_ns: int
    collecting: int  # 0, or 1 + the generation
    stack: list[str]  # outermost first


def observations(capture: Path) -> list[Observation]:
    with capture.open("rb") as file:
        text = subprocess.check_output([TOOLS / "python_events"], stdin=file, text=True)
    rows = [line.split("\t") for line in text.splitlines()]
    seen = [
        Observation(moment, int(tid), name, int(ns), int(gc), stack)
        for moment, tid, name, ns, gc, *stack in rows
    ]
    return sorted(seen, key=lambda one: one.time_ns)


def during(spans: Iterable[Span], seen: list[Observation]) -> list[Observation]:
    return [one for span in spans for one in seen if span.start_ns <= one.time_ns <= span.end_ns]


def frame(function: str, script: Path, comment: str) -> str:
    """The frame of a function at the line of the script that ends with this comment."""
    lines = script.read_text().splitlines()
    (number,) = (at for at, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))
    return f"{function} ({script.name}:{number})"


def record(host: Host, job: Job, *options: str) -> Result:
    """Records a gated job to its end."""
    result = host.record("-p", job.pid, *options, release=[job])
    if result.status:
        raise RuntimeError(f"record failed: {result.stderr}")
    return result
