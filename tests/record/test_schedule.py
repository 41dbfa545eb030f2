"""Schedules, exact step marks, and choosing steps and operators in a report."""

import json

import pytest

from sim import events
from sim.product import run

QUICK = ["--step-ms", 10, "--device-us", 20]


def indexes(job):
    return [step["index"] for step in job["steps"]]


@pytest.mark.parametrize(
    ("schedule", "kept"),
    [
        ("--active 3", [0, 1, 2]),
        ("--skip-first 2 --wait 1 --warmup 1 --active 2 --repeat 2", [4, 5, 8, 9]),
        ("--wait 3 --active 1 --repeat 2 --skip-first-wait 1", [0, 4]),
        ("--wait 9 --active 1 --repeat 0", [9, 19, 29]),
    ],
)
def test_keeps_the_steps_that_the_vendor_would(host, schedule, kept):
    job = host.start("train", *QUICK, "--steps", 32, gate=True, task_queue=0)
    result = host.record("-p", job.pid, *schedule.split(), release=[job])
    truth = job.wait()
    assert indexes(result.job) == kept
    assert result.job["submissions"] == 100 * len(kept)
    for step in result.job["steps"]:
        true = truth.steps[step["index"]]
        assert true.start_ns < (step["start_ns"] + step["end_ns"]) / 2 < true.end_ns


def test_skipped_steps_take_no_room(host):
    job = host.start("train", *QUICK, task_queue=0)
    capture = host.record("-p", job.pid, "--skip-first", 50, "--active", 1).capture
    history = list(events.read(capture, events.SEND, events.CALL, events.OFF_CPU))
    assert 100 <= sum(event.kind == events.SEND for event in history) < 150
    assert len(history) < 500


def test_first_step_and_delay(host):
    job = host.start("train", *QUICK)
    result = host.record("-p", job.pid, "--active", 2, "--first-step", 500, "--delay", "200ms")
    assert indexes(result.job) == [500, 501]
    assert result.stderr.startswith("Waiting 200 ms")


@pytest.mark.parametrize("schedule", [[], ["--active", 4]], ids=["whole", "scheduled"])
@pytest.mark.parametrize(
    ("job_options", "options", "source"),
    [
        (["--mstx"], [], "marker"),
        ([], ["--step-op", "aclnnApplyAdamW"], "operator"),
        ([], ["--step-probe", "libruntime.so:rtStreamSynchronizeWithTimeout"], "marker"),
    ],
    ids=["mstx", "operator", "probe"],
)
def test_exact_steps(host, job_options, options, source, schedule):
    job = host.start("train", *QUICK, *job_options, "--steps", 8, gate=True, task_queue=0)
    result = host.record("-p", job.pid, *options, *schedule, release=[job])
    assert result.job["step_source"] == source
    assert len(result.job["steps"]) == (4 if schedule else 8 if job_options else 7)
    assert {step["submissions"] for step in result.job["steps"]} == {100}


def test_report_says_that_it_cannot_cut_kept_steps_again(host):
    job = host.start("train", *QUICK, "--steps", 8, gate=True, task_queue=0)
    result = host.record("-p", job.pid, "--active", 2, release=[job])
    assert "--step-op" not in result.stdout
    assert "--step-op is not applied" in run("report", result.capture, "--step-op", "x").stdout


def test_a_schedule_that_finds_no_step_reports_on_windows(host):
    job = host.start("train", *QUICK)
    options = ["--active", 1, "--step-op", "aclnnNoSuchThing", "--step-timeout", 1]
    result = host.record("-p", job.pid, *options)
    assert result.status == 0
    assert (result.job["step_source"], result.job["steps"]) == ("none", [])
    assert result.job["verdict"] == "host_bound"
    assert (
        sum(window["submissions"] for window in result.job["windows"]) == result.job["submissions"]
    )
    assert any("--step-op" in note for note in result.report["notes"])


def test_report_selects_steps_and_operators_and_explains_slow_steps(host):
    stall = ["--stall-ms", 150, "--stall-step", 7]
    job = host.start("train", *QUICK, *stall, "--steps", 12, gate=True, task_queue=0)
    result = host.record("-p", job.pid, release=[job])
    assert "more sleep" in result.job["steps"][7]["slow"]
    assert "Slow steps\n  step 7" in result.stdout
    assert result.job["step_time"]["p99_ns"] > 3 * result.job["step_time"]["median_ns"]

    (some,) = json.loads(run("report", result.capture, "--steps", "3-5", "--json").stdout)["jobs"]
    assert (indexes(some), some["submissions"]) == ([3, 4, 5], 300)
    one = run("report", result.capture, "--op", "aclnnMatmul").stdout
    assert "288" in one
    assert "aclnnGelu" not in one
    for wrong in (["--steps", "40-50"], ["--op", "aclnnNoSuchThing"]):
        assert run("report", result.capture, *wrong).status == 1


@pytest.mark.parametrize("ending", ["pass", "npu.item()", "npu.synchronize(0)"])
def test_the_input_wait_opens_the_step_though_a_sync_and_a_copy_follow_it(host, ending):
    """torch_npu syncs before each blocking copy, and no name here marks an optimizer."""
    script = host.script(
        f"""
        npu.init()
        forward = [npu.Operator(f"aclnnOp{{number}}", 20) for number in range(5)]
        second = [npu.Operator(f"aclnnOp{{number}}", 20) for number in range(5, 9)]
        for _ in npu.steps(25):
            time.sleep(0.02)
            npu.copy(1000)
            for operator in forward * 6:
                operator()
            npu.item()
            for operator in second * 6:
                operator()
            {ending}
        """
    )
    job = host.start(script, gate=True, task_queue=0)
    steps = host.record("-p", job.pid, release=[job]).job["steps"]
    truth = job.wait()
    assert len(steps) >= 23
    for step in steps:
        assert (
            truth.submissions_between(step["start_ns"] + 100_000, step["start_ns"] + 15_000_000)
            == 0
        )
        # Now and then the kernel skips a wake-up, which makes that sleep unknown.
        assert step["host_ns"].get("sleep", 0) + step["host_ns"].get("unknown", 0) > 19e6
    assert sum("sleep" in step["host_ns"] for step in steps) > len(steps) / 2


@pytest.mark.parametrize(
    ("steps", "then", "timeout", "verdict"),
    [(1, "hang", 2.5, "stuck"), (8, "hang", 1, "stuck"), (8, "idle", 1, "idle")],
)
def test_a_silent_job_does_not_hold_up_the_schedule_of_another(host, steps, then, timeout, verdict):
    silent = host.start("train", *QUICK, "--steps", steps, "--then", then, gate=True, device=1)
    healthy = host.start("train", *QUICK)
    options = ["-p", f"{healthy.pid},{silent.pid}", "--active", 20, "--idle-timeout", timeout]
    jobs = host.record(*options, release=[silent]).report["jobs"]
    assert [job["verdict"] for job in jobs] == ["host_bound", verdict]


@pytest.mark.parametrize("end", [("--idle-timeout", 1), ("--duration", 3.5)])
def test_a_job_that_hangs_amid_its_schedule_is_stuck(host, end):
    job = host.start("train", *QUICK, "--steps", 8, "--then", "hang", gate=True)
    result = host.record("-p", job.pid, "--active", 20, *end, release=[job])
    assert result.job["steps"]
    assert result.job["verdict"] == "stuck"
    assert any("Synchronize" in wait["state"] for wait in result.job["waits"])
