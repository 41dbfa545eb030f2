"""Tensors, ranges and loader workers on the vendor's torch_npu."""

import csv
import json
import re

import pytest

from real_torch import training
from real_torch.recordings import HEALTHY, record
from sim.harness import Host
from sim.product import Run, run
from sim.system import line_of, wait_until


@pytest.fixture(scope="module")
def trainer():
    with Host() as host:
        (job,) = training.start(host)
        yield host, job, 1


def at(comment):
    return f"(torch_train.py:{line_of(training.SCRIPT, comment)})"


def test_totals_equal_torchs_own_with_no_option(trainer, tmp_path):
    host, job, _ = trainer
    training.run_steps([job], 2)
    own = training.own_memory(job)
    memory = host.record("-p", job.pid, "--duration", 0.2).job["tensor_memory"]
    assert {key: memory[key] for key in own} == own
    table = run("top", *host.driver_options, "-p", job.pid, "--count", 1).stdout
    figures = [f"{own[key] / 2**30:.2f}GiB" for key in own]
    assert [str(job.pid), *figures] in [line.split() for line in table.splitlines()]

    file = tmp_path / "job.prom"
    watch = Run(
        "watch", *host.driver_options, "-p", job.pid, "-o", tmp_path, "--metrics-file", file
    )
    try:
        wait_until(lambda: file.exists() and "tensor_peak" in file.read_text(), "the metrics")
        metrics = re.findall(r"^msprof_bpf_job_tensor_(\w+)\{.*\} (.*)", file.read_text(), re.M)
    finally:
        watch.interrupt()
    assert {key: int(value) for key, value in metrics} == own


def test_a_list_of_losses_is_the_leak(trainer, tmp_path):
    result = record(trainer, (*HEALTHY, "--keep", "all"), "--active", 5, "--profile-memory")
    memory = result.job["tensor_memory"]
    assert memory["leaks"] == [
        {"where": f"train_step {at('the loss')}", "bytes": 512, "tensors": 1}
    ]
    assert memory["growth_bytes_per_step"] == 512
    peak = memory["step_peak"]
    for owners in (peak["lines"], peak["operators"], peak["modules"]):
        assert peak["older_bytes"] + sum(each["bytes"] for each in owners) == peak["bytes"]
    assert 0.99 * memory["peak_bytes"] <= peak["bytes"] <= memory["peak_bytes"]
    assert peak["operators"][0]["name"] == "aclnnAddmm"

    (compared,) = json.loads(run("diff", result.capture, result.capture, "--json").stdout)["jobs"]
    assert {each["name"]: each["after"]["mean"] for each in compared["memory"]} == {
        name: memory[f"{name}_bytes"] for name in ("peak", "reserved")
    }

    assert run("export", result.capture, "-o", tmp_path).status == 0
    (folder,) = tmp_path.rglob("ASCEND_PROFILER_OUTPUT")
    with (
        (folder / "operator_memory.csv").open() as tensors,
        (folder / "memory_record.csv").open() as levels,
    ):
        sizes = {
            float(row["Size(KB)"]) for row in csv.DictReader(tensors) if row["Name"] == "aclnnGelu"
        }
        most = max(float(row["Total Allocated(MB)"]) for row in csv.DictReader(levels))
    assert sizes == {8 * 64 * 512 * 4 / 1024 + 0.5}
    assert most * 2**20 == pytest.approx(peak["bytes"], rel=0.01)
    times, by_role = json.loads((folder / "memory_timeline.json").read_text())
    assert times == sorted(times)
    assert max(map(sum, by_role)) >= peak["bytes"]


def test_a_window_of_losses_is_none_and_an_emptied_cache_is_seen(trainer):
    _, job, _ = trainer
    training.run([job], ("--keep", "recent", "--empty-cache"))
    host = trainer[0]
    job.wait_for_steps(len(job.truth().steps) + 8)
    result = training.start_recording(
        host, "-p", job.pid, "--active", 10, "--profile-memory"
    ).wait()
    memory = result.job["tensor_memory"]
    assert (memory["leaks"], memory["growth_bytes_per_step"]) == ([], 0)
    assert memory["emptied"]
    assert not any(each["out_of_memory"] for each in memory["emptied"])
    assert "the cache was emptied by the job" in result.stdout


def test_record_function_ranges_need_no_profiler(trainer):
    arguments = (*HEALTHY, "--ranges", "--backward-sleep-ms", 30)
    result = record(trainer, arguments, "--active", 4, "--max-overhead", 100)
    ranges = {each["name"]: each for each in result.job["ranges"]}
    assert {"forward", "backward", "optimizer"} <= set(ranges)
    assert 3 <= ranges["backward"]["count"] <= 5
    assert ranges["backward"]["median_ns"] >= 30e6
    assert result.job["step_source"] == "framework"


def test_each_worker_has_its_time_and_its_line(trainer):
    result = record(trainer, ("--workers", 2, "--load-ms", 150), "--active", 4, "--data-process")
    workers = result.job["workers"]
    assert sorted(each["pid"] for each in workers) == sorted(training.workers(trainer[1]))
    for worker in workers:
        assert worker["blocked_ns"] > 0.7 * result.job["active_ns"]
        assert worker["lines"][0]["where"] == f"__next__ {at('load')}"
