"""Jobs whose first thread exits, as after pthread_exit in main."""

import os
import platform
from pathlib import Path

import pytest

from sim import product
from sim.product import operator_counts
from sim.system import has_breakpoints, wait_until

SYS_EXIT = {"x86_64": 60, "aarch64": 93}[platform.machine()]
STEPS = 30


@pytest.fixture(params=["usual", "classic"])
def _uprobes(request, monkeypatch):
    if request.param == "classic":
        monkeypatch.setenv("MSPROF_BPF_CLASSIC_UPROBES", "1")


class Headless:
    """A job that works in its second thread. Its first exits when it is told to."""

    def __init__(self, host, steps=None):
        self._exit = host.folder / "exit"
        os.mkfifo(self._exit)
        path = host.script(
            f"""
            import ctypes, os, threading
            def train():
                npu.init()
                print(threading.get_native_id(), flush=True)
                operators = [npu.Operator("aclnn" + name) for name in ("Add", "Mul", "Sum", "Adam")]
                for _ in npu.steps({steps}):
                    time.sleep(0.02)
                    for op in operators:
                        op(100)
                    npu.synchronize()
                os._exit(0)
            threading.Thread(target=train).start()
            open("{self._exit}").read()
            ctypes.CDLL(None).syscall({SYS_EXIT}, 0)
            """
        )
        self.job = host.start(path, gate=True, task_queue=0, rank=3)
        self.worker = int(self.job.output)

    def behead(self):
        self._exit.write_text("")
        status = Path(f"/proc/{self.job.pid}/status")
        wait_until(lambda: "(zombie)" in status.read_text(), "the first thread to exit")
        return self.job


@pytest.mark.usefixtures("_uprobes")
@pytest.mark.parametrize("how", ["-p", "-a"])
def test_exited_before_the_recording(host, how):
    job = Headless(host, STEPS).behead()
    target = ("-p", job.pid) if how == "-p" else ("-a",)
    recording = host.start_recording(*target, "--with-stack")
    job.release()
    truth = job.wait()
    result = recording.wait() if how == "-p" else recording.interrupt()
    assert result.status == 0, result.stderr
    assert operator_counts(result.job) == truth.operators
    assert result.job["rank"] == 3
    assert any("train (" in frame for wait in stacks_of(result) for frame in wait.split(";"))


def stacks_of(result):
    folded = result.capture.with_suffix(".folded")
    assert product.run("export", result.capture, "--format", "folded", "-o", folded).status == 0
    return folded.read_text().splitlines()


@pytest.mark.usefixtures("_uprobes")
def test_exits_amid_a_schedule(host):
    headless = Headless(host)
    schedule = ("--step-op", "aclnnAdam", "--skip-first", 10, "--active", 3)
    recording = host.start_recording("-p", headless.job.pid, *schedule)
    job = headless.behead()
    job.release()
    result = recording.wait()
    assert result.status == 0, result.stderr
    assert [step["submissions"] for step in result.job["steps"]] == [4] * 3
    assert (result.job["verdict"], result.job["causes"][0]["cause"]) == ("host_bound", "sleep")
    assert any("placed again" in note for note in result.report["notes"])
    assert not has_breakpoints(headless.worker)


def test_top_lists_it(host):
    job = Headless(host).behead()
    job.release()
    result = product.run("top", *host.driver_options, "-n", 2, "-d", 0.5)
    rows = [line.split() for line in result.stdout.splitlines()]
    assert [str(job.pid), "3"] in [row[:2] for row in rows], result.stdout


def test_watch_lists_it(host):
    job = Headless(host).behead()
    job.release()
    metrics = host.folder / "metrics.prom"
    watch = product.Run("watch", *host.driver_options, "--metrics-file", metrics)
    try:
        wait_until(
            lambda: metrics.exists() and f'"{job.pid}"' in metrics.read_text(), "its metrics"
        )
    finally:
        assert watch.interrupt().status == 0
