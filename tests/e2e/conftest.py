"""Fixtures for the end-to-end tests."""

import contextlib

import pytest

from sim.harness import Host


@pytest.fixture
def make_host():
    """Makes simulated hosts, with the arguments of Host, and closes them after the test."""
    with contextlib.ExitStack() as hosts:
        yield lambda *arguments, **options: hosts.enter_context(Host(*arguments, **options))


@pytest.fixture
def host(make_host):
    """A host with eight 910B devices."""
    return make_host()
