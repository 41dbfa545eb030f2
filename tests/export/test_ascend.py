"""The vendor's folder holds the report's figures, in the form that the vendor's tools read."""

import collections
import gzip
import itertools
import json
import os
import re

import pytest
from exported import (
    EPOCH_OFFSET_NS,
    SOURCE,
    export_rank,
    ns,
    ranks_in,
    report_jobs,
    succeed,
    total_ns,
)
from pytest import approx

VENDOR_PROFILE = SOURCE.parent / "shared/ascend/profiles/tinymlp-infer-5steps"
# The timeline's times are rounded to what Perfetto can read.
GRID_NS = 256


def extent(event):
    return ns(event["ts"]), ns(event["ts"]) + ns(event["dur"])


def test_folder_has_the_vendors_layout(rank):
    assert re.fullmatch(r"host_4030_\d{17}_ascend_pt", rank.folder.name)
    assert {str(path.relative_to(rank.folder)) for path in rank.folder.glob("*.json")} == {
        "profiler_info_3.json",
        "profiler_metadata.json",
    }
    assert {path.name for path in rank.output.iterdir()} == {
        "trace_view.json",
        "step_trace_time.csv",
        "api_statistic.csv",
        "kernel_details.csv",
        "op_statistic.csv",
        "operator_details.csv",
        "npu_mem.csv",
        "device_counters.csv",
        "communication.json",
        "analyse.done",
    }
    assert json.loads((rank.folder / "profiler_info_3.json").read_text())["rank_id"] == 3
    assert rank.metadata["ENV_VARIABLES"]["HCCL_ALGO"] == "algo"
    assert rank.metadata["ENV_VARIABLES"]["HCCL_RDMA_TC"] == ""
    assert rank.metadata["msprof_bpf"]["world_size"] == 8


def test_mindstudio_insight_can_read_the_timeline(rank):
    assert (rank.output / "trace_view.json").read_text().startswith("[")
    assert {event["ph"] for event in rank.events} == {"M", "X", "s", "f", "C"}
    named = {(e["name"], e["pid"], e["tid"]) for e in rank.events if e["ph"] == "M"}
    flows = collections.defaultdict(str)
    for event in rank.events:
        # A string pid would make it take the file for ftrace data.
        assert type(event["pid"]) is type(event["tid"]) is int
        if event["ph"] == "M":
            continue
        assert re.fullmatch(r"\d{16}\.\d{3}", event["ts"])
        for what in ("process_name", "process_labels", "process_sort_index"):
            assert (what, event["pid"], 0) in named
        if event["ph"] == "C":
            assert [isinstance(value, str) for value in event["args"].values()] == [False]
            continue
        assert ("thread_name", event["pid"], event["tid"]) in named
        if event["ph"] == "X":
            assert event["dur"] >= 0
        else:
            flows[event["cat"], event["id"]] += event["ph"] + event.get("bp", "")
    assert set(flows.values()) == {"sfe"}


def test_slices_of_a_lane_nest_as_perfetto_demands(rank):
    lanes = collections.defaultdict(list)
    for event in rank.events:
        if event["ph"] == "X":
            lanes[event["pid"], event["tid"]].append(extent(event))
    for slices in lanes.values():
        open_ends = []
        for start, end in sorted(slices, key=lambda pair: (pair[0], -pair[1])):
            open_ends = [other for other in open_ends if other > start]
            assert all(end <= other for other in open_ends)
            open_ends.append(end)


def test_steps_are_on_the_epoch_clock(rank, job):
    assert {event["name"]: extent(event) for event in rank.of("Python")} == {
        f"ProfilerStep#{step['index']}": approx(
            (step["start_ns"] + EPOCH_OFFSET_NS, step["end_ns"] + EPOCH_OFFSET_NS), abs=GRID_NS
        )
        for step in job["steps"]
    }


def test_overlap_analysis_tiles_the_time_with_the_reports_totals(rank, job):
    free, computing, waiting = (
        rank.of("Overlap Analysis", name)
        for name in ("Free", "Computing", "Communication(Not Overlapped)")
    )
    assert total_ns(free) == approx(job["starved"]["ns"], rel=1e-4)
    assert total_ns(waiting) == approx(job["communication_ns"], rel=0.02)
    assert total_ns(free + computing + waiting) == approx(job["active_ns"], abs=2 * GRID_NS)
    tiles = sorted(map(extent, free + computing + waiting))
    assert all(one[1] == other[0] for one, other in itertools.pairwise(tiles))


def test_only_guessed_time_is_marked_as_an_estimate(rank):
    free = rank.of("Overlap Analysis", "Free")
    stalls = [event for event in free if event["dur"] > 5000]
    guessed = [event for event in free if event["args"].get("estimated")]
    assert stalls
    assert not any("estimated" in event["args"] for event in stalls)
    # The gaps between launches are 30 us, and few of them hold a queue sample.
    assert total_ns(guessed) > 0.5 * 30_000 * len(rank.of("CANN", "Node@launch"))


def test_starved_spans_add_up_to_each_cause(rank, job):
    assert len(job["causes"]) >= 5
    for cause in job["causes"]:
        assert total_ns(rank.of("NPU Starvation", cause["cause"])) == approx(cause["ns"], rel=1e-3)


@pytest.mark.parametrize(
    ("process", "name", "length_us", "culprit"),
    [
        ("Thread States", "preempted", 3000, "rival (pid 4033)"),
        ("Thread States", "io", 1000, "file"),
        ("Thread States", "device_wait", 3005, "rtStreamSynchronize"),
        ("Python GIL", "take_gil", 2000, "helper (own thread 4032)"),
        ("Who Had the Job's CPUs", "rival (pid 4033)", 3000, None),
        ("Driver ioctls", "SVM_MEMCPY", 80, None),
        ("CANN", "Runtime@rtStreamSynchronize", 3005, None),
        ("CANN", "Communication@HcclAllReduce", 1, None),
        ("CANN", "Probe@probe", 90, None),
        ("MSTX", "range", 5000, None),
    ],
)
def test_timeline_shows_what_happened_in_each_step(rank, process, name, length_us, culprit):
    shown = [
        (float(event["dur"]), event["args"].get("culprit")) for event in rank.of(process, name)
    ]
    assert shown.count((approx(length_us, abs=2 * GRID_NS / 1000), culprit)) in (11, 12)


def test_timeline_has_launches_collections_wakeups_and_counters(rank, job):
    launched = collections.Counter(e["args"]["item_id"] for e in rank.of("CANN", "Node@launch"))
    assert launched == {operator["name"]: operator["count"] for operator in job["operators"]}
    collections_ = rank.of("Python GC")
    assert total_ns(collections_) == approx(11 * 4e6, rel=0.35)
    assert all(e["cat"] == "GC" and e["args"]["estimated"] for e in collections_)
    wakers = collections.Counter(event["tid"] for event in rank.of("Thread States", phase="s"))
    assert wakers == {4030: 1199, 4032: 11}
    assert {e["args"]["pending"] for e in rank.of("Queue Depth", "Queue 2", "C")} == {0, 1}
    for process, name, value in [
        ("AI Core Freq", "AI Core Freq", {"MHz": 1800}),
        ("NPU MEM", "Device/HBM", {"KB": 3000 * 1024}),
        ("NPU MEM", "APP/Memory", {"KB": 1 << 20}),
        ("Device Counters", "aicore_percent", {"value": 40}),
    ]:
        assert [event["args"] for event in rank.of(process, name, "C")] == [value] * 12


def test_tables_hold_the_reports_figures(rank, job):
    for row, step in zip(rank.table("step_trace_time"), job["steps"], strict=True):
        assert (row["Device_id"], row["Step"]) == ("3", str(step["index"]))
        assert ns(row["Free"]) == ns(row["Starved"]) == approx(step["starved_ns"], abs=100)
        assert ns(row["Stage"]) == step["end_ns"] - step["start_ns"]
        assert 0 < ns(row["Free(Estimated)"]) < ns(row["Free"])
        assert row["Overlapped"] == "N/A"
    apis = {row["API Name"]: row for row in rank.table("api_statistic")}
    syncs = [float(event["dur"]) for event in rank.of("CANN", "Runtime@rtStreamSynchronize")]
    row = apis["rtStreamSynchronize"]
    assert (row["Level"], int(row["Count"])) == ("runtime", len(syncs))
    assert float(row["Time(us)"]) == 3005 * len(syncs)
    assert float(row["Variance"]) == 0
    assert apis["SVM_MEMCPY"]["Level"] == "driver"
    assert {(row["event"], row["ddr(KB)"], row["memory(KB)"]) for row in rank.table("npu_mem")} == {
        ("Device", "N/A", "3072000.000"),
        ("APP", "N/A", "1048576.000"),
    }


@pytest.mark.skipif(not VENDOR_PROFILE.exists(), reason="needs the real profiles in ../shared")
@pytest.mark.parametrize("name", ["step_trace_time", "api_statistic"])
def test_tables_start_with_the_columns_of_a_real_profile(rank, name):
    with gzip.open(VENDOR_PROFILE / f"{name}.csv.gz", "rt") as vendors:
        assert ",".join(rank.table(name)[0]).startswith(vendors.readline().strip())


def test_steps_option_cuts_everything_to_those_steps(capture, tmp_path):
    rank = export_rank(capture, tmp_path, "--steps", "4-5")
    (job,) = report_jobs(capture, "--steps", "4-5")
    first, last = map(extent, rank.of("Python"))
    assert [row["Step"] for row in rank.table("step_trace_time")] == ["4", "5"]
    assert all(first[0] <= ns(e["ts"]) <= last[1] for e in rank.events if e["ph"] != "M")
    assert total_ns(rank.of("Overlap Analysis", "Free")) == approx(job["starved"]["ns"], rel=1e-4)


def test_pretty_changes_only_the_layout(capture, rank, tmp_path):
    pretty = export_rank(capture, tmp_path, "--pretty")
    assert pretty.events == rank.events
    assert '\n    "ph": "X",\n' in (pretty.output / "trace_view.json").read_text()


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (("--worker-name", "w1"), r"w1_4030_202506152308\d{5}_ascend_pt"),
        (("--framework", "ms"), r"host_4030_202506151508\d{5}_ascend_ms"),
        (("--worker-name", "w" * 225), r"w{222}_4030_\d{17}_ascend_pt"),
    ],
    ids=["local time", "UTC", "longest"],
)
def test_folder_is_named_as_the_framework_does(capture, tmp_path, options, name):
    succeed("export", capture, "-o", tmp_path, *options, env={**os.environ, "TZ": "CST-8"})
    assert re.fullmatch(name, ranks_in(tmp_path)[0].folder.name)
