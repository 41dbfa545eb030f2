"""A schedule also adds up the steps that it does not keep."""

import pytest

from sim.product import Result

EVERY_FOURTH_WAITS = """
    npu.init()
    operators = [npu.Operator(f"aclnnOp{number}", 1000) for number in range(5)]
    for index in npu.steps(STEPS):
        npu.mstx_mark("step")
        if index % 4 == 1:
            time.sleep(WAIT)
        for operator in operators * 4:
            operator()
        npu.synchronize(0)
    npu.mstx_mark("step")
"""


def start(host, steps, wait):
    script = EVERY_FOURTH_WAITS.replace("STEPS", str(steps)).replace("WAIT", str(wait))
    return host.start(host.script(script), gate=True, task_queue=0)


def seen(capture):
    """The count of steps, and their starved share."""
    found = Result(0, "", "", capture).job["seen"]
    return found["steps"], found["starved_fraction"]


def true_share(truth, steps):
    return truth.starved_fraction(truth.boundaries[0], truth.boundaries[steps])


def test_the_steps_after_the_kept_one_count(host):
    job = start(host, None, 0.08)
    result = host.record("-p", job.pid, "--active", 1, release=[job])
    steps, share = seen(result.capture)
    assert len(result.job["steps"]) == 1
    assert steps >= 4
    assert share == pytest.approx(true_share(job.stop(), steps), abs=0.06)


def test_a_step_that_outlasts_the_recorders_memory_counts_whole(host):
    job = start(host, 4, 5.5)
    result = host.record("-p", job.pid, "--wait", 3, "--active", 1, release=[job])
    steps, share = seen(result.capture)
    assert steps == 4
    assert share == pytest.approx(true_share(job.wait(), 4), abs=0.02)


def test_they_are_stored_for_each_cycle_and_at_a_signal(host):
    job = start(host, None, 0.08)
    copy = f'cp "$MSPROF_CAPTURE" {host.folder}/cycle$MSPROF_CYCLE; echo ready $MSPROF_CYCLE'
    schedule = ["--wait", 7, "--active", 1, "--repeat", 0]
    recording = host.start_recording("-p", job.pid, *schedule, "--on-ready", copy)
    job.release()
    recording.wait_for_line("ready 0")
    first, _ = seen(host.folder / "cycle0")
    job.wait_for_steps(first + 12)
    last, _ = seen(recording.interrupt().capture)
    assert 8 <= first <= last - 10


def test_a_servers_pauses_are_not_starved(host):
    job = host.start("server", "--requests", 4, gate=True)
    result = host.record("-p", job.pid, "--active", 1, "--wait", 1000, release=[job])
    steps, share = seen(result.capture)
    assert job.wait().starved_fraction() > 0.5
    assert steps > 30
    assert share < 0.15


def test_nothing_is_stored_without_queue_state(host):
    job = start(host, 12, 0.01)
    result = host.record("-p", job.pid, "--active", 1, release=[job], procfs=False)
    assert len(result.job["steps"]) == 1
    assert result.job["seen"] is None
