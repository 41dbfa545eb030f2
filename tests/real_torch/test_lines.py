"""The lines, functions and steps of a transformer on the vendor's torch_npu."""

import pytest

from python.observed import frame, observations
from real_torch import training
from real_torch.recordings import HEALTHY, SLOW_LOADER, first_cause, record
from real_torch.training import SCRIPT
from sim.harness import Host

pytestmark = pytest.mark.timeout(func_only=True)


@pytest.fixture(scope="module")
def usual():
    """At torch_npu's default level, for what the task queue has no bearing on."""
    with Host() as host:
        (job,) = training.start(host, task_queue=1)
        yield host, job, 1


@pytest.mark.parametrize("relay", [(), ("--pin",)], ids=["direct", "relayed"])
def test_a_slow_loader_has_its_lines_in_both_processes(usual, relay):
    result = record(usual, (*SLOW_LOADER, *relay), "--active", 3)
    job = usual[1]
    (worker,) = training.workers(job)
    assert ("pt_data_pin" in training.thread_names(job.pid)) == bool(relay)
    first = first_cause(result)
    assert first["cause"] == "input"
    assert first["culprit"].startswith(f"pt_data_worker (pid {worker}), itself held up by sleep")
    assert first["where"] == frame("train_step", SCRIPT, "next batch")
    in_worker = [one.stack for one in observations(result.capture) if one.tid == worker]
    assert any(stack[-1:] == [frame("__next__", SCRIPT, "load")] for stack in in_worker)


def test_a_slow_loader_that_queued_work_hides_is_no_alarm(usual):
    result = record(usual, (*HEALTHY, "--load-ms", 60, "--workers", 2, "--pin"), "--active", 3)
    assert result.job["verdict"] == "device_bound", result.stdout


def test_a_stall_on_the_autograd_thread_has_its_line(usual):
    result = record(usual, ("--backward-sleep-ms", 80), "--active", 3)
    first, hook = first_cause(result), frame("slow_hook", SCRIPT, "hook")
    assert (first["cause"], first["where"]) == ("sleep", hook)
    threads = {one.thread for one in observations(result.capture) if hook in one.stack}
    assert threads == {"pt_autograd_0"}


def test_openmp_work_counts_with_the_line_that_started_it(usual):
    result = record(usual, ("--cpu-rounds", 15), "--active", 3)
    # With few cores, the OpenMP threads really do take each other's.
    assert first_cause(result)["cause"] in ("host_code", "preempted")
    augment = frame("augment", SCRIPT, "augment")
    assert {each["cause"]: each["where"] for each in result.job["causes"]}["host_code"] == augment
    in_augment = {one.tid for one in observations(result.capture) if augment in one.stack}
    assert in_augment == {usual[1].pid}


def test_an_item_in_each_layer_is_named_with_its_line(usual):
    result = record(usual, ("--layer-item", "--pin", "--device-us", 100), "--active", 10)
    (sync,) = (each for each in result.job["causes"] if each["cause"] == "sync")
    assert sync["where"] == frame("forward", SCRIPT, "read in a layer")
    assert sync["lines"][0]["thread"] == "MainThread"
    assert sync["lines"][0]["ns"] > 0.8 * sync["ns"]


def test_the_phases_have_the_shares_of_the_jobs_own_timers(usual):
    """With some 500 samples of the main thread, five points are 3.5 standard errors."""
    host, job, _ = usual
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


@pytest.mark.parametrize("pinned", [(), ("--pin",)], ids=["syncing", "never_syncing"])
def test_steps_and_counts_stay_exact_through_bursts(usual, pinned):
    host, job, _ = usual
    training.run([job], ("--device-us", 5, *pinned))
    recording = training.start_recording(host, "-p", job.pid, "--max-overhead", 1)
    recording.wait_for_light_depth()
    job.wait_for_steps(len(job.truth().steps) + 150)
    report = recording.interrupt().job
    assert sum(step["depth"] == "light" for step in report["steps"]) > 50
    training.check_steps(report, training.truth_beyond(job))
