"""The build with ASan and UBSan, which is also the fuzzers'."""

import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def sanitized():
    """Brings it up to date, and gives its folder."""
    script = 'source scripts/packages.sh && build_sanitized >&2 && echo "$SANITIZED"'
    return Path(subprocess.check_output(["bash", "-c", script], cwd=PROJECT, text=True).strip())
