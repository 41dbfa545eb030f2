"""What recording costs a job and a bystander, as ratios from one run.

    sudo PYTHONPATH=tests python3 tests/bench/overhead.py [CASE...] [--rounds N]

The job has the last CPU to itself; the tracer and the simulated driver share the first. Each
round measures the job's rate with no tracer, under one, and with none again.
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

from sim.harness import Host, Job
from sim.system import BUILD, spawn

WINDOW_SECONDS = 0.4
# The recorder drops its name probe after a third of a second.
SETTLE_SECONDS = 0.6
CPUS = os.sched_getaffinity(0)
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


@dataclasses.dataclass
class Case:
    tracer: Tracer
    job: tuple[object, ...] = ()
    chip: str = "910B"
    libraries: str | None = None
    task_queue: int = 0
    bystander: str | None = None
    pinned: bool = True


CASES = {
    "host-bound": Case(recorder()),
    "host-bound, nothing pinned": Case(recorder(), pinned=False),
    "host-bound, endbr64": Case(recorder(), libraries="endbr"),
    "host-bound, bpftrace": Case(bpftrace),
    "host-bound, endbr64, bpftrace": Case(bpftrace, libraries="endbr"),
    "host-bound, --no-send-probe": Case(recorder("--no-send-probe")),
    "host-bound, task queue": Case(recorder(), task_queue=1),
    "host-bound, 310P": Case(recorder(), chip="310P"),
    "device-bound": Case(recorder(), job=("--device-us", 200)),
    "bystander, syscalls": Case(recorder("-a"), job=("--device-us", 5000), bystander="syscalls"),
    "bystander, switches": Case(recorder("-a"), job=("--device-us", 5000), bystander="switches"),
}


def bystander_rate(kind: str) -> float:
    program = BUILD / "tests" / "bench" / "bystander"
    command = [*map(str, PINNED), str(program), kind, str(WINDOW_SECONDS)]
    return float(subprocess.check_output(command))


def measure(case: Case, rounds: int) -> tuple[float, list[float]]:
    """The rate with no tracer, and each round's slowdown."""
    os.sched_setaffinity(0, {min(CPUS)} if case.pinned else CPUS)
    with Host(case.chip, libraries=case.libraries) as host:
        job = host.start(
            "loop",
            *case.job,
            wrapper=PINNED if case.pinned and not case.bystander else (),
            task_queue=case.task_queue,
            release_thread=False,
        )

        def rate() -> float:
            return (
                bystander_rate(case.bystander)
                if case.bystander
                else job.launch_rate(WINDOW_SECONDS)
            )

        time.sleep(SETTLE_SECONDS)
        free, slowdowns = [rate()], []
        for _ in range(rounds):
            with case.tracer(host, job):
                time.sleep(SETTLE_SECONDS)
                traced = rate()
            free.append(rate())
            slowdowns.append(statistics.mean(free[-2:]) / traced - 1)
        return statistics.median(free), slowdowns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    parser.add_argument("--rounds", type=int, default=25)
    arguments = parser.parse_args()
    print(
        "| Case | Rate alone | Slowdown | Quartiles | The report's estimate |\n"
        "|---|---|---|---|---|"
    )
    for name in arguments.cases:
        estimates.clear()
        rate, slowdowns = measure(CASES[name], arguments.rounds)
        low, median, high = statistics.quantiles(slowdowns, n=4)
        has_estimate = estimates and not CASES[name].bystander
        estimate = f"{statistics.median(estimates):.1%}" if has_estimate else ""
        print(
            f"| {name} | {rate:,.0f}/s | {median:.1%} | {low:.1%} to {high:.1%} | {estimate} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
