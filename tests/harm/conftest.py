"""Fixtures for the tests of faults and limits."""

import textwrap

import pytest


@pytest.fixture
def script(host):
    """Writes a job that has loaded the libraries, and has an operator `op`."""
    opening = "import ctypes, os, sys\nnpu.init()\nop = npu.Operator('aclnnAdd')\n"
    return lambda body: host.script(opening + textwrap.dedent(body))
