"""The memory of the resident commands while threads, processes, texts and jobs come and go.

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
from sim.product import Run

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


def peaks_under_churn(
    host: Host, runs: dict[str, Run], seconds: float
) -> tuple[dict[str, int], int]:
    """In kB, and the number of jobs that came and went."""
    end, peaks, jobs = time.monotonic() + seconds, dict.fromkeys(runs, 0), 0
    while time.monotonic() < end:
        job = host.start(
            "train", "--layers=1", "--step-ms=1", "--device-us=3000", device=1, **QUIET
        )
        job.wait_for_steps(12)
        job.stop()
        peaks = {name: max(peaks[name], memory_kb(run.process.pid)) for name, run in runs.items()}
        jobs += 1
    return peaks, jobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=120)
    seconds = parser.parse_args().seconds
    with Host() as host:
        steady = host.start(host.script(CHURNING), **QUIET)
        schedule = ["--wait", 9, "--active", 1, "--repeat", 0]
        common = [*host.driver_options, "--max-overhead", 100]
        runs = {
            "record": host.start_recording("-a", *schedule, "--max-overhead", 100),
            "top": Run("top", *common),
            "watch --steps": Run("watch", "--steps", "-o", host.folder, *common),
        }
        quarters = [peaks_under_churn(host, runs, seconds / 4) for _ in range(4)]
        for run in runs.values():
            run.kill()
        steps = len(steady.stop().steps)
    print(f"{sum(jobs for _, jobs in quarters)} jobs, {10 * steps} threads, {51 * steps} texts")
    for name in runs:
        peaks = [each[name] for each, _ in quarters]
        print(
            f"{name}: peak kB in each quarter: {peaks}; last over second: {peaks[3] / peaks[1]:.2f}"
        )


if __name__ == "__main__":
    main()
