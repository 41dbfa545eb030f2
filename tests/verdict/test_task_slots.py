"""The runtime waits for a task slot before it calls the HAL, so no send is refused."""

import os
from pathlib import Path

import pytest

from sim.system import favour, wait_until


def waiting_share(job):
    """Of the time that the launch path ran, the share that waited for the device."""
    steps = job["steps"] or job["windows"]
    waited, worked = (
        sum(step["host_ns"].get(cause, 0) for step in steps)
        for cause in ("device_wait", "host_code")
    )
    return waited / (waited + worked)


@pytest.mark.parametrize(("chip", "task_queue"), [("910B", 0), ("910B", 1), ("310P", 0)])
def test_waiting_for_a_slot_is_waiting_for_the_device(make_host, chip, task_queue):
    host = make_host(chip, depth=256)
    load = ["--step-ms", 1, "--device-us", 600, "--sync", "none"]
    job = host.start("train", *load, fast_launch=True, task_queue=task_queue)
    wait_until(lambda: job.submissions > 400, "a full queue")
    result = host.record("-p", job.pid, "--duration", 1)
    assert job.terminate().full_rings == 0
    assert result.job["verdict"] == "device_bound"
    assert waiting_share(result.job) > 0.85


def test_work_beside_a_full_queue_is_still_host_code(make_host):
    host = make_host(depth=128)
    script = host.script(
        """
        npu.init()
        kernel = npu.Operator("aclnnKernel")
        for _ in npu.steps(10**6):
            until = time.monotonic() + 0.001
            while time.monotonic() < until:
                for _ in range(1000):
                    pass
            kernel(2000)
        """
    )
    job = host.start(script, fast_launch=True, task_queue=0)
    job.wait_for_submissions(400)
    assert 0.15 < waiting_share(host.record("-p", job.pid, "--duration", 1.5).job) < 0.7


def test_the_recycler_is_no_rival_of_the_thread_that_waits_for_it(make_host):
    host = make_host(depth=256)
    load = ["--step-ms", 1, "--device-us", 600, "--sync", "none"]
    job = host.start("train", *load, fast_launch=True, task_queue=0)
    job.wait_for_submissions(400)
    for task in Path(f"/proc/{job.pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), {max(os.sched_getaffinity(0))})
    # So that nobody else is its rival.
    favour(job.pid, -20)
    apart = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    reported = host.start_recording("-p", job.pid, "--duration", 1, wrapper=apart).wait().job
    steps = reported["steps"] or reported["windows"]
    waited = sum(step["host_ns"].get("device_wait", 0) for step in steps)
    assert waited > 0.75 * sum(step["end_ns"] - step["start_ns"] for step in steps)
