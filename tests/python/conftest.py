"""Fixtures for the tests of Python jobs."""

import pytest
from pythons import find


@pytest.fixture
def python(request):
    """The interpreter that the test's parameter names; the system's without one."""
    return find(getattr(request, "param", "system"))
