"""A probed function that leaves by jumps through other libraries: first, second, third."""

import os
from pathlib import Path

import pytest

from sim.system import BUILD, has_ended, wait_until

CALLS = 10
FIRST = ("--probe", "libby_plt.so:first")


@pytest.fixture(params=["links", "classic"], autouse=True)
def _uprobes(request, monkeypatch):
    if request.param == "classic":
        monkeypatch.setenv("MSPROF_BPF_CLASSIC_UPROBES", "1")


@pytest.fixture
def chain_job(host, script):
    """Starts a job that loads `early`, passes the gate, loads `late`, and makes the calls."""

    def start(early, late=()):
        os.mkfifo(host.folder / "go")
        path = script(
            f"""
            libc = ctypes.CDLL(None)
            def load(name):
                path = "{BUILD}/tests/harm/lib" + name + ".so"
                assert libc.dlopen(path.encode(), os.RTLD_LAZY | os.RTLD_GLOBAL)
            list(map(load, {list(early)}))
            npu.gate()
            list(map(load, {list(late)}))
            open("{host.folder}/go").read()
            for _ in range({CALLS}):
                op(10)
                start = time.monotonic_ns()
                assert libc.first(3) == 5
                print(time.monotonic_ns() - start)
                assert libc.third(1) == 1
            """
        )
        return host.start(path, gate=True, task_queue=0)

    return start


def is_probed(pid, library):
    """A breakpoint makes a private copy of its page."""
    is_code = False
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        words = line.split()
        if not words[0].endswith(":"):
            is_code = "x" in words[1] and words[-1].endswith(library)
        elif is_code and words[0] == "Anonymous:" and words[1] != "0":
            return True
    return False


def finish(host, job, recording):
    (host.folder / "go").write_text("")
    result = recording.wait()
    assert result.status == 0, result.stderr
    job.wait()
    return result


def check_timed(job, result):
    (probe,) = result.job["probes"]
    assert probe["count"] == CALLS
    assert CALLS * 5e6 <= probe["total_ns"] <= sum(map(int, job.output.split()))
    assert not [note for note in result.report["notes"] if "not timed" in note]


@pytest.mark.parametrize(
    "libraries",
    [["body", "by_got", "by_plt"], ["interposer", "body", "by_got", "by_plt"]],
    ids=["plain", "interposed"],
)
def test_each_call_is_timed_once(host, chain_job, libraries):
    job = chain_job(libraries)
    recording = host.start_recording("-p", job.pid, *FIRST)
    job.release()
    check_timed(job, finish(host, job, recording))


def test_targets_that_are_mapped_later(host, chain_job):
    job = chain_job(["by_plt"], late=["body", "by_got"])
    recording = host.start_recording("-p", job.pid, *FIRST)
    # Until then, no call could be seen to end.
    assert not is_probed(job.pid, "libby_plt.so")
    job.release()
    wait_until(
        lambda: is_probed(job.pid, "libby_plt.so") or has_ended(recording.process.pid),
        "the entry probe",
    )
    check_timed(job, finish(host, job, recording))


def test_a_target_that_never_comes_is_told(host, chain_job):
    job = chain_job(["by_plt"])
    result = host.record("-p", job.pid, *FIRST, "--duration", 0.1)
    assert result.status == 0, result.stderr
    assert any("first can end by a jump" in note for note in result.report["notes"])
