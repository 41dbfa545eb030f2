"""What a job may run under in a benchmark. Each yields once it has settled."""

import contextlib
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from sim.harness import Host, Job
from sim.product import Run
from sim.system import BUILD, spawn, wait_until

BENCH = BUILD / "tests" / "bench"
# The recorder drops its name probe after a third of a second.
FIRST_BURST_SECONDS = 3
SETTLE_SECONDS = 0.7
FULL = 100

# It may add the `cost` of its report to the list.
Tracer = Callable[[Host, Job, list[dict[str, Any]]], AbstractContextManager[object]]


def _settle(run: Run, has_bursts: bool) -> None:
    """Until the first burst is over. A job that fits the budget has none."""
    deadline = time.monotonic() + FIRST_BURST_SECONDS
    if has_bursts:
        wait_until(lambda: "in bursts" in run.stderr or time.monotonic() > deadline, "the burst")
    time.sleep(0.2 if has_bursts else SETTLE_SECONDS)


def recorder(budget: float, *options: object) -> Tracer:
    @contextlib.contextmanager
    def trace(host: Host, job: Job, costs: list[dict[str, Any]]) -> Iterator[None]:
        recording = host.start_recording("-p", job.pid, "--max-overhead", budget, *options)
        _settle(recording, budget <= 1)
        yield
        result = recording.interrupt()
        costs.append(result.job["cost"])
        if result.capture:
            result.capture.unlink()

    return trace


def watch(*options: object) -> Tracer:
    @contextlib.contextmanager
    def trace(host: Host, job: Job, _costs: object) -> Iterator[None]:
        where = ("-p", job.pid, "-o", host.folder, *host.driver_options)
        run = Run("watch", "--steps", *where, *options)
        _settle(run, has_bursts=True)
        yield
        run.interrupt()

    return trace


def nothing(*_arguments: object) -> AbstractContextManager[object]:
    return contextlib.nullcontext()


@contextlib.contextmanager
def _running(command: list[object], is_live: Callable[[], object] = lambda: True) -> Iterator[None]:
    with spawn(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: is_live() or process.poll() is not None, f"{command[0]} to start")
        time.sleep(SETTLE_SECONDS)
        yield
        if process.poll() is not None:
            raise RuntimeError(f"{command} ended early")
        process.send_signal(signal.SIGINT)


def bpftrace(host: Host, job: Job, _costs: object) -> AbstractContextManager[object]:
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
    return _running(command, lambda: output.stat().st_size)


def py_spy(host: Host, job: Job, _costs: object) -> AbstractContextManager[object]:
    return _running(["py-spy", "record", "--pid", job.pid, "--output", host.folder / "spy.svg"])


def perf(host: Host, job: Job, _costs: object) -> AbstractContextManager[object]:
    output = ("--no-buildid", "--no-buildid-cache", "--output", host.folder / "perf.data")
    return _running(["perf", "record", "--pid", job.pid, *output])


def empty_probes(hooks: str) -> Tracer:
    """The floor: what the kernel takes to run programs that do nothing."""

    @contextlib.contextmanager
    def trace(host: Host, job: Job, _costs: object) -> Iterator[None]:
        hal = next(host.ascend_root.rglob("libascend_hal.so"))
        command = [BENCH / "empty_probes", hooks, job.pid, hal]
        with spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            if not process.stdout or process.stdout.readline() != "ready\n":
                raise RuntimeError("empty_probes did not start")
            yield

    return trace
