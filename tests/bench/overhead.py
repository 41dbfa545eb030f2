"""What recording costs a job and a bystander, as ratios from one run.

    sudo PYTHONPATH=tests python3 tests/bench/overhead.py [CASE...] [--rounds N]

The job has the last CPU to itself; the tracer and the simulated driver share the first. Each
round measures the job with no tracer, under one, and with none again. The CPU's own speed may
drift by more than a tracer costs, so the job also times its fixed work, which corrects for that.
"""

import argparse
import contextlib
import dataclasses
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from sim.harness import Host, Job
from sim.system import BUILD, spawn, wait_until

WINDOW_SECONDS = 0.4
# The recorder drops its name probe after a third of a second.
SETTLE_SECONDS = 0.6
CPUS = os.sched_getaffinity(0)
BENCH = BUILD / "tests" / "bench"
PINNED = ["taskset", "-c", max(CPUS)]

Tracer = Callable[[Host, Job], AbstractContextManager[None]]
estimates: list[float] = []


def recorder(*options: object) -> Tracer:
    @contextlib.contextmanager
    def trace(host: Host, job: Job) -> Iterator[None]:
        target = [] if "-a" in options else ["-p", job.pid]
        recording = host.start_recording(*target, "--max-overhead", 100, *options)
        yield
        estimates.append(recording.interrupt().job["cost"]["estimated_slowdown"])

    return trace


@contextlib.contextmanager
def bpftrace(host: Host, job: Job) -> Iterator[None]:
    """Prints the same events, as far as a script can: sends with their names, and switches."""
    hal, names = (next(host.ascend_root.rglob(n)) for n in ("libascend_hal.so", "libnnopbase.so"))
    script = f"""
        uprobe:{hal}:halSqTaskSend {{
            printf("%llu %d %llx\\n", nsecs, tid, **(uint64 **)(arg1 + 16)); }}
        uprobe:{names}:_Z19InitL2Phase2ContextPKcP13aclOpExecutor {{ printf("%s\\n", str(arg0)); }}
        tracepoint:sched:sched_switch /pid == {job.pid}/ {{ printf("%llu %d\\n", nsecs, tid); }}
    """
    output = host.folder / "bpftrace.txt"
    output.write_text("")
    mounted = ["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"']
    command = [*mounted, "-", "bpftrace", "-q", "-p", job.pid, "-o", output, "-e", script]
    with spawn(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not output.stat().st_size:
            if process.poll() is not None:
                raise RuntimeError("bpftrace did not start")
            time.sleep(0.05)
        yield
        process.send_signal(signal.SIGINT)


def empty_probes(hooks: str) -> Tracer:
    """The floor: what the kernel takes to run programs that do nothing."""

    @contextlib.contextmanager
    def trace(host: Host, job: Job) -> Iterator[None]:
        hal = next(host.ascend_root.rglob("libascend_hal.so"))
        command = [BENCH / "empty_probes", hooks, job.pid, hal]
        with spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            if not process.stdout or process.stdout.readline() != "ready\n":
                raise RuntimeError("empty_probes did not start")
            yield

    return trace


@dataclasses.dataclass
class Case:
    tracer: Tracer
    job: tuple[object, ...] = ()
    chip: str = "910B"
    libraries: str | None = None
    task_queue: int = 0
    bystander: str | None = None
    pinned: bool = True


WAITING = ("--device-us", 5000)
CASES = {
    "host-bound": Case(recorder()),
    "host-bound, endbr64": Case(recorder(), libraries="endbr"),
    "host-bound, empty probe": Case(empty_probes("send")),
    "host-bound, no tracer": Case(lambda _host, _job: contextlib.nullcontext()),
    "host-bound, bpftrace": Case(bpftrace),
    "host-bound, endbr64, bpftrace": Case(bpftrace, libraries="endbr"),
    "host-bound, --no-send-probe": Case(recorder("--no-send-probe")),
    "host-bound, nothing pinned": Case(recorder(), pinned=False),
    "host-bound, task queue": Case(recorder(), task_queue=1),
    "host-bound, task queue, nothing pinned": Case(recorder(), task_queue=1, pinned=False),
    "host-bound, 310P": Case(recorder(), chip="310P"),
    "device-bound": Case(recorder(), job=("--device-us", 200)),
    "bystander, syscalls": Case(recorder("-a"), WAITING, bystander="syscalls"),
    "bystander, syscalls, empty probes": Case(empty_probes("host"), WAITING, bystander="syscalls"),
    "bystander, switches": Case(recorder("-a"), WAITING, bystander="switches"),
    "bystander, switches, empty probes": Case(empty_probes("host"), WAITING, bystander="switches"),
}


class Pace(NamedTuple):
    rate: float
    at_work: float | None = None  # the share of the time, where the job is wholly host-bound


def bystander_pace(kind: str) -> Pace:
    command = [*PINNED, BENCH / "bystander", kind, WINDOW_SECONDS]
    return Pace(float(subprocess.check_output([*map(str, command)])))


def end_interval(job: Job) -> Pace:
    lines = job.output.count("\n")
    os.kill(job.pid, signal.SIGUSR1)
    wait_until(lambda: job.output.count("\n") > lines, "the job's rate")
    rate, _, at_work, *_ = job.output.splitlines()[-1].split()
    return Pace(float(rate), float(at_work))


def pace(case: Case, job: Job) -> Pace:
    if case.bystander:
        return bystander_pace(case.bystander)
    if case.job:
        return Pace(job.launch_rate(WINDOW_SECONDS))
    end_interval(job)
    time.sleep(WINDOW_SECONDS)
    return end_interval(job)


def measure(case: Case, rounds: int) -> list[Pace]:
    """With no tracer and with one in turn, first and last with none."""
    os.sched_setaffinity(0, {min(CPUS)} if case.pinned else CPUS)
    with Host(case.chip, libraries=case.libraries) as host:
        job = host.start(
            "loop",
            *case.job,
            wrapper=PINNED if case.pinned and not case.bystander else (),
            task_queue=case.task_queue,
            release_thread=False,
        )
        time.sleep(SETTLE_SECONDS)
        paces = [pace(case, job)]
        for _ in range(rounds):
            with case.tracer(host, job):
                time.sleep(SETTLE_SECONDS)
                paces.append(pace(case, job))
            paces.append(pace(case, job))
        return paces


def slowdown(speeds: list[float]) -> str:
    if not speeds:
        return ""
    rounds = zip(speeds[:-1:2], speeds[1::2], speeds[2::2], strict=True)
    slowdowns = [(before + after) / 2 / traced - 1 for before, traced, after in rounds]
    low, median, high = statistics.quantiles(slowdowns, n=4)
    return f"{median:.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--rounds", type=int, default=25)
    arguments = parser.parse_args()
    print("| Case | Rate alone | Slowdown (quartiles) | Corrected for drift | Its own estimate |")
    print("|---|---|---|---|---|")
    for name in arguments.cases:
        estimates.clear()
        paces = measure(CASES[name], arguments.rounds)
        rates = [each.rate for each in paces]
        has_estimate = estimates and not CASES[name].bystander
        columns = (
            name,
            f"{statistics.median(rates[::2]):,.0f}/s",
            slowdown(rates),
            slowdown([each.at_work for each in paces if each.at_work]),
            f"{statistics.median(estimates):.1%}" if has_estimate else "",
        )
        print(f"| {' | '.join(columns)} |", flush=True)


if __name__ == "__main__":
    main()
