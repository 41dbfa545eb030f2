"""The recorder's and the report's own speed, memory and capture size.

sudo PYTHONPATH=tests python3 tests/bench/recorder.py
"""

import os
import statistics
import subprocess
import time
from pathlib import Path

from sim.harness import Host
from sim.product import PRODUCT, Run
from sim.system import BUILD

STEADY_SECONDS = 20
RANKS = 16
CPUS = sorted(os.sched_getaffinity(0))
NO_LIMIT = ["--max-overhead", 100]


def cpu_seconds(pid: int) -> float:
    """Of the process and its children, which include the helper for the counters."""
    tasks = list(Path(f"/proc/{pid}/task").iterdir())
    own = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
    return own + sum(cpu_seconds(int(child)) for child in children.stdout.split())


def memory_mb(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def seconds_until(recording: Run, start: float, is_there: str) -> float:
    while is_there not in recording.stderr + recording.stdout:
        time.sleep(0.002)
    return time.monotonic() - start


def start_up(host: Host) -> None:
    job = host.start("train")
    times = []
    for _ in range(7):
        start = time.monotonic()
        recording = Run(
            "record", "-p", job.pid, "--active", 1, "-o", host.folder, *host.driver_options
        )
        live = seconds_until(recording, start, "Recording")
        verdict = seconds_until(recording, start, "-bound")
        recording.process.wait()
        times.append((live, verdict, time.monotonic() - start))
    job.stop()
    live, verdict, gone = (statistics.median(column) for column in zip(*times, strict=True))
    print(
        f"--active 1 on 50 ms steps: Recording after {live:.2f} s, "
        f"the verdict after {verdict:.2f} s, exit after {gone:.2f} s"
    )


def steady(host: Host, task_queue: int, cpus: list[int]) -> None:
    allowed = ",".join(map(str, cpus))
    job = host.start("loop", task_queue=task_queue, wrapper=["taskset", "-c", allowed])
    capture = host.folder / f"steady-{task_queue}-{allowed}.msbpf"
    recording = host.start_recording("-p", job.pid, *NO_LIMIT, capture=capture)
    pid = recording.process.pid
    time.sleep(1)
    before, start = cpu_seconds(pid), time.monotonic()
    rate = job.launch_rate(STEADY_SECONDS)
    cores = (cpu_seconds(pid) - before) / (time.monotonic() - start)
    # The buffers count as file pages.
    heap = memory_mb(pid, "RssAnon")
    result = recording.interrupt()
    job.stop()
    size = capture.stat().st_size / result.job["submissions"]
    print(
        f"TASK_QUEUE_ENABLE={task_queue} on CPUs {allowed}, {rate:,.0f} launches/s: "
        f"{cores:.1%} of a core, {heap:.0f} MB beside the buffers, {size:.1f} bytes a submission; "
        f"{report_speed(capture)}"
    )


def many_ranks(host: Host, budget: float) -> None:
    arguments = ("--step-ms", 5, "--stall-ms", 100, "--all-reduce-us", 200)
    jobs = [
        host.start("train", *arguments, rank=rank, world_size=RANKS, device=rank % 8, task_queue=1)
        for rank in range(RANKS)
    ]
    jobs[0].wait_for_steps(3)
    pids = ",".join(str(job.pid) for job in jobs)
    recording = host.start_recording("-p", pids, "--max-overhead", budget)
    pid = recording.process.pid
    time.sleep(4)
    before, start = cpu_seconds(pid), time.monotonic()
    time.sleep(STEADY_SECONDS / 2)
    cores = (cpu_seconds(pid) - before) / (time.monotonic() - start)
    heap, resident = memory_mb(pid, "RssAnon"), memory_mb(pid, "VmHWM")
    found = recording.interrupt().report["jobs"]
    rate = sum(job["submissions"] / job["active_ns"] for job in found) * 1e9
    print(
        f"{RANKS} ranks at a budget of {budget}, {rate:,.0f} launches/s in all, probed in full for "
        f"{statistics.mean(job['coverage']['sends'] for job in found):.0%} of the time: "
        f"{cores:.1%} of a core, {heap:.0f} MB beside the buffers, {resident:.0f} MB resident"
    )


def report_seconds(capture: Path) -> float:
    start = time.monotonic()
    subprocess.run([PRODUCT, "report", capture], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def report_speed(capture: Path) -> str:
    seconds = min(report_seconds(capture) for _ in range(5))
    return f"report reads {count_events(capture) / seconds / 1e6:.1f} million events/s"


def count_events(capture: Path) -> int:
    counter = BUILD / "tests" / "bench" / "count_events"
    with capture.open("rb") as file:
        return int(subprocess.check_output([counter], stdin=file))


def flat_out(host: Host, steps: int, senders: int) -> None:
    arguments = ("--rate", 0, "--device-us", 0, "--steps", steps // senders)
    jobs = [
        host.start(
            "loop",
            *arguments,
            gate=True,
            task_queue=0,
            device=n,
            wrapper=["taskset", "-c", CPUS[-1 - n]],
        )
        for n in range(senders)
    ]
    capture = host.folder / f"{steps}-{senders}.msbpf"
    pids = ",".join(str(job.pid) for job in jobs)
    result = host.record("-p", pids, *NO_LIMIT, release=jobs, capture=capture)
    events = count_events(capture)
    rate = events / (max(job["active_ns"] for job in result.report["jobs"]) / 1e9)
    missing = sum(job.wait().submissions for job in jobs)
    missing -= sum(job["submissions"] for job in result.report["jobs"])
    print(
        f"{senders} flat out, {events:,} events at {rate:,.0f}/s: "
        f"{result.report['lost_events']} lost, {missing} submissions missing; "
        f"{report_speed(capture)}"
    )


def main() -> None:
    print(f"On {os.cpu_count()} CPUs, against the simulator:")
    with Host() as host:
        start_up(host)
        for task_queue, cpus in ((0, CPUS), (1, CPUS), (1, CPUS[-1:])):
            steady(host, task_queue, cpus)
        for steps, senders in ((10_000, 1), (100_000, 1), (100_000, 2)):
            flat_out(host, steps, senders)
    # On a few cores, so many ranks launch too slowly to be over a budget of 1.
    for budget in (1, 0.01):
        with Host() as host:
            many_ranks(host, budget)


if __name__ == "__main__":
    main()
