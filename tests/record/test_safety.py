"""Whatever happens to the recorder, the job lives and nothing false is said."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from sim.product import Run, operator_counts, run
from sim.system import BUILD, has_breakpoints, has_ended, mount_tmpfs, unmount, wait_until

AWKWARD = BUILD / "tests" / "harm" / "libawkward.so"
LIGHT = ["--step-ms", 5, "--layers", 1]
STALLED = ["--step-ms", 3, "--device-us", 300, "--stall-ms", 20]


@pytest.mark.parametrize("moment", [0.003, 0.01, 0.03, 0.06, 0.1, "live"])
def test_kill_at_any_moment_leaves_nothing_behind(host, moment):
    job = host.start("train", "--step-ms", 5)
    mounts = Path("/proc/thread-self/mountinfo").read_text()
    recording = Run("record", "-p", job.pid, "-o", host.folder, *host.driver_options)
    if moment == "live":
        recording.wait_for_line("Recording")
        assert has_breakpoints(job.pid)
    else:
        time.sleep(moment)  # the moment is the point; nothing is waited for
    helpers = recording.helpers
    recording.kill()
    wait_until(lambda: not has_breakpoints(job.pid), "the probes to go")
    wait_until(lambda: all(map(has_ended, helpers)), "the helpers to end")
    assert Path("/proc/thread-self/mountinfo").read_text() == mounts
    job.wait_for_steps(len(job.truth().steps) + 3)
    job.stop()


def test_a_killed_recorder_leaves_all_but_its_last_second(host):
    job = host.start("train", *STALLED)
    recording = host.start_recording("-p", job.pid)
    assert has_breakpoints(job.pid)
    job.wait_for_steps(len(job.truth().steps) + 50)
    killed_ns = time.monotonic_ns()
    result = recording.interrupt(signal.SIGKILL)
    assert not result.report["complete"]
    assert any("incomplete" in note for note in result.report["notes"])
    assert result.job["steps"][-1]["end_ns"] > killed_ns - 1e9
    assert result.job["causes"][0]["cause"] == "sleep"


def test_a_finished_recorder_leaves_no_probe(host):
    job = host.start("train")
    host.record("-p", job.pid, "--duration", 0.2)
    assert not has_breakpoints(job.pid)


def test_a_full_disk(host, tmp_path):
    mount_tmpfs(tmp_path)
    try:
        subprocess.run(["mount", "-o", "remount,size=128k", tmp_path], check=True)
        job = host.start("train", "--step-ms", 5)
        result = host.record("-p", job.pid, capture=tmp_path / "full.msbpf")
        assert result.status == 1
        assert "No space left on device" in result.stderr
        assert not result.report["complete"]
        assert result.job["submissions"] > 1000
        job.stop()
    finally:
        unmount(tmp_path)


def test_losses_are_counted_and_blamed_on_nobody(host):
    job = host.start("train", *STALLED, "--steps", 60, gate=True, task_queue=0)
    recording = host.start_recording("-p", job.pid, "--buffer-size", "256KB")
    job.release()
    job.wait_for_steps(5)
    recording.process.send_signal(signal.SIGSTOP)
    job.wait_for_steps(50)
    recording.process.send_signal(signal.SIGCONT)
    result, truth = recording.wait(), job.wait()
    assert 0 < truth.submissions - result.job["submissions"] <= result.report["lost_events"]
    assert any("--buffer-size" in note for note in result.report["notes"])
    starved = result.job["starved"]
    assert starved["low"] <= truth.starved_fraction() <= starved["high"]
    # With its sends lost, the job looks like one long stretch of host code.
    named = [cause for cause in result.job["causes"] if cause["cause"] != "unknown"]
    assert named[0]["cause"] == "sleep"
    assert max(step["host_ns"].get("unknown", 0) for step in result.job["steps"]) > 0.3e9


def test_exceptions_stack_switches_and_seccomp(host):
    path = host.script(
        f"""
        import ctypes
        npu.init()
        op = npu.Operator("aclnnAdd")
        awkward = ctypes.CDLL({str(AWKWARD)!r})
        assert awkward.enter_seccomp() == 0
        for _ in npu.steps(50):
            assert awkward.throw_through() == 1
            op(10)
            awkward.switch_inside()
            assert awkward.probed(0) == 0
            npu.synchronize(0)
        """
    )
    job = host.start(path, gate=True, task_queue=0)
    # The loop is too short to be found as a step for certain.
    probes = ("--probe", "libawkward.so:probed", "--step-probe", "libawkward.so:throw_through")
    result = host.record("-p", job.pid, *probes, release=[job])
    assert result.job["submissions"] == job.wait().submissions == 50
    (probed,) = result.job["probes"]
    assert 100 <= probed["count"] <= 150
    assert [step["syncs"] for step in result.job["steps"]] == [1] * 49


def test_forks_and_an_exec(host):
    path = host.script(
        """
        import os
        npu.init()
        op = npu.Operator("aclnnAdd")
        for step in npu.steps(30):
            op(10)
            if not (child := os.fork()):
                if step % 2:
                    os.execv("/bin/true", ["true"])
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        os.execv("/bin/sh", ["sh", "-c", "exit 0"])
        """
    )
    job = host.start(path, gate=True, task_queue=0)
    result = host.record("-p", job.pid, release=[job])
    assert result.status == 0
    assert result.job["submissions"] == job.wait().submissions == 30


@pytest.mark.parametrize("unnoticed", [False, True])
def test_a_killed_job_whose_pid_is_reused(host, unnoticed):
    job, other = host.start("train", *LIGHT), host.start("train", *LIGHT, device=1)
    pid = job.pid
    recording = host.start_recording("-p", f"{pid},{other.pid}")
    job.wait_for_steps(len(job.truth().steps) + 10)
    if unnoticed:
        recording.process.send_signal(signal.SIGSTOP)
    job.close()
    while True:
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
        heir = host.start("train", *LIGHT, device=2)
        if heir.pid == pid:
            break
        heir.close()
    heir.wait_for_steps(60)
    recording.process.send_signal(signal.SIGCONT)
    heir.wait_for_steps(100)
    assert not has_breakpoints(pid)
    result = recording.interrupt()
    (killed,) = (each for each in result.report["jobs"] if each["pid"] == pid)
    assert killed["devices"] == [0]
    assert 0 < killed["submissions"] <= job.truth().submissions + 1


def test_two_recorders_on_one_job(host):
    job = host.start("train", "--steps", 40, "--step-ms", 10, gate=True)
    brief, first, second = (host.start_recording("-p", job.pid) for _ in range(3))
    job.release()
    job.wait_for_steps(5)
    brief.kill()
    truth = job.wait()
    for recording in (first, second):
        assert recording.wait().job["submissions"] == truth.submissions


def test_a_capture_of_format_version_1_still_reads():
    """Neither file may ever be made anew: released captures must open in every later build."""
    data = Path(__file__).parents[1] / "data"
    report = json.loads(run("report", data / "version1.msbpf", "--json").stdout)
    expected = json.loads((data / "version1.json").read_text())
    (job,) = report["jobs"]
    assert (report["complete"], report["lost_events"]) == (True, 0)
    assert {key: job[key] for key in expected["job"]} == expected["job"]
    assert operator_counts(job).items() >= expected["operators"].items()
    assert job["starved"]["fraction"] == pytest.approx(expected["true_starved"], abs=0.03)
    assert (job["causes"][0]["cause"], len(job["steps"])) == ("sleep", expected["steps"])
    assert job["causes"][0]["where"] == expected["where"]
    assert report["devices"][0]["counters"].keys() >= set(expected["counters"])


def test_the_recorder_keeps_off_a_busy_jobs_cpu(host):
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    job = host.start("loop", wrapper=["taskset", "-c", max(cpus)], task_queue=0)
    recording = host.start_recording("-p", job.pid)
    spare = cpus - {max(cpus)}
    wait_until(lambda: os.sched_getaffinity(recording.process.pid) == spare, "the recorder to move")
    assert os.sched_getaffinity(job.pid) == {max(cpus)}
