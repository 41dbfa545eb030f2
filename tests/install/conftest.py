"""Builds the packages once, and unpacks each as its own tools would."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from sim.system import BUILD

PROJECT = Path(__file__).parents[2]
MACHINES = os.environ.get("MSPROF_PACKAGE_MACHINES", platform.machine()).split()
UNPACK = {
    "tar.gz": 'mkdir usr && tar -xf "$0" -C usr --strip-components=1',
    "deb": 'dpkg-deb --extract "$0" .',
    "rpm": 'rpm2cpio "$0" | cpio -id --quiet',
}


@pytest.fixture(scope="session")
def packages():
    if not shutil.which("micromamba"):
        pytest.skip("the packages' glibc comes from conda-forge, which needs micromamba")
    shutil.rmtree(BUILD / "packages", ignore_errors=True)
    subprocess.run([PROJECT / "scripts/package.sh", *MACHINES], check=True)
    return BUILD / "packages"


@pytest.fixture(params=MACHINES)
def machine(request):
    return request.param


@pytest.fixture(params=UNPACK)
def prefix(request, packages, machine, tmp_path):
    """Where a package's files are, outside the checkout."""
    name = {"x86_64": "amd64", "aarch64": "arm64"}[machine] if request.param == "deb" else machine
    (package,) = packages.glob(f"*{name}.{request.param}")
    subprocess.run(["bash", "-ec", UNPACK[request.param], package], cwd=tmp_path, check=True)
    return tmp_path / "usr"
