"""Every submission is counted once, whatever way it takes to the device."""

import pytest

from sim.product import operator_counts

WRAP = {"910B": 65_400, "310P": 65_400, "950": 2**31 - 150}


def record_all(host, *arguments, **settings):
    job = host.start("train", *arguments, gate=True, **settings)
    result = host.record("-p", job.pid, "--max-overhead", 100, release=[job])
    assert result.status == 0, result.stderr
    assert result.report["complete"]
    assert result.report["lost_events"] == 0
    return result, job.wait()


@pytest.mark.parametrize(
    ("chip", "mode"),
    [("910B", "uio_t"), ("910B", "kio"), ("950", "uio_d"), ("950", "kio"), ("310P", "uio_d")],
)
@pytest.mark.parametrize("ring", ["roomy", "full"])
def test_counts_match_across_a_task_id_wrap(make_host, chip, mode, ring):
    host = make_host(chip, mode=mode, depth=32 if ring == "full" else None)
    load = ["--step-ms", 2, "--device-us", 600] if ring == "full" else ["--step-ms", 10]
    result, truth = record_all(host, "--steps", 6, *load, first_task_id=WRAP[chip])
    assert (truth.full_rings > 0) == (ring == "full") or mode == "kio"
    assert result.job["submissions"] == truth.submissions
    assert truth.operators.items() <= operator_counts(result.job).items()


@pytest.mark.parametrize("task_queue", [0, 1, 2])
def test_counts_match_with_two_streams_and_odd_tasks(host, task_queue):
    shape = ["--side-stream", "--sqes", 3, "--ffts", "--all-reduce-us", 100, "--graph-us", 200]
    result, truth = record_all(host, "--steps", 8, "--step-ms", 10, *shape, task_queue=task_queue)
    assert result.job["submissions"] == truth.submissions
    assert truth.operators.items() <= operator_counts(result.job).items()
    assert {step["replays"] for step in result.job["steps"]} == {1}


def test_libraries_with_branch_protection(make_host):
    result, truth = record_all(make_host(libraries="endbr"), "--steps", 5, "--step-ms", 10)
    assert result.job["submissions"] == truth.submissions
    assert {step["syncs"] for step in result.job["steps"]} == {1}


def test_the_ioctl_stands_in_for_a_missing_symbol(make_host):
    host = make_host(mode="kio", libraries="hidden", depth=32)
    result, truth = record_all(host, "--steps", 5, "--step-ms", 2, "--device-us", 200)
    assert result.job["submissions"] == truth.submissions


def test_classic_uprobes(host, monkeypatch):
    monkeypatch.setenv("MSPROF_BPF_CLASSIC_UPROBES", "1")
    result, truth = record_all(host, "--steps", 5, "--step-ms", 10)
    assert result.job["submissions"] == truth.submissions
    assert truth.operators.items() <= operator_counts(result.job).items()


def test_a_kernel_that_shows_up_late_is_named(host):
    """By then the name probe has been dropped, so it must come back."""
    script = host.script(
        """
        npu.init()
        early, late = npu.Operator("aclnnEarly"), npu.Operator("aclnnLate")
        for step in npu.steps(160):
            for _ in range(100):
                early(1)
            if step >= 100:
                late(1)
            time.sleep(0.008)
        """
    )
    job = host.start(script, gate=True, task_queue=0)
    result = host.record("-p", job.pid, release=[job])
    assert operator_counts(result.job) == job.wait().operators
