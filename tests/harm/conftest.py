"""Fixtures for the tests of faults and limits."""

import itertools
import textwrap

import pytest

from sim.harness import Host


@pytest.fixture
def host():
    with Host() as simulated:
        yield simulated


@pytest.fixture
def script(host):
    """Writes a job that has loaded the libraries, and has an operator `op`."""
    serials = itertools.count()

    def write(body):
        path = host.folder / f"script{next(serials)}.py"
        opening = "import ctypes, os, sys, npu\nnpu.init()\nop = npu.Operator('aclnnAdd')\n"
        path.write_text(opening + textwrap.dedent(body))
        return path

    return write
