"""Shapes, FLOPs, modules and the framework's steps, on the vendor's torch_npu."""

import collections
import json
import math
from pathlib import Path

import pytest
from pytest import approx

from real_torch import training
from sim.harness import BUILT, CACHED, Host
from sim.product import run

pytestmark = pytest.mark.timeout(func_only=True)

SCRIPT = Path(__file__).with_name("operators_job.py")
STEPS, MICRO_BATCHES = 2, 2
# What each class of module launches. Any other operator of a forward pass is its parent's own.
LAUNCHES = {
    "Linear": "aclnnAddmm",
    "LayerNorm": "aclnnLayerNorm",
    "GELU": "aclnnGelu",
    "Embedding": "aclnnEmbedding",
    "Conv2d": "aclnnConvolution",
    "BatchNorm2d": "aclnnBatchNorm",
    "MaxPool2d": "aclnnMaxPool2d",
    "AdaptiveAvgPool2d": "aclnnMean",
}


@pytest.fixture(
    scope="module",
    params=[(level, executors) for level in range(3) for executors in (BUILT, CACHED)],
    ids=lambda param: f"queue{param[0]}-cache_{'on' if param[1] == CACHED else 'off'}",
)
def recorded(request):
    level, executors = request.param
    with Host(generation="8.5" if level == 1 else "9.x") as host:
        facts = host.folder / "facts.json"
        job = host.start(SCRIPT, facts, real_torch=True, task_queue=level, executors=executors)
        job.wait_for_steps(3)
        options = "--active", STEPS, "--with-flops", "--with-modules"
        result = training.start_recording(host, "-p", job.pid, *options).wait()
        assert result.status == 0, result.stderr
        truth = training.truth_beyond(job)
        job.close()
        yield result, json.loads(facts.read_text()), truth


def test_the_optimizer_tells_the_steps_of_plain_sgd_with_accumulation(recorded):
    result, _, truth = recorded
    assert (result.job["step_source"], len(result.job["steps"])) == ("framework", STEPS)
    training.check_steps(result.job, truth)


def test_shapes_and_flops_are_the_models_own(recorded):
    result, facts, _ = recorded
    found = {each["name"]: each["shapes"] for each in result.job["device_operators"]}
    for kind in "Linear", "Conv2d", "GELU":
        wanted = collections.Counter(
            tuple(
                (math.prod(dims[:-1]), dims[-1]) if kind == "Linear" else (*dims,) for dims in rest
            )
            for leaf, *rest in facts["leaves"].values()
            if leaf == kind
        )
        counts = collections.Counter()
        for shape in found[LAUNCHES[kind]]:
            sides = (*shape["inputs"][0],), (*shape["outputs"][0],)
            counts[sides] += shape["count"] / STEPS / MICRO_BATCHES
        assert counts == wanted
    assert result.job["flops_per_step"] == approx(facts["flops"], rel=0.02)


def test_operators_have_their_modules_lines_and_phases(recorded):
    result, facts, _ = recorded
    callers = [
        (each["name"], caller) for each in result.job["operators"] for caller in each["callers"]
    ]
    forward = [(name, caller) for name, caller in callers if caller["phase"] == "forward"]
    owners = {path: LAUNCHES.get(kind) for path, (kind, *_) in facts["leaves"].items()}
    owners = {path: name for path, name in owners.items() if name}
    owners |= dict.fromkeys(("text.1", "text.2"), "aclnnSoftmax")
    right = collections.Counter()
    for name, caller in forward:
        if caller["module"] and name.startswith((*owners.values(),)):
            assert name.startswith(owners[caller["path"]]), caller
            right[caller["path"]] += caller["count"]
    assert max(right.values()) == STEPS * MICRO_BATCHES
    assert right.total() >= 0.95 * len(owners) * STEPS * MICRO_BATCHES
    assert all(caller["where"] for _, caller in forward if caller["module"])
    assert not [name for name, _ in forward if "Backward" in name or "Foreach" in name]
    phases = collections.Counter()
    for _, caller in callers:
        phases[caller["phase"]] += caller["count"]
    assert phases["backward"] > phases["forward"] > phases["optimizer"] > 0
    assert phases[None] < 0.05 * phases.total()
    assert "Linear_0 (qkv)" in run("report", result.capture, "--by", "module").stdout
