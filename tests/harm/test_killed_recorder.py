"""`kill -9` at chosen moments. strace holds the recorder at a system call, where it is killed."""

import os
import signal
from pathlib import Path

import pytest
from leftovers import children_of, loaded_programs, programs_of

from sim.product import Run, run
from sim.system import has_breakpoints, has_ended, wait_until

# With tracefs away, the recorder mounts its own; with shared mounts, the job would see a stray one.
SHARING_MOUNTS = [
    *("unshare", "--mount", "sh", "-c"),
    'umount -q /sys/kernel/tracing; mount --make-rshared / && exec "$@"',
    "sh",
]
# The call, its number within its thread, and what the recorder must hold by then.
MOMENTS = {
    "mounting": ("mount", 2, {"programs", "mount"}),
    "among_tracepoints": ("perf_event_open", 2, {"programs"}),
    "between_helpers": ("socketpair", 2, {"programs", "helpers"}),
    "among_uprobes": ("perf_event_open", os.cpu_count() + 12, {"programs", "helpers", "probes"}),
    "closing_channels": ("shutdown", 1, {"programs", "probes", "channels"}),
    "capture_finished": ("kill", 1, {"programs", "probes", "channels"}),
}


def holds_tracefs(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    return any(
        " /sys rw,nosuid,nodev,noexec" in line and " - tracefs " in line
        for thread in threads
        for line in (thread / "mountinfo").read_text().splitlines()
    )


@pytest.mark.parametrize("moment", MOMENTS)
def test_nothing_stays_behind(host, moment):
    call, number, expected = MOMENTS[moment]
    job = host.start("train", "--step-ms", 5, wrapper=SHARING_MOUNTS)
    mounts = Path(f"/proc/{job.pid}/mountinfo")
    mounts_before = mounts.read_text()
    log, capture = host.folder / "calls", host.folder / "killed.msbpf"
    log.touch()
    recording = Run(
        *("record", "-p", job.pid, "--pcie", "-o", capture, *host.driver_options),
        capture=capture,
        wrapper=[
            *("nsenter", "--mount", "--target", job.pid),
            *("strace", "--daemonize", "--follow-forks", "--detach-on=execve", "-o", log),
            *(f"--trace={call}", f"--inject={call}:signal=STOP:when={number}"),
        ],
        env=os.environ | ({"MSPROF_BPF_CLASSIC_UPROBES": "1"} if "uprobes" in moment else {}),
    )
    pid = recording.process.pid
    try:
        if "channels" in expected:
            recording.wait_for_line("Recording")
            wait_until(lambda: host.counters.channels("start"), "the channels")
            recording.process.send_signal(signal.SIGINT)
        wait_until(lambda: "stopped by SIGSTOP" in log.read_text(), f"{call} number {number}")
        programs, helpers = programs_of(pid), children_of(pid)
        held = {
            "programs": programs and programs <= loaded_programs(),
            "mount": holds_tracefs(pid),
            "helpers": helpers,
            "probes": has_breakpoints(job.pid),
            "channels": host.counters.channels("start"),
        }
        assert [name for name in expected if not held[name]] == []
    finally:
        recording.kill()

    wait_until(lambda: not has_breakpoints(job.pid), "the probes to go")
    wait_until(lambda: not programs & loaded_programs(), "the programs to go")
    wait_until(lambda: all(map(has_ended, helpers)), "the helpers to end")
    assert host.counters.channels("stop") == host.counters.channels("start")
    assert mounts.read_text() == mounts_before
    job.wait_for_steps(len(job.truth().steps) + 3)
    job.stop()
    report = run("report", capture)
    assert report.status == 0, report.stderr
    assert ("incomplete" in report.stdout) == (moment != "capture_finished")


def test_a_job_that_it_started_runs_on(host):
    job = host.prepare("train", "--step-ms", 5)
    recording = host.start_recording("--", *job.command)
    job.wait_for_steps(3)
    try:
        wait_until(lambda: has_breakpoints(job.pid), "the probes")
        recording.kill()
        wait_until(lambda: not has_breakpoints(job.pid), "the probes to go")
        job.wait_for_steps(len(job.truth().steps) + 10)
    finally:
        os.kill(job.pid, signal.SIGKILL)
