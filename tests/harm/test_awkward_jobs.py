"""Jobs that change or end at bad moments, and a disk with no room at all."""

import os
import signal
import subprocess

from sim.system import has_breakpoints, mount_tmpfs, unmount, wait_until


def test_a_job_that_execs_into_another_job_is_followed(host, script):
    second = script(
        f"""
        npu.gate()
        open({str(host.folder / "go")!r}).read()
        for _ in npu.steps(20):
            npu.Operator("aclnnSecond")(10)
        """
    )
    first = script(
        f"""
        for _ in npu.steps(10):
            op(10)
        os.execv(sys.executable, [sys.executable, {str(second)!r}])
        """
    )
    os.mkfifo(host.folder / "go")
    job = host.start(first, gate=True, task_queue=0)
    recording = host.start_recording("-p", job.pid)
    job.release()
    with (host.folder / "go").open("w"):
        wait_until(lambda: has_breakpoints(job.pid), "probes in the second program")
    result = recording.wait()
    assert (result.status, job.process.wait()) == (0, 0)
    counts = [each["count"] for part in result.report["jobs"] for each in part["operators"]]
    assert sum(counts) == 30


def test_a_job_that_is_killed_inside_a_probed_call(host, script):
    path = script(
        """
        npu.gate()
        for _ in range(5):
            op(10)
        op(npu.HANG)
        npu.synchronize()
        """
    )
    job = host.start(path, gate=True, task_queue=0)
    recording = host.start_recording("-p", job.pid)
    job.release()
    job.wait_for_submissions(6)
    os.kill(job.pid, signal.SIGKILL)
    result = recording.wait()
    assert result.status == 0, result.stderr
    assert result.report["complete"]
    assert result.job["submissions"] == 6


def test_a_disk_that_is_full_from_the_start(host, tmp_path):
    mount_tmpfs(tmp_path)
    try:
        subprocess.run(["mount", "-o", "remount,size=64k", tmp_path], check=True)
        (tmp_path / "filler").write_bytes(bytes(64 << 10))
        job = host.start("train")
        result = host.record("-p", job.pid, capture=tmp_path / "full.msbpf")
        assert result.status == 1
        assert "No space left on device" in result.stderr
        assert not result.capture.exists()
        assert not has_breakpoints(job.pid)
    finally:
        unmount(tmp_path)
