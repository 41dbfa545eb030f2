"""Layers that pause or sync are no steps."""

import pytest

DECODING = """
    npu.init()
    operators = {{}}

    def launch(*names):
        for name in names:
            operators[name] = operators.get(name) or npu.Operator(name, 300)
            operators[name]()

    def layer():
        {pause}
        launch(*{layer})

    def {function}():
        launch(*{first})
        for _ in range(24):
            layer()
        launch(*{last})
        npu.synchronize()

    for _ in npu.steps():
        {function}()
"""
NAMED = {
    "first": ["aclnnEmbedding"],
    "layer": ["aclnnMatmul", "aclnnAdd", "aclnnGelu", "aclnnLayerNorm"],
    "last": ["aclnnArgMax"],
}
PLAIN = {"first": [], "layer": ["aclnnMatmul", "aclnnAdd", "aclnnGelu", "aclnnMul"], "last": []}
CASES = {
    "slow_layers": (NAMED, "decode", "npu.host_work(1500)", "inferred"),
    "engine": (PLAIN, "execute_model", "npu.item()", "framework"),
}


@pytest.mark.parametrize("options", [("--duration", 3), ("--active", 2)], ids=["all", "active"])
@pytest.mark.parametrize("case", CASES)
def test_a_step_is_the_whole_pass(host, case, options):
    kernels, function, pause, source = CASES[case]
    job = host.start(host.script(DECODING.format(function=function, pause=pause, **kernels)))
    report = host.record("-p", job.pid, *options).job
    launches = len(kernels["first"]) + 24 * len(kernels["layer"]) + len(kernels["last"])
    assert {step["launches"] for step in report["steps"]} == {launches}
    assert report["step_source"] == source
