"""Options as people and their scripts type them, and streams that lead nowhere."""

import os
import signal
from pathlib import Path

import pytest

from sim.product import run
from sim.system import wait_until

CAPTURE = Path(__file__).parents[1] / "data" / "version1.msbpf"


def redirected(redirection):
    return ["sh", "-c", f'exec "$@" {redirection}', "sh"]


@pytest.mark.parametrize("arguments", [["help", "export"], ["export", "-h"]])
def test_each_way_to_ask_for_a_commands_help(arguments):
    result = run(*arguments)
    assert (result.status, result.stdout) == (0, run("export", "--help").stdout)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["record", 4242], "-p 4242"),
        (["record", "-p", 4242, 4243], "'4243' belongs to no option"),
        (["record", "-p", "4242,"], "--pid: '' is not valid"),
        (["record", "--application", ""], "--application is empty"),
        (["record", "--sys-devices", 0, "-o", "-"], "cannot go to stdout"),
        (["record", "--sys-devices", "0-64"], "0 to 63"),
        (["report", CAPTURE, "--step-op", ""], "--step-op is empty"),
        (["export", CAPTURE, "--format", "db", "-f", "-o", "run.msbpf"], "a capture's name"),
        (["top", "--with-stack", "--activities", "npu"], "needs the cpu activity"),
        (["watch", "--steps", "--on-slow-step", "300%"], "factor over 1"),
        (["watch", "--storage-limit", 10**9], "add a unit"),
        (["watch", "--config", "new/profiler_config.json"], "give the folder"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, arguments, remedy):
    result = run(*arguments, cwd=tmp_path)
    assert result.status == 2
    assert remedy in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_outputs_name_chooses_the_format(tmp_path):
    assert run("export", CAPTURE, "-o", tmp_path / "job.db").status == 0
    assert (tmp_path / "job.db").read_bytes().startswith(b"SQLite")
    (tmp_path / "all.db").mkdir()
    assert run("export", CAPTURE, "-o", tmp_path / "all.db").status == 0
    assert list(tmp_path.glob("all.db/*_ascend_pt"))


def test_lists_and_switches_as_they_are_typed(host):
    jobs = [host.start("train", device=device) for device in (1, 2)]
    as_pgrep_prints = "".join(f"{job.pid}\n" for job in jobs)
    typed = ["--sys-devices", "1-2, 5", "--l2", "OFF", "--buffer-size", "8MiB"]
    report = host.record("-p", as_pgrep_prints, *typed, "--duration", 0.5).report
    assert {job["pid"] for job in report["jobs"]} == {job.pid for job in jobs}
    assert [device["id"] for device in report["devices"]] == [1, 2, 5]
    assert not host.counters.channels("start")


def test_closed_and_full_streams(host):
    capture = host.folder / "run.msbpf"
    record = ["record", "--sys-devices", 0, "--duration", 0.2, "-fo", capture, *host.driver_options]
    assert run(*record, wrapper=redirected("2>&-")).status == 0
    assert b"Ctrl-C" not in capture.read_bytes()
    for command in (record, ["doctor", "--task-time", "off", *host.driver_options]):
        result = run(*command, wrapper=redirected(">/dev/full"))
        assert result.status == 1
        assert "No space left" in result.stderr


def test_the_process_that_is_left_to_deliver_can_be_ended(host):
    noted, gate = host.folder / "pid", host.folder / "gate"
    os.mkfifo(gate)
    command = f"echo $PPID > {noted}.new; mv {noted}.new {noted}; cat {gate}"
    recording = host.start_recording("--sys-devices", 0, "--duration", 0.1, "--on-ready", command)
    wait_until(noted.exists, "--on-ready")
    with gate.open("w"):
        os.kill(int(noted.read_text()), signal.SIGTERM)
        result = recording.wait()
    assert result.status == 1
    assert "ended by signal 15" in result.stderr
