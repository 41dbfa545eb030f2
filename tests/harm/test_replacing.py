"""`record --force` gives up the old capture only for a new one."""

import signal

import pytest

from sim.product import Run, run
from sim.system import spawn, unmount, wait_until

OLD = b"the capture of last night"


@pytest.fixture(params=["tmpfs"])
def old(host, request):
    """Like NFS, bindfs has no files without a name."""
    folder = host.folder / "captures"
    folder.mkdir()
    if request.param == "bindfs":
        (host.folder / "backing").mkdir()
        daemon = spawn(["bindfs", "-f", "-o", "hard_remove", host.folder / "backing", folder])
        request.addfinalizer(lambda: (unmount(folder), daemon.kill(), daemon.wait()))
        wait_until(folder.is_mount, "the mount")
    (folder / "run.msbpf").write_bytes(OLD)
    return folder / "run.msbpf"


on_both_file_systems = pytest.mark.parametrize("old", ["tmpfs", "bindfs"], indirect=True)


def is_replaced(old):
    """On bindfs, a read fails if its file is replaced after it was opened."""
    try:
        return old.read_bytes() != OLD
    except FileNotFoundError:
        return False


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("mistake", "status"),
    [
        (["--", "pyhton", "train.py"], 1),
        (["--", "sh", "trian.sh"], 2),
        (["--application", "pyhton train.py"], 127),
        (["-p", "DRIVER"], 1),
        (["-p", "JOB", "--probe", "libnone.so:nothing"], 1),
        (["-p", "JOB", "--ranks", 9], 1),
        (["-a", "--ranks", 9, "--duration", 0.3], 1),
    ],
    ids=["program", "script", "application", "pid", "probe", "ranks", "all ranks"],
)
def test_a_mistake_costs_neither_the_capture_nor_its_exports(host, old, mistake, status):
    job = host.start("train", gate=True, rank=0)
    old.with_suffix(".folded").write_bytes(OLD)
    before = contents(old.parent)
    words = [{"JOB": job.pid, "DRIVER": host.driver.pid}.get(word, word) for word in mistake]
    result = host.record("--force", "--export", "folded", *words, capture=old)
    assert contents(old.parent) == before
    assert result.status == status, result.stderr


def test_an_export_outlives_a_mistake_also_without_its_capture(host, old):
    export = old.rename(old.with_suffix(".folded"))
    result = host.record("--force", "--export", "folded", "--application", "pyhton", capture=old)
    assert export.read_bytes() == OLD
    assert "no export is made or replaced" in result.stderr


@on_both_file_systems
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_an_end_during_the_delay(host, old, number):
    job = host.start("train", gate=True)
    recording = Run("record", "-p", job.pid, "--delay", 60, "-f", "-o", old, *host.driver_options)
    recording.wait_for_line("Waiting")
    assert recording.interrupt(number).status != 0
    assert contents(old.parent) == {old.name: OLD}


@pytest.mark.parametrize("first", ["new", "replacing", "waiting"])
def test_a_live_capture_is_refused(host, old, first):
    if first == "new":
        old.unlink()
    jobs = [] if first == "waiting" else [host.start("train", "--step-ms", 5, gate=True)]
    recording = host.start_recording("-a", "--force", capture=old)
    second = host.record("-a", "--duration", 0.1, "--force", capture=old)
    assert second.status == 1
    assert f"another msprof-bpf is recording to {old}" in second.stderr

    job = jobs[0] if jobs else host.start("train", "--step-ms", 5, gate=True)
    wait_until(lambda: is_replaced(old), "the new capture")
    job.release()
    job.wait_for_steps(3)
    result = recording.interrupt()
    assert result.report["complete"]
    assert result.job["pid"] == job.pid
    assert host.record("-a", "--duration", 0.1, "--force", capture=old).status == 0


@on_both_file_systems
def test_a_killed_recorders_capture_has_taken_the_place(host, old):
    recording = host.start_recording("-a", "--force", capture=old)
    assert contents(old.parent) == {old.name: OLD}
    job = host.start("train", "--step-ms", 5)
    wait_until(lambda: is_replaced(old) or recording.process.poll(), "the new capture")
    assert recording.process.poll() is None, recording.stderr
    wait_until(lambda: "aclnn" in run("report", old, "--json").stdout, "a flush after that")
    result = recording.interrupt(signal.SIGKILL)
    assert list(old.parent.iterdir()) == [old]
    assert result.job["pid"] == job.pid
    assert "damaged" not in str(result.report["notes"])
