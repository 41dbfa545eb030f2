"""Fixtures for the tests of Python jobs."""

import pytest
from pythons import Unavailable, find


@pytest.fixture
def python(request):
    """The interpreter that the test's parameter names; the system's without one."""
    try:
        return find(getattr(request, "param", "system"))
    except Unavailable as reason:
        pytest.skip(str(reason))
