"""Fixtures for the end-to-end tests. `from sim.harness import ...` works in every test."""

import contextlib
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))

from sim.harness import Host  # noqa: E402


@pytest.fixture
def make_host():
    """Makes simulated hosts, with the arguments of Host, and closes them after the test."""
    with contextlib.ExitStack() as hosts:
        yield lambda *arguments, **options: hosts.enter_context(Host(*arguments, **options))


@pytest.fixture
def host(make_host):
    """A host with eight 910B devices."""
    return make_host()
