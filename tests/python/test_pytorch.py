"""Real PyTorch as the host side: a DataLoader with workers, and autograd and OpenMP threads."""

import statistics
from pathlib import Path

import pytest
from observed import FAVOURED, JOBS, frame, observations, record

TRAIN = JOBS / "torch_train.py"
STEPS = 10
pytestmark = [
    pytest.mark.extra,
    pytest.mark.timeout(func_only=True),
    pytest.mark.parametrize("python", ["conda-torch"], indirect=True),
]


def start(host, python, *options):
    arguments = ("--steps", STEPS, *options)
    return host.start(TRAIN, *arguments, gate=True, python=python, wrapper=FAVOURED)


def thread_names(job):
    return [path.read_text().strip() for path in Path(f"/proc/{job.pid}/task").glob("*/comm")]


def check_steps(result, truth):
    steps = result.job["steps"]
    assert STEPS - 2 <= len(steps) <= STEPS
    # The job took one step before it was recorded.
    launches = truth.submissions // (STEPS + 1)
    assert statistics.median(step["submissions"] for step in steps) == launches


def first_cause(result, job):
    assert result.job["verdict"] == "host_bound"
    check_steps(result, job.wait())
    return result.job["causes"][0]


@pytest.mark.parametrize("relay", [(), ("--pin",)], ids=["direct", "relayed"])
def test_a_slow_loader_worker_is_the_culprit(host, python, relay):
    job = start(host, python, "--load-ms", 100, *relay)
    assert ("pt_data_pin" in thread_names(job)) == bool(relay)
    workers = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
    result = record(host, job, "--with-stack")
    first = first_cause(result, job)
    assert first["cause"] == "input"
    assert first["culprit"] == f"pt_data_worker (pid {workers[0]}), itself held up by sleep"
    assert first["where"] == frame("main", TRAIN, "next batch")
    in_worker = [one.stack for one in observations(result.capture) if one.tid == int(workers[0])]
    assert any(stack[-1:] == [frame("__getitem__", TRAIN, "load")] for stack in in_worker)


def test_a_slow_loader_that_queued_work_hides_is_no_alarm(host, python):
    job = start(host, python, "--load-ms", 30, "--workers", 2, "--pin", "--device-us", 3000)
    result = record(host, job)
    assert result.job["verdict"] == "device_bound"
    check_steps(result, job.wait())


def test_a_stall_on_the_autograd_thread_has_its_line(host, python):
    job = start(host, python, "--backward-sleep-ms", 80)
    result = record(host, job, "--with-stack")
    first = first_cause(result, job)
    hook = frame("slow_hook", TRAIN, "hook")
    assert (first["cause"], first["where"]) == ("sleep", hook)
    threads = {one.thread for one in observations(result.capture) if hook in one.stack}
    assert threads == {"pt_autograd_0"}


def test_collections_beside_the_threads_of_pytorch(host, python):
    job = start(host, python, "--collect", "--pin")
    first = first_cause(record(host, job), job)
    assert (first["cause"], first["culprit"]) == ("gc", "generation 2")


def test_openmp_work_counts_with_the_line_that_started_it(host, python):
    job = start(host, python, "--cpu-rounds", 15)
    result = record(host, job, "--with-stack")
    # With few cores, the OpenMP threads really do take each other's.
    assert first_cause(result, job)["cause"] in ("host_code", "preempted")
    augment = frame("augment", TRAIN, "augment")
    assert {entry["cause"]: entry["where"] for entry in result.job["causes"]}[
        "host_code"
    ] == augment
    assert {one.tid for one in observations(result.capture) if augment in one.stack} == {job.pid}
