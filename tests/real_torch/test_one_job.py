"""A transformer on the vendor's torch_npu, at each level of its task queue."""

import re

import pytest

from python.observed import frame, observations
from real_torch import training
from real_torch.training import SCRIPT
from sim.harness import Host

pytestmark = pytest.mark.timeout(func_only=True)

STEPS = 12
# The device takes about 120 ms a step, and the host a tenth of that.
HEALTHY = ("--device-us", 500)
SLOW_LOADER = ("--load-ms", 120)


@pytest.fixture(
    scope="module",
    params=[(0, "9.x"), (1, "8.5"), (2, "9.x")],
    ids="level{0[0]}-{0[1]}".format,
)
def trainer(request):
    level, generation = request.param
    with Host(generation=generation) as host:
        (job,) = training.start(host, task_queue=level)
        yield host, job, level


def record(trainer, arguments, *options):
    """Attaches to the running job, and checks the steps and the starved time against the truth."""
    host, job, _ = trainer
    training.run([job], arguments)
    result = training.start_recording(host, "-p", job.pid, *options).wait()
    assert result.status == 0
    truth, starved = training.truth_beyond(job), result.job["starved"]
    assert len(result.job["steps"]) == options[options.index("--active") + 1]
    training.check_steps(result.job, truth)
    true_fraction = truth.starved_fraction(*training.extent(result.job))
    assert starved["low"] - 0.03 <= true_fraction <= starved["high"] + 0.03
    return result


def first_cause(result):
    assert result.job["verdict"] == "host_bound", result.stdout
    return result.job["causes"][0]


def test_counts_and_steps_are_exact(trainer):
    host, job, level = trainer
    training.run_steps([job], 0)
    assert ("acl_thread" in training.thread_names(job.pid)) == (level > 0)
    before = job.truth()
    recording = training.start_recording(host, "-p", job.pid)
    training.run_steps([job], STEPS)
    training.check_counts(recording.interrupt().job, before, job.truth(), STEPS)


@pytest.mark.parametrize("pinned", [(), ("--pin",)], ids=["syncing", "far_ahead"])
def test_a_healthy_job_is_device_bound(trainer, pinned):
    """Without pinned memory, the copy of each batch syncs."""
    result = record(trainer, (*HEALTHY, *pinned), "--active", 1)
    assert result.job["verdict"] == "device_bound", result.stdout
    # Far ahead, the main thread neither syncs nor has to wake acl_thread.
    assert re.search(r"^  python {10}", result.stdout, re.MULTILINE), result.stdout


def test_a_collection_is_the_first_cause(trainer):
    first = first_cause(record(trainer, ("--collect", "--pin"), "--active", 1))
    assert (first["cause"], first["culprit"]) == ("gc", "generation 2")


def test_a_slow_loader_is_the_first_cause(trainer):
    result = record(trainer, SLOW_LOADER, "--active", 1)
    (worker,) = training.workers(trainer[1])
    first = first_cause(result)
    assert first["cause"] == "input"
    assert first["culprit"].startswith(f"pt_data_worker (pid {worker}), itself held up by sleep")
    # Autograd has a thread for each of the host's devices, and all but one never run.
    assert "pt_autograd_0" in result.stdout
    assert "pt_autograd_1" not in result.stdout


@pytest.mark.parametrize("relay", [(), ("--pin",)], ids=["direct", "relayed"])
def test_a_slow_loader_has_its_lines_in_both_processes(trainer, relay):
    result = record(trainer, (*SLOW_LOADER, *relay), "--active", 3)
    job = trainer[1]
    (worker,) = training.workers(job)
    assert ("pt_data_pin" in training.thread_names(job.pid)) == bool(relay)
    first = first_cause(result)
    assert first["cause"] == "input"
    assert first["culprit"].startswith(f"pt_data_worker (pid {worker}), itself held up by sleep")
    assert first["where"] == frame("train_step", SCRIPT, "next batch")
    in_worker = [one.stack for one in observations(result.capture) if one.tid == worker]
    assert any(stack[-1:] == [frame("__next__", SCRIPT, "load")] for stack in in_worker)


def test_a_slow_loader_that_queued_work_hides_is_no_alarm(trainer):
    result = record(trainer, (*HEALTHY, "--load-ms", 60, "--workers", 2, "--pin"), "--active", 3)
    assert result.job["verdict"] == "device_bound", result.stdout


def test_a_stall_on_the_autograd_thread_has_its_line(trainer):
    result = record(trainer, ("--backward-sleep-ms", 80), "--active", 3)
    first, hook = first_cause(result), frame("slow_hook", SCRIPT, "hook")
    assert (first["cause"], first["where"]) == ("sleep", hook)
    threads = {one.thread for one in observations(result.capture) if hook in one.stack}
    assert threads == {"pt_autograd_0"}


def test_openmp_work_counts_with_the_line_that_started_it(trainer):
    result = record(trainer, ("--cpu-rounds", 15), "--active", 3)
    # With few cores, the OpenMP threads really do take each other's.
    assert first_cause(result)["cause"] in ("host_code", "preempted")
    augment = frame("augment", SCRIPT, "augment")
    assert {each["cause"]: each["where"] for each in result.job["causes"]}["host_code"] == augment
    in_augment = {one.tid for one in observations(result.capture) if augment in one.stack}
    assert in_augment == {trainer[1].pid}


def test_an_item_in_each_layer_is_named_with_its_line(trainer):
    result = record(trainer, ("--layer-item", "--pin", "--device-us", 100), "--active", 10)
    (sync,) = (each for each in result.job["causes"] if each["cause"] == "sync")
    assert sync["where"] == frame("forward", SCRIPT, "read in a layer")
    assert sync["lines"][0]["thread"] == "MainThread"
    assert sync["lines"][0]["ns"] > 0.8 * sync["ns"]


@pytest.mark.parametrize("trainer", [(1, "9.x")], indirect=True, ids=["level1-9.x"])
def test_the_phases_have_the_shares_of_the_jobs_own_timers(trainer):
    """With some 500 samples of the main thread, five points are 3.5 standard errors."""
    host, job, _ = trainer
    training.run([job], ("--timers", "--pin", "--device-us", 5))
    # Traps are dear in a virtual machine, and this job does nothing but launch.
    options = ("--duration", 14, "--max-overhead", 50)
    report = training.start_recording(host, "-p", job.pid, *options).wait().job
    notes, (start, end) = training.truth_beyond(job).notes, training.extent(report)
    totals = {
        (each["name"], each["file"]): each["total_ns"]
        for each in report["functions"]
        if each["thread"] == "MainThread"
    }
    for phase, name, file in (
        ("forward", "forward", "nn/modules/container.py"),
        ("backward", "backward", "_tensor.py"),
        ("optimizer", "wrapper", "optim/optimizer.py"),
    ):
        timed = sum(span.ns for span in notes[phase] if start <= span.start_ns < end)
        share = totals[name, f"site-packages/torch/{file}"] / report["active_ns"]
        print(f"{phase}: {share:.1%}, timed {timed / (end - start):.1%}")
        assert share == pytest.approx(timed / (end - start), abs=0.05), phase
    # That work is done on the autograd thread, which runs no Python.
    (host_code,) = (each for each in report["causes"] if each["cause"] == "host_code")
    lines = {each["where"]: each["ns"] for each in host_code["lines"]}
    assert lines[frame("train_step", SCRIPT, "backward")] > 0.05 * sum(lines.values())
