"""A terminal that is stopped with Ctrl-S, a pipe that is full, and Ctrl-Z in a real shell."""

import contextlib
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from leftovers import children_of

from sim.product import PRODUCT, Result, run
from sim.system import has_breakpoints, spawn, unmount, wait_until

CTRL_Q, CTRL_S, CTRL_Z = "\x11", "\x13", "\x1a"
# Far longer than anything here takes, unless it is held up for good.
SOON = 8


class Outlet:
    """Something to write to, at `far`, which can be made to stand still."""

    def __init__(self, kind):
        self.is_terminal = kind == "terminal"
        self.near, self.far = pty.openpty() if self.is_terminal else os.pipe()
        self._text = b""

    def type(self, keys):
        os.write(self.near, keys.encode())

    def stop(self):
        if self.is_terminal:
            self.type(CTRL_S)
            wait_until(lambda: not select.select([], [self.far], [], 0)[1], "the terminal to stop")
        else:
            os.write(self.far, bytes(fcntl.fcntl(self.far, fcntl.F_GETPIPE_SZ)))

    def until_shown(self, pattern):
        """Lets it flow. Each call looks only at what came after the last one's match."""
        if self.is_terminal:
            self.type(CTRL_Q)

        def match():
            while select.select([self.near], [], [], 0)[0]:
                self._text += os.read(self.near, 1 << 16).replace(b"\0", b"")
            return re.search(pattern.encode(), self._text, re.S)

        try:
            wait_until(match, pattern, 2 * SOON)
        except TimeoutError:
            pytest.fail(f"{pattern!r} is not in:\n{self._text.decode(errors='replace')}")
        self._text = self._text[match().end() :]


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(params=["terminal"])
def outlet(request, cleanup):
    made = Outlet(request.param)
    cleanup.callback(os.close, made.near)
    cleanup.callback(os.close, made.far)
    return made


on_terminals_and_pipes = pytest.mark.parametrize("outlet", ["terminal", "pipe"], indirect=True)


@pytest.fixture
def job(host):
    return host.start("train", "--step-ms", 5, "--layers", 1, task_queue=0, blocking_sync=True)


@pytest.fixture
def start(host, outlet, cleanup):
    def start_product(command, *arguments, stdout=outlet.far):
        process = spawn(
            [
                *(["setsid", "--ctty"] if outlet.is_terminal else []),
                *(PRODUCT, command, *host.driver_options, *arguments),
            ],
            stdin=outlet.far if outlet.is_terminal else subprocess.DEVNULL,
            stdout=stdout,
            stderr=outlet.far,
            cwd=host.folder,
            env=os.environ | {"TERM": "xterm"},
        )
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        return process

    return start_product


def until_probed(job):
    wait_until(lambda: has_breakpoints(job.pid), "the probes", SOON)


def until_unprobed(job, timeout=SOON):
    wait_until(lambda: not has_breakpoints(job.pid), "the probes to go", timeout)


def finished(capture):
    wait_until(lambda: '"complete":true' in "".join(report_text(capture).split()), "its end", SOON)
    return Result(0, "", "", capture)


def report_text(capture):
    return run("report", capture, "--json").stdout


@on_terminals_and_pipes
def test_a_recording_keeps_its_duration_and_its_report_waits(host, job, outlet, start):
    outlet.stop()
    process = start("record", "-p", job.pid, "--duration", 1, "-o", "run.msbpf")
    until_probed(job)
    assert not fcntl.fcntl(outlet.far, fcntl.F_GETFL) & os.O_NONBLOCK
    until_unprobed(job)
    assert len(finished(host.folder / "run.msbpf").job["steps"]) > 10
    outlet.until_shown("Recording 1 job.*-bound")
    assert process.wait(SOON) == 0


@on_terminals_and_pipes
def test_nobody_waits_for_progress_lines(host, job, outlet, start):
    outlet.stop()
    options = ("--duration", 0.5, "--export", "db,folded", "-o", "run.msbpf")
    with (host.folder / "report").open("w") as report:
        assert start("record", "-p", job.pid, *options, stdout=report).wait(SOON) == 0
    assert "-bound" in (host.folder / "report").read_text()
    assert {path.name for path in host.folder.glob("run.*")} >= {"run.db", "run.folded"}


@on_terminals_and_pipes
@pytest.mark.parametrize(
    ("command", "status"),
    [(["record", "-o", "run.msbpf"], 1), (["top", "-d", 0.1], 1), (["watch", "--steps"], 0)],
    ids=["record", "top", "watch"],
)
def test_a_signal_ends_it(host, job, outlet, start, command, status):
    """The status says whether results were lost, of which `watch` has none here."""
    outlet.stop()
    modes = outlet.is_terminal and termios.tcgetattr(outlet.far)
    process = start(*command, "-p", job.pid)
    until_probed(job)
    job.wait_for_steps(len(job.truth().steps) + 100)
    process.terminate()
    assert process.wait(SOON) == status
    assert not has_breakpoints(job.pid)
    if "record" in command:
        assert finished(host.folder / "run.msbpf").job["steps"]
    if modes:
        assert termios.tcgetattr(outlet.far) == modes


@pytest.mark.parametrize(
    ("options", "last"), [([], r"\x1b\[\?1049l"), (["--plain"], "STARVED")], ids=["screen", "plain"]
)
def test_ctrl_s_while_top_runs(job, outlet, start, options, last):
    process = start("top", "-p", job.pid, "-d", 0.1, "--duration", 2, *options)
    outlet.until_shown("STARVED")
    outlet.stop()
    until_unprobed(job)
    outlet.until_shown(last)
    assert process.wait(SOON) == 0


def test_watch_goes_on_capturing(host, outlet, start):
    host.start("train", "--stall-ms", 60, "--layers", 1, task_queue=0, blocking_sync=True)
    outlet.stop()
    start("watch", "--steps", "--on-starved", 10, "--cool-down", 1, "-o", "saved")
    wait_until(lambda: len(list(host.folder.glob("saved/*.msbpf"))) >= 2, "two captures", 3 * SOON)
    outlet.until_shown(r"Watching(.*Capturing.*\.msbpf: ){2}")


def is_stopped(pid):
    return "State:\tT" in Path(f"/proc/{pid}/status").read_text()


@pytest.fixture
def type_command(host, outlet, cleanup):
    """Types a command into a shell with job control, and returns its pid."""
    shell = spawn(
        ["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"],
        **dict.fromkeys(["stdin", "stdout", "stderr"], outlet.far),
        cwd=host.folder,
        env=os.environ | {"HISTFILE": ""},
    )
    cleanup.callback(shell.wait)
    cleanup.callback(shell.kill)

    def end(group):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)

    def type_and_suspend(command, *arguments, once=lambda: None):
        words = [PRODUCT, command, *host.driver_options, *arguments]
        outlet.type(shlex.join(map(str, words)) + "\n")
        outlet.until_shown("Ctrl-C stops")
        (pid,) = children_of(shell.pid)
        cleanup.callback(end, pid)
        once()
        outlet.type(CTRL_Z)
        outlet.until_shown("Suspended with the probes on.*Stopped")
        return pid

    return type_and_suspend


def test_after_ctrl_z_and_bg_the_recording_goes_on(host, job, outlet, type_command):
    pid = type_command("record", "-p", job.pid, "-o", "run.msbpf")
    assert is_stopped(pid)
    outlet.type("stty tostop; bg\n")
    outlet.until_shown("submissions")
    assert has_breakpoints(job.pid)
    outlet.type('kill -INT %1; wait %1; echo "status $?"\n')
    outlet.until_shown("-bound.*status 0")


@pytest.mark.parametrize(
    "command",
    [
        ["record", "-o", "run.msbpf"],
        ["record", "-o", "run.msbpf", "--duration", 2],
        ["top", "--plain", "--duration", 2],
        ["watch", "--steps", "--duration", 2],
    ],
    ids=["record", "record for a time", "top", "watch"],
)
def test_left_suspended_it_removes_its_probes(host, job, outlet, type_command, command):
    type_command(*command, "-p", job.pid)
    until_unprobed(job, SOON if "--duration" in command else 10 + SOON)
    outlet.until_shown("has removed its probes")
    if "record" in command:
        assert finished(host.folder / "run.msbpf").job["pid"] == job.pid


def test_a_started_job_stays_suspended_until_fg(host, outlet, type_command):
    job = host.prepare("train", "--step-ms", 5, "--steps", 100, gate=True, task_queue=0)
    pid = type_command(
        *("record", "--duration", 3, "--", *job.command),
        once=lambda: wait_until(lambda: job.pid and has_breakpoints(job.pid), "the job"),
    )
    outlet.until_shown("has removed its probes")
    wait_until(lambda: is_stopped(pid), "it to join the job")
    assert is_stopped(job.pid)
    assert not has_breakpoints(job.pid)
    job.release()
    outlet.type('fg; echo "status $?"\n')
    outlet.until_shown("status 0")
    assert len(job.truth().steps) == 100


def test_an_exec_that_hangs_holds_up_no_recording(host):
    """The file system's daemon is stopped, so the program can be neither found nor missed."""
    mount = host.folder / "mount"
    mount.mkdir()
    daemon = spawn(["bindfs", "-f", host.folder / "bin", mount])
    try:
        wait_until(mount.is_mount, "the mount")
        daemon.send_signal(signal.SIGSTOP)
        recording = host.start_recording("--duration", 0.5, "--", mount / "python")
        recording.wait_for_line("Waiting for the job", SOON)
        assert finished(recording.capture).report["jobs"] == []
    finally:
        daemon.kill()
        daemon.wait()
        unmount(mount)
    assert recording.wait().status == 1
