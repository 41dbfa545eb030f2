"""A sample of the tests under ASan and UBSan. `scripts/test.sh --sanitize` runs them all."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from sim.system import BUILD

SAMPLE = ["tests/test_unit.py", "tests/verdict/test_verdicts.py::test_the_main_job"]


@pytest.mark.timeout(900)  # it may have to build
def test_unit_tests_and_the_main_job(sanitized):
    if sanitized == BUILD:
        pytest.skip("sanitized: this whole run is")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *SAMPLE],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"MSPROF_BUILD": str(sanitized)},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout
    assert "ASan and UBSan: on" in result.stdout
