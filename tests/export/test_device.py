"""Counters from the profiling channels, and measured task times, from a simulated device."""

import collections
import contextlib
import sqlite3
import statistics

from exported import ns, succeed, total_ns
from pytest import approx

from sim.product import run

MB = 1 << 20


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def test_counter_tables_and_tracks_hold_the_reports_means(recorded):
    _, report, rank = recorded
    means = report["jobs"][0]["counters"]
    hbm = {row["Metric"]: row for row in rank.table("hbm")}
    assert means["hbm_read_bytes_per_s"] > 0
    assert float(hbm["Total"]["Read(MB/s)"]) * MB == approx(means["hbm_read_bytes_per_s"])
    assert float(hbm["Total"]["Write(MB/s)"]) * MB == approx(means["hbm_write_bytes_per_s"])
    track = [float(event["args"]["Read(MB/s)"]) for event in rank.of("HBM", "HBM 0/Read", "C")]
    assert statistics.mean(track) == approx(float(hbm["0"]["Read(MB/s)"]), rel=0.3)
    inward = {row["Mode"]: row for row in rank.table("pcie")}["Host_to_device(MB/s)"]
    assert float(inward["Avg"]) * MB == approx(means["pcie_h2d_bytes_per_s"], rel=1e-4)
    assert float(inward["Min"]) <= float(inward["Avg"]) <= float(inward["Max"])
    assert len(rank.table("pcie")) == 9
    (cores,) = rank.table("ai_core_utilization")
    assert float(cores["aic_cube_fops_per_s"]) == approx(means["aic_cube_fops_per_s"])
    assert {row["Counter"] for row in rank.table("device_counters")} >= set(means)


def test_kernels_have_their_measured_times(recorded):
    _, report, rank = recorded
    kernels = rank.table("kernel_details")
    # What the operator view of MindStudio Insight needs.
    assert set(kernels[0]) >= {
        *("Step Id", "Name", "Type", "Accelerator Core", "Block Dim"),
        *("Start Time(us)", "Duration(us)", "Wait Time(us)"),
    }
    counts = collections.Counter(row["Name"] for row in kernels)
    assert counts == {each["name"]: each["count"] for each in report["jobs"][0]["device_operators"]}
    assert {row["Step Id"] for row in kernels} >= {
        str(s["index"]) for s in report["jobs"][0]["steps"]
    }
    for row in kernels:
        collective = row["Accelerator Core"] == "COMMUNICATION"
        assert float(row["Duration(us)"]) == approx(2000 if collective else 100, abs=5)
    assert {row["OP Type"]: int(row["Count"]) for row in rank.table("op_statistic")} == {
        name: count for name, count in counts.items() if name != "HcclAllReduce"
    }
    assert sum(float(row["Ratio(%)"]) for row in rank.table("op_statistic")) == approx(100, abs=0.1)


def test_each_task_flows_from_its_launch(recorded):
    rank = recorded[2]
    launches = {(e["tid"], e["ts"]) for e in rank.of("CANN")}
    tasks = {(e["tid"], e["ts"]) for e in rank.of("Ascend Hardware")}
    assert len(tasks) >= len(rank.table("kernel_details"))
    assert {(e["tid"], e["ts"]) for e in rank.of("Ascend Hardware", phase="f")} == tasks
    assert {(e["tid"], e["ts"]) for e in rank.of("CANN", phase="s")} <= launches


def test_overlap_analysis_is_measured(recorded):
    _, report, rank = recorded
    measured = report["jobs"][0]["device_time"]
    for lane, key in [("Computing", "computing_ns"), ("Communication", "communication_ns")]:
        slices = rank.of("Overlap Analysis", lane)
        assert total_ns(e for e in slices if not e["args"]) == approx(measured[key], rel=0.01)
    for row in rank.table("step_trace_time"):
        parts = ns(row["Overlapped"]) + ns(row["Communication(Not Overlapped)"])
        assert parts == ns(row["Communication"])
        assert ns(row["Free"]) >= ns(row["Starved"]) - 1000


def test_database_joins_tasks_to_launches(recorded, tmp_path):
    capture, _, rank = recorded
    succeed("export", capture, "--format", "db", "-o", tmp_path / "db")
    joined = """SELECT count(*) FROM TASK JOIN COMPUTE_TASK_INFO info USING (globalTaskId)
                JOIN CANN_API api USING (connectionId) WHERE api.name = info.name"""
    kernels = sum(int(row["Count"]) for row in rank.table("op_statistic"))
    assert query(tmp_path / "db", joined) == [(kernels,)]
    assert query(tmp_path / "db", "SELECT max(bandwidth) > 0 FROM HBM") == [(1,)]


def test_counters_without_a_job_go_into_the_database(host, tmp_path):
    result = host.record("--sys-devices", "1,2", "--duration", 1)
    succeed("export", result.capture, "--format", "db", "-o", tmp_path / "db")
    devices = query(tmp_path / "db", "SELECT DISTINCT jobId, deviceId FROM COUNTER ORDER BY 2")
    assert devices == [(None, 1), (None, 2)]
    refusal = run("export", result.capture, "-o", tmp_path)
    assert refusal.status == 1
    assert "holds no NPU job" in refusal.stderr
