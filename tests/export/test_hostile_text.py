"""Whatever a job calls its threads, files and operators stays plain text in every output."""

import contextlib
import csv
import json
import os
import re
import sqlite3
import sys

import pytest
from exported import SOURCE, make_capture, ranks_in, succeed

HOSTILE = '=1,"a\'</script>{"ph";@b\\中文'.encode() + b"\x1b[2J\n\xc2\x9b\xff\xe2\x80\xae/../"
PLAIN = '=1,"a\'</script>{"ph";@b\\中文' + r"\x1b[2J\x0a\xc2\x9b\xff\xe2\x80\xae/../"
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
FORMATS = "ascend,db,html,folded"

LIVE_JOB = r"""
import ctypes, os, sys
import npu
name = os.fsencode(sys.argv[1])
npu.init()
ctypes.CDLL(None).prctl(15, name)
operator = npu.Operator("=中文\x1b\",")
for _ in npu.steps(20):
    npu.mstx_mark("</script>\x1b")
    operator()
    npu.host_work(3000)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    succeed(
        "export",
        make_capture(folder / "run.msbpf", text=HOSTILE),
        *("--format", FORMATS, "-o", folder),
    )
    return folder


def texts_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return {text for item in value for text in texts_in(item)}
    return {value} if isinstance(value, str) else set()


def assert_all_plain(folder):
    files = [p for p in folder.rglob("*") if p.is_file() and p.suffix not in (".msbpf", ".db")]
    assert len(files) >= 8
    for path in files:
        assert not CONTROLS.search(path.read_bytes().decode()), path


def test_no_file_holds_an_escape_or_invalid_utf8(folder):
    assert_all_plain(folder)


def test_reports(folder):
    text = succeed("report", folder)
    # The harness reads invalid UTF-8 as the replacement character.
    assert not CONTROLS.search(text)
    assert "\ufffd" not in text
    assert f"{PLAIN}job (pid 4000" in text
    output = succeed("report", "--json", folder)
    assert "</script>" not in output
    assert {PLAIN + name for name in ("job", "op1", "file", "main")} <= texts_in(json.loads(output))


def test_host_name_steers_no_path(folder):
    (rank,) = ranks_in(folder)
    assert re.fullmatch(r"_[\w.-]+_ascend_pt", rank.folder.name, re.ASCII)


def test_timeline_and_metadata(folder):
    (rank,) = ranks_in(folder)
    assert {PLAIN + name for name in ("op1", "file", "range")} <= texts_in(rank.events)
    assert f"Thread 4000 {PLAIN}main" in texts_in(rank.events)
    assert rank.metadata["note"] == PLAIN
    assert rank.metadata["ENV_VARIABLES"]["HCCL_ALGO"] == f"{PLAIN}algo"


def test_insight_can_cut_the_timeline_by_counting_braces(folder):
    (rank,) = ranks_in(folder)
    text = (rank.output / "trace_view.json").read_text()
    objects = len(rank.events) + sum("args" in event for event in rank.events)
    assert text.count("{") == text.count("}") == objects
    assert text.count('"ph"') == len(rank.events)


@pytest.mark.parametrize("start", ["=", "+", "-", "@", " =", '"=', "a;="])
def test_no_csv_cell_is_a_formula(tmp_path, start):
    succeed("export", make_capture(tmp_path / "a.msbpf", 3, text=start.encode()), "-o", tmp_path)
    (rank,) = ranks_in(tmp_path)
    names = [row["API Name"].replace("'", "") for row in rank.table("api_statistic")]
    assert f"{start}probe" in names
    for path in rank.output.glob("*.csv"):
        for delimiter in ",;":
            rows = csv.reader(path.read_text().splitlines(), delimiter=delimiter)
            assert not [cell for row in rows for cell in row if re.match(r" *[-=+@]", cell)]


def test_csv_keeps_its_columns(folder):
    (rank,) = ranks_in(folder)
    (row,) = [row for row in rank.table("api_statistic") if row["Level"] == "probe"]
    assert row["API Name"] == "'" + PLAIN.replace(";@", ";'@") + "probe"
    assert row["Avg(us)"] == "90.000"


def test_database(folder):
    with contextlib.closing(sqlite3.connect(folder / "run.db")) as db:
        assert not CONTROLS.search("".join(db.iterdump()))
        assert db.execute("SELECT name FROM JOB").fetchall() == [(f"{PLAIN}job",)]
        assert (f"{PLAIN}op1",) in db.execute("SELECT value FROM STRING_IDS").fetchall()
        assert ("note", PLAIN) in db.execute("SELECT * FROM META_DATA").fetchall()


def test_folded_names_stay_one_frame(folder):
    plain = PLAIN.replace(";", ",")
    stacks = [
        re.fullmatch(r"(rank 0 .*) \d+", line)[1].split(";")
        for line in (folder / "run.folded").read_text().splitlines()
    ]
    assert [f"rank 0 pid 4000 {plain}job", f"{plain}main", "[io]", f"{plain}file"] in stacks


def test_a_live_jobs_names(host, tmp_path):
    script = host.folder / "hostile.py"
    script.write_text(LIVE_JOB)
    environment = {"PYTHONPATH": str(SOURCE / "tests/sim/jobs")}
    name = os.fsdecode(b'="\x1b[2J\xff')
    job = host.start(script, name, gate=True, env=environment, python=sys.executable)
    result = host.record(
        *("-p", job.pid, "--export", FORMATS),
        *("--metadata", os.fsdecode(b"k\x1b=" + HOSTILE)),
        *("--metadata-json", os.fsdecode(b'j={"\\u001b": ["\xff\\u009b"]}')),
        release=[job],
        capture=tmp_path / "live.msbpf",
    )
    assert result.status == 0
    assert not CONTROLS.search(result.stdout + result.stderr)
    assert_all_plain(tmp_path)
    (rank,) = ranks_in(tmp_path)
    assert {r'=中文\x1b",', r"</script>\x1b"} <= texts_in(rank.events)
    assert rf'Thread {job.pid} ="\x1b[2J\xff' in texts_in(rank.events)
    assert rank.metadata[r"k\x1b"] == PLAIN
    assert rank.metadata["j"] == {r"\x1b": [r"\xff\xc2\x9b"]}
