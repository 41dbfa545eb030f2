"""The real msprof-analyze accepts the export. It exits 0 either way, so its files are judged."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from exported import make_capture, ns, ranks_in, read_csv, report_jobs, succeed
from pytest import approx

from sim.harness import CACHED

ANALYZE = Path(sys.executable).with_name("msprof-analyze")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two ranks, of which the second has a slower host: their folder, and their reports."""
    captures, folder = tmp_path_factory.mktemp("captures"), tmp_path_factory.mktemp("cluster")
    for rank, host_us in enumerate((50, 200)):
        make_capture(captures / f"{rank}.msbpf", rank=rank, host_us=host_us)
    succeed("export", captures, "-o", folder)
    return folder, report_jobs(captures)


def analyze(output, *arguments):
    subprocess.run([ANALYZE, *arguments, "-o", output], cwd=output, check=True)


def workbook(folder, part):
    (path,) = folder.rglob("*.xlsx")
    with zipfile.ZipFile(path) as book:
        return book.read(f"xl/{part}.xml").decode()


def test_cluster_lists_every_step_of_every_rank(cluster, tmp_path):
    folder, jobs = cluster
    analyze(tmp_path, "cluster", "-m", "all", "-d", folder)
    rows = read_csv(tmp_path / "cluster_analysis_output/cluster_step_trace_time.csv")
    assert {(row["Index"], row["Step"]): ns(row["Free"]) for row in rows} == {
        (str(job["rank"]), str(step["index"])): approx(step["starved_ns"], abs=100)
        for job in jobs
        for step in job["steps"]
    }
    assert max(float(row["Starved(preempted)"]) for row in rows) == approx(3000, rel=0.01)


def test_advisor_sums_up_the_time_and_finds_the_collections(cluster, tmp_path):
    folder, (job, _) = cluster
    analyze(tmp_path, "advisor", "all", "-l", "en", "-d", ranks_in(folder)[0].folder)
    texts = workbook(tmp_path, "sharedStrings")
    total, free = (
        float(re.search(rf"{label} is ([\d.]+)ms", texts, re.IGNORECASE)[1])
        for label in ("E2E Time", "Free Time")
    )
    assert total == approx(job["active_ns"] / 1e6, abs=0.002)
    assert free == approx(job["starved"]["ns"] / 1e6, abs=0.002)
    assert "garbage collection" in texts.lower()


def test_compare_holds_both_sides(cluster, tmp_path):
    folder, jobs = cluster
    base, other = ranks_in(folder)
    analyze(tmp_path, "compare", "-bp", base.folder, "-d", other.folder)
    cells = [float(v) for v in re.findall("<v>(.*?)</v>", workbook(tmp_path, "worksheets/sheet1"))]
    for job in jobs:
        assert approx(job["active_ns"] / 1e6, abs=0.002) in cells
        assert approx(job["starved"]["ns"] / 1e6, abs=0.002) in cells


def test_compare_reads_the_measured_kernels(recorded, tmp_path):
    _, report, rank = recorded
    analyze(tmp_path, "compare", "-bp", rank.folder, "-d", rank.folder, "--enable_kernel_compare")
    cells = [float(v) for v in re.findall("<v>(.*?)</v>", workbook(tmp_path, "worksheets/sheet1"))]
    longest = report["jobs"][0]["device_operators"][0]
    assert longest["name"] in workbook(tmp_path, "sharedStrings")
    assert approx(longest["device_ns"] / 1e3, abs=0.1) in cells


SLOWED = """
    import sys
    from npu import Tensor

    npu.init()
    tensors = [Tensor([512, 512])]
    times = {"Embedding": 500, "Gelu": float(sys.argv[1]), "Softmax": 1000, "Add": 500}
    first, *layer = (
        npu.Operator(f"aclnn{name}", device_us).describe(name, tensors, tensors)
        for name, device_us in times.items()
    )
    for _ in npu.steps():
        for operator in [first, *layer * 4]:
            operator()
        npu.item()
"""


def test_compare_finds_the_operator_that_was_made_slower(host, tmp_path):
    for device_us in 1000, 3000:
        job = host.start(host.script(SLOWED), device_us, executors=CACHED)
        capture = host.record("-p", job.pid, "--active", 10, "--record-shapes").capture
        job.stop()
        succeed("export", capture, "-o", tmp_path / str(device_us))
    base, other = (ranks_in(tmp_path / name)[0].folder for name in ("1000", "3000"))
    analyze(tmp_path, "compare", "-bp", base, "-d", other, "--enable_kernel_compare")
    texts = re.findall("<t[^>]*>(.*?)</t>", workbook(tmp_path, "sharedStrings"))
    ratios = {}
    for row in re.findall("<row.*?</row>", workbook(tmp_path, "worksheets/sheet1")):
        cells = re.findall(r'<c [^>]*?( t="s")?><v>(.*?)</v>', row)
        names = {texts[int(value)] for is_text, value in cells if is_text}
        for name in names & {"Gelu", "Softmax"}:
            ratios[name] = float(cells[-1][1])
    assert ratios == approx({"Gelu": 3, "Softmax": 1}, rel=0.25)
