"""Drives jobs on the real torch_npu from one run of steps to the next, and checks their reports."""

from __future__ import annotations

import bisect
import collections
import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sim.harness import Host, Job
from sim.product import Run, operator_counts
from sim.system import PROJECT, favour, favoured, wait_until
from sim.truth import Span, Truth

SCRIPT = PROJECT / "tests/sim/jobs/torch_train.py"
# On a busy machine the planted stall, not preemption, must hold a job up. And a real host has cores
# to spare for the recorder, whereas here the jobs' spinning threads fill them all.
JOB_NICENESS, RECORDER_NICENESS = -10, -20
# By then a new loader's worker has started, and the batches that it fetched ahead are used up.
SETTLING_STEPS = 5
# What CANN's own libraries may take for a launch.
DISPATCH_US = 10


def start(host: Host, *arguments: object, ranks: int = 1, **settings: Any) -> list[Job]:
    """Ranks that have warmed up, and now wait to be told."""
    jobs = [
        host.prepare(
            "torch_train",
            *("--steps", 0, "--then", "wait", *arguments),
            rank=rank if ranks > 1 else None,
            world_size=ranks if ranks > 1 else None,
            device=rank,
            dispatch_us=DISPATCH_US,
            **settings,
        )
        for rank in range(ranks)
    ]
    cpus = sorted(os.sched_getaffinity(0))
    for rank, job in enumerate(jobs):
        # A rank that waits spins, and must not be what slows the other.
        own = ",".join(map(str, cpus[rank::ranks]))
        job.launch([*favoured(JOB_NICENESS), "taskset", "--cpu-list", own])
    for job in jobs:
        job.wait_until_ready()
    favour(host.driver.pid, RECORDER_NICENESS)
    return jobs


def start_recording(host: Host, *arguments: object, cpu: int | None = None, **options: Any) -> Run:
    wrapper = [*favoured(RECORDER_NICENESS), *(() if cpu is None else ("taskset", "-c", cpu))]
    return host.start_recording(*arguments, wrapper=wrapper, start_new_session=True, **options)


def run(jobs: Sequence[Job], *arguments: Sequence[object]) -> None:
    """Gives each job its arguments, and returns once all have settled into endless steps."""
    for job, own in zip(jobs, arguments, strict=True):
        job.tell("--then", "wait", *own)
    for job in jobs:
        job.wait_for_run_to_start()
    for job in jobs:
        job.wait_for_steps(len(job.truth().steps) + SETTLING_STEPS)


def run_steps(jobs: Sequence[Job], count: int, *arguments: object) -> None:
    """Returns once the jobs have ended any earlier run, taken these steps, and wait again."""
    for job in jobs:
        job.tell("--then", "wait", "--steps", count, *arguments)
    for job in jobs:
        job.wait_for_run_to_end()


def thread_names(pid: int) -> list[str]:
    return [path.read_text().strip() for path in Path(f"/proc/{pid}/task").glob("*/comm")]


def workers(job: Job) -> list[int]:
    return list(map(int, Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()))


def extent(report: Mapping[str, Any]) -> Span:
    return Span(report["steps"][0]["start_ns"], report["steps"][-1]["end_ns"])


def truth_beyond(job: Job) -> Truth:
    """Of an endless run, once it has ended the step that it is in."""
    job.wait_for_steps(len(job.truth().steps) + 1)
    return job.truth()


def check_steps(report: Mapping[str, Any], truth: Truth) -> None:
    """The reported steps are true ones in a row, each with its true number of tasks."""
    sent = [task.sent_ns for task in truth.tasks]
    kernels = [0, *itertools.accumulate(bool(task.name) for task in truth.tasks)]
    true_cuts = sorted({bisect.bisect(sent, time) for time in truth.boundaries})
    # The truth's clock is read just after the probe's, so a step's last task may seem to follow it.
    cut = bisect.bisect(sent, report["steps"][0]["start_ns"])
    # The copies and events between two steps' kernels may count with either.
    first = [at for at, true in enumerate(true_cuts) if kernels[true] in kernels[cut : cut + 2]]
    assert first, "the first step starts amid a true one"
    true_steps = list(itertools.pairwise(true_cuts[first[-1] :]))[: len(report["steps"])]
    counts = [step["submissions"] for step in report["steps"]]
    true_counts = [end - start for start, end in true_steps]
    # The recorder's steps take over with the first burst's last, and may give them to the other.
    depths = [step["depth"] for step in report["steps"]]
    if "light" in depths:
        for at in range(max(depths.index("light") - 2, 0), depths.index("light")):
            start, end = true_steps[at]
            counts[at] = report["steps"][at]["launches"]
            true_counts[at] = kernels[end] - kernels[start]
    assert counts == true_counts


def check_counts(report: Mapping[str, Any], before: Truth, after: Truth, steps: int) -> None:
    """Of a recording that began and ended while the job waited."""
    operators = collections.Counter(after.operators) - collections.Counter(before.operators)
    assert report["submissions"] == after.submissions - before.submissions
    counts = operator_counts(report)
    assert {name: counts.get(name) for name in operators} == operators
    # The others are copies and events, which go by their kind.
    assert sum(counts.values()) == report["submissions"]
    # Nothing marks the start of the first step or the end of the last.
    assert steps - 2 <= len(report["steps"]) <= steps
    check_steps(report, after)


def own_memory(job: Job) -> dict[str, int]:
    """What its framework said after its last run."""
    runs = len(job.truth().notes["run"])
    wait_until(lambda: job.output.count("memory {") >= runs, "the job's own figures")
    return dict(json.loads(re.findall(r"^memory (.*)", job.output, re.MULTILINE)[-1]))
