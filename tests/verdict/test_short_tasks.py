"""Tasks that are shorter than a read of their queue, which may itself take the job's CPU."""

import os

import pytest

from sim.product import starved_as_probed

JOB_CPU, OTHER_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


def pin(pid, cpu):
    for thread in os.listdir(f"/proc/{pid}/task"):
        os.sched_setaffinity(int(thread), {cpu})


@pytest.mark.parametrize(
    ("driver_cpu", "recorder_cpu"),
    [(OTHER_CPU, OTHER_CPU), (JOB_CPU, OTHER_CPU), (JOB_CPU, JOB_CPU)],
    ids=["apart", "driver beside the job", "all on one"],
)
@pytest.mark.parametrize(("task_us", "rate"), [(10, 100_000), (20, 50_000)])
def test_the_bounds_hold_the_truth(host, driver_cpu, recorder_cpu, task_us, rate):
    job = host.start("loop", "--device-us", task_us, "--rate", rate, task_queue=0)
    job.wait_for_steps(2)
    pin(job.pid, JOB_CPU)
    pin(host.driver.pid, driver_cpu)
    wrapper = ["taskset", "--cpu-list", recorder_cpu]
    found = host.start_recording("-p", job.pid, "--duration", 0.7, wrapper=wrapper).wait().job
    true = job.stop().starved_fraction(found["start_ns"], found["end_ns"])
    # A 99% interval, widened to one that a test can rely on.
    assert found["starved"]["low"] - 0.02 <= true <= found["starved"]["high"] + 0.02
    if driver_cpu != JOB_CPU:
        # The lower bound also allows for the job as it would run with no probes.
        assert found["starved"]["high"] - starved_as_probed(found) < 0.075
