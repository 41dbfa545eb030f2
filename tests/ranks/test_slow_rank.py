"""The slow rank among simulated jobs that really wait for each other."""

import json
import os
import time

import pytest

from sim import product
from sim.system import spawn, wait_until

# The ranks need little CPU, so a busy machine makes none of them late by much.
TRAIN = ("train", "--layers", 2, "--host-us", 5, "--device-us", 2000, "--all-reduce-us", 1000)
STALL = ("--stall-ms", 80)
MORE_WORK = ("--device-us", 6000)


def start_ranks(host, *extras, common=(), **options):
    """Starts a rank for each of `extras`, which are its own arguments, and lets them run."""
    ranks = [
        host.start(
            *TRAIN,
            *common,
            *extra,
            **{"rank": rank, "world_size": len(extras), "device": rank, "gate": True},
            **{"release_thread": False, "blocking_sync": True, **options},
        )
        for rank, extra in enumerate(extras)
    ]
    for rank in ranks:
        rank.release()
    return ranks


def verdicts(report):
    return [job["verdict"] for job in report["jobs"]]


def blame(report):
    slow = report["slow_rank"]
    return slow and (slow["rank"], slow["reason"], slow["cause"])


@pytest.mark.parametrize(
    "extent", [("--duration", 1.5), ("--active", 1, "--skip-first", 1), ("--active", 4)]
)
def test_host_stalled_rank(host, extent):
    start_ranks(host, (), STALL, ())
    report = host.record("-a", *extent).report
    assert blame(report) == (1, "host", "sleep")
    assert verdicts(report) == ["waiting_for_peer", "host_bound", "waiting_for_peer"]


@pytest.mark.parametrize(
    "extent", [("--duration", 1.5), ("--active", 2, "--wait", 3, "--repeat", 3)]
)
def test_rank_with_more_device_work_is_not_host_bound(host, extent):
    start_ranks(host, (), (), MORE_WORK)
    report = host.record("-a", *extent).report
    assert blame(report) == (2, "device_work", None)
    assert verdicts(report)[:2] == ["waiting_for_peer"] * 2
    assert verdicts(report)[2] != "host_bound"


def test_preempted_rank_and_its_culprit(host):
    cpu = min(os.sched_getaffinity(0))
    ranks = start_ranks(host, (), (), common=("--host-us", 500, "--device-us", 100), task_queue=0)
    os.sched_setaffinity(ranks[1].pid, {cpu})
    os.sched_setaffinity(ranks[0].pid, os.sched_getaffinity(0) - {cpu})
    os.sched_setscheduler(ranks[1].pid, os.SCHED_IDLE, os.sched_param(0))
    with spawn(["taskset", "-c", cpu, "sh", "-c", "while :; do :; done"]) as hog:
        try:
            report = host.record("-a", "--duration", 2).report
        finally:
            hog.kill()
    assert blame(report) == (1, "host", "preempted")
    assert report["slow_rank"]["culprit"] == f"sh (pid {hog.pid})"


def test_one_capture_for_each_rank(host):
    ranks = start_ranks(host, STALL, ())
    runs = [host.start_recording("-p", rank.pid, "--duration", 1.5) for rank in ranks]
    results = [run.wait() for run in runs]
    together = json.loads(product.run("report", "--json", *(run.capture for run in runs)).stdout)
    assert blame(together) == (0, "host", "sleep")
    assert results[1].job["verdict"] == "communication"
    assert "communication or a peer" in results[1].stdout
    assert any("Record all ranks" in note for note in results[1].report["notes"])


@pytest.mark.parametrize(
    "extent", [("--duration", 1.5), ("--active", 2, "--wait", 3, "--repeat", 3)]
)
def test_ranks_that_never_sync(host, extent):
    """The waiting rank's ring is full, and its device is at tasks from before the recording."""
    waiting, _ = start_ranks(host, (), STALL, common=("--sync", "none"), task_queue=0)
    wait_until(lambda: waiting.truth().full_rings, "the ring to fill")
    report = host.record("-a", "--step-op", "aclnnApplyAdamW", *extent).report
    assert blame(report) == (1, "host", "sleep")
    assert verdicts(report) == ["waiting_for_peer", "host_bound"]


def test_ranks_with_other_operators_are_compared_in_their_group(host):
    start_ranks(host, (), ("--layers", 5))
    assert blame(host.record("-a", "--duration", 1.5).report) == (1, "device_work", None)


def test_unrelated_jobs_on_one_host(host):
    slowed = start_ranks(host, (), STALL)
    healthy = start_ranks(host, (), (), common=("--all-reduce-us", 50_000), group=2)
    report = host.record("-a", "--duration", 2).report
    assert {
        tuple(rank["pid"] for rank in group["ranks"]): group["outcome"]
        for group in report["rank_groups"]
    } == {
        tuple(rank.pid for rank in slowed): "slow_rank",
        tuple(rank.pid for rank in healthy): "balanced",
    }


@pytest.mark.parametrize(
    ("then", "state"), [("idle", "idle"), ("hang", "in_other_task"), ("exit", "exited")]
)
def test_hang_shows_last_collectives_and_who_is_missing(host, then, state):
    extras = [(), ("--steps", 4, "--then", then), ()]
    ranks = [
        host.start(
            *TRAIN,
            *extra,
            rank=rank,
            world_size=3,
            device=rank,
            gate=True,
            blocking_sync=True,
            release_thread=False,
        )
        for rank, extra in enumerate(extras)
    ]
    result = host.record("-a", "--idle-timeout", 1, release=ranks)
    (hang,) = result.report["hangs"]
    assert [
        (rank["state"], rank["missing"], rank["last_collective"], rank["collectives_called"])
        for rank in hang["ranks"]
    ] == [
        ("in_collective", False, "HcclAllReduce", 5),
        (state, True, "HcclAllReduce", 4),
        ("in_collective", False, "HcclAllReduce", 5),
    ]
    assert result.stdout.startswith(f"Hang: rank 1 (pid {ranks[1].pid}")


def test_hang_that_began_before_the_recording(host):
    ranks = start_ranks(host, (), ("--steps", 2, "--then", "idle"))
    ranks[1].wait_for_steps(2)
    ranks[0].wait_for_submissions(ranks[1].submissions * 3 // 2 - 1)
    (hang,) = host.record("-a", "--idle-timeout", 1).report["hangs"]
    assert [(rank["state"], rank["missing"]) for rank in hang["ranks"]] == [
        ("in_unseen_task", False),
        ("idle", True),
    ]


def test_mpirun_records_all_hosts_into_one_folder(host):
    """Each of its processes plays a host: it has a name of its own, and sees two of the ranks."""
    start_ranks(host, (), (), STALL, ())
    folder, start = host.folder / "shared/run", time.time() + 4
    script = """n=$OMPI_COMM_WORLD_RANK; hostname node$n
        exec "$@" --ranks $((2 * n))-$((2 * n + 1))"""
    mpirun = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2 unshare --uts"
    options = "-a", "--start-at", start, "--duration", 1.5, "-o", f"{folder}/"
    wrapper = [*mpirun.split(), "sh", "-c", script, "sh"]
    result = product.run("record", *host.driver_options, *options, wrapper=wrapper)
    assert result.status == 0, result.stderr
    assert sorted(path.stem[-5:] for path in folder.iterdir()) == ["node0", "node1"]
    report = json.loads(product.run("report", folder, "--json").stdout)
    assert blame(report) == (2, "host", "sleep")
    assert [job["host"] for job in report["jobs"]] == ["node0", "node0", "node1", "node1"]
    start_ns = (start - time.time() + time.monotonic()) * 1e9
    assert all(job["start_ns"] > start_ns for job in report["jobs"])
