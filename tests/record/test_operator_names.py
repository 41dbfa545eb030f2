"""Each kernel has its own operator's name or none, whichever way it was launched."""

import collections

import pytest

from sim.product import operator_counts


def named_counts(job):
    """With all kernels that go by their address or their type under None."""
    counts = collections.Counter()
    for name, count in operator_counts(job).items():
        counts[None if name.startswith(("kernel", "vector_k", "cube_k", "task")) else name] += count
    return counts


@pytest.mark.parametrize("chip", ["910B", "950", "310P"])
def test_every_way_of_launching(make_host, chip):
    host = make_host(chip)
    job = host.start("train", "--mixed", "--steps", 4, "--step-ms", 10, gate=True)
    result = host.record("-p", job.pid, "--max-overhead", 100, release=[job])
    wanted = dict(job.wait().operators)
    assert {"LayerNormV3", "LayerNormGradV3", "aclnnSwiGluCustom"} <= wanted.keys()
    wanted[None] = wanted.pop("triton_attention")
    assert named_counts(result.job) == wanted
