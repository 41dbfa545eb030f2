"""No stretch of a recording is left out of the figures without saying so."""

import pytest

from sim.system import wait_until

# Device-bound, but for the time in which it sleeps until a file is gone.
STALLING = """
import os
npu.init()
operators = [npu.Operator(f"aclnnOp{{number}}", 2000) for number in range(10)]
for _ in npu.steps():
    if os.path.exists("{flag}"):
        print("stalled", flush=True)
    while os.path.exists("{flag}"):
        time.sleep(0.02)
    for operator in operators:
        operator()
    npu.synchronize(0)
"""


@pytest.fixture
def flag(host):
    return host.folder / "stall"


@pytest.fixture
def job(host, flag):
    job = host.start(host.script(STALLING.format(flag=flag)), task_queue=0)
    job.wait_for_steps(3)
    return job


def stall(job, flag):
    flag.touch()
    wait_until(lambda: "stalled" in job.output, "the stall")


def run_steps(job, count):
    job.wait_for_steps(len(job.truth().steps) + count)


def wait_a_second(host):
    """By the steps of another job, which is not recorded."""
    host.start("train", "--step-ms", 20, "--steps", 50, device=1).wait()


def check_stall(reported):
    assert reported["starved"]["low"] > 0.25
    assert reported["causes"][0]["cause"] == "sleep"
    assert reported["startup_ns"] == reported["shutdown_ns"] == 0


def test_a_stall_that_is_under_way_at_the_start_counts(host, job, flag):
    stall(job, flag)
    recording = host.start_recording("-p", job.pid)
    wait_a_second(host)
    flag.unlink()
    run_steps(job, 30)
    reported = recording.interrupt().job
    assert reported["verdict"] == "host_bound"
    check_stall(reported)


def test_a_stall_that_is_under_way_at_the_end_counts(host, job, flag):
    recording = host.start_recording("-p", job.pid)
    run_steps(job, 30)
    stall(job, flag)
    wait_a_second(host)
    check_stall(recording.interrupt().job)


def test_a_started_jobs_start_up_is_set_apart(host):
    script = host.script(
        """
        npu.init()
        time.sleep(1)
        kernel = npu.Operator("aclnnKernel", 2000)
        for _ in npu.steps(20):
            for _ in range(10):
                kernel()
            npu.synchronize(0)
        """
    )
    job = host.prepare(script, task_queue=0)
    result = host.record("--", *job.command)
    assert result.job["verdict"] == "device_bound"
    assert result.job["startup_ns"] > 0.5e9
    assert "start-up, before its first task" in result.stdout


def test_sleeping_between_bursts_is_starvation_and_no_pause(host, flag):
    script = host.script(
        f"""
        import os
        npu.init()
        operators = [npu.Operator(f"aclnnOp{{number}}", 1000) for number in range(10)]
        for _ in npu.steps():
            if os.path.exists("{flag}"):
                time.sleep(0.03)
            for operator in operators:
                operator()
                npu.synchronize(0)
        """
    )
    job = host.start(script, task_queue=0)
    recording = host.start_recording("-p", job.pid, "--max-overhead", 0.01)
    recording.wait_for_light_depth()
    flag.touch()
    run_steps(job, 60)
    reported = recording.interrupt().job
    assert reported["no_work_ns"] == 0
    assert reported["causes"][0]["cause"] == "sleep"
    assert reported["causes"][0]["ns"] > 60 * 0.025e9
    assert reported["coverage"]["sends"] < 0.8


def test_the_headline_says_when_the_kept_step_is_unlike_the_rest(host):
    script = host.script(
        """
        npu.init()
        kernel = npu.Operator("aclnnKernel", 2000)
        for index in npu.steps():
            npu.mstx_mark("step")
            time.sleep(0.08 if index % 4 == 3 else 0)
            for _ in range(10):
                kernel()
            npu.synchronize(0)
        """
    )
    job = host.start(script, task_queue=0)
    job.wait_for_steps(3)
    reported = host.record("-p", job.pid, "--active", 1).job
    assert reported["seen"]["steps"] >= 4
    assert 0.3 < reported["seen"]["starved_fraction"] < 0.65
    assert f"of all {reported['seen']['steps']} steps seen" in reported["summary"]
