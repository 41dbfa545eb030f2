"""Chains of waits: who is at their end, and whether a wait is starvation or lack of work."""

import itertools
import json

import pytest

from faults.cases import WAITS, Case
from faults.trial import check, plant, reported_job, score
from sim.product import run


@pytest.mark.parametrize(("name", "queue"), list(zip(WAITS, itertools.cycle(["on", "off"]))))
def test_follows_the_wait_to_its_end(name, queue, tmp_path):
    check(WAITS[name], queue, tmp_path)


@pytest.mark.parametrize(
    "name", ["tracker_each_step", "engine_over_shm", "quiet_server_polls", "quiet_server_naps"]
)
def test_does_so_between_bursts(name, tmp_path):
    capture = tmp_path / "light.msbpf"
    result = score(WAITS[name], plant(WAITS[name], "on", capture, budget=0.01), capture)
    assert result.light > 0.3
    assert result.wrong == []


def test_a_wait_that_fits_both_readings_is_unknown(tmp_path):
    """It samples no tokens, and the process on its socket pair sleeps: a client, or a loader."""
    capture = tmp_path / "either.msbpf"
    case = Case("quiet_socket --tokens 8 --last Mean", program="serving.py")
    job = reported_job(capture, plant(case, "off", capture)["pid"])
    assert job["verdict"] == "unknown"
    assert "if its long waits were for requests" in job["summary"]
    assert job["starved"]["low"] < 0.1 < 0.5 < job["starved"]["high"]
    assert job["maybe_no_work_ns"] > job["active_ns"] / 2
    assert job["no_work_ns"] == 0


def test_diff_counts_pauses_in_the_step_time(tmp_path):
    capture = tmp_path / "quiet.msbpf"
    job = reported_job(capture, plant(WAITS["quiet_server_polls"], "off", capture)["pid"])
    (pair,) = json.loads(run("diff", capture, capture, "--json").stdout)["jobs"]
    steps = job["steps"]
    wall_ns = (steps[-1]["end_ns"] - steps[0]["start_ns"]) / len(steps)
    assert pair["step_time"]["before"]["mean"] == pytest.approx(wall_ns, rel=0.25)
    assert pair["working_time"]["before"]["mean"] == pytest.approx(10e6, rel=0.25)
    assert any("no work" in caution for caution in pair["cautions"])
