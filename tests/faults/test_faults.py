"""One planted fault for each cause. `python -m faults` runs them all, and measures their time."""

import os

import pytest

from faults.cases import CASES
from faults.trial import check, plant, reported_job
from sim.harness import Host


@pytest.mark.parametrize(
    ("name", "queue"),
    [
        ("daemon", "spinning"),
        ("noisy_daemon", "on"),
        ("omp_pool", "on"),
        ("shared_core", "off"),
        ("quota", "on"),
        ("softirq", "off"),
        ("reclaim", "off"),
        ("log_pipe", "on"),
        ("loader_with_relay", "spinning"),
        ("loader_preempted", "off"),
        ("gil", "on"),
        ("pthread_mutex", "spinning"),
        ("gc", "off"),
        ("hidden_syncs", "off"),
        ("copy", "on"),
        ("alloc", "off"),
        ("compile", "on"),
        ("forwarder", "off"),
        ("graph_update", "off"),
        ("launch_bound", "off"),
        ("sleep+daemon", "on"),
        ("healthy", "off"),
        ("hidden_loader", "on"),
    ],
)
def test_names_the_planted_fault(name, queue, tmp_path):
    check(CASES[name], queue, tmp_path)


def test_probe_times_and_blames_a_native_function(tmp_path):
    script = tmp_path / "native.py"
    script.write_text(
        "import npu\n"
        "npu.init()\n"
        "add = npu.Operator('aclnnAdd')\n"
        "for _ in npu.steps(10):\n"
        "    npu.native_work(40_000)\n"
        "    npu.native_work(1)\n"
        "    add()\n"
    )
    with Host() as host:
        job = host.start(script, gate=True, task_queue=0)
        probe = ("--probe", "libnpu_sim.so:session_spin", "--probe-threshold", "30ms")
        report = host.record("-p", job.pid, *probe, release=[job]).job
    (timed,) = report["probes"]
    # The first call is over before the first submission, and the short ones are left out.
    assert (timed["name"], timed["count"]) == ("session_spin", 9)
    assert timed["total_ns"] >= 9 * 40e6
    culprits = {cause["cause"]: cause["culprit"] for cause in report["causes"]}
    assert culprits["host_code"].startswith("session_spin")


def test_advice_names_the_cpu_and_the_threads_mask(tmp_path):
    capture = tmp_path / "fault.msbpf"
    job = reported_job(capture, plant(CASES["daemon"], "off", capture)["pid"])
    home = min(os.sched_getaffinity(0))
    assert f"was preempted on CPU {home} by logshipper" in job["causes"][0]["advice"]
    (thread,) = job["placement"]["threads"]
    assert (thread["cpus"], thread["affinity"], thread["migrations"]) == ([home], [home], 0)
    assert job["placement"]["idle_cpus"] is not None
