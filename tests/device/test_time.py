"""Where the device's time goes, from nothing but the samples of its queues."""

import re

import pytest
from pytest import approx

from device import plans
from sim.harness import BUILT

needs_recordings = pytest.mark.skipif(not plans.QWEN3.exists(), reason=f"{plans.SHARED} is absent")

ONE_SLOW_VECTOR_OPERATOR = """
    npu.init()
    matmul = npu.Operator("aclnnMatmul", 200, kind="cube")
    scatter = npu.Operator("aclnnScatter", 30_000)
    for _ in npu.steps():
        for _ in range(50):
            matmul()
        scatter()
        npu.synchronize()
"""

GRAPHS = """
    from npu import Tensor

    def kernel(name, device_us, rows):
        tensors = [Tensor([rows, 512]), Tensor([512, 512])], [Tensor([rows, 512])]
        return npu.Operator(f"aclnn{name}", device_us).describe(name, *tensors)

    def capture(rows, attention_us):
        layer = ("MatMulV2", 100), ("PagedAttention", attention_us), ("Add", 20)
        return npu.CapturedGraph([kernel(*each, rows) for each in layer * 12])

    npu.init()
    unused, used = capture(64, 10), capture(8, 280)
    for _ in npu.steps():
        used()
        npu.synchronize()
"""


def by_name(job):
    return {each["name"]: each for each in job["device_operators"]}


@needs_recordings
@pytest.mark.parametrize("name", ["resnet50_device_bound", "bert_varying_length", "qwen3"])
def test_the_largest_shares_are_within_two_points(host, name):
    plan = plans.from_qwen3() if name == "qwen3" else plans.from_launches(name)
    _, shares = plans.largest_shares(host, plans.start(host, plan))
    assert [share.found for share in shares] == approx([share.true for share in shares], abs=0.02)
    assert sum(share.low <= share.true <= share.high for share in shares) >= 7, shares


@pytest.mark.parametrize("options", [("--active", 1), ("--duration", 1)])
def test_a_device_bound_report_opens_with_the_slow_operator(host, options):
    job = host.start(host.script(ONE_SLOW_VECTOR_OPERATOR))
    result = host.record("-p", job.pid, *options)
    first = result.job["device_operators"][0]
    assert (result.job["verdict"], first["name"]) == ("device_bound", "aclnnScatter")
    assert first["device_ns"] / first["count"] == approx(30e6, rel=0.1)
    assert "cube" not in result.job["summary"]
    assert re.match(r"Device time.*\n.*\n.* aclnnScatter\n", result.stdout.split("\n\n")[1])
    assert "host time" not in result.stdout


@pytest.mark.parametrize("generation", ["8.5", "9.x"])
def test_a_replayed_graph_is_shared_out_among_its_kernels(host):
    # The shares need some 3,000 samples, and reads that wait for the job's CPU come half as often.
    for_job, for_recorder = host.split_cpus()
    job = host.start(host.script(GRAPHS), executors=BUILT, wrapper=for_job)
    report = host.record("-p", job.pid, "--duration", 5, wrapper=for_recorder).job
    found = by_name(report)
    names = "aclnnPagedAttention", "aclnnMatMulV2", "aclnnAdd"
    total_ns = sum(found[name]["device_ns"] for name in names)
    assert total_ns == approx(report["active_ns"] * (1 - report["starved"]["fraction"]), rel=0.1)
    shares = [found[name]["device_ns"] / total_ns for name in names]
    assert shares == approx([0.7, 0.25, 0.05], abs=0.04)
    (shape,) = found["aclnnMatMulV2"]["shapes"]
    assert (shape["inputs"], shape["in_graph"]) == ([[8, 512], [512, 512]], True)
    assert shape["flops"] == approx(2 * 8 * 512 * 512 * shape["count"], rel=0.01)
