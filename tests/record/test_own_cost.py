"""What the recorder itself does to a host is told as its own, and hinders no other tool."""

import os
import statistics
import subprocess
import sys

import pytest

# Counts a tracepoint as `perf stat` does, while it forks and waits for a few children.
COUNT_EVENTS = """
import ctypes, os, platform, struct, sys
libc = ctypes.CDLL(None)
def counter(event):
    identifier = int(open(f"{sys.argv[1]}/events/{event}/id").read())
    attributes = struct.pack("IIQ", 2, 64, identifier).ljust(64, b"\\0")
    call = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    return [libc.syscall(call, attributes, -1, cpu, -1, 0) for cpu in os.sched_getaffinity(0)]
counters = [counter(event) for event in sys.argv[2:]]
for _ in range(5):
    if not os.fork():
        os._exit(0)
    os.wait()
print(*(sum(struct.unpack("Q", os.read(fd, 8))[0] for fd in fds) for fds in counters))
"""


def test_other_tracers_still_see_the_scheduler(host):
    job = host.start("train", gate=True)
    recording = host.start_recording("-p", job.pid)
    tracefs = host.folder / "tracefs"
    os.mkdir(tracefs)
    subprocess.run(["mount", "-t", "tracefs", "tracefs", tracefs], check=True)
    events = ["sched/sched_switch", "sched/sched_waking", "task/task_newtask"]
    counts = subprocess.check_output([sys.executable, "-c", COUNT_EVENTS, tracefs, *events])
    assert recording.process.poll() is None
    assert [int(count) > 0 for count in counts.split()] == [True] * len(events)


def test_time_in_the_probes_is_left_out_of_the_starved_share(make_host):
    """A 310P's launch passes three probes, which take longer than this job's own work."""
    host = make_host("310P")
    # Time that the recorder takes from the job would count as "profiler" too.
    jobs_cpu, own_cpu = host.split_cpus()
    job = host.start("loop", "--rate", 40_000, "--device-us", 12, task_queue=0, wrapper=jobs_cpu)
    job.wait_for_steps(100)
    steps = job.truth().steps[50:]
    alone = statistics.median(job.truth().starved_fraction(*step) for step in steps[:20])
    result = host.record("-p", job.pid, "--active", 50, wrapper=own_cpu)
    reported, starved = result.job, result.job["starved"]
    probed = job.truth().starved_fraction(reported["start_ns"], reported["end_ns"])
    assert probed - alone > 0.1
    assert abs(starved["fraction"] - alone) < abs(starved["fraction"] - probed)
    assert starved["ns"] == sum(cause["ns"] for cause in reported["causes"])
    assert sum(step["host_ns"]["profiler"] for step in reported["steps"]) == pytest.approx(
        reported["cost"]["starved_ns"], rel=0.01
    )
    assert "starvation that our own probes caused" in result.stdout
