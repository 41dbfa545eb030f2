"""Builds everything again with ASan and UBSan, then fuzzes each parser briefly and runs tests.

    MSPROF_BUILD=build/sanitized build/venv/bin/python -m pytest \\
        --ignore tests/fuzz --ignore tests/vm --ignore tests/install

runs all the other tests on that build.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from sim.harness import Host
from sim.system import BUILD

ROOT = Path(__file__).parents[2]
SANITIZED = BUILD / "sanitized"
TARGETS = sorted(path.stem for path in Path(__file__).parent.glob("fuzz_*.c"))
RUNS = {"fuzz_events": 1500}

pytestmark = pytest.mark.timeout(900)


def check(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, check=False, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-6000:].decode(errors="replace")
    return result


@pytest.fixture(scope="module", autouse=True)
def sanitized_build():
    options = ["-DCMAKE_C_COMPILER=clang", "-DMSPROF_TESTS=ON", "-DMSPROF_SANITIZE=ON"]
    check("cmake", "-S", ROOT, "-B", SANITIZED, *options, "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -g1")
    check("cmake", "--build", SANITIZED, "--parallel", os.cpu_count())


def make_seeds(target, corpus):
    capture = ROOT / "tests" / "data" / "version1.msbpf"
    if target == "fuzz_capture":
        (corpus / "capture").write_bytes(capture.read_bytes())
    elif target == "fuzz_events":
        events = check(SANITIZED / "tests" / "fuzz" / "dump_events", input=capture.read_bytes())
        (corpus / "events").write_bytes(events.stdout[:60_000])
    elif target == "fuzz_queue_text":
        with Host() as host:
            host.start("train")
            for number, path in enumerate(
                [*host.procfs.rglob("summary"), *host.procfs.rglob("chan*-*")]
            ):
                (corpus / str(number)).write_bytes(path.read_bytes())


@pytest.mark.parametrize("target", TARGETS)
def test_fuzzing(target, tmp_path):
    make_seeds(target, tmp_path)
    seeds = Path(__file__).parent / "seeds" / target.removeprefix("fuzz_")
    runs = RUNS.get(target, 30_000)
    options = ["-seed=1", f"-runs={runs}", "-timeout=20", f"-artifact_prefix={SANITIZED}/"]
    result = check(
        SANITIZED / "tests" / "fuzz" / target, *options, tmp_path, *[seeds] * seeds.exists()
    )
    assert f"Done {runs} runs".encode() in result.stderr


def test_unit_tests_and_the_main_job():
    chosen = ["tests/test_unit.py", "tests/e2e/test_verdicts.py::test_the_main_job"]
    environment = {**os.environ, "MSPROF_BUILD": str(SANITIZED)}
    check(sys.executable, "-m", "pytest", "-q", *chosen, cwd=ROOT, env=environment)
