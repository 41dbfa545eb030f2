"""`top`, piped and in a real terminal."""

import re
import shlex
import subprocess

import pytest
from watching import start_trainer

from sim.product import PRODUCT, run
from sim.system import wait_until


def test_piped_it_prints_plain_lines(host):
    starved = start_trainer(host, "--stall-ms", 60, rank=5, device=3)
    idle = start_trainer(host, "--steps", 1, "--then", "idle", device=4)
    start_trainer(host, "--device-us", 20000, "--sync", "none", "--steps", 100, device=5)
    result = run("top", *host.driver_options, "-n", 2, "-d", 1.5)

    assert result.status == 0
    assert "\x1b" not in result.stdout
    _, _, last = result.stdout.split("msprof-bpf top")
    rows = {line.split()[0]: line.split() for line in last.splitlines() if line}
    _, rank, device, step, rate, share, state, _, cause, *_ = rows[str(starved.pid)]
    truth = starved.truth()
    lengths = sorted(end - start for start, end in truth.steps)
    step_ms = lengths[len(lengths) // 2] / 1e6
    assert (rank, device, state, cause) == ("5", "3", "host_bound", "sleep:")
    assert float(step.removesuffix("ms")) == pytest.approx(step_ms, rel=0.15)
    assert float(rate) == pytest.approx(truth.submissions / sum(lengths) * 1e9, rel=0.2)
    true_share = truth.starved_fraction(truth.boundaries[0], truth.boundaries[-1])
    assert float(share.removesuffix("%")) / 100 == pytest.approx(true_share, abs=0.1)
    assert rows[str(idle.pid)][3:7] == ["-", "0", "-", "idle"]
    assert rows["4"][1:3] == ["1", "0%"]
    _, _, busy, _, memory = rows["5"]
    # Four of its twelve kernels run on the cube cores.
    assert float(busy.removesuffix("%")) == pytest.approx(33, abs=8)
    assert memory.endswith("GiB")


def test_a_job_that_hung_before_is_not_working(host):
    job = start_trainer(host, "--steps", 1, "--then", "hang", rank=0, world_size=2)
    job.wait_for_submissions(13)
    lines = run("top", *host.driver_options, "-n", 1).stdout.splitlines()
    (row,) = (line for line in lines if line.split()[:1] == [str(job.pid)])
    assert row.split()[6] == "unknown"
    assert "no progress for the last" in row


@pytest.fixture
def tmux(host):
    def command(*arguments):
        words = ["tmux", "-f", "/dev/null", "-S", host.folder / "tmux", *arguments]
        return subprocess.check_output(list(map(str, words)), text=True)

    command("new-session", "-d", "-x", 120, "-y", 30, "sh")
    yield command
    command("kill-server")


def test_in_a_terminal_it_follows_jobs_and_leaves_no_trace(host, tmux):
    def screen():
        return tmux("capture-pane", "-p")

    def until_shown(pattern):
        try:
            wait_until(lambda: re.search(pattern, screen(), re.M), pattern, 15)
        except TimeoutError:
            pytest.fail(f"{pattern!r} is not on the screen:\n{screen()}")

    top = shlex.join(map(str, [PRODUCT, "top", *host.driver_options, "-d", 0.2]))
    tmux(
        "send-keys",
        f'modes=$(stty -g); {top}; echo "status $? $(stty -g | grep -cx $modes)"',
        "Enter",
    )
    until_shown("No NPU job is running")

    name = "\x1b[2J\x1b]0;owned\a"
    (host.folder / "bin" / name).hardlink_to(host.folder / "bin" / "npu-loop")
    hostile = host.start(host.folder / "bin" / name, "--rate", 500, device=7, task_queue=0)
    job = start_trainer(host, "--stall-ms", 60)
    until_shown(rf"^ *{job.pid} .* host_bound .* sleep")
    until_shown(rf"^ *{hostile.pid} .*\\x1b\[2J")
    assert "owned" not in tmux("display-message", "-p", "#{pane_title}")

    tmux("resize-window", "-x", 40, "-y", 5)
    until_shown(rf"\Amsprof-bpf top.*\n\n +PID.*\n *{job.pid} .*\nq quits; j and k scroll")
    tmux("send-keys", "j")
    until_shown(rf"^ *{hostile.pid} ")
    tmux("resize-window", "-x", 120, "-y", 30)
    hostile.terminate()
    until_shown(": 1 job$")

    tmux("send-keys", "q")
    until_shown("status 0 1$")
    assert "FIRST CAUSE" not in screen()
    assert tmux("display-message", "-p", "#{cursor_flag}#{wrap_flag}#{alternate_on}") == "110\n"
