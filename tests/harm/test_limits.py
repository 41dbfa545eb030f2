"""Input past a limit that the manual states is refused or cut, and is never read to its end."""

import json
import os
import struct
import zlib
from pathlib import Path

import pytest

from sim.product import Run, run
from sim.system import wait_until

MIB = 1 << 20
TEBIBYTE = 1 << 40  # in a sparse file: to read it all would outlast any test
END_CHUNK_BYTES = 32
CAPTURE = Path(__file__).parents[1] / "data" / "version1.msbpf"


def notes(result):
    return " ".join(result.report["notes"])


def chunk(stored, stored_size, inflated_size):
    def header(checksum):
        return struct.pack("<4sIIIQQ", b"EVTS", stored_size, inflated_size, checksum, 0, 0)

    return header(zlib.crc32(header(0) + stored)) + stored


@pytest.mark.parametrize(
    ("stored_size", "inflated_size", "note"),
    [(16 * MIB + 1, 1, "cut short"), (None, 64 * MIB, "damaged"), (None, MIB, "damaged")],
    ids=["stored", "inflated", "inflated_but_denied"],
)
def test_a_chunk_of_over_16_mib(tmp_path, stored_size, inflated_size, note):
    whole, bomb = CAPTURE.read_bytes(), zlib.compress(bytes(64 * MIB), 1)
    path = tmp_path / "large.msbpf"
    large = chunk(bomb, stored_size or len(bomb), inflated_size)
    path.write_bytes(whole[:-END_CHUNK_BYTES] + large + whole[-END_CHUNK_BYTES:])
    os.truncate(path, TEBIBYTE)
    report, before = (json.loads(run("report", each, "--json").stdout) for each in (path, CAPTURE))
    assert not report["complete"]
    assert note in " ".join(report["notes"])
    assert report["jobs"][0]["submissions"] == before["jobs"][0]["submissions"]


def test_a_capture_whose_tail_is_zeros(tmp_path):
    """A host that loses power can leave a file so."""
    path = tmp_path / "zeros.msbpf"
    path.write_bytes(CAPTURE.read_bytes()[:-END_CHUNK_BYTES])
    os.truncate(path, TEBIBYTE)
    report = json.loads(run("report", path, "--json", timeout=30).stdout)
    assert not report["complete"]
    assert report["jobs"]


def test_an_endless_file_is_no_capture():
    result = run("report", "/dev/zero")
    assert result.status == 1
    assert "/dev/zero" in result.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--ranks", "0-2000000000"], "--ranks: '0-2000000000' is too many"),
        ([f"--probe=libfoo.so:function{number}" for number in range(9)], "at most 8"),
        (["--active", 1 << 64], "--active"),
        (["--duration", "1e30"], "--duration"),
        (["--buffer-size", "1e30"], "--buffer-size"),
    ],
)
def test_an_option_past_its_limit(options, words):
    result = run("record", "-p", os.getpid(), *options)
    assert result.status == 2
    assert words in result.stderr


def test_a_config_of_over_1_mib(host):
    folder = host.folder / "watch"
    watch = Run("watch", *host.driver_options, "-o", folder, "--config", folder)
    try:
        watch.wait_for_line("Watching")
        os.truncate(folder / "profiler_config.json", TEBIBYTE)
        wait_until(lambda: "over 1 MiB; shorten it" in watch.stderr, "the refusal")
    finally:
        assert watch.interrupt().status == 0


def test_a_queue_list_of_over_128_mib(host):
    job = host.start("train", "--steps", 5, gate=True)
    real = host.procfs / "trs_core/ts_inst/dev0-ts0/hw_sq"
    procfs = host.folder / "large"
    large = procfs / real.relative_to(host.procfs)
    large.parent.mkdir(parents=True)
    (procfs / "trs_core/proc").symlink_to(host.procfs / "trs_core/proc")
    large.write_text(real.read_text())
    os.truncate(large, TEBIBYTE)
    result = host.record("-p", job.pid, "--driver-procfs", procfs, release=[job])
    assert result.job["submissions"] == job.wait().submissions
    assert result.job["starved"]["source"] != "queue"
    assert "queue" in notes(result)


def test_a_long_operator_name_is_cut(host, script):
    path = script(
        """
        long = npu.Operator("aclnn" + "x" * 115)
        for _ in npu.steps(5):
            long(10)
        """
    )
    job = host.start(path, gate=True, task_queue=0)
    result = host.record("-p", job.pid, release=[job])
    assert [each["name"] for each in result.job["operators"]] == ["aclnn" + "x" * 90]


def test_more_threads_than_can_be_watched(host, script):
    path = script(
        """
        libc, attributes, thread = ctypes.CDLL(None), (ctypes.c_long * 16)(), ctypes.c_ulong()
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, 128 << 10)
        libc.pthread_attr_setguardsize(attributes, 0)
        for _ in range(16_400):
            assert libc.pthread_create(ctypes.byref(thread), attributes, libc.pause, None) == 0
        for _ in npu.steps(5):
            op(10)
        """
    )
    job = host.start(path, gate=True, task_queue=0)
    result = host.record("-p", job.pid, release=[job])
    assert result.status == 0
    assert "more threads than can be watched" in result.stderr
    assert result.job["submissions"] == job.wait().submissions
