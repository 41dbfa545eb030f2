"""Verdicts and starved time, against the simulator's truth."""

import pytest

from sim.product import starved_as_probed

DEVICE_BOUND = ["--step-ms", 3, "--device-us", 600]
STALLED = ["--step-ms", 3, "--device-us", 300, "--stall-ms", 20]


def true_fraction(truth, job):
    steps = job["steps"] or job["windows"]
    return truth.starved_fraction(steps[0]["start_ns"], steps[-1]["end_ns"])


def check_sums(job):
    assert sum(cause["ns"] for cause in job["causes"]) == job["starved"]["ns"]
    assert [c["ns"] for c in job["causes"]] == sorted(c["ns"] for c in job["causes"])[::-1]
    for step in job["steps"]:
        assert sum(step["host_ns"].values()) == step["end_ns"] - step["start_ns"]


@pytest.mark.parametrize(
    ("shape", "verdict", "headline"),
    [([], "host_bound", "host-bound, NPU starved for"), (DEVICE_BOUND, "device_bound", "device-")],
)
def test_the_main_job(host, shape, verdict, headline):
    job = host.start("train", *shape)
    job.wait_for_steps(2)
    # The machine may hold up any one step, which then truly is no longer device-bound.
    for attempt in range(5):
        result = host.record("-p", job.pid, "--active", 1, capture=host.folder / f"{attempt}.msbpf")
        truth = job.truth()
        if verdict == "host_bound" or true_fraction(truth, result.job) < 0.04:
            break
    assert result.status == 0
    (step,) = result.job["steps"]
    assert step["submissions"] == 100
    assert any(
        abs(step["end_ns"] - end) < (step["end_ns"] - step["start_ns"]) / 10
        for end in truth.boundaries
    )
    check_sums(result.job)
    starved = result.job["starved"]
    assert starved["source"] == "queue"
    assert starved["low"] - 0.01 <= true_fraction(truth, result.job) <= starved["high"] + 0.01
    assert result.job["verdict"] == verdict
    assert result.stdout.startswith(headline)
    table = "Operators" if verdict == "host_bound" else "Device time"
    for section in ("Timeline of step 0", table, "aclnnMatmul"):
        assert section in result.stdout


def test_attaching_in_a_stall_still_keeps_a_whole_step(host):
    job = host.start("train", "--step-ms", 5, "--stall-ms", 500)
    job.wait_for_steps(1)
    result = host.record("-p", job.pid, "--active", 1)
    (step,) = result.job["steps"]
    assert step["host_ns"]["sleep"] == pytest.approx(500e6, rel=0.02)


@pytest.mark.parametrize("chip", ["910B", "950", "310P"])
@pytest.mark.parametrize(
    ("shape", "verdict"),
    [([], "host_bound"), (STALLED, "host_bound"), (DEVICE_BOUND, "device_bound")],
)
def test_starved_share(make_host, chip, shape, verdict):
    host = make_host(chip)
    job = host.start("train", *shape, "--steps", 24, gate=True, task_queue=0)
    result = host.record("-p", job.pid, release=[job])
    truth = job.wait()
    check_sums(result.job)
    assert result.job["verdict"] == verdict
    # The stall that opens the first step comes before anything that shows the step.
    assert len(result.job["steps"]) == 24 - (shape == STALLED)
    assert starved_as_probed(result.job) == pytest.approx(
        true_fraction(truth, result.job), abs=0.04
    )


@pytest.mark.parametrize(
    "shape",
    [
        [],
        STALLED,
        DEVICE_BOUND,
        [*DEVICE_BOUND, "--sync", "none"],
        [*STALLED, "--side-stream"],
        [*STALLED, "--sync", "event"],
        ["--step-ms", 20, "--device-us", 300, "--sync-layers", "--sync", "item"],
    ],
    ids=["host", "stalled", "device", "no sync", "two streams", "event sync", "many syncs"],
)
def test_without_queue_state_the_truth_is_inside_the_bounds(make_host, shape):
    host = make_host(depth=256)
    job = host.start("train", *shape, "--steps", 10, gate=True)
    result = host.record("-p", job.pid, "--activities", "cpu", release=[job], procfs=False)
    truth, starved = job.wait(), result.job["starved"]
    true = truth.starved_fraction(truth.tasks[0].sent_ns, result.job["steps"][-1]["end_ns"])
    assert starved["source"] == "syncs"
    assert starved["low"] - 0.002 <= true <= starved["high"] + 0.002
    assert any("syncs prove" in note for note in result.report["notes"])
    right = "host_bound" if true >= 0.1 else "device_bound"
    assert result.job["verdict"] in ({"host_bound"} if shape == STALLED else {right, "unknown"})


def test_queue_counters_stand_in_for_the_send_probe(host):
    job = host.start("train", *STALLED, task_queue=0)
    result = host.record("-p", job.pid, "--no-send-probe", "--duration", 1.2)
    truth = job.stop()
    assert result.job["verdict"] == "host_bound"
    assert result.job["causes"][0]["cause"] == "sleep"
    assert starved_as_probed(result.job) == pytest.approx(
        true_fraction(truth, result.job), abs=0.06
    )
    assert result.job["submissions"] > 1000


@pytest.mark.parametrize(("then", "verdict"), [("idle", "idle"), ("hang", "stuck")])
@pytest.mark.parametrize("attached", ["before", "after"])
def test_a_silent_job_ends_the_run(host, then, verdict, attached):
    arguments = ["--steps", 1, "--step-ms", 5, "--then", then, "--parked-graphs", 20]
    job = host.start("train", *arguments, gate=attached == "before")
    if attached == "after":
        job.wait_for_submissions(100 + (then == "hang"))
    result = host.record(
        "-p",
        job.pid,
        "--active",
        5,
        "--idle-timeout",
        1,
        release=[job] if attached == "before" else [],
    )
    assert result.status == 0
    assert result.job["verdict"] == verdict
    assert result.stdout.startswith(verdict)
    waits = {wait["thread"]: wait["state"] for wait in result.job["waits"]}
    assert "eventfd" in waits["acl_thread"]
    assert "Where each thread is" in result.stdout
    if (then, attached) == ("hang", "before"):
        assert any("Synchronize" in state for state in waits.values())


def test_a_job_that_goes_silent_is_idle_before_any_timeout(host):
    job = host.start("train", "--steps", 20, "--step-ms", 5, "--then", "idle", gate=True)
    result = host.record("-p", job.pid, "--duration", 4, release=[job])
    assert result.job["verdict"] == "idle"
    assert "no progress for the last" in result.stdout.splitlines()[0]
    assert result.job["starved"]["fraction"] > 0.8
    assert result.job["causes"][0]["cause"] == "sleep"
    assert any("sleeping" in wait["state"] for wait in result.job["waits"])


def test_a_server_between_requests_is_not_starved(host):
    job = host.start("server", "--requests", 5, gate=True)
    result = host.record("-p", job.pid, release=[job])
    assert result.job["verdict"] == "device_bound"
    assert result.job["no_work_ns"] > 2 * result.job["active_ns"]
    assert result.job["step_time"]["median_ns"] == pytest.approx(10e6, rel=0.2)
    check_sums(result.job)


@pytest.mark.parametrize("options", [(), ("--sync-tokens",)], ids=["a_step_ahead", "in_step"])
def test_a_prefill_is_a_kind_of_step_and_no_slow_one(host, options):
    job = host.start("server", "--requests", 5, *options, gate=True)
    result = host.record("-p", job.pid, "--max-overhead", 100, release=[job])
    decode, prefill = result.job["step_kinds"]
    assert (decode["name"], prefill["name"]) == ("decode", "prefill")
    assert prefill["count"] in (4, 5)
    assert not options or prefill["median_ns"] > 1.5 * decode["median_ns"]
    steps = result.job["steps"]
    near = [each for at, step in enumerate(steps) if step["kind"] for each in steps[at : at + 2]]
    assert not any("more device_wait" in step.get("slow", "") for step in near)


# Step 7 has new shapes too, but it is the host that takes longer.
ONE_ATTENTION_FOR_BOTH = """
    def layers(shape, device_us):
        names = "aclnnMatmul", "aclnnFusedInferAttentionScore"
        return [npu.Operator(name, device_us, kernel=name + shape) for name in names] * 10

    npu.init()
    decode, prefill, new = layers("_1", 1000), layers("_512", 4000), layers("_2", 1000)
    for step, _ in zip(range(30), npu.steps()):
        for operator in prefill if step % 10 == 3 else new if step == 7 else decode:
            operator()
        time.sleep(0.1 * (step == 7))
        npu.synchronize()
"""


def test_a_prefill_with_the_operators_of_a_decode_is_no_slow_step(host):
    job = host.start(host.script(ONE_ATTENTION_FOR_BOTH), gate=True, task_queue=0)
    report = host.record("-p", job.pid, "--max-overhead", 100, release=[job]).job
    usual, larger = report["step_kinds"]
    assert (usual["name"], larger["name"], larger["count"]) == ("usual shapes", "larger shapes", 3)
    assert larger["median_ns"] == pytest.approx(80e6, rel=0.1)
    slow = [step for step in report["steps"] if "slow" in step]
    assert any("more sleep" in step["slow"] for step in slow)
    assert not any(step["kind"] for step in slow)


@pytest.mark.parametrize("last", ["aclnnArgMax", "aclnnApplyAdamW"])
def test_the_same_kernels_that_take_longer_are_a_prefill_only_in_a_server(host, last):
    script = f"""
        npu.init()
        names = ("aclnnMatmul", "aclnnFusedInferAttentionScore") * 10 + ("{last}",)
        operators = {{name: npu.Operator(name) for name in names}}
        for step, _ in zip(range(20), npu.steps()):
            for name in names:
                operators[name](4000 if step % 7 == 3 else 1000)
            npu.synchronize()
        """
    job = host.start(host.script(script), gate=True, task_queue=0)
    report = host.record("-p", job.pid, "--max-overhead", 100, release=[job]).job
    long_ones = [step for step in report["steps"] if step["end_ns"] - step["start_ns"] > 80e6]
    assert len(long_ones) == 3
    if last == "aclnnArgMax":
        assert {report["step_kinds"][step["kind"]]["name"] for step in long_ones} == {
            "longer kernels"
        }
        assert not any("slow" in step for step in long_ones)
    else:
        assert all("slow" in step for step in long_ones)


def test_a_real_stall_in_a_server_is_found(host):
    job = host.start("server", "--requests", 5, "--stall-ms", 300, gate=True)
    result = host.record("-p", job.pid, release=[job])
    (stall,) = job.wait().notes["stall"]
    assert result.job["longest_gaps"][0]["starved_ns"] == pytest.approx(stall.ns, rel=0.1)
    assert any(
        s["start_ns"] < stall.end_ns < s["end_ns"] and "slow" in s for s in result.job["steps"]
    )


def test_parked_queues_are_not_sampled(host):
    """Each sample is one line in the capture, so 1,800 queues would show in its size."""
    job = host.start("train", "--parked-graphs", 1800, "--steps", 20, gate=True, task_queue=0)
    result = host.record("-p", job.pid, release=[job])
    assert result.job["verdict"] == "host_bound"
    assert result.job["starved"]["samples"] > 100
    assert result.capture.stat().st_size < 100_000


@pytest.mark.parametrize(("load_ms", "verdict"), [(1, "device_bound"), (40, "host_bound")])
def test_data_sinking(host, load_ms, verdict):
    job = host.start("sink", "--load-ms", load_ms, "--sink-size", 500)
    job.wait_for_steps(8)
    result = host.record("-p", job.pid, "--duration", 1)
    assert result.job["step_source"] == "marker"
    assert result.job["step_time"]["median_ns"] == pytest.approx(max(load_ms, 20) * 1e6, rel=0.2)
    assert result.job["verdict"] == verdict
    if verdict == "host_bound":
        assert result.job["causes"][0]["cause"] == "input"


def test_data_sinking_without_its_probe_is_unknown(host):
    library = next(host.ascend_root.rglob("libacl_tdt_channel.so"))
    hidden = library.with_name("libhidden.so")
    library.rename(hidden)
    library.symlink_to(hidden)
    job = host.start("sink", "--load-ms", 40, "--sink-size", 500)
    job.wait_for_steps(2)
    result = host.record("-p", job.pid, "--duration", 2)
    assert result.job["verdict"] == "unknown"
    assert any("acltdtSendTensor" in note for note in result.report["notes"])
