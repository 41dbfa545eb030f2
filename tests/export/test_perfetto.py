"""The real Perfetto imports both formats, whole."""

import pytest
from exported import export_rank, make_capture, report_jobs, succeed

from ranks.made_up import Job, write_hosts
from sim.browser import chromium
from sim.perfetto import opened

OVERLAPPING = """
    npu.init()
    matmul = npu.Operator("aclnnMatmul", 300)

    def load():
        time.sleep(0.02)

    for _ in npu.steps(10):
        first, second = npu.mstx_range("first"), npu.mstx_range("second")
        first.__enter__()
        load()
        second.__enter__()
        with npu.mstx_range("inner"):
            matmul()
        first.__exit__(None, None, None)
        matmul()
        npu.synchronize()
        second.__exit__(None, None, None)
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def native(folder, *captures):
    succeed("export", *captures, "-o", folder / "run.pftrace")
    return folder / "run.pftrace"


def check_timeline(browser, rank):
    with opened(browser, rank.output / "trace_view.json") as trace:
        assert trace.troubles == []
        assert trace.one("SELECT count(*) FROM slice") == sum(e["ph"] == "X" for e in rank.events)
        assert trace.one("SELECT count(*) FROM flow") == sum(e["ph"] == "f" for e in rank.events)


def total(trace, track):
    return trace.one(
        f"SELECT sum(dur) FROM slice JOIN track t ON t.id = track_id WHERE t.name = '{track}'"
    )


def test_a_recording_with_task_times(browser, recorded, tmp_path):
    capture, report, rank = recorded
    (job,) = report["jobs"]
    check_timeline(browser, rank)
    with opened(browser, native(tmp_path, capture)) as trace:
        assert trace.troubles == []
        assert trace.one("SELECT count(*) FROM slice WHERE dur < 0") == 0
        assert total(trace, "Steps") == sum(
            step["end_ns"] - step["start_ns"] for step in job["steps"]
        )
        assert total(trace, "NPU starved") == pytest.approx(job["starved"]["ns"], rel=0.001)
        launched = trace.one(
            """SELECT count(*) FROM flow JOIN slice s ON s.id = slice_in
               JOIN track t ON t.id = s.track_id WHERE t.name GLOB 'Stream *'"""
        )
        assert launched == len(rank.of("Ascend Hardware"))
        counters = [name for (name,) in trace.rows("SELECT name FROM counter_track")]
        assert "NPU 0 aicore_percent" in counters


def test_ranges_that_overlap_and_python_frames(browser, host, tmp_path):
    job = host.start(host.script(OVERLAPPING), gate=True)
    capture = host.record("-p", job.pid, release=[job]).capture
    check_timeline(browser, export_rank(capture, tmp_path))
    with opened(browser, native(tmp_path, capture)) as trace:
        assert trace.troubles == []
        assert trace.one("SELECT count(*) FROM slice WHERE name = 'second'") == 10
        sleeps = trace.rows("SELECT dur FROM slice WHERE name GLOB 'load (*'")
        assert sum(length >= 20e6 for (length,) in sleeps) >= 8


def test_it_is_a_tenth_of_the_json_and_spans_several_batches(browser, tmp_path):
    capture = make_capture(tmp_path / "long.msbpf", steps=150)
    rank, file = export_rank(capture, tmp_path), native(tmp_path, capture)
    assert file.stat().st_size < (rank.output / "trace_view.json").stat().st_size / 10
    with opened(browser, file) as trace:
        assert trace.troubles == []
        launches = (
            "SELECT count(*) FROM slice JOIN track t ON t.id = track_id WHERE t.name = 'Launches'"
        )
        assert trace.one(launches) == report_jobs(capture)[0]["submissions"]


def test_hosts_whose_clocks_differ_by_seconds_are_on_one(browser, tmp_path):
    job = Job(
        4,
        steps=120,
        start_us=10**7,
        stall_us=lambda rank, step: 300_000 * (rank == 3 and step == 70),
    )
    with opened(browser, native(tmp_path, *write_hosts(tmp_path, job, 1))) as trace:
        assert trace.troubles == []
        ends = trace.rows(
            "SELECT ts + dur FROM slice WHERE name GLOB 'ProfilerStep*' AND dur > 300e6"
        )
    assert len(ends) == 4
    assert max(ends)[0] - min(ends)[0] < 2e6
