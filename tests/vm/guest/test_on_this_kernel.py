"""What may differ from kernel to kernel, or needs a machine of its own. Runs in the guest."""

import os
import stat
from pathlib import Path

import pytest
from character_devices import CuseHost

from sim import product
from sim.product import operator_counts

# Emulation is slow, so the C job stands in wherever Python is not the point.
LOOP = ("loop", "--rate", 2000, "--layers", 2)
KERNEL = tuple(int(part) for part in os.uname().release.split(".")[:2])


@pytest.fixture
def host():
    with CuseHost() as made:
        yield made


def test_a_step_is_explained_amid_the_switches_of_release_thread(host):
    """Other jobs go without that thread here, as init.sh says."""
    job = host.start("train", "--layers", 2, "--step-ms", 10, "--stall-ms", 40, release_thread=True)
    result = host.record("-p", job.pid, "--active", 1)
    assert result.status == 0, result.stderr
    (step,) = result.job["steps"]
    assert step["submissions"] == 20, result.stdout
    assert result.job["verdict"] == "host_bound", result.stdout
    assert result.job["starved"]["source"] == "queue"
    assert result.job["causes"][0]["cause"] == "sleep"
    truth = job.stop().starved_fraction(step["start_ns"], step["end_ns"])
    assert result.job["starved"]["fraction"] == pytest.approx(truth, abs=0.15)
    assert "/sys/kernel/tracing" not in Path("/proc/mounts").read_text()


@pytest.mark.parametrize(("chip", "libraries"), [("910B", None), ("950", "endbr"), ("310P", None)])
def test_two_jobs_on_the_same_libraries_have_each_launch_counted_once(chip, libraries):
    with CuseHost(chip, libraries=libraries) as host:
        jobs = [host.start(*LOOP, "--steps", n, gate=True, device=n) for n in (3, 4)]
        result = host.record("-p", ",".join(str(job.pid) for job in jobs), release=jobs)
        assert result.status == 0, result.stderr
        assert result.report["lost_events"] == 0
        reported = {entry["pid"]: entry for entry in result.report["jobs"]}
        for job in jobs:
            truth = job.wait()
            assert reported[job.pid]["submissions"] == truth.submissions
            assert operator_counts(reported[job.pid]) == truth.operators


@pytest.mark.parametrize(("major", "is_driver"), [("hisi_davinci_intf", True), ("gadget", False)])
def test_a_node_of_any_name_is_known_by_its_major(major, is_driver):
    # With no send symbols and no queue files, only the ioctls can show a submission.
    with CuseHost(mode="kio", libraries="hidden", node="widget", major=major) as host:
        assert stat.S_ISCHR((host.folder / "driver/dev/widget").stat().st_mode)
        # It stays, as a descriptor can be looked up only while its process lives.
        script = ("train", "--layers", 1, "--step-ms", 5, "--steps", 3, "--then", "idle")
        job = host.start(*script, gate=True)
        run = host.start_recording("-p", job.pid, procfs=False)
        job.release()
        job.wait_for_steps(3)
        counted = sum(entry["submissions"] for entry in run.interrupt().report["jobs"])
        assert counted == (job.submissions if is_driver else 0)


def test_a_cgroup_v2_quota_is_named(host):
    job = host.start(*LOOP, "--steps", 15, gate=True)
    group = Path("/sys/fs/cgroup/tight")
    group.mkdir()
    (group / "cpu.max").write_text("20000 100000")
    (group / "cgroup.procs").write_text(str(job.pid))
    result = host.record("-p", job.pid, release=[job])
    assert result.job["causes"][0]["cause"] == "throttled", result.stdout
    assert "tight" in result.job["causes"][0]["culprit"]


def test_a_memlock_limit_that_cannot_be_raised_matters_only_before_5_11(host):
    job = host.start(*LOOP, "--steps", 1, gate=True)
    limited = ("sh", "-c", 'ulimit -l 64; exec setpriv --bounding-set -sys_resource "$@"', "sh")
    result = host.record("-p", job.pid, release=[job], wrapper=limited)
    if KERNEL < (5, 11):
        assert result.status == 1
        assert "ulimit -l" in result.stderr
    else:
        assert result.job["submissions"] == job.wait().submissions


def test_doctor_knows_whether_the_probes_can_read_user_memory():
    """The emulated aarch64 CPU has PAN and UAO, and these kernels have no backported helpers."""
    (line,) = (line for line in product.run("doctor").stdout.splitlines() if "user memory" in line)
    cannot = KERNEL < (5, 5) and os.uname().machine == "aarch64"
    assert line.split()[0] == ("gap" if cannot else "ok")


def test_a_collection_is_found_with_its_line(host):
    script = host.script(
        """
        import gc
        def collect():
            gc.collect()
        npu.init()
        kernel = npu.Operator("aclnnKernel")
        kept = [[] for _ in range(100_000)]
        for _ in npu.steps(6):
            kernel(100)
            collect()
        """
    )
    job = host.start(script, gate=True, task_queue=0)
    result = host.record("-p", job.pid, "--with-stack", release=[job])
    assert result.job["causes"][0]["cause"] == "gc", result.stdout
    assert result.job["causes"][0]["where"].startswith("collect (")


def test_waits_are_told_apart_with_no_system_call_tracepoint(host):
    """Each step has a new thread, so only the scheduler's probe ever finds its registers."""
    script = host.script(
        """
        import threading
        npu.init()
        operators = [npu.Operator(f"aclnn{name}") for name in ("Embedding", "Add", "ApplyAdamW")]
        def step():
            time.sleep(0.1)
            for operator in operators:
                operator()
            npu.synchronize(0)
        for _ in npu.steps():
            npu.mstx_mark("step")
            thread = threading.Thread(target=step)
            thread.start()
            thread.join()
        """
    )
    job = host.start(script, task_queue=0)
    recording = host.start_recording("-p", job.pid, "--max-overhead", 0.01, "--no-stacks")
    recording.wait_for_light_depth()
    job.wait_for_steps(len(job.truth().steps) + 10)
    reported = recording.interrupt().job
    last = reported["steps"][-5:]
    assert {step["depth"] for step in last} == {"light"}
    assert min(step["host_ns"].get("sleep", 0) for step in last) > 0.08e9, last
