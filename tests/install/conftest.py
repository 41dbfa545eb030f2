"""Builds the packages once."""

import shutil
import subprocess

import pytest
from delivered import MACHINES, PROJECT

from sim.system import BUILD


@pytest.fixture(scope="session")
def packages():
    shutil.rmtree(BUILD / "packages", ignore_errors=True)
    subprocess.run([PROJECT / "scripts/package.sh", *MACHINES], check=True)
    return BUILD / "packages"
