"""A transformer on the vendor's torch_npu, at each level of its task queue."""

import re

import pytest

from real_torch import training
from real_torch.recordings import HEALTHY, SLOW_LOADER, first_cause, record
from sim.harness import Host

pytestmark = pytest.mark.timeout(func_only=True)

STEPS = 12
LEVELS = [(0, "9.x"), (1, "8.5"), (2, "9.x")]


@pytest.fixture(scope="module", params=LEVELS, ids="level{0[0]}-{0[1]}".format)
def trainer(request):
    level, generation = request.param
    with Host(generation=generation) as host:
        (job,) = training.start(host, task_queue=level)
        yield host, job, level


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
