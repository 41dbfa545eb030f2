"""`diff` on recordings. test_diff.c holds its statistics to known truths."""

import json
import shutil

import pytest

from sim import product
from sim.harness import Host

# The device sets the pace, so that a busy machine changes the step little.
JOB = ("train", "--steps", 9, "--layers", 2, "--host-us", 20, "--device-us", 3000)
RUNS = {
    "healthy": ((), 0),
    "again": ((), 0),
    "stalled": (("--stall-ms", 100), 0),
    # Nine steps hold too few samples of any one operator.
    "long": (("--steps", 36), 0),
    "slower_kernels": (("--steps", 36, "--device-us", 4500), 0),
    "other_rank": ((), 1),
}


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    with Host() as host:
        for name, (options, rank) in RUNS.items():
            job = host.start(*JOB, "--mstx", *options, gate=True, rank=rank, task_queue=0)
            result = host.record("-p", job.pid, release=[job], capture=folder / f"{name}.msbpf")
            assert result.status == 0, result.stderr
    return {name: folder / f"{name}.msbpf" for name in RUNS}


def diff(*arguments):
    result = product.run("diff", *arguments, "--json")
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("before", "after", "outcome", "change_ms"),
    [("stalled", "healthy", "better", -100), ("healthy", "stalled", "worse", 100)],
)
def test_a_real_change_is_found_with_its_cause(captures, before, after, outcome, change_ms):
    result = diff(captures[before], captures[after])
    (job,) = result["jobs"]
    assert result["outcome"] == job["step_time"]["outcome"] == job["starved"]["outcome"] == outcome
    assert (job["causes"][0]["cause"], job["causes"][0]["outcome"]) == ("sleep", outcome)
    assert job["causes"][0]["change"] / 1e6 == pytest.approx(change_ms, rel=0.2)
    first_line = product.run("diff", captures[before], captures[after]).stdout.splitlines()[0]
    assert first_line.startswith(f"{outcome}: a step went from")
    assert first_line.endswith("starved time from sleep")


def test_two_runs_of_one_job_are_no_win(captures):
    result = diff(captures["healthy"], captures["again"])
    (job,) = result["jobs"]
    assert result["outcome"] == "unclear"
    assert job["step_time"]["low"] < 0 < job["step_time"]["high"]
    assert "smaller change" in " ".join(job["cautions"])


def test_a_function_and_an_operator_are_named(captures):
    (job,) = diff(captures["healthy"], captures["stalled"])["jobs"]
    function = job["functions"][0]
    assert (function["name"], function["outcome"]) == ("load_batch", "worse")
    assert function["low"] < 100e6 < function["high"]
    assert {each["outcome"] for each in job["operators"]} == {"unclear"}
    (job,) = diff(captures["long"], captures["slower_kernels"])["jobs"]
    operator = job["operators"][0]
    assert operator["outcome"] == "worse"
    assert operator["low"] < operator["before"]["mean"] / 2 < operator["high"]


@pytest.mark.parametrize(
    ("after", "options", "status"),
    [
        ("stalled", (), 3),
        ("stalled", ("50%",), 3),
        ("stalled", (100, "--steps", 3), 1),
        ("slower_kernels", (80,), 0),
        ("again", (), 0),
    ],
)
def test_fail_if_worse(captures, after, options, status):
    result = product.run("diff", "--fail-if-worse", *options, captures["healthy"], captures[after])
    assert result.status == status


def test_one_step_cannot_tell(captures):
    result = diff(captures["stalled"], captures["healthy"], "--steps", 3)
    (job,) = result["jobs"]
    assert result["outcome"] == "unknown"
    assert job["step_time"]["low"] is None
    assert "--active" in " ".join(job["cautions"])


def test_directories_are_matched_by_rank(captures, tmp_path):
    sides = {"before": ("other_rank", "stalled"), "after": ("again", "healthy")}
    for side, names in sides.items():
        (tmp_path / side).mkdir()
        for name in names:
            shutil.copy(captures[name], tmp_path / side)
    result = diff(tmp_path / "before", tmp_path / "after")
    (job,) = result["jobs"]
    assert (job["rank"], job["after"]["runs"], job["outcome"]) == (0, 2, "better")
    assert "rank 1" in result["notes"][0]


def test_bad_input_is_explained(captures):
    for arguments, status, says in [
        ([captures["healthy"]], 2, "two captures"),
        ([captures["healthy"]] * 3, 2, "two captures"),
        ([captures["healthy"], __file__], 1, "is not a capture"),
        ([captures["healthy"], captures["other_rank"]], 1, "no rank in common"),
    ]:
        result = product.run("diff", *arguments)
        assert (result.status, result.stdout) == (status, "")
        assert says in result.stderr
