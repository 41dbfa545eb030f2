"""Fixtures for the tests of `watch` and `top`."""

import contextlib

import pytest
from watching import Watch


@pytest.fixture
def start_watch(host):
    """Takes the arguments of Watch after the host."""
    with contextlib.ExitStack() as runs:
        yield lambda *arguments, **options: runs.enter_context(
            Watch(host, "--metrics-interval", 0.1, *arguments, **options)
        )
