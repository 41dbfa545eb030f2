"""What the recorder itself does to a host is told as its own, and hinders no other tool."""

import os
import subprocess
import sys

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


def test_time_in_the_probes_is_not_the_jobs_code(make_host):
    """A 310P's launch passes three probes, and this job does little else."""
    host = make_host("310P")
    job = host.start("loop", "--rate", 200_000, "--device-us", 0, task_queue=0)
    result = host.record("-p", job.pid, "--duration", 1, "--max-overhead", 100)
    causes = {cause["cause"]: cause for cause in result.job["causes"]}
    assert causes["profiler"]["ns"] > result.job["starved"]["ns"] / 4
    assert "msprof-bpf's own probes" in causes["profiler"]["culprit"]
    assert not causes["profiler"]["advice"]
