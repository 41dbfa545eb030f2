"""The driver's list of queues may be cut off, incomplete or unreadable."""

import os
import signal

import pytest

from sim import product
from sim.product import starved_as_probed
from sim.system import wait_until

BUSY = ["--step-ms", 3, "--device-us", 600]
STARVED = ["--step-ms", 3, "--device-us", 300, "--stall-ms", 30]
QUEUE_LIST = "trs_core/ts_inst/dev0-ts0/hw_sq"


def start_used_job(host, *arguments):
    """Its queue has been used enough for driver 8.5 to cut off its text, unlike the graphs'."""
    job = host.start("train", *arguments, "--parked-graphs", 2, task_queue=0)
    job.wait_for_submissions(1100)
    text = (host.procfs / QUEUE_LIST).read_text()
    assert (text.count(" pid "), text.count("hw info")) == (3, 2)
    return job


def true_fraction(truth, job):
    steps = job["steps"] or job["windows"]
    return truth.starved_fraction(steps[0]["start_ns"], steps[-1]["end_ns"])


def procfs_with(host, *parts):
    """A view of the driver's files that has only these."""
    view = host.folder / "view"
    for part in parts:
        (view / part).parent.mkdir(parents=True, exist_ok=True)
        (view / part).symlink_to(host.procfs / part)
    return view


@pytest.mark.parametrize(("shape", "verdict"), [(BUSY, "device_bound"), (STARVED, "host_bound")])
@pytest.mark.parametrize("options", [[], ["--no-send-probe"]], ids=["sends", "no sends"])
def test_cut_off_text_does_no_harm(make_host, shape, verdict, options):
    host = make_host(driver="8.5")
    job = start_used_job(host, *shape)
    result = host.record("-p", job.pid, "--duration", 1.5, *options)
    assert result.job["verdict"] == verdict
    assert result.job["starved"]["source"] == "queue"
    assert starved_as_probed(result.job) == pytest.approx(
        true_fraction(job.stop(), result.job), abs=0.03
    )


def test_no_command_reads_a_summary(host):
    job = host.start("train")
    reads = host.procfs.parent / "summary_reads"
    assert host.record("-p", job.pid, "--active", 1).job["starved"]["source"] == "queue"
    for command in (["top", "--count", 1], ["doctor", "--bundle", host.folder / "bundle"]):
        assert product.run(*command, *host.driver_options).status == 0
    assert reads.read_text() == "0\n"
    next(host.procfs.glob("trs_core/proc/*/summary")).read_text()
    assert reads.read_text() == "1\n"


@pytest.mark.parametrize(
    "options",
    [["--active", 1], ["--duration", 1], ["--duration", 1, "--no-send-probe"]],
    ids=["one step", "all", "no sends"],
)
def test_a_queue_that_cannot_be_read_is_not_empty(make_host, options):
    host = make_host(driver="8.5")
    job = start_used_job(host, *BUSY)
    view = procfs_with(host, "trs_core")
    result = host.record("-p", job.pid, "--driver-procfs", view, *options)
    assert result.job["verdict"] in ("unknown", "device_bound")
    starved = result.job["starved"]
    assert starved["low"] - 0.01 <= true_fraction(job.stop(), result.job) <= starved["high"]


def test_a_queue_that_the_driver_does_not_list_is_not_empty(host):
    job = host.start("train", *BUSY, "--side-stream", task_queue=0, gate=True)
    view = procfs_with(host, "trs_core/proc", "trs_chan")
    (view / QUEUE_LIST).parent.mkdir(parents=True)
    _main, side = (host.procfs / QUEUE_LIST).read_text().split("\n\n", 1)
    (view / QUEUE_LIST).write_text(side)
    result = host.record("-p", job.pid, "--driver-procfs", view, "--duration", 1, release=[job])
    starved = result.job["starved"]
    assert result.job["verdict"] != "host_bound"
    assert starved["low"] - 0.01 <= true_fraction(job.stop(), result.job) <= starved["high"]


def test_time_in_which_the_queue_files_block_is_unknown(host):
    """The job is device-bound for as long as they answer, and starved afterwards."""
    flag = host.folder / "starve"
    script = host.script(
        f"""
        import os
        npu.init()
        kernel = npu.Operator("aclnnKernel")
        for _ in npu.steps(10**6):
            for _ in range(20):
                kernel(500)
            time.sleep(0.03 if os.path.exists("{flag}") else 0.009)
        """
    )
    job = host.start(script, task_queue=0)
    recording = host.start_recording("-p", job.pid)
    job.wait_for_submissions(job.submissions + 600)
    os.kill(host.driver.pid, signal.SIGSTOP)
    try:
        flag.touch()
        until = job.submissions + 800
        wait_until(lambda: job.submissions >= until, "40 starved steps")
    finally:
        os.kill(host.driver.pid, signal.SIGCONT)
    result = recording.interrupt()
    starved, true = result.job["starved"], true_fraction(job.stop(), result.job)
    assert true > 0.4
    assert starved["low"] <= true <= starved["high"]
    assert result.job["verdict"] != "device_bound"
    assert any("could be read" in note for note in result.report["notes"])
