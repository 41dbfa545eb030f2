"""The memory of `record --repeat 0` while threads, processes, texts and jobs come and go.

    sudo PYTHONPATH=tests python3 tests/bench/churn.py [--seconds N]

It prints the peak in each quarter of one run. The first fills the tables; in a recorder that is
flat, the last is like the second.
"""

import argparse
import re
import time
from pathlib import Path
from typing import Any

from sim.harness import Host

CHURNING = """
    import os, threading
    npu.init()
    operators = [npu.Operator(f"aclnnOp{number}", 1000) for number in range(8)]
    for index in npu.steps():
        npu.mstx_mark(f"step {index}")
        for operator in operators:
            operator()
        for request in range(50):
            npu.mstx_mark(f"request {request} of batch {index}, with some words to fill it")
        for _ in range(10):
            thread = threading.Thread(target=int)
            thread.start()
            thread.join()
        if index % 4 == 0:
            os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0)
        npu.synchronize(0)
"""
QUIET: dict[str, Any] = {"task_queue": 0, "blocking_sync": True}


def memory_kb(pid: int) -> int:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def peak_under_churn(host: Host, pid: int, seconds: float) -> tuple[int, int]:
    """In kB, and the number of jobs that came and went."""
    end, peak, jobs = time.monotonic() + seconds, 0, 0
    while time.monotonic() < end:
        job = host.start(
            "train", "--layers=1", "--step-ms=1", "--device-us=3000", device=1, **QUIET
        )
        job.wait_for_steps(12)
        job.stop()
        peak, jobs = max(peak, memory_kb(pid)), jobs + 1
    return peak, jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=120)
    seconds = parser.parse_args().seconds
    with Host() as host:
        steady = host.start(host.script(CHURNING), **QUIET)
        schedule = ["--wait", 9, "--active", 1, "--repeat", 0]
        recording = host.start_recording("-a", *schedule, "--max-overhead", 100)
        quarters = [peak_under_churn(host, recording.process.pid, seconds / 4) for _ in range(4)]
        recording.kill()
        steps = len(steady.stop().steps)
    peaks = [peak for peak, _ in quarters]
    print(f"{sum(jobs for _, jobs in quarters)} jobs, {10 * steps} threads, {51 * steps} texts")
    print(f"peak kB in each quarter: {peaks}; last over second: {peaks[3] / peaks[1]:.2f}")


if __name__ == "__main__":
    main()
