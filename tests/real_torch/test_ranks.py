"""Two ranks of DistributedDataParallel on the vendor's torch_npu."""

import os
import re

import pytest

from real_torch import training
from sim.harness import GENERATIONS, Host

pytestmark = pytest.mark.timeout(func_only=True)

STEPS = 12
HEALTHY = ("--device-us", 400)
QUICK = ("--device-us", 50)


@pytest.fixture(scope="module", params=GENERATIONS)
def ddp(request):
    """The ranks are in step only at their start, so that is when all their tasks are counted."""
    with Host(generation=request.param) as host:
        ranks = training.start(host, "--layers", 2, ranks=2)
        before = [rank.truth() for rank in ranks]
        recording = training.start_recording(host, "-a")
        training.run_steps(ranks, STEPS, *HEALTHY)
        counted = recording.interrupt().report["jobs"], before, [rank.truth() for rank in ranks]
        yield host, ranks, counted


def record(ddp, arguments, *options):
    host, ranks, _ = ddp
    training.run(ranks, *arguments)
    # Beside rank 0, which has time to spare when rank 1 is slow.
    cpu = min(os.sched_getaffinity(ranks[0].pid))
    result = training.start_recording(host, "-a", *options, cpu=cpu).wait()
    assert result.status == 0
    assert [job["pid"] for job in result.report["jobs"]] == [rank.pid for rank in ranks]
    for job, rank in zip(result.report["jobs"], ranks, strict=True):
        truth = training.truth_beyond(rank)
        truth.drop_tasks_before(job["start_ns"] - 10**9)
        training.check_steps(job, truth)
    return result


def verdicts(result):
    return [job["verdict"] for job in result.report["jobs"]]


def test_counts_and_steps_are_exact(ddp):
    _, ranks, counted = ddp
    assert len(counted[0]) == len(ranks)
    for job, before, after in zip(*counted, strict=True):
        assert after.operators["HcclAllReduce"] >= STEPS
        training.check_counts(job, before, after, STEPS)


@pytest.mark.parametrize("steps", [1, 5])
def test_healthy_ranks_have_no_slow_one(ddp, steps):
    result = record(ddp, [(*HEALTHY, "--pin")] * 2, "--active", steps)
    assert result.report["slow_rank"] is None, result.stdout
    assert verdicts(result) == ["device_bound"] * 2, result.stdout


# Pinned, the other rank sends its tasks a whole ring before they run.
FAULTS = {
    "8.5": [
        ((), ("--load-ms", 150), "input", 1),
        (("--item",), ("--host-ms", 100), "host_code", 4),
        (("--pin",), ("--collect",), "gc", 1),
    ],
    "9.x": [
        (("--pin",), ("--load-ms", 150), "input", 1),
        (("--pin",), ("--host-ms", 100), "host_code", 4),
        ((), ("--collect",), "gc", 1),
    ],
}


@pytest.mark.parametrize("kind", range(3), ids=["loader", "code", "collection"])
def test_the_slow_rank_and_its_cause(ddp, kind):
    common, fault, cause, steps = FAULTS[ddp[0].cann_release][kind]
    result = record(ddp, [(*QUICK, *common), (*QUICK, *common, *fault)], "--active", steps)
    slow = result.report["slow_rank"]
    assert slow, result.stdout
    assert (slow["rank"], slow["reason"], slow["cause"]) == (1, "host", cause), result.stdout
    assert verdicts(result) == ["waiting_for_peer", "host_bound"], result.stdout
    # It wakes acl_thread too, but only to have events destroyed.
    assert "hccl_watchdog_t" in training.thread_names(ddp[1][0].pid)
    assert not re.search(r"^  hccl_watchdog_t ", result.stdout, re.MULTILINE)
