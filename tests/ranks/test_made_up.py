"""The slow-rank analysis on made-up captures, whose truth is exact and whose clocks differ."""

import json

import pytest

from ranks.made_up import FOR_EVER, Job, write_host, write_hosts
from sim import product


def report(*captures):
    result = product.run("report", "--json", *captures)
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def verdicts(found):
    return [job["verdict"] for job in found["jobs"]]


def outcomes(found):
    return [group["outcome"] for group in found["rank_groups"]]


def stall(late_rank, us, only_step=None):
    return lambda rank, step: us * (rank == late_rank and only_step in (None, step))


@pytest.mark.parametrize("per_host", [1, 2, 4])
def test_host_stalled_rank(tmp_path, per_host):
    captures = write_hosts(tmp_path, Job(4, stall_us=stall(2, 20_000)), per_host)
    found = report(*captures)
    slow = found["slow_rank"]
    assert (slow["rank"], slow["reason"], slow["cause"]) == (2, "host", "sleep")
    assert slow["late_fraction"] == pytest.approx(20 / 62, abs=0.02)
    assert verdicts(found) == ["waiting_for_peer"] * 2 + ["host_bound", "waiting_for_peer"]
    assert product.run("report", *captures).stdout.startswith("Slow rank: rank 2 (pid 1002 on node")


@pytest.mark.parametrize("per_host", [1, 4])
def test_rank_with_more_device_work(tmp_path, per_host):
    job = Job(4, kernel_us=lambda rank, step: 600 if rank == 0 else 400)
    found = report(*write_hosts(tmp_path, job, per_host))
    slow = found["slow_rank"]
    assert (slow["rank"], slow["reason"], slow["cause"]) == (0, "device_work", None)
    assert verdicts(found) == ["device_bound"] + ["waiting_for_peer"] * 3


def test_stall_that_all_share_is_not_why_one_is_slow(tmp_path):
    job = Job(4, stall_us=lambda *_: 15_000, kernel_us=lambda rank, _: 600 if rank == 1 else 400)
    slow = report(*write_hosts(tmp_path, job, 2))["slow_rank"]
    assert (slow["rank"], slow["reason"]) == (1, "device_work")


def test_every_rank_of_a_slow_host_is_named(tmp_path):
    job = Job(8, stall_us=lambda rank, step: 20_000 * (rank >= 4))
    (group,) = report(*write_hosts(tmp_path, job, 4))["rank_groups"]
    assert [rank["rank"] for rank in group["ranks"] if rank["slow"]] == [4, 5, 6, 7]


@pytest.mark.parametrize(("ranks", "per_host"), [(3, 3), (4, 1), (4, 4), (8, 4)])
@pytest.mark.parametrize("jitter_us", [0, 3000])
def test_all_ranks_but_one_are_slow(tmp_path, ranks, per_host, jitter_us):
    job = Job(ranks, stall_us=lambda rank, step: 40_000 * (rank != 1), jitter_us=jitter_us)
    found = report(*write_hosts(tmp_path, job, per_host))
    (group,) = found["rank_groups"]
    slow = {rank["rank"]: rank["cause"] for rank in group["ranks"] if rank["slow"]}
    assert slow == {rank: "sleep" for rank in range(ranks) if rank != 1}
    assert found["slow_rank"]["late_fraction"] == pytest.approx(40 / 82, abs=0.03)
    assert verdicts(found)[1] == "waiting_for_peer"


def test_peers_of_a_rank_in_a_checkpoint_do_not_hang(tmp_path):
    ranks = Job(3, stall_us=stall(0, 5_000_000, only_step=20)).timetable()
    capture = write_host(tmp_path, 0, ranks, window_us=(0, 4_840_000))
    found = report(capture)
    assert found["hangs"] == []
    assert verdicts(found)[1:] == ["waiting_for_peer"] * 2
    assert "no progress for the last 4" in product.run("report", capture).stdout


@pytest.mark.parametrize("jitter_us", [0, 3000])
def test_one_stall_is_found_across_skewed_clocks(tmp_path, jitter_us):
    job = Job(4, steps=120, stall_us=stall(3, 300_000, only_step=70), jitter_us=jitter_us)
    found = report(*write_hosts(tmp_path, job, 1))
    (group,) = found["rank_groups"]
    (late,) = group["late_steps"]
    assert group["outcome"] == "balanced"
    assert all(rank["lined_up"] for rank in group["ranks"])
    assert (late["rank"], late["reason"], late["cause"]) == (3, "host", "sleep")
    assert late["late_ns"] == pytest.approx(300e6, rel=0.02)
    assert late["step"] == max(found["jobs"][3]["steps"], key=lambda s: s["starved_ns"])["index"]


def test_ranks_that_take_turns_are_not_slow_communication(tmp_path):
    job = Job(
        4, steps=80, stall_us=lambda rank, step: (20_000 + step % 7 * 4000) * (step % 4 == rank)
    )
    found = report(*write_hosts(tmp_path, job, 1))
    assert outcomes(found) == ["taking_turns"]
    assert found["slow_rank"] is None
    assert verdicts(found) == ["waiting_for_peer"] * 4
    assert {late["cause"] for late in found["rank_groups"][0]["late_steps"]} == {"sleep"}


@pytest.mark.parametrize(("ranks", "per_host"), [(2, 1), (4, 4), (32, 8)])
def test_slow_communication_blames_nobody(tmp_path, ranks, per_host):
    found = report(*write_hosts(tmp_path, Job(ranks, transfer_us=30_000, jitter_us=1000), per_host))
    assert outcomes(found) == ["balanced"]
    assert found["rank_groups"][0]["late_steps"] == []
    assert verdicts(found) == ["communication"] * ranks


def pipeline(**options):
    """Two stages of two ranks. The first has less to do, and waits for the second."""
    return Job(
        4, model=lambda rank: rank // 2, kernel_us=lambda rank, _: 300 * (1 + rank // 2), **options
    )


@pytest.mark.parametrize("per_host", [1, 4])
def test_bubbles_of_a_healthy_pipeline_blame_nobody(tmp_path, per_host):
    found = report(*write_hosts(tmp_path, pipeline(), per_host))
    assert outcomes(found) == ["balanced", "balanced"]
    assert "waiting_for_peer" not in verdicts(found)


def test_slow_rank_is_found_within_its_stage(tmp_path):
    found = report(*write_hosts(tmp_path, pipeline(stall_us=stall(3, 20_000)), 1))
    assert outcomes(found) == ["balanced", "slow_rank"]
    assert found["slow_rank"]["rank"] == 3


@pytest.mark.parametrize("knows_ranks", [True, False])
def test_unrelated_jobs_of_one_model_are_kept_apart(tmp_path, knows_ranks):
    """Their steps are equally long, so only the instants of their collectives differ."""
    first = Job(2, stall_us=stall(1, 20_000), knows_ranks=knows_ranks)
    second = Job(2, transfer_us=22_000, start_us=25_000, first_pid=2004, knows_ranks=knows_ranks)
    found = report(write_host(tmp_path, 0, first.timetable() + second.timetable()))
    groups = {
        tuple(rank["pid"] for rank in group["ranks"]): group["outcome"]
        for group in found["rank_groups"]
    }
    assert groups == {(1000, 1001): "slow_rank", (2004, 2005): "balanced"}


def test_stall_that_only_one_capture_saw_blames_nobody(tmp_path):
    """The other capture is of a later, healthy time, and its rank never waited."""
    ranks = Job(3, steps=80, stall_us=stall(2, 900_000, only_step=15)).timetable()
    found = report(
        write_host(tmp_path, 0, ranks[:1], window_us=(0, 2_000_000)),
        write_host(tmp_path, 1, ranks[1:2], window_us=(2_500_000, FOR_EVER)),
    )
    assert outcomes(found) == ["balanced"]
    assert found["rank_groups"][0]["late_steps"] == []
    assert any("2 of the job's 3 ranks" in note for note in found["notes"])


def test_steady_slow_rank_is_found_in_captures_of_different_times(tmp_path):
    ranks = Job(2, steps=60, stall_us=stall(1, 20_000)).timetable()
    found = report(
        write_host(tmp_path, 0, ranks[:1], window_us=(0, 1_500_000)),
        write_host(tmp_path, 1, ranks[1:], window_us=(2_000_000, FOR_EVER)),
    )
    assert found["slow_rank"]["rank"] == 1


def test_one_rank_asks_for_all(tmp_path):
    capture = write_host(tmp_path, 0, Job(4, stall_us=stall(2, 20_000)).timetable()[:1])
    text = " ".join(product.run("report", capture).stdout.split())
    assert verdicts(report(capture)) == ["communication"]
    assert "communication or a peer: 1 of the job's 4 ranks" in text
    assert "Record all ranks" in text


def test_ranks_without_variables_go_by_their_devices(tmp_path):
    job = Job(4, stall_us=stall(2, 20_000), knows_ranks=False)
    text = product.run("report", *write_hosts(tmp_path, job, 2)).stdout
    assert text.startswith("Slow rank: NPU 2 (rank unknown, pid 1002 on node1)")
