"""What becomes of a recording once --max-overhead has removed probes."""

import shutil

import pytest

from sim import events
from sim.system import wait_until

NO_ROOM = ["--max-overhead", 0.01]
SYNCS, MARKS, STACKS = 2, 16, 128
OBSERVED, NOT_ASKED, UNAVAILABLE, SHED = range(4)


def test_a_schedule_ends_with_the_probes_that_its_steps_need(host):
    job = host.start("train", "--step-ms", 20, task_queue=0)
    result = host.record("-p", job.pid, "--active", 10_000, *NO_ROOM, timeout=25)
    assert result.status == 0
    assert "Steps can no longer be found" in result.stderr
    assert any("Steps can no longer be found" in note for note in result.report["notes"])
    assert {step["submissions"] for step in result.job["steps"]} == {100}
    assert result.job["verdict"] == "host_bound"


def test_a_schedule_by_a_step_probe_goes_on_without_sends(host):
    job = host.start("train", "--step-ms", 20, task_queue=0)
    probe = ["--step-probe", "libruntime.so:rtStreamSynchronizeWithTimeout"]
    recording = host.start_recording("-p", job.pid, "--active", 10_000, *probe, *NO_ROOM)
    wait_until(lambda: "for sends were shed" in recording.stderr, "the send probe to be shed")
    job.wait_for_steps(len(job.truth().steps) + 30)
    result = recording.interrupt()
    assert "no longer be found" not in result.stderr
    counted = [step["submissions"] for step in result.job["steps"] if not step["launches"]]
    assert len(counted) >= 25
    assert sum(counted) / len(counted) == pytest.approx(100, abs=3)


def coverage(capture, pid, source):
    """The reasons that were stored for it, in order."""
    changes = (
        each.fields("QII") for each in events.read(capture, events.COVERAGE) if each.pid == pid
    )
    return [reason for _, sources, reason in changes if sources & source]


def test_no_call_outlasts_its_probe_and_naps_are_seen_again(host):
    """The job is nearly always in a sync, so it is in one when that probe goes."""
    flag = host.folder / "sleep"
    script = host.script(
        f"""
        import os
        npu.init()
        operators = [npu.Operator(f"aclnnOp{{number}}", 3000) for number in range(4)]
        for _ in npu.steps():
            if os.path.exists("{flag}"):
                for _ in range(100):
                    time.sleep(0.0001)
                time.sleep(0.03)
                continue
            for operator in operators:
                operator()
                npu.synchronize(0)
        """
    )
    job = host.start(script, task_queue=0)
    recording = host.start_recording("-p", job.pid, *NO_ROOM)
    wait_until(lambda: "for syncs were shed" in recording.stderr, "the sync probes to be shed")
    flag.touch()
    job.wait_for_steps(len(job.truth().steps) + 30)
    capture = recording.interrupt().capture
    assert max(call.fields("Q")[0] for call in events.read(capture, events.CALL)) < 1e9
    assert coverage(capture, job.pid, SYNCS) == [SHED]
    waits = list(events.read(capture, events.OFF_CPU))
    last = [wait.fields("Q")[0] for wait in waits if wait.time_ns > waits[-1].time_ns - 0.5e9]
    assert sum(0 < blocked_ns < 1e6 for blocked_ns in last) > 100


def test_only_the_job_over_the_limit_loses_its_stacks(host):
    script = """
        npu.init()
        operator = npu.Operator("aclnnAdd", 1)
        for _ in npu.steps():
            operator()
            npu.synchronize(0)
            time.sleep({})
        """
    dear = host.start(host.script(script.format(0.0001)), task_queue=0)
    cheap = host.start(host.script(script.format(0.1)), task_queue=0, device=1)
    options = ["--max-overhead", 0.5]
    recording = host.start_recording("-p", f"{dear.pid},{cheap.pid}", *options)
    wait_until(lambda: "Python stacks were shed" in recording.stderr, "the stacks to be shed")
    cheap.wait_for_steps(len(cheap.truth().steps) + 10)
    capture = recording.interrupt().capture
    stored = list(events.read(capture, events.STACK, events.OFF_CPU))
    late = [each for each in stored if 0.1e9 < stored[-1].time_ns - each.time_ns < 0.6e9]
    stacks = {each.pid for each in late if each.kind == events.STACK and each.fields("QI")[1]}
    assert stacks == {cheap.pid}
    assert coverage(capture, dear.pid, STACKS) == [SHED]
    assert not coverage(capture, cheap.pid, STACKS)


def test_coverage_tells_of_what_was_not_asked_for_and_of_a_late_library(host):
    library = next(host.ascend_root.rglob("libms_tools_ext.so"))
    (host.folder / "late").mkdir()
    late = shutil.copy(library, host.folder / "late")
    script = host.script(
        f"""
        import ctypes
        npu.init()
        operator = npu.Operator("aclnnAdd", 100)
        for index in npu.steps():
            if index == 2:
                ctypes.CDLL("{late}")
            operator()
            time.sleep(0.02)
        """
    )
    job = host.start(script, gate=True, task_queue=0)
    capture = host.record("-p", job.pid, "--duration", 1, "--no-stacks", release=[job]).capture
    assert coverage(capture, job.pid, STACKS) == [NOT_ASKED]
    assert coverage(capture, job.pid, MARKS) == [UNAVAILABLE, OBSERVED]
    assert not coverage(capture, job.pid, SYNCS)
