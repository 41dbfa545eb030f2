"""--sys-io, --host-sys, and the filters of marks."""

import csv

import pytest

from sim.product import run

TROUBLED = """
    npu.init()
    matmul = npu.Operator("aclnnMatmul", 1000)
    for step in npu.steps(12):
        with npu.mstx_range(f"step {step}"):
            matmul()
            npu.collective(250_000 if step == 7 else 60_000)
            if step == 7:
                time.sleep(0.1)
                npu.port_trouble("roce_retries", 1200)
                npu.port_trouble("pause_frames", 30)
            npu.synchronize()
"""
MARKED = """
    npu.init()
    early, matmul = npu.mstx_domain("early"), npu.Operator("aclnnMatmul", 100)
    for step in npu.steps(20):
        for name, domain in dict(plain=None, load="data", reduce="comm", old="early").items():
            with npu.mstx_range(name, domain):
                matmul()
                time.sleep(0.05 if (name, step) == ("load", 11) else 0.001)  # nap
"""


def rows(folder, name):
    with next(folder.rglob(name)).open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("chip", ["910B", "950"])
def test_a_burst_of_retries_lands_in_its_step(make_host, chip, tmp_path):
    host = make_host(chip)
    job = host.start(host.script(TROUBLED), gate=True)
    recording = host.start_recording("-p", job.pid, "--sys-io", "--host-sys")
    job.release()
    result = recording.wait()
    (burst,) = result.job["network"]["bursts"]
    assert (burst["step"], burst["roce_retries"], burst["pause_frames"]) == (7, 1200, 30)
    assert "1200 RoCE retries" in result.job["steps"][7]["slow"]
    assert "Step 7 had about 1200 RoCE retries and 30 pause frames" in result.stdout
    assert result.job["counters"]["nic_tx_bytes_per_s"] == pytest.approx(1e9, rel=0.05)

    usage = result.job["host_usage"]
    assert 0 < usage["job_resident_bytes"]["mean"] < usage["host_memory_used_bytes"]["mean"]
    assert 0 < usage["job_cpu_percent"]["mean"] < 200
    assert run("export", result.capture, "-o", tmp_path).status == 0
    assert max(float(row["Retries/s"]) for row in rows(tmp_path, "roce.csv")) > 1200
    (memory,) = rows(tmp_path, "host_mem_usage.csv")
    assert float(memory["Peak Used Memory(KB)"]) == usage["job_resident_bytes"]["max"] / 1024


def test_a_chip_with_no_port_says_so(make_host):
    host = make_host("310P")
    job = host.start("loop")
    result = host.record("-p", job.pid, "--sys-io", "--duration", 1)
    assert "network" not in result.job
    assert any("--sys-io has no counters" in note for note in result.report["notes"])


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ((), {"plain": "default", "load": "data", "reduce": "comm"}),
        (("--mstx-domain-include", "default, data"), {"plain": "default", "load": "data"}),
        (("--mstx-domain-exclude=data",), {"plain": "default", "reduce": "comm"}),
    ],
)
def test_domains_are_named_and_filtered(host, options, kept):
    job = host.start(host.script(MARKED), gate=True)
    result = host.record("-p", job.pid, "--max-overhead", 100, *options, release=[job])
    ranges = {each["name"]: each["domain"] for each in result.job["ranges"]}
    assert ranges == {**kept, "old": "domain 1"}
    assert ("its name is unknown" in result.stderr) == bool(options)


def test_texts_that_are_unknown_are_neither_pooled_nor_filtered(host):
    """Empty ones stand in for those that an old kernel cannot read."""
    script = """
        npu.init()
        matmul = npu.Operator("aclnnMatmul", 100)
        for step in npu.steps(5):
            with npu.mstx_range(""), npu.mstx_range("inner", ""):
                matmul()
                time.sleep(0.001)
            matmul()
    """
    job = host.start(host.script(script), gate=True)
    options = "--max-overhead", 100, "--mstx-domain-include", "default,data"
    result = host.record("-p", job.pid, *options, release=[job])
    ranges = {each["name"]: each["domain"] for each in result.job["ranges"]}
    assert ranges == {"inner": "domain 1"}


def test_the_slowest_range_is_explained(host):
    job = host.start(host.script(MARKED), gate=True)
    result = host.record("-p", job.pid, "--max-overhead", 100, release=[job])
    (load,) = (each for each in result.job["ranges"] if each["name"] == "load")
    assert load["count"] == 20
    assert load["median_ns"] < 25e6 < 50e6 <= load["total_ns"]
    assert 0.8 * load["total_ns"] < load["starved_ns"] <= load["total_ns"]
    text = run("report", result.capture, "--range", "load").stdout
    assert 'The slowest of 20 "load"' in text
    assert text.split("of it.\n")[1].split()[3] == "sleep"
    missing = run("report", result.capture, "--range", "lode")
    assert missing.status == 1
    assert "no whole range is called 'lode'" in missing.stderr
