"""The vendor's MindSpore, attached late. An import takes seconds, so the tests share one job."""

import pytest

from real_torch import training
from sim.harness import Host
from sim.product import run
from sim.system import PROJECT, favour, favoured, line_of

SCRIPT = PROJECT / "tests/sim/jobs/mindspore_train.py"
# The batches that its queues hold.
PREFETCHED = 24
HEALTHY = ("--device-us", 1000)


@pytest.fixture(scope="module")
def trainer():
    with Host() as host:
        job = host.prepare("mindspore_train", "--steps", 0, "--then", "wait", dispatch_us=10)
        job.start(favoured(training.JOB_NICENESS))
        favour(host.driver.pid, training.RECORDER_NICENESS)
        yield host, job


def record(trainer, arguments, *options):
    host, job = trainer
    training.run([job], arguments)
    if "--map-ms" in arguments:
        job.wait_for_steps(len(job.truth().steps) + PREFETCHED)
    result = training.start_recording(host, "-p", job.pid, *options).wait()
    assert result.status == 0, result.stderr
    truth, starved = training.truth_beyond(job), result.job["starved"]
    training.check_steps(result.job, truth)
    assert result.job["step_source"] == "framework"
    true_fraction = truth.starved_fraction(*training.extent(result.job))
    assert starved["low"] - 0.03 <= true_fraction <= starved["high"] + 0.03
    return result


def at(comment):
    return f"(mindspore_train.py:{line_of(SCRIPT, comment)})"


def test_a_slow_map_is_input_and_its_stage_is_named(trainer, tmp_path):
    result = record(trainer, ("--map-ms", 8), "--active", 5, "--data-process")
    cause = result.job["causes"][0]
    assert cause["cause"] == "input"
    assert cause["where"].endswith(at("next batch"))
    assert "slow stage is Map" in cause["advice"]
    batch, mapping, source = result.job["pipeline"]
    assert [each["stage"] for each in (batch, mapping, source)] == ["Batch", "Map", "Generator"]
    assert [each["is_slowest"] for each in (batch, mapping, source)] == [False, True, False]
    assert source["depth"] > 0.75 * source["capacity"]
    assert 0 < mapping["rows_per_s"] <= 1.1 * 1000 / 8
    assert run("export", result.capture, "-o", tmp_path).status == 0
    (table,) = tmp_path.rglob("minddata_pipeline_raw_0.csv")
    assert [row.split(",")[1] for row in table.read_text().splitlines()[1:]] == [
        "Batch",
        "Map",
        "Generator",
    ]


def test_a_pipeline_that_keeps_up_has_no_slow_stage(trainer):
    job = record(trainer, ("--host-ms", 40), "--active", 5, "--data-process").job
    assert len(job["pipeline"]) == 3
    assert not any(stage["is_slowest"] for stage in job["pipeline"])
    assert job["causes"][0]["cause"] == "host_code"
    assert job["causes"][0]["where"].startswith("host_work (npu.py")


def test_a_collection(trainer):
    cause = record(trainer, ("--collect",), "--active", 3).job["causes"][0]
    assert cause["cause"] == "gc"
    assert cause["where"].endswith(at("collect"))


def test_a_sync_in_each_layer(trainer):
    """On fewer than five cores, its spinning stages preempt each other, which comes first."""
    job = record(trainer, ("--layer-read", "--device-us", 100), "--active", 20).job
    assert {step["syncs"] for step in job["steps"] if step["depth"] == "full"} == {4}
    (sync,) = (cause for cause in job["causes"] if cause["cause"] == "sync")
    assert sync["where"].endswith(at("read in a layer"))


def test_shapes_modules_and_phases(trainer):
    job = record(trainer, HEALTHY, "--active", 2, "--record-shapes", "--with-modules").job
    operators = {each["name"]: each for each in job["operators"]}
    linear = {(each["path"], each["phase"]) for each in operators["aclnnAddmm"]["callers"]}
    paths = [f"blocks.{block}.{part}" for block in range(4) for part in ("up", "down")]
    assert linear == {(path, "forward") for path in [*paths, "head"]}
    assert {each["phase"] for each in operators["aclnnMm"]["callers"]} == {"backward"}
    (optimizer,) = operators["aclnnApplyAdamWV2"]["callers"]
    assert optimizer["phase"] == "optimizer"
    assert optimizer["where"].endswith(at("optimize"))
    (gelu,) = (each for each in job["device_operators"] if each["name"] == "aclnnGeluV2")
    assert [shape["inputs"] for shape in gelu["shapes"]] == [[[8, 256]]]


def test_a_compiled_graph(trainer):
    options = "--active", 5, "--record-shapes", "--with-modules"
    job = record(trainer, ("--jit", "--host-ms", 30), *options).job
    assert job["causes"][0]["where"].startswith("host_work (npu.py")
    (addmm,) = (each for each in job["operators"] if each["name"] == "aclnnAddmm")
    assert {caller["where"].rpartition(" ")[2] for caller in addmm["callers"]} == {
        at("run the graph")
    }
    assert job["flops_per_step"] == 2 * 8 * (8 * 64 * 256 + 64 * 10)


def test_memory_equals_its_own_and_the_leak_is_named(trainer):
    host, job = trainer
    options = "--active", 5, "--profile-memory", "--parallel-strategy"
    result = record(trainer, (*HEALTHY, "--keep"), *options)
    memory = result.job["tensor_memory"]
    (leak,) = memory["leaks"]
    assert leak["where"].endswith(at("keep"))
    assert leak["tensors"] == 1
    assert 64 * 64 * 4 <= leak["bytes"] == memory["growth_bytes_per_step"] <= 64 * 64 * 4 + 512
    gradients = {each["name"]: each["bytes"] for each in memory["step_peak"]["operators"]}[
        "aclnnMm"
    ]
    assert 8 * 64 * 256 * 4 <= gradients < 9 * 64 * 256 * 4
    strategy = {"mode": "stand_alone", "devices": 1, "pipeline_stages": 1}
    assert result.job["parallel_strategy"] == strategy

    training.run_steps([job], 1)
    idle = host.record("-p", job.pid, "--duration", 0.2).job["tensor_memory"]
    own = training.own_memory(job)
    assert {key: idle[key] for key in own} == own
