"""Finds the interpreters to test with, and makes conda-forge's on demand.

Environments are kept in $MSPROF_PYTHONS, by default `pythons` in the build folder.
"""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from sim.system import BUILD

FOLDER = Path(os.environ.get("MSPROF_PYTHONS", BUILD / "pythons"))
SYSTEM = Path("/usr/bin/python3")
VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13")
WITH_HEADERS = (
    "system",
    *(f"conda-{version}" for version in VERSIONS),
    *(pytest.param(f"pyenv-{version}", marks=pytest.mark.extra) for version in VERSIONS),
)
KNOWN = (*WITH_HEADERS, "embedded")

_CONDA_PACKAGES = {
    "free-threaded": ("python=3.13", "python-freethreading"),
    # OpenBLAS, as MKL would add a gigabyte.
    "torch": ("python=3.11", "pytorch-cpu=2.10", "libblas=*=*openblas"),
}
_EMBEDDER = """
#include <Python.h>
int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
"""


class Unavailable(Exception):
    """Says why this machine cannot supply an interpreter."""


def output(*argv: object, **options: str) -> str:
    words = [str(word) for word in argv]
    result = subprocess.run(
        words, capture_output=True, text=True, input=options.get("input"), check=False
    )
    if result.returncode:
        raise RuntimeError(f"{words} failed:\n{result.stderr[-2000:]}")
    return result.stdout


def ask(python: Path, expression: str) -> str:
    return output(python, "-c", f"import sys, sysconfig; print({expression})").strip()


def _conda(name: str) -> Path:
    prefix = FOLDER / name
    finished = prefix / ".finished"
    if not finished.exists():
        if not shutil.which("micromamba"):
            raise Unavailable("conda-forge's interpreters need micromamba")
        shutil.rmtree(prefix, ignore_errors=True)
        packages = _CONDA_PACKAGES.get(name, (f"python={name}",))
        output("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages)
        finished.touch()
    return prefix / "bin" / "python"


def _pyenv(version: str) -> Path:
    if not shutil.which("pyenv"):
        raise Unavailable("source builds are taken from pyenv, which is not installed")
    root = Path(output("pyenv", "root").strip())
    for python in sorted(root.glob(f"versions/{version}.*[0-9]/bin/python")):
        return python
    raise Unavailable(f"pyenv has no {version}")


def _embedded() -> Path:
    """A program that is not called Python, on the system's stripped libpython."""
    program = FOLDER / "embedded" / "trainer"
    program.parent.mkdir(parents=True, exist_ok=True)
    flags = output(f"{SYSTEM}-config", "--includes", "--ldflags", "--embed").split()
    output("cc", "-x", "c", "-", "-o", program, *flags, input=_EMBEDDER)
    return program


@functools.cache
def find(name: str) -> Path:
    """`name` is one of KNOWN, "system-debug", or another of the form "conda-NAME"."""
    source, _, version = name.partition("-")
    if source == "conda":
        return _conda(version)
    if source == "pyenv":
        return _pyenv(version)
    if source == "embedded":
        return _embedded()
    python = SYSTEM.with_name("python3-dbg") if version else SYSTEM
    if not python.exists():
        raise Unavailable(f"{python} is not installed")
    return python
