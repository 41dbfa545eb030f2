"""Plants one case, records it, and scores the report."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from faults import cgroups
from faults.cases import Case
from faults.planted import planted_ns
from sim.harness import Host, Job
from sim.product import Result
from sim.system import BUILD, favour, spawn, threads_of

PROGRAMS = Path(__file__).parent / "programs"
QUEUE_MODES = {"off": 0, "on": 1, "spinning": 2}
TOLERANCE = 0.15
HEALTHY = "device_bound"
BEYOND_THE_FIRST_BURST_SECONDS = 2.5


def _start_neighbour(stack: contextlib.ExitStack, name: str, environment: dict[str, str]) -> None:
    private = ["unshare", "--net", "--mount"] if name == "flood" else []
    process = spawn(
        [*private, sys.executable, PROGRAMS / "neighbour.py", name],
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    if not process.stdout or process.stdout.readline() != "ready\n":
        raise cgroups.Unavailable(f"{name} could not start")
    favour(process.pid)


def _limits(stack: contextlib.ExitStack, case: Case) -> list[object]:
    if case.cpu_quota:
        return cgroups.enter(stack.enter_context(cgroups.cpu_quota(case.cpu_quota)))
    if case.memory_mb:
        return cgroups.enter(stack.enter_context(cgroups.memory_limit(case.memory_mb)))
    return []


def plant(case: Case, queue: str, capture: Path, budget: float | None = None) -> dict[str, int]:
    """Returns the job's pid and, for each cause, the nanoseconds that were planted.

    With a `budget` for --max-overhead, the job runs on for some time after the first burst.
    """
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        raise cgroups.Unavailable("the faults need two CPUs")
    with contextlib.ExitStack() as stack:
        disk = stack.enter_context(tempfile.TemporaryDirectory(dir=BUILD))
        environment = {"FAULT_CPUS": f"{cpus[0]},{cpus[1]}", "FAULT_DISK": disk}
        environment["FAULT_EXTRA_SECONDS"] = str(BEYOND_THE_FIRST_BURST_SECONDS if budget else 0)
        limits = _limits(stack, case)
        if case.has_own_network:
            limits += ["unshare", "--net", "--mount"]
        host = stack.enter_context(Host())

        def start(arguments: str, rank: int, task_queue: int) -> Job:
            return host.start(
                PROGRAMS / case.program,
                *arguments.split(),
                wrapper=limits,
                gate=True,
                env=environment,
                task_queue=task_queue,
                forwarder_us=case.forwarder_us,
                device=rank,
                rank=rank,
                world_size=2 if case.peer else 1,
            )

        jobs = [start(case.job, 0, QUEUE_MODES[queue])]
        if case.peer:
            jobs.append(start(case.peer, 1, 0))
        pids = ",".join(str(job.pid) for job in jobs)
        options = ("--max-overhead", budget) if budget else ()
        recording = host.start_recording(
            "-p", pids, *options, capture=capture, start_new_session=True
        )
        for pid in (host.driver.pid, recording.process.pid, *(job.process.pid for job in jobs)):
            favour(pid)
        if case.neighbour:
            # As on a real host, the profiler and the hardware are not victims too.
            for tid in (*threads_of(host.driver.pid), *threads_of(recording.process.pid)):
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(tid, cpus[1:])
            _start_neighbour(stack, case.neighbour, environment)
        for job in jobs:
            job.release()
        truth = jobs[0].wait()
        result = recording.interrupt()
        if result.status:
            raise RuntimeError(f"record failed:\n{result.stderr}")
        return {"pid": truth.pid} | {
            fault.cause: planted_ns(jobs[0], fault.planted) for fault in case.faults
        }


@dataclasses.dataclass
class Score:
    expected: str  # the first cause, or HEALTHY
    named: str
    wrong: list[str]  # verdicts, causes and culprits
    errors: dict[str, float]  # of each cause's time, as a fraction of what was planted
    light: float  # the share of the time between bursts

    @property
    def complaints(self) -> list[str]:
        return self.wrong + [
            f"{cause} is off by {error:+.0%}"
            for cause, error in self.errors.items()
            if abs(error) > TOLERANCE
        ]


def _causes(job: dict[str, Any]) -> list[dict[str, Any]]:
    """Graph updates are reported apart from the starved time; here they compete with it."""
    updates = {"cause": "graph_update", "ns": job["graph_update_ns"], "culprit": ""}
    return sorted([*job["causes"], updates], key=lambda cause: -cause["ns"])


def reported_job(capture: Path, pid: int) -> dict[str, Any]:
    (job,) = (job for job in Result(0, "", "", capture).report["jobs"] if job["pid"] == pid)
    return dict(job)


def score(case: Case, planted: dict[str, int], capture: Path) -> Score:
    job = reported_job(capture, planted["pid"])
    causes = _causes(job)
    named = HEALTHY if job["verdict"] == HEALTHY else causes[0]["cause"]
    result = Score(
        case.faults[0].cause if case.faults else HEALTHY,
        named,
        [],
        {},
        1 - job["coverage"]["sends"],
    )
    if (job["verdict"] == "host_bound") != (result.expected not in (HEALTHY, "graph_update")) or (
        (named == HEALTHY) != (result.expected == HEALTHY)
    ):
        result.wrong.append(f"the verdict is {job['summary']}")
    faults = sorted(case.faults, key=lambda fault: -planted[fault.cause])
    for fault, cause in zip(faults, causes, strict=False):
        if cause["cause"] != fault.cause or not re.search(fault.culprit, cause["culprit"]):
            result.wrong.append(f"{cause['cause']} ({cause['culprit']}) in place of {fault.cause}")
        for key, wanted in ("where", fault.where), ("advice", fault.advice):
            if cause["cause"] == fault.cause and not re.search(wanted, cause.get(key, "")):
                result.wrong.append(f"the {key} of {fault.cause} is {cause[key]!r}")
        found_ns = sum(each["ns"] for each in causes if each["cause"] == fault.cause)
        if fault.planted == "all":  # which includes what our own probes cost
            found_ns += sum(each["ns"] for each in causes if each["cause"] == "profiler")
            found_ns += job["cost"]["starved_ns"]
        result.errors[fault.cause] = found_ns / max(planted[fault.cause], 1) - 1
    return result


def check(case: Case, queue: str, folder: Path) -> None:
    """The answer must always be right. The time is promised for 19 runs in 20, so it gets three."""
    errors = []
    for attempt in range(3):
        capture = folder / f"{attempt}.msbpf"
        result = score(case, plant(case, queue, capture), capture)
        assert not result.wrong, result.wrong
        if not result.complaints:
            return
        errors += result.complaints
    raise AssertionError(errors)
