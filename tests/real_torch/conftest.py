"""An import of torch_npu takes seconds, so the tests of a module share their jobs."""

import pytest

from sim import torch_npu


@pytest.fixture(scope="session", autouse=True)
def _installed():
    torch_npu.python()
