"""Finds the interpreters to test with, and installs conda-forge's on demand."""

from __future__ import annotations

import functools
import subprocess
from pathlib import Path

from sim.system import BUILD, conda_environment

SYSTEM = Path("/usr/bin/python3")
VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14")
WITH_HEADERS = ("system", *(f"conda-{version}" for version in VERSIONS))
INCREMENTAL = "conda-3.14.0"  # 3.14.5 went back to a collector with generations
KNOWN = (*WITH_HEADERS, "embedded", *(f"shared-{version}" for version in VERSIONS))

_CONDA_PACKAGES = {"free-threaded": ("python=3.13", "python-freethreading")}
_EMBEDDER = """
#include <Python.h>
int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
"""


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
    packages = _CONDA_PACKAGES.get(name, (f"python={name}",))
    return conda_environment(f"python-{name}", *packages) / "bin/python"


def _shared(version: str) -> Path:
    """conda-forge's program has its interpreter linked in; this one loads its libpython."""
    root = _conda(version).parents[1]
    flags = output(root / "bin/python3-config", "--includes").split()
    flags += [f"-L{root}/lib", f"-Wl,-rpath,{root}/lib", f"-lpython{version}"]
    return _embed(f"python{version}", flags)


def _embed(name: str, flags: list[str]) -> Path:
    program = BUILD / "embedded" / name
    program.parent.mkdir(exist_ok=True)
    output("cc", "-x", "c", "-", "-o", program, *flags, input=_EMBEDDER)
    return program


def _embedded() -> Path:
    """A program that is not called Python, on the system's stripped libpython."""
    flags = output(f"{SYSTEM}-config", "--includes", "--ldflags", "--embed").split()
    return _embed("trainer", flags)


@functools.cache
def find(name: str) -> Path:
    """`name` is one of KNOWN, "system-debug", or another of the form "conda-NAME"."""
    source, _, version = name.partition("-")
    if source == "conda":
        return _conda(version)
    if source == "shared":
        return _shared(version)
    if source == "embedded":
        return _embedded()
    return SYSTEM.with_name("python3-dbg") if version else SYSTEM
