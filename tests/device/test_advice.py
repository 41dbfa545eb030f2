"""Each piece of advice on operators comes for the job that needs it, and for no other."""

import pytest

from sim.harness import CACHED

JOB = """
    from npu import Tensor

    def matmul(m, k, n, device_us, blocks=20):
        tensors = [Tensor([m, k]), Tensor([k, n])], [Tensor([m, n])]
        operator = npu.Operator("aclnnMatmul", device_us, kind="cube")
        return operator.describe("MatMulV2", *tensors, core="AI_CORE", blocks=blocks)

    def vector(name, device_us, **details):
        tensors = [Tensor([4096, 4096])]
        operator = npu.Operator(f"aclnn{{name}}", device_us)
        return operator.describe(name, tensors, tensors, **{{"blocks": 40, **details}})

    npu.init()
    healthy = [vector("Embedding", 300), *[matmul(4096, 4096, 4096, 600), vector("Gelu", 300)] * 8]
    for step in npu.steps():
        for operator in healthy:
            operator()
        # Describing these takes the host a while, so the device has work by now.
        for operator in [*{planted}, healthy[1]]:
            operator()
        npu.item()
"""

PLANTED = {
    "none": "[]",
    "ai_cpu": "[vector('Sort', 3000, core='AI_CPU')]",
    "unaligned_matmul": "[matmul(4096, 4096, 4001, 1100)] * 3",
    "few_blocks": "[vector('Cumsum', 3000, blocks=1)]",
    "casts": "[vector('Cast', 500)] * 4",
    "changing_shapes": "[matmul(256 * (16 + step % 5), 4096, 4096, 700)] * 3",
    "slow_matmul": "[matmul(16, 4096, 4096, 1000)] * 3",
    "tiny_operators": "[vector('Add', 6), vector('Mul', 6)] * 60",
}


@pytest.mark.parametrize("rule", PLANTED)
def test_advice_on_operators(host, rule):
    script = host.script(JOB.format(planted=PLANTED[rule]))
    job = host.start(script, executors=CACHED, dispatch_us=0)
    # Steps, as reading the shapes may take most of a duration. Few samples meet a tiny kernel.
    steps = 200 if rule == "tiny_operators" else 50
    result = host.record("-p", job.pid, "--active", steps, "--with-flops")
    rules = [each["rule"] for each in result.job["operator_advice"]]
    assert rules == ([] if rule == "none" else [rule]), result.stdout
