"""Starting jobs, files and their owners, and what is said of wrong input."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from sim.product import PRODUCT, run
from sim.system import NOBODY, spawn

SUDO = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


def says(result, status, *words):
    """One line, with the cause and the remedy."""
    assert result.status == status, result.stderr
    (line,) = result.stderr.splitlines()
    for word in words:
        assert word in line
    assert not result.stdout


def as_nobody(host, *arguments):
    copy = shutil.copy(PRODUCT, host.folder)
    argv = [copy, *map(str, arguments)]
    return subprocess.run(argv, user=NOBODY, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("form", ["words", "application"])
def test_a_started_job_is_seen_from_its_first_task(host, form):
    # Without marks, the first step is left out if the others open with a wait, as on a busy host.
    job = host.prepare("train", "--steps", 6, "--step-ms", 10, "--mstx", python="/usr/bin/python3")
    command = (
        ["--", *job.command] if form == "words" else ["--application", shlex.join(job.command)]
    )
    result = host.record(*command, env=SUDO)
    assert result.status == 0, result.stderr
    assert result.job["submissions"] == job.truth().submissions
    assert len(result.job["steps"]) == 6


def test_a_job_under_a_started_shell_is_found(host):
    job = host.prepare("train", "--steps", 20, "--step-ms", 10, "--device-us", 10)
    result = host.record("--application", shlex.join(job.command) + "; exit 7")
    assert result.status == 7
    assert result.job["pid"] == job.pid
    assert result.job["verdict"] == "host_bound"


@pytest.mark.parametrize(("script", "status"), [("exit 3", 3), ("kill -9 $$", 137), ("true", 0)])
def test_a_started_job_runs_as_the_user_and_gives_its_status(host, script, status):
    result = host.record("--", "sh", "-c", f"echo user $(id -u); {script}", env=SUDO)
    assert result.status == status
    assert f"user {NOBODY}\n" in result.stdout
    assert "No NPU job" in result.stdout


def test_the_capture_is_the_users_own_and_needs_no_root(host):
    job = host.start("train", "--step-ms", 10)
    result = host.record("-p", job.pid, "--duration", 0.3, env=SUDO)
    status = result.capture.stat()
    assert (status.st_uid, status.st_mode & 0o777) == (NOBODY, 0o600)
    report = as_nobody(host, "report", result.capture, "--verbose")
    assert (report.returncode, report.stdout) == (0, result.stdout)


def test_an_existing_file_is_replaced_only_when_asked(host, tmp_path):
    job, precious = host.start("train"), tmp_path / "precious"
    precious.write_text("keep me")
    link = tmp_path / "link.msbpf"
    link.symlink_to(precious)
    for path in (precious, link):
        says(host.record("-p", job.pid, capture=path), 1, "exists already", "--force")
    assert host.record("-p", job.pid, "--duration", 0.2, "--force", capture=link).report["complete"]
    assert precious.read_text() == "keep me"


def test_default_names_never_collide(host, tmp_path):
    job = host.start("train")
    for _ in range(2):
        run("record", "-p", job.pid, "--duration", 0.05, *host.driver_options, cwd=tmp_path)
    assert len(list(tmp_path.glob("*.msbpf"))) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("schedule", [[], ["--active", 100_000]], ids=["whole", "scheduled"])
def test_a_signal_keeps_what_was_recorded(host, number, schedule):
    job = host.start("train", "--step-ms", 10, "--device-us", 10, gate=True)
    recording = host.start_recording("-p", job.pid, *schedule)
    job.release()
    job.wait_for_steps(10)
    result = recording.interrupt(number)
    assert result.status == 0
    assert result.report["complete"]
    assert len(result.job["steps"]) >= 9
    assert result.stdout.startswith("host-bound")


def test_a_long_wait_shows_progress(host):
    job = host.start("train", gate=True)
    recording = host.start_recording("-p", job.pid, "--active", 1)
    recording.wait_for_line("3.")
    assert "waiting; no work for" in recording.interrupt().stderr


def test_no_privilege(host):
    result = as_nobody(host, "record", "-p", os.getpid())
    assert result.returncode == 1
    assert result.stderr == "msprof-bpf: tracing needs root privileges; run it with sudo\n"


def test_no_such_pid_and_no_npu(host):
    with spawn([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as plain:
        result = host.record("-p", plain.pid)
        says(result, 1, "uses no NPU", "npu-smi")
        plain.kill()
    says(host.record("-p", plain.pid), 1, f"no process {plain.pid}", "npu-smi")
    assert not result.capture.exists()


def test_stripped_symbols(make_host):
    host = make_host(libraries="hidden")
    job = host.start("train")
    result = host.record("-p", job.pid, "--duration", 0.5)
    (warning,) = (line for line in result.stderr.splitlines() if "warning" in line)
    assert "halSqTaskSend" in warning
    assert "Install" in warning
    assert result.job["verdict"] == "host_bound"
    missing = host.record("-p", job.pid, "--probe", "libruntime.so:rtNoSuchThing")
    assert missing.status == 1
    assert "rtNoSuchThing" in missing.stderr
    assert not missing.capture.exists()


def test_unwritable_output_and_missing_command(host, tmp_path):
    job = host.start("train")
    says(host.record("-p", job.pid, capture=tmp_path / "no" / "x"), 1, "cannot write", "-o")
    result = host.record("--", "/no/such/program")
    assert result.status == 1
    assert "cannot run /no/such/program" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("record -p 1 --active 0", ["--active", "from 1"]),
        ("record -p 1 --active 1x", ["--active", "'1x'"]),
        ("record -p one", ["--pid", "whole number"]),
        ("record -p 1 --duration -3", ["--duration", "30s"]),
        ("record -p 1 --duration nan", ["--duration", "30s"]),
        ("record -p 1 --wait 2", ["--active N"]),
        ("record -p 1 --activities gpu", ["--activities", "cpu,npu"]),
        ("record -p 1 --probe nocolon", ["LIBRARY:SYMBOL"]),
        ("record -p 1 --buffer-size lots", ["--buffer-size", "64MB"]),
        ("record -p 1 -a", ["only one"]),
        ("record", ["-p PID"]),
        ("report x --steps 5-3", ["--steps", "3-5"]),
        ("report", ["capture is needed"]),
        ("frobnicate", ["--help"]),
    ],
)
def test_wrong_usage(arguments, words):
    says(run(*arguments.split()), 2, *words)


@pytest.mark.parametrize("content", [b"", b"hello", bytes(range(256)) * 40])
def test_a_file_that_is_no_capture(tmp_path, content):
    (tmp_path / "x").write_bytes(content)
    says(run("report", tmp_path / "x"), 1, "is not a capture", "record")
    says(run("report", tmp_path / "missing"), 1, "No such file")


def test_doctor(host):
    host.start("train")
    result = run("doctor", *host.driver_options)
    lines = {
        line[9:29].strip(): line.split()[0]
        for line in result.stdout.splitlines()
        if line[:1].strip()
    }
    assert result.status == 0
    for name in ("privileges", "uprobes", "queue state", "queue files", "send probes"):
        assert lines[name] == "ok"

    bare = run(
        "doctor", "--ascend-root", host.folder / "lib", "--driver-procfs", host.folder / "lib"
    )
    assert "gap      queue state" in bare.stdout
    assert bare.stdout.count("cost:") == bare.stdout.count("\ngap ") <= bare.stdout.count("fix:")

    unprivileged = as_nobody(host, "doctor")
    assert unprivileged.returncode == 1
    assert "sudo" in unprivileged.stdout


def test_the_bundle_holds_evidence_and_no_secrets(host, tmp_path):
    script = shutil.copy(host.folder / "jobs" / "train.py", tmp_path / "hush-job.py")
    python = tmp_path / "hush-python"
    python.symlink_to("/usr/bin/python3")
    stall = ["--stall-ms", 10, "--stall-kind", "copy", "--sync", "device"]
    host.start(script, *stall, python=python, env={"TOKEN": "hush-token", "HCCL_ALGO": "hush"})
    path = tmp_path / "bundle.json"
    assert run("doctor", "--bundle", path, "--task-time", *host.driver_options).status == 0
    text = path.read_text()
    for secret in ("hush", "aclnn", f'"{socket.gethostname()}"'):
        assert secret not in text
    bundle = json.loads(text)
    results = {check["name"]: check["result"] for check in bundle["checks"]}
    for name in (
        "uprobes",
        "queue files",
        "sends against tails",
        "heads against syncs",
        "ioctl numbers",
    ):
        assert results[name] == "ok"
    assert any("hw info" in line for line in bundle["summary_text"])
    assert "halSqTaskSend" in {each["symbol"] for each in bundle["symbols"]}
    assert "SVM_MEMCPY" in {each["name"] for each in bundle["jobs"][0]["ioctls"]}
    says(run("doctor", "--bundle", path), 1, "File exists")
