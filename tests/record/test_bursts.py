"""Jobs that are over --max-overhead: what is known between bursts, and what brings one."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest

from sim import events, product
from sim.system import favoured, wait_until

# A hit costs 0.5 to 1.6 us, by the machine. Each budget here is too small for the cheapest.
# This one is too little for any burst but the first.
NO_ROOM = ["--max-overhead", 0.01]
SENDS, SYNCS, MARKS, STACKS = 1, 2, 16, 128
OBSERVED, NOT_ASKED, UNAVAILABLE, RATIONED = range(4)

# It does what the file says, once, and then removes it.
OBEDIENT = """
    import pathlib, threading
    npu.init()
    names = ["Embedding", *["Matmul", "Add", "Gelu"] * 16, "ApplyAdamW"]
    operators = [npu.Operator(f"aclnn{{name}}", 200) for name in names]
    orders = pathlib.Path("{orders}")
    def nap():
        time.sleep(0.3)
    def compute():
        npu.host_work(300_000)
    def nap_in_a_new_thread():
        thread = threading.Thread(target=lambda: (npu.host_work(40_000), nap(), npu.synchronize(0)))
        thread.start()
        thread.join()
    def grow():
        operators[1:1] = operators[1:4] * 4
    for _ in npu.steps():
        if orders.exists():
            globals()[orders.read_text()]()
            orders.unlink()
        for operator in operators:
            operator()
        {ending}
"""


def run_steps(job, count):
    job.wait_for_steps(len(job.truth().steps) + count)


def start_obedient(host, ending="npu.synchronize(0)", **settings):
    script = host.script(OBEDIENT.format(orders=host.folder / "orders", ending=ending))
    return host.start(script, wrapper=favoured(-10), **settings)


def order(host, what):
    draft, orders = host.folder / "draft", host.folder / "orders"
    draft.write_text(what)
    draft.rename(orders)
    wait_until(lambda: not orders.exists(), f"the job to {what}")


def depths(job):
    return [depth for depth, _ in itertools.groupby(step["depth"] for step in job["steps"])]


def check_steps(reported, truth, submissions):
    steps = reported["steps"]
    assert {step["submissions"] for step in steps} == {submissions}
    assert all(one["end_ns"] == next["start_ns"] for one, next in itertools.pairwise(steps))
    sent = truth.submissions_between(steps[0]["start_ns"], steps[-1]["end_ns"])
    assert len(steps) == round(sent / submissions)


@pytest.mark.parametrize(
    ("chip", "sync", "task_queue"), [("910B", 0, 0), ("910B", 1, 1), ("310P", 1, 0)]
)
def test_steps_and_counts_are_exact_between_bursts(make_host, chip, sync, task_queue):
    host = make_host(chip)
    job = host.start("loop", "--sync", sync, task_queue=task_queue, gate=True)
    recording = host.start_recording("-p", job.pid, *NO_ROOM)
    job.release()
    recording.wait_for_light_depth()
    run_steps(job, 200)
    result = recording.interrupt()
    reported, truth = result.job, job.stop()
    assert depths(reported) == ["full", "light"]
    check_steps(reported, truth, 100)
    assert {step["launches"] for step in reported["steps"]} == {100}
    assert reported["verdict"] == "host_bound"
    assert reported["coverage"]["sends"] == pytest.approx(
        reported["coverage"]["syscalls"], abs=0.05
    )
    assert "Operators, estimated from the bursts" in result.stdout
    (optimizer,) = (each for each in reported["operators"] if each["name"] == "aclnnApplyAdamW")
    assert optimizer["seen"] < optimizer["count"] == pytest.approx(len(reported["steps"]), rel=0.05)


def has_breakpoints(job):
    """On the function that sends."""
    maps = Path(f"/proc/{job.pid}/maps").read_text().splitlines()
    line = next(line for line in maps if "r-xp" in line and "_hal.so" in line)
    addresses, _, offset, *_, path = line.split()
    symbols = subprocess.check_output(["nm", "--dynamic", "--print-size", path], text=True)
    found = next(line for line in symbols.splitlines() if line.endswith(" halSqTaskSend"))
    at, size = (int(number, 16) for number in found.split()[:2])
    base = int(addresses.partition("-")[0], 16) - int(offset, 16)
    with open(f"/proc/{job.pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, base + at) != Path(path).read_bytes()[at : at + size]


def wait_for_depths(job, *depths):
    for depth in depths:
        wait_until(
            lambda full=depth == "full": has_breakpoints(job) == full, f"the {depth} depth", 20
        )


def test_bursts_come_again_and_miss_no_submission(host):
    # With no sync, steps are followed by the queue's readings, which this job must not hold up.
    jobs_cpu, own_cpu = host.split_cpus()
    job = host.start("loop", task_queue=0, gate=True, wrapper=[*favoured(-10), *jobs_cpu])
    recording = host.start_recording("-p", job.pid, "--max-overhead", 0.7, wrapper=own_cpu)
    job.release()
    recording.wait_for_light_depth()
    wait_for_depths(job, "light", "full", "light")
    run_steps(job, 50)
    truth = job.stop()
    reported = recording.wait().job
    assert depths(reported)[:4] == ["full", "light", "full", "light"]
    check_steps(reported, truth, 100)
    # The job's last tasks go with its queue before that is read again.
    assert truth.submissions - 200 < reported["submissions"] <= truth.submissions
    assert reported["cost"]["measured_slowdown"] is not None


@pytest.mark.parametrize(
    ("stall", "cause", "where"),
    [
        ("nap", "sleep", "nap ("),
        ("compute", "host_code", "host_work ("),
        ("nap_in_a_new_thread", "sleep", "nap ("),
    ],
)
@pytest.mark.parametrize("task_queue", [0, 1])
def test_one_stall_between_bursts_has_its_line(host, stall, cause, where, task_queue):
    job = start_obedient(host, task_queue=task_queue)
    recording = host.start_recording("-p", job.pid, *NO_ROOM)
    recording.wait_for_light_depth()
    run_steps(job, 10)
    order(host, stall)
    run_steps(job, 10)
    reported = recording.interrupt().job
    first, slowest = reported["causes"][0], max(reported["steps"], key=lambda s: s["starved_ns"])
    assert (first["cause"], first["where"][: len(where)]) == (cause, where)
    assert slowest["depth"] == "light"
    assert slowest["host_ns"][cause] == pytest.approx(0.3e9, rel=0.1)
    assert slowest["starved_ns"] > 0.27e9
    assert "slow" in slowest


@pytest.mark.parametrize("task_queue", [0, 1])
def test_a_job_with_a_thread_for_each_step_keeps_its_cause(host, task_queue):
    script = host.script(
        """
        import threading
        npu.init()
        operators = [npu.Operator(f"aclnn{name}") for name in ("Embedding", "Add", "ApplyAdamW")]
        def step():
            time.sleep(0.05)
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
    job = host.start(script, task_queue=task_queue, wrapper=favoured(-10))
    recording = host.start_recording("-p", job.pid, *NO_ROOM)
    recording.wait_for_light_depth()
    run_steps(job, 15)
    reported = recording.interrupt().job
    assert [line["where"][:6] for line in reported["causes"][0]["lines"]] == ["step ("]
    light = [step for step in reported["steps"] if step["depth"] == "light"]
    assert statistics.median(step["host_ns"].get("sleep", 0) for step in light) > 0.04e9


@pytest.mark.parametrize("ending", ["npu.synchronize(0)", "time.sleep(0.012)"])
def test_a_new_pattern_brings_a_burst_that_learns_it(host, ending):
    job = start_obedient(host, ending, task_queue=0)
    recording = host.start_recording("-p", job.pid, "--max-overhead", 0.2)
    recording.wait_for_light_depth()
    wait_for_depths(job, "light")
    order(host, "grow")
    wait_for_depths(job, "full", "light")
    run_steps(job, 30)
    last = recording.interrupt().job["steps"][-20:]
    assert {(step["depth"], step["submissions"]) for step in last} == {("light", 62)}


def test_a_schedule_keeps_fully_probed_steps_and_waits_lightly(host):
    job = host.start("loop", "--sync", 1, task_queue=0)
    result = host.record("-p", job.pid, "--wait", 700, "--active", 200, *NO_ROOM)
    assert "now come in bursts" in result.stderr
    kept = result.job["steps"]
    assert [(step["depth"], step["launches"]) for step in kept] == [("full", 100)] * 200
    assert kept[0]["index"] == 700


def test_waits_for_a_peer_and_the_slow_rank_are_known_between_bursts(host):
    common = ("--step-ms", 10, "--device-us", 20, "--all-reduce-us", 200)
    jobs = [
        host.start(
            "train",
            *common,
            "--stall-ms",
            20 * rank,
            rank=rank,
            world_size=2,
            device=rank,
            task_queue=0,
            wrapper=favoured(-10),
        )
        for rank in range(2)
    ]
    recording = host.start_recording("-p", f"{jobs[0].pid},{jobs[1].pid}", *NO_ROOM)
    wait_until(lambda: recording.stderr.count("in bursts") == 2, "both to be rationed")
    run_steps(jobs[0], 40)
    waiting, slow = recording.interrupt().report["jobs"]
    assert (waiting["verdict"], slow["causes"][0]["cause"]) == ("waiting_for_peer", "sleep")
    light = [step for step in waiting["steps"] if step["depth"] == "light"]
    assert sum(step["communication_ns"] for step in light) / len(light) == pytest.approx(
        20e6, rel=0.3
    )


def coverage(capture, pid, source):
    """The reasons that were stored for it, in order."""
    changes = (
        each.fields("QII") for each in events.read(capture, events.COVERAGE) if each.pid == pid
    )
    return [reason for _, sources, reason in changes if sources & source]


def test_many_syncs_are_probed_only_in_bursts_and_stay_the_cause(host):
    """The job is mostly in a sync, so it is in one when that probe goes."""
    script = host.script(
        """
        npu.init()
        names = ["Embedding", *["Matmul", "Add"] * 3, "ApplyAdamW"]
        operators = [npu.Operator(f"aclnn{name}", 700) for name in names]
        for _ in npu.steps():
            for operator in operators:
                npu.host_work(300)
                operator()
                npu.synchronize(0)
        """
    )
    job = host.start(script, task_queue=0, wrapper=favoured(-10))
    recording = host.start_recording("-p", job.pid, *NO_ROOM)
    recording.wait_for_light_depth()
    run_steps(job, 300)
    result = recording.interrupt()
    assert max(call.fields("Q")[0] for call in events.read(result.capture, events.CALL)) < 1e9
    assert coverage(result.capture, job.pid, SYNCS) == [RATIONED]
    check_steps(result.job, job.truth(), 8)
    assert result.job["causes"][0]["cause"] == "sync"
    assert result.job["causes"][0]["ns"] > 0.7 * result.job["starved"]["ns"]


def test_only_the_job_over_the_limit_is_rationed(host):
    dear = host.start("loop", task_queue=0)
    cheap = host.start(
        "train", "--layers", 1, "--host-us", 10, "--stall-ms", 100, device=1, task_queue=0
    )
    recording = host.start_recording("-p", f"{dear.pid},{cheap.pid}", "--max-overhead", 0.7)
    recording.wait_for_light_depth()
    run_steps(cheap, 10)
    result = recording.interrupt()
    assert coverage(result.capture, dear.pid, SENDS)[0] == RATIONED
    assert not coverage(result.capture, cheap.pid, SENDS)
    # Every whole sleep has its line, also the one during which the tracepoints went.
    (reported,) = (job for job in result.report["jobs"] if job["pid"] == cheap.pid)
    # One whose wake-up the kernel left out is `unknown`.
    slept_ns = sum(step["host_ns"].get("sleep", 0) for step in reported["steps"][1:])
    whole = product.run(
        "report", result.capture, "--json", "--steps", f"1-{len(reported['steps']) - 1}"
    )
    (reported,) = (job for job in json.loads(whole.stdout)["jobs"] if job["pid"] == cheap.pid)
    assert reported["causes"][0]["lines"][0]["ns"] == pytest.approx(slept_ns, rel=0.02)


def test_coverage_tells_of_what_was_not_asked_for_and_of_a_late_library(host):
    library = next(host.ascend_root.rglob("libms_tools_ext.so"))
    (host.folder / "late").mkdir()
    late = shutil.copy(library, host.folder / "late")
    script = host.script(
        f"""
        import ctypes
        npu.init()
        operator = npu.Operator("aclnnAdd", 100)
        for index in npu.steps():
            if index == 2:
                ctypes.CDLL("{late}")
            operator()
            time.sleep(0.02)
        """
    )
    job = host.start(script, gate=True, task_queue=0)
    capture = host.record("-p", job.pid, "--duration", 1, "--no-stacks", release=[job]).capture
    assert coverage(capture, job.pid, STACKS) == [NOT_ASKED]
    assert coverage(capture, job.pid, MARKS) == [UNAVAILABLE, OBSERVED]
    assert not coverage(capture, job.pid, SYNCS)
