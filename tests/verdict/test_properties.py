"""What must hold for any split of a capture, and whatever is cut out of it."""

import itertools
import random
import subprocess

import pytest
from analysed import job_of

from sim.system import BUILD

SOURCES = {"lost": 0, "sends": 1, "syncs": 2, "calls": 4, "scheduler": 64, "queues": 256}
OPPOSITES = {"host_bound", "device_bound"}


def selected(capture, first, last):
    return job_of(capture, "--steps", f"{first}-{last}")


def by_cause(job):
    return {total["cause"]: total["ns"] for total in job["causes"]}


@pytest.mark.parametrize("seed", range(3))
def test_the_totals_of_any_split_add_up(capture, seed):
    steps = job_of(capture)["steps"]
    cuts = [0, *sorted(random.Random(seed).sample(range(1, len(steps)), 3)), len(steps)]
    whole = selected(capture, 0, len(steps) - 1)
    parts = [selected(capture, first, end - 1) for first, end in itertools.pairwise(cuts)]
    for key in "submissions", "active_ns", "no_work_ns", "communication_ns":
        assert sum(part[key] for part in parts) == whole[key]
    for cause, ns in by_cause(whole).items():
        assert sum(by_cause(part).get(cause, 0) for part in parts) == pytest.approx(ns, abs=10)
    assert [step for part in parts for step in without_slow(part)] == without_slow(whole)


def without_slow(job):
    return [{key: value for key, value in step.items() if key != "slow"} for step in job["steps"]]


@pytest.mark.parametrize("source", SOURCES)
def test_cutting_a_source_out_never_makes_the_report_surer(capture, source, tmp_path):
    whole = job_of(capture)
    start, end = whole["steps"][1]["start_ns"], whole["steps"][-2]["end_ns"]
    for seed in range(4):
        generator = random.Random(seed)
        first, last = sorted(generator.randrange(start, end) for _ in range(2))
        command = [BUILD / "tests/verdict/cut_source", tmp_path / "cut.msbpf"]
        with capture.open("rb") as file:
            subprocess.run(
                [*command, *map(str, (SOURCES[source], first, last))], stdin=file, check=True
            )
        cut = job_of(tmp_path / "cut.msbpf")
        before, after = whole["starved"], cut["starved"]
        context = (seed, (last - first) / (end - start), before, after)
        # The estimate's error is itself estimated, from the samples that are left.
        assert after["high"] - after["low"] >= 0.9 * (before["high"] - before["low"]), context
        assert after["low"] <= before["high"], context
        assert after["high"] >= before["low"], context
        assert {whole["verdict"], cut["verdict"]} != OPPOSITES, context
        assert cut["no_work_ns"] == 0, context
