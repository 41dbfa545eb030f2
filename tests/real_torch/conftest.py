"""An import of torch_npu takes seconds, so the tests of a module share their jobs."""

import pytest

from sim import torch_npu

pytest.register_assert_rewrite("real_torch.recordings", "real_torch.training")


@pytest.fixture(scope="session", autouse=True)
def _installed():
    torch_npu.python()
