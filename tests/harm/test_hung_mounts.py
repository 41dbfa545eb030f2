"""A mount under a job's files stops answering."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

import pytest
from hanging_mount import DIRECT_IO, KEEP_CACHE, hanging_mount
from leftovers import loaded_programs, programs_of

from sim import product
from sim.product import Result, Run, operator_counts
from sim.system import has_breakpoints, wait_until

# Less than the mount stays hung.
PROMPTLY = 12
STEADY = """
    # So that the job itself needs nothing more from the mount.
    ctypes.CDLL(None).mlockall(1)
    for _ in npu.steps(int(sys.argv[1]) or None):
        npu.host_work(2000)
        time.sleep(0.01)
        op(2000)
        npu.synchronize()
    os._exit(0)
"""


@pytest.fixture
def mount_over(host):
    """Puts a folder of the host's behind a mount that can hang."""
    with contextlib.ExitStack() as mounts:

        def mount(folder, open_flags=KEEP_CACHE):
            source = folder.rename(folder.with_suffix(".source"))
            return mounts.enter_context(hanging_mount(source, folder, open_flags))

        yield mount


@pytest.fixture
def start_job(host, script):
    path = script(STEADY)
    return lambda steps=0, **options: host.start(path, steps, task_queue=0, **options)


def all_notes(result):
    return " ".join(result.report["notes"])


def wait_until_removed(programs):
    wait_until(lambda: not programs & loaded_programs(), "the probes to go", PROMPTLY)


@pytest.mark.parametrize("mode", ["all", "read", "flush"])
def test_libraries_hang_before_attaching(host, mount_over, start_job, mode):
    mount = mount_over(host.ascend_root, open_flags=0 if mode == "flush" else DIRECT_IO)
    job = start_job()
    mount.hang(mode)
    result = host.record("-p", job.pid, "--duration", 1, timeout=PROMPTLY)
    assert mount.waiting
    assert result.status == 0, result.stderr
    assert result.job["starved"]["source"] == "queue"
    assert f"{host.ascend_root}/" in all_notes(result)
    assert "hung" in all_notes(result)
    assert "unmodified" not in all_notes(result)


def test_the_kernel_is_never_left_to_read_an_instruction(host, mount_over, start_job):
    """It would wait with the job's address space locked, and every fork held back."""
    mount = mount_over(host.ascend_root, DIRECT_IO)
    job = start_job(gate=True)
    for library in host.ascend_root.rglob("*.so"):
        with library.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    mount.hang("paging")
    result = host.record("-p", job.pid, "--duration", 0.2, timeout=PROMPTLY)
    assert mount.waiting
    assert result.status == 0, result.stderr
    assert Path(f"/proc/{job.pid}/maps").read_text()


def test_probes_come_when_the_mount_is_back_and_other_jobs_go_on(host, mount_over, start_job):
    healthy = start_job(20, gate=True, device=1)
    copy = host.folder / "copy"
    shutil.copytree(host.ascend_root, copy)
    mount = mount_over(copy)
    bound = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"']
    afflicted = start_job(wrapper=[*bound, copy, host.ascend_root])
    mount.hang()
    recording = host.start_recording("-a")
    healthy.release()
    healthy.wait()
    assert mount.waiting
    mount.recover()

    def counts_of(job):
        so_far = Result(0, "", "", recording.capture).report["jobs"]
        return {each["pid"]: operator_counts(each) for each in so_far}.get(job.pid, {})

    wait_until(lambda: "aclnnAdd" in counts_of(afflicted), "its named submissions")
    assert recording.interrupt().status == 0
    assert counts_of(healthy) == healthy.truth().operators


def test_ctrl_c_after_a_hang_amid_the_recording(host, mount_over, start_job):
    mount = mount_over(host.ascend_root)
    job = start_job(gate=True)
    recording = host.start_recording("-p", job.pid)
    programs = programs_of(recording.process.pid)
    mount.hang()
    job.release()
    wait_until(lambda: "hung" in recording.stderr, "a sample to fall in a library", PROMPTLY)
    job.wait_for_submissions(job.submissions + 20)
    sent = job.submissions
    recording.process.terminate()
    result = recording.wait(PROMPTLY)
    assert result.status == 0, result.stderr
    assert result.job["submissions"] >= sent
    assert "hung" in all_notes(result)
    wait_until_removed(programs)
    mount.recover()
    assert not has_breakpoints(job.pid)


def test_the_interpreter_hangs(host, mount_over, start_job):
    folder = host.folder / "python"
    folder.mkdir()
    shutil.copy(Path(sys.executable).resolve(), folder / "python3")
    mount = mount_over(folder)
    job = start_job(python=folder / "python3", env={"PYTHONHOME": sys.base_prefix})
    mount.hang()
    result = host.record("-p", job.pid, "--active", 2, "--with-stack", timeout=PROMPTLY)
    assert [step["submissions"] for step in result.job["steps"]] == [1, 1]
    assert f"{folder}/python3" in all_notes(result)


def test_a_launch_hangs_in_exec(host, mount_over):
    folder = host.folder / "python"
    folder.mkdir()
    shutil.copy("/bin/true", folder)
    mount = mount_over(folder)
    mount.hang()
    recording = host.start_recording("--duration", 0.3, "--", folder / "true")
    recording.wait_for_line("Waiting for the job", PROMPTLY)
    assert mount.waiting
    recording.process.terminate()
    assert recording.wait(PROMPTLY).report["complete"]


def test_a_job_that_hangs_with_its_address_space_locked(host, mount_over, script):
    """Its second mmap waits for the page that its first is faulting in."""
    data = host.folder / "data"
    data.mkdir()
    (data / "file").write_bytes(bytes(1 << 16))
    mount = mount_over(data, DIRECT_IO)
    path = script(
        f"""
        import mmap, threading
        libc = ctypes.CDLL(None)
        fd = os.open("{data}/file", os.O_RDONLY)
        def map_in():
            libc.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_PRIVATE | mmap.MAP_POPULATE, fd, 0)
        npu.gate()
        op(10)
        threading.Thread(target=map_in).start()
        open("{host.folder}/go").read()
        print("locking", flush=True)
        map_in()
        time.sleep(60)
        """
    )
    os.mkfifo(host.folder / "go")
    job = host.start(path, gate=True, task_queue=0)
    first = host.start_recording("-p", job.pid)
    programs = programs_of(first.process.pid)
    mount.hang("paging")
    job.release()
    wait_until(lambda: mount.waiting, "the page fault")
    (host.folder / "go").write_text("")
    status = Path(f"/proc/{job.pid}/status")
    wait_until(lambda: job.output and "(disk sleep)" in status.read_text(), "the second mmap")
    first.process.terminate()
    assert first.wait(PROMPTLY).status == 0
    second = host.record("-p", job.pid, "--duration", 0.3, timeout=PROMPTLY)
    assert second.job["pid"] == job.pid
    assert f"process {job.pid}" in all_notes(second)
    mount.recover()
    wait_until_removed(programs)
    assert not has_breakpoints(job.pid)


def test_the_installed_libraries_hang_under_a_launch(host, mount_over):
    mount = mount_over(host.ascend_root)
    mount.hang()
    result = host.record("--", "true", timeout=PROMPTLY)
    assert result.status == 0, result.stderr
    assert "hung" in result.stderr


@pytest.mark.parametrize("command", [["top", "-n", 2, "-d", 0.5], ["doctor"]], ids=lambda c: c[0])
def test_other_commands_end(host, mount_over, start_job, command):
    mount = mount_over(host.ascend_root)
    job = start_job()
    mount.hang()
    result = product.run(*command, *host.driver_options, timeout=PROMPTLY)
    assert result.status == 0, result.stderr
    assert str(job.pid) in result.stdout
    assert "hung" in result.stdout + result.stderr


@pytest.mark.parametrize("options", [[], ["--steps"]], ids=["resting", "with probes"])
def test_watch_ends(host, mount_over, start_job, options):
    mount = mount_over(host.ascend_root)
    start_job()
    mount.hang()
    metrics = host.folder / "metrics.prom"
    watch = Run("watch", *host.driver_options, "--metrics-file", metrics, *options)
    try:
        wait_until(lambda: "hung" in watch.stderr, "it to touch the mount", PROMPTLY)
        wait_until(metrics.exists, "it to go on", PROMPTLY)
        watch.process.terminate()
        assert watch.wait(PROMPTLY).status == 0
    finally:
        watch.process.kill()
