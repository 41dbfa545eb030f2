"""Fixtures for the tests of Python jobs."""

import pytest
from pythons import Unavailable, find

from sim.harness import Host


@pytest.fixture
def host():
    with Host() as made:
        yield made


@pytest.fixture
def python(request):
    """The interpreter that the test's parameter names; the system's without one."""
    try:
        return find(getattr(request, "param", "system"))
    except Unavailable as reason:
        pytest.skip(str(reason))
