"""The database and the folded stacks hold the report's figures."""

import collections
import contextlib
import re
import sqlite3

import pytest
from exported import EPOCH_OFFSET_NS, SOURCE, make_capture, report_jobs, succeed
from pytest import approx

QUERIES = re.findall(r"```sql\n(.*?)```", (SOURCE / "docs/exports.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    for rank in range(2):
        make_capture(folder / f"{rank}.msbpf", rank=rank, host_us=50 + 50 * rank)
    return folder


@pytest.fixture(scope="module")
def query(captures):
    succeed("export", captures, "--format", "db", "-o", captures / "all.db")
    with contextlib.closing(sqlite3.connect(captures / "all.db")) as db:
        yield lambda sql, *values: db.execute(sql, values).fetchall()


def test_database_is_sound(query):
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert query("SELECT rankId, deviceId FROM RANK_DEVICE_MAP") == [(0, 0), (1, 1)]
    assert query("SELECT value FROM META_DATA WHERE name = 'note'") == [("",)]
    assert query("SELECT DISTINCT freq FROM AICORE_FREQ") == [(1800,)]
    assert not query(
        "SELECT 1 FROM WAKEUP WHERE wakerGlobalTid NOT IN (SELECT globalTid FROM THREAD)"
    )


def test_database_holds_each_job(captures, query):
    for number, job in enumerate(report_jobs(captures)):
        assert query("SELECT pid, verdict, starvedNs FROM JOB WHERE id = ?", number) == [
            (job["pid"], job["verdict"], job["starved"]["ns"])
        ]
        assert query("SELECT id, endNs FROM STEP_TIME WHERE jobId = ?", number) == [
            (step["index"], step["end_ns"] + EPOCH_OFFSET_NS) for step in job["steps"]
        ]
        starved = """SELECT value, sum(endNs - startNs) FROM STARVED
                     JOIN STRING_IDS ON id = cause WHERE jobId = ? GROUP BY 1"""
        assert dict(query(starved, number)) == {
            cause["cause"]: approx(cause["ns"], abs=500) for cause in job["causes"]
        }
        launches = """SELECT value, count(*) FROM CANN_API JOIN STRING_IDS ON id = name
                      WHERE type = 10000 AND globalTid >> 32 = ? GROUP BY 1"""
        assert dict(query(launches, job["pid"])) == {
            operator["name"]: operator["count"] for operator in job["operators"]
        }


def test_documented_queries_give_answers(query):
    assert len(QUERIES) >= 3
    for sql in QUERIES:
        assert query(sql), sql


def test_folded_stacks_weigh_what_each_cause_starved(capture, job):
    weights = collections.Counter()
    for line in succeed("export", capture, "--format", "folded", "-o", "-").splitlines():
        stack, weight = line.rsplit(" ", 1)
        weights[stack] += int(weight)
    for cause in job["causes"]:
        own = [weight for stack, weight in weights.items() if f";[{cause['cause']}]" in stack]
        assert sum(own) == approx(cause["ns"], abs=len(own))
    assert "rank 3 pid 4030 job;main;main (a.py:1);step (a.py:9);[gc];generation 2" in weights
