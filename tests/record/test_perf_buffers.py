"""Kernels before 5.8 have no ring buffers, so their way is forced here."""

import signal

import pytest

from sim import product


@pytest.fixture(autouse=True)
def perf_buffers(monkeypatch):
    monkeypatch.setenv("MSPROF_BPF_PERF_BUFFERS", "1")


def ring_buffers_found():
    lines = product.run("doctor").stdout.splitlines()
    return next(line for line in lines if "ring buffers" in line).split()[-1]


def test_doctor_says_which_buffers_are_used(monkeypatch):
    assert ring_buffers_found() == "absent"
    monkeypatch.delenv("MSPROF_BPF_PERF_BUFFERS")
    assert ring_buffers_found() == "present"


def test_every_launch_and_its_stall_arrive(host):
    job = host.start("train", "--steps", 6, "--step-ms", 10, "--stall-ms", 30, gate=True)
    result = host.record("-p", job.pid, "--max-overhead", 100, release=[job])
    assert result.report["lost_events"] == 0
    assert result.job["submissions"] == job.wait().submissions
    assert "sleep" in [cause["cause"] for cause in result.job["causes"]]


def test_an_overflow_is_counted(host):
    job = host.start("loop", "--steps", 20, gate=True, task_queue=0)
    recording = host.start_recording("-p", job.pid, "--buffer-size", "128KB")
    recording.process.send_signal(signal.SIGSTOP)
    job.release()
    truth = job.wait()
    recording.process.send_signal(signal.SIGCONT)
    result = recording.wait()
    assert 0 < truth.submissions - result.job["submissions"] <= result.report["lost_events"]
