"""Fixtures for the tests of `watch` and `top`."""

import contextlib

import pytest
from watching import Watch

from sim.harness import Host


@pytest.fixture
def host():
    with Host() as simulated:
        yield simulated


@pytest.fixture
def start_watch(host):
    """Takes the arguments of Watch after the host."""
    with contextlib.ExitStack() as runs:
        yield lambda *arguments, **options: runs.enter_context(
            Watch(host, "--metrics-interval", 0.1, *arguments, **options)
        )
