"""What `watch` costs at rest, with 8 jobs: its share of a core, and a host-bound job's slowdown.

    sudo PYTHONPATH=tests python3 tests/bench/watch_at_rest.py [--seconds N] [--servers N]

The measured job has the last CPU to itself; all else shares the first. For the slowdown, `watch`
is stopped and continued in turns, and each turn with it is held against its two neighbours.
"""

import argparse
import os
import signal
import statistics
import time
from pathlib import Path

from sim.harness import Host, Job
from sim.product import Run

JOBS = 8
TURN_SECONDS = 0.1
CPUS = os.sched_getaffinity(0)


def family_of(pid: int) -> list[int]:
    """It and the helper that polls the counters."""
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def cpu_seconds(pids: list[int]) -> float:
    files = (file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def core_share(pids: list[int], seconds: float) -> float:
    before, start = cpu_seconds(pids), time.monotonic()
    time.sleep(seconds)
    return (cpu_seconds(pids) - before) / (time.monotonic() - start)


def slowdowns(job: Job, pids: list[int], seconds: float) -> list[float]:
    def rate_after(signal_number: int) -> float:
        for pid in pids:
            os.kill(pid, signal_number)
        return job.launch_rate(TURN_SECONDS)

    free, ratios = [rate_after(signal.SIGSTOP)], []
    for _ in range(int(seconds / TURN_SECONDS / 2)):
        watched = rate_after(signal.SIGCONT)
        free.append(rate_after(signal.SIGSTOP))
        ratios.append(statistics.mean(free[-2:]) / watched - 1)
    rate_after(signal.SIGCONT)
    return ratios


def start_jobs(host: Host, servers: int) -> Job:
    """Returns the one that is measured. The others keep their devices busy with little CPU."""
    light = ("--layers", 1, "--step-ms", 0.5, "--device-us", 10000, "--side-stream")
    for device in range(1, JOBS):
        graphs = ("--graph-us", 1000, "--parked-graphs", 1800) if device <= servers else ()
        host.start("train", *light, *graphs, device=device, task_queue=0, blocking_sync=True)
    return host.start("loop", wrapper=["taskset", "-c", max(CPUS)], task_queue=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=30, help="for each of the two figures")
    parser.add_argument("--servers", type=int, default=0, help="jobs with 1,800 loaded graphs")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(CPUS)})
    with Host() as host:
        job = start_jobs(host, arguments.servers)
        places = ("-o", host.folder, "--config", host.folder, "--metrics-file", host.folder / "m")
        watch = Run("watch", *host.driver_options, *places)
        watch.wait_for_line(f"Watching {JOBS} jobs")
        time.sleep(1)
        pids = family_of(watch.process.pid)
        share = core_share(pids, arguments.seconds)
        ratios = slowdowns(job, pids, arguments.seconds)
        if watch.interrupt().status or "Capturing" in watch.stderr:
            raise SystemExit(f"watch was not at rest:\n{watch.stderr}")
    # The ranks that bound a median with 95% confidence.
    middle, reach = len(ratios) // 2, int(len(ratios) ** 0.5)
    low, median, high = (sorted(ratios)[middle + side * reach] for side in (-1, 0, 1))
    print(f"CPU: {share:.2%} of a core")
    print(f"Slowdown: {median:.2%}, between {low:.2%} and {high:.2%} with 95% confidence")


if __name__ == "__main__":
    main()
