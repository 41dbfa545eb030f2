"""The short report, and the ways to the rest of it."""

import json
import os
import pty
import subprocess

import pytest

from ranks.made_up import Job, write_hosts
from sim import product


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("ranks")
    write_hosts(made, Job(4, stall_us=lambda rank, step: 20_000 * (rank == 2)), 2)
    return made


def report(*arguments):
    result = product.run("report", *arguments)
    assert result.status == 0, result.stderr
    return result.stdout


def detailed(text):
    return [
        line.split("rank ")[1][0]
        for line in text.splitlines()
        if line.startswith("  ") and "NPU " in line and "(pid" in line and line.endswith(")")
    ]


def test_it_gives_the_answer_the_culprit_and_a_line_for_each_other_rank(folder):
    text = report(folder)
    assert text.startswith("Slow rank: rank 2")
    assert detailed(text) == ["2"]
    assert [text.count(f"rank {other}") for other in (0, 1, 3)] == [1, 1, 1]
    assert len(text.splitlines()) <= 25
    assert "Notes" not in text
    assert "\x1b" not in text


def test_each_of_many_ranks_has_its_line(tmp_path):
    write_hosts(tmp_path, Job(16, stall_us=lambda rank, step: 20_000 * (rank == 2)), 8)
    text = report(tmp_path)
    assert {text.count(f"rank {other} ") for other in range(16) if other != 2} == {1}


@pytest.mark.parametrize(
    ("options", "ranks"),
    [(["-v"], "0123"), (["--ranks"], "0123"), (["--ranks", "0,3"], "03"), (["--ranks=1-2"], "12")],
)
def test_options_give_the_rest(folder, options, ranks):
    text = report(*options, folder)
    assert detailed(text) == list(ranks)
    assert text.count("Timeline of step") == len(ranks)


def test_ranks_in_json_and_one_that_is_not_there(folder):
    assert [job["rank"] for job in json.loads(report(folder, "--json", "--ranks", 3))["jobs"]] == [
        3
    ]
    result = product.run("report", folder, "--ranks", 9)
    assert (result.status, result.stdout) == (1, "")
    assert "none of these ranks" in result.stderr


@pytest.mark.parametrize(
    ("variables", "start"),
    [
        ({}, b"\x1b[1;31mSlow rank"),
        ({"NO_COLOR": "1"}, b"Slow rank"),
        ({"TERM": "dumb"}, b"Slow rank"),
    ],
)
def test_a_terminal_gets_colour(folder, variables, start):
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", **variables}
    subprocess.run([product.PRODUCT, "report", folder], stdout=theirs, env=environment, check=True)
    assert os.read(ours, 100).startswith(start)
    os.close(ours)
    os.close(theirs)
