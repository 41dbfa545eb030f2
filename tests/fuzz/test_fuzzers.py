"""Fuzzes each parser briefly, from a fixed seed. MSPROF_FUZZ_SECONDS=600 searches for real."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CAPTURE = HERE.parent / "data" / "version1.msbpf"
TARGETS = sorted(path.stem.removeprefix("fuzz_") for path in HERE.glob("fuzz_*.c"))
RUNS = {
    "cann_memory": 10_000,
    "elf": 3000,
    "events": 100,
    "instructions": 3000,
    "ledger": 3000,
    "metadata": 5000,
    "python_memory": 4000,
}
SECONDS = int(os.environ.get("MSPROF_FUZZ_SECONDS", "0"))

# In the order of fuzz_procfs.c's readers. Those that may be absent here have seeds in seeds/.
PROCFS_FILES = {
    b"A": "self/maps",
    b"B": "self/stat",
    b"C": "self/status",
    b"D": "self/syscall",
    b"I": "devices",
    b"J": "stat",
    b"L": "kallsyms",
}


def start_of(path, size):
    with path.open("rb") as file:
        return file.read(size)


def cann_seeds():
    """A sound cache entry and a sound graph record, each of a kernel with three matrices."""
    entry = bytearray(720)
    vectors = {104: (8, 24), 256: (400, 408), 280: (408, 412), 320: (416, 440), 344: (440, 464)}
    words = {8: (320,), 168: (304,), 400: (368,), 368: (464, 488), 464: (488, 520, 552)}
    tensors = {488: (584, 2, 1, 0), 520: (584, 2, 1, 0), 552: (584, 2, 1, 1), 584: (64, 64)}
    for at, values in (vectors | words | tensors).items():
        struct.pack_into(f"{len(values)}Q", entry, at, *values)
    entry[304:311] = b"aclnnMm"
    yield entry
    matrices = b"".join(struct.pack("5I24x", side, 2, 1, 64, 64) for side in (0, 0, 1))
    yield struct.pack("20xI52xI", 48 + len(matrices), 3) + matrices


def made_seeds(target, build):
    """Real input, which is not kept in seeds/."""
    if target == "capture":
        yield CAPTURE.read_bytes()
    elif target == "events":
        dump = build / "tests" / "fuzz" / "dump_events"
        yield subprocess.check_output([dump], input=CAPTURE.read_bytes())[:60_000]
    elif target == "elf":
        yield from map(Path.read_bytes, sorted((build / "tests" / "fixtures").glob("*.so")))
    elif target == "cann_memory":
        yield from cann_seeds()
    elif target == "procfs":
        for reader, name in PROCFS_FILES.items():
            yield reader + start_of(Path("/proc", name), 1000)


@pytest.mark.timeout(900 + SECONDS)  # the first one builds
@pytest.mark.parametrize("target", TARGETS)
def test_fuzzing(target, sanitized, tmp_path):
    for number, seed in enumerate(made_seeds(target, sanitized)):
        (tmp_path / str(number)).write_bytes(seed)
    kept_seeds = HERE / "seeds" / target
    runs = RUNS.get(target, 30_000)
    result = subprocess.run(
        [
            sanitized / "tests" / "fuzz" / f"fuzz_{target}",
            *([f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", f"-runs={runs}"]),
            *("-timeout=20", f"-artifact_prefix={sanitized}/{target}-"),
            *(tmp_path, *[kept_seeds] * kept_seeds.exists()),
        ],
        stderr=subprocess.PIPE,
        errors="replace",
        check=False,
    )
    assert result.returncode == 0, result.stderr[-6000:]
    assert ("Done " if SECONDS else f"Done {runs} runs") in result.stderr
    print(*result.stderr.splitlines()[-2:], sep="\n")
