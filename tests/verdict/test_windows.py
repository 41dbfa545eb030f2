"""A capture that is read in windows gives what it gives when read whole."""

import contextlib
import csv
import json
import re
import sqlite3
import subprocess

import pytest
from analysed import job_of, run

from sim.product import PRODUCT
from sim.system import BUILD

WINDOW = 3000
COUNTS = ("index", "start_ns", "end_ns", "submissions", "launches", "syncs", "copies")


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    path = tmp_path_factory.mktemp("made_up") / "job.msbpf"
    command = [BUILD / "tests/export/make_capture", path, "200", "0", "50", ""]
    assert int(subprocess.check_output(command)) > 10 * WINDOW
    return path


def counts(job):
    return [[step[key] for key in COUNTS] for step in job["steps"]]


def test_counts_are_the_same_and_estimates_agree(capture):
    whole, windowed = job_of(capture), job_of(capture, window=WINDOW)
    assert counts(windowed) == counts(whole)
    for key in "submissions", "active_ns", "verdict":
        assert windowed[key] == whole[key]
    assert windowed["starved"]["samples"] == whole["starved"]["samples"]
    assert windowed["starved"]["low"] <= whole["starved"]["high"]
    assert windowed["starved"]["high"] >= whole["starved"]["low"]
    for step in windowed["steps"]:
        assert sum(step["host_ns"].values()) == step["end_ns"] - step["start_ns"]


def test_waits_that_cross_a_window_keep_their_cause(made_up):
    """With so few events, a window ends inside most stalls."""
    whole, windowed = job_of(made_up), job_of(made_up, window=300)
    for cause in "preempted", "gil", "io":
        expected = [step["host_ns"].get(cause) for step in whole["steps"]]
        assert [step["host_ns"].get(cause) for step in windowed["steps"]] == expected
        assert all(expected[1:])
    assert windowed["probes"] == whole["probes"]
    assert windowed["placement"] == whole["placement"]


def test_selected_steps_are_those_of_the_whole_report(made_up):
    steps = job_of(made_up, window=WINDOW)["steps"]
    assert job_of(made_up, "--steps", "120-123", window=WINDOW)["steps"] == steps[120:124]


def test_steps_that_are_spooled_to_a_file_are_all_there(tmp_path):
    path, count = tmp_path / "long.msbpf", 10_000
    command = [BUILD / "tests/export/make_capture", path, str(count + 1), "0", "50", "", "10"]
    subprocess.check_output(command)
    job = job_of(path, window=10 * WINDOW)  # its first step is not whole
    assert [step["index"] for step in job["steps"]] == list(range(count))
    assert len({step["launches"] for step in job["steps"]}) == 1
    starved_ns = sum(step["starved_ns"] for step in job["steps"])
    assert starved_ns == pytest.approx(job["starved"]["ns"], rel=1e-3)
    run("export", path, "--format", "ascend", "-o", tmp_path)
    with next(tmp_path.rglob("step_trace_time.csv")).open() as table:
        starved_us = [float(row["Starved"]) for row in csv.DictReader(table)]
    assert len(starved_us) == count
    assert 1000 * sum(starved_us) == pytest.approx(starved_ns, rel=1e-2)


def test_a_pipe_is_read_whole(made_up):
    command = [PRODUCT, "report", "--json", "/dev/stdin"]
    output = subprocess.check_output(
        command, input=made_up.read_bytes(), env={"MSPROF_BPF_WINDOW_EVENTS": str(WINDOW)}
    )
    assert json.loads(output)["jobs"] == [job_of(made_up)]


def test_the_database_has_every_row_once(made_up, tmp_path):
    def rows(window):
        path = tmp_path / f"{window}.db"
        run("export", made_up, "--format", "db", "-o", path, window=window)
        with contextlib.closing(sqlite3.connect(path)) as database:
            found = {
                table: database.execute(
                    f"SELECT startNs, endNs FROM {table} ORDER BY 1, 2"
                ).fetchall()
                for table in ("CANN_API", "STEP", "IOCTL", "MARK", "WAKEUP", "CPU_RUN", "COUNTER")
            }
            for query in (
                "SELECT count(DISTINCT connectionId) FROM CANN_API",
                "SELECT sum(endNs - startNs) FROM THREAD_STATE",
                "SELECT count(*) FROM QUEUE_DEPTH",
            ):
                found[query] = database.execute(query).fetchall()
            return found

    whole = rows(None)
    assert all(whole.values())
    assert rows(WINDOW) == whole


def test_every_export_adds_up_to_the_report(made_up, tmp_path):
    starved_ns = job_of(made_up, window=WINDOW)["starved"]["ns"]
    run("export", made_up, "--format", "ascend,folded,html", "-o", tmp_path, window=WINDOW)
    folded = next(tmp_path.glob("*.folded")).read_text().splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == pytest.approx(starved_ns, rel=1e-4)
    events = json.loads(next(tmp_path.rglob("trace_view.json")).read_text())
    free_us = sum(float(event["dur"]) for event in events if event["name"] == "Free")
    assert 1000 * free_us == pytest.approx(starved_ns, rel=1e-3)


def test_the_text_timeline_is_drawn_from_the_step_that_the_json_has(capture):
    text = run("report", capture, "--verbose")
    index = int(re.search(r"Timeline of step (\d+)", text)[1])
    (step,) = (step for step in job_of(capture)["steps"] if step["index"] == index)
    (alone,) = job_of(capture, "--steps", f"{index}-{index}")["steps"]
    assert alone["host_ns"] == step["host_ns"]
    lane = re.search(r"launch path +(.{72})", text)[1]
    share = step["host_ns"].get("sync", 0) / (step["end_ns"] - step["start_ns"])
    assert lane.count("S") / len(lane) == pytest.approx(share, abs=0.1)
