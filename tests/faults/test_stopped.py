"""A job that is kept from running altogether."""

import contextlib
import os
import time
from pathlib import Path

import pytest

from faults import cgroups
from sim import events
from sim.system import spawn, wait_until

FREEZE_S = 0.6
# More than 32 bits of nanoseconds.
LONG_WAIT_NS = 4.6e9


@pytest.mark.parametrize("version", cgroups.freezer_versions())
def test_a_freeze_is_named(host, version):
    with cgroups.freezer(version) as group:
        job = host.start("train", "--device-us", 600, wrapper=cgroups.enter(group), task_queue=0)
        with contextlib.closing(job):
            recording = host.start_recording("-p", job.pid)
            job.wait_for_steps(len(job.truth().steps) + 3)
            with cgroups.frozen(group):
                time.sleep(FREEZE_S)
            job.wait_for_steps(len(job.truth().steps) + 3)
            first = recording.interrupt().job["causes"][0]
    assert (first["cause"], first["culprit"]) == ("throttled", "a frozen cgroup")
    assert first["ns"] > 0.8 * FREEZE_S * 1e9
    assert "freez" in first["advice"]


def wait_until_kept_off_the_cpu(pid, length_ns):
    last = [None, 0]

    def has_waited():
        ran = Path(f"/proc/{pid}/schedstat").read_text()
        if ran != last[0]:
            last[:] = ran, time.monotonic_ns()
        return time.monotonic_ns() - last[1] > length_ns

    wait_until(has_waited, "the job to be kept off its CPU")


def test_a_preemption_that_is_open_at_the_end_keeps_its_length(host):
    script = host.script("npu.init()\nfor _ in npu.steps():\n    npu.host_work(1000)")
    with cgroups.cpu_share() as group, contextlib.ExitStack() as ending:
        beside = [*cgroups.enter(group), "taskset", "-c", max(os.sched_getaffinity(0))]
        job = host.start(script, wrapper=beside, task_queue=0)
        ending.callback(job.close)
        recording = host.start_recording("-p", job.pid)
        hog = spawn([*beside, "nice", "-n", -20, "sh", "-c", "while :; do :; done"])
        ending.callback(hog.wait)
        ending.callback(hog.kill)
        os.sched_setscheduler(job.pid, os.SCHED_IDLE, os.sched_param(0))
        wait_until_kept_off_the_cpu(job.pid, LONG_WAIT_NS)
        capture = recording.interrupt().capture
    waits = (each.fields("QQIII4B") for each in events.read(capture, events.OFF_CPU))
    assert max(wait[-1] << 32 | wait[2] for wait in waits) > LONG_WAIT_NS
