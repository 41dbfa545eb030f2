"""Runs each cmocka program once, and reports every case in it as a test."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("MSPROF_BUILD", ROOT / "build")).resolve()
SOURCES = sorted(ROOT.glob("tests/*/test_*.c"))
# Read from the sources, so that collecting runs nothing and a crash hides no case.
CASES = [
    (source.stem, case)
    for source in SOURCES
    for case in re.findall(r"\bcmocka_unit_test\w*\(\s*(\w+)", source.read_text())
]


@functools.cache
def run(program):
    return subprocess.run(
        [BUILD / "tests/unit" / program],
        env=os.environ | {"CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )


@pytest.mark.parametrize(("program", "case"), CASES)
def test_case(program, case):
    output = run(program).stdout
    ending = re.search(
        rf"\[ RUN +\] {case}\n(.*?)\[ +(OK|SKIPPED|FAILED|ERROR) +\] {case}\n", output, re.DOTALL
    )
    assert ending, f"the case did not finish:\n{output}"
    said, result = ending.groups()
    if result == "SKIPPED":
        pytest.skip(said.strip() or "skipped by the case")
    assert result == "OK", said


@pytest.mark.parametrize("program", [source.stem for source in SOURCES])
def test_program_exits_cleanly(program):
    """Catches what belongs to no case, such as a failed teardown or a sanitizer's report."""
    result = run(program)
    assert result.returncode == 0, result.stdout
