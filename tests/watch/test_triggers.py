"""The captures that `watch` takes by itself."""

import math
import time

import pytest
from watching import descriptors_of, report_of, start_trainer

from sim.product import run

WINDOW_NS, WINDOW_SAMPLES = 10_000_000_000, 160


def has_probes(watch):
    return any(
        "bpf-" in target or "perf_event" in target for target in descriptors_of(watch.process.pid)
    )


@pytest.mark.parametrize("stall_ms", [60, 400])
def test_a_starved_job_is_captured_once_in_a_cool_down(host, start_watch, stall_ms):
    healthy = start_trainer(host, device=0)
    watch = start_watch("--on-starved", 35, "--capture-duration", 1)
    starved = start_trainer(host, "--stall-ms", stall_ms, device=1)

    (job,) = report_of(watch.until_saved(1))["jobs"]
    assert (job["pid"], job["verdict"]) == (starved.pid, "host_bound")
    assert job["causes"][0]["cause"] == "sleep"
    assert "first cause: sleep" in watch.stdout
    watch.until(lambda: time.monotonic_ns() > starved.truth().boundaries[1] + WINDOW_NS, "a window")
    watch.let_pass(1)
    assert watch.stderr.count("Capturing") == watch.metric("captures_total", trigger="starved") == 1
    assert not has_probes(watch)
    for each in (healthy, starved):
        truth = each.truth()
        share = truth.starved_fraction(truth.boundaries[-1] - WINDOW_NS, truth.boundaries[-1])
        noise = math.sqrt(max(share * (1 - share), 0.02) / WINDOW_SAMPLES)
        found = watch.metric("job_starved_ratio", pid=each.pid)
        assert found == pytest.approx(share, abs=3.5 * noise)


def test_pauses_and_idleness_are_not_captured_again_and_again(host, start_watch):
    watch = start_watch("--on-starved", 40, "--capture-duration", 1.5, "--cool-down", 0)
    idle = start_trainer(host, "--steps", 30, "--then", "idle", device=0)
    server = host.start("server", "--graphs", 100, device=1, release_thread=False)

    watch.until_said("pauses for lack of work")
    watch.let_pass(4)
    assert watch.stderr.count("Capturing") == watch.metric("false_alarms_total") == 1
    assert not list(watch.folder.glob("*.msbpf*"))
    assert watch.metric("job_state", pid=idle.pid, state="idle") == 1
    assert watch.metric("job_paused_ratio", pid=server.pid) > 0.5


def test_a_hang_is_captured_once(host, start_watch):
    options = ("--on-hang", 2, "--cool-down", 0)
    watches = [start_watch(*options, "--capture-duration", 1), start_watch(*options, "--steps")]
    job = start_trainer(host, "--steps", 30, "--then", "hang")

    for watch in watches:
        assert report_of(watch.until_saved(1))["jobs"][0]["verdict"] == "stuck"
    # Only probes that were there before it know the call that it hangs in.
    assert "in rtDeviceSynchronize" in run("report", watches[1].saved[0]).stdout
    watches[0].let_pass(2)
    for watch in watches:
        assert len(watch.saved) == 1
        assert watch.metric("job_state", pid=job.pid, state="stuck") == 1


def test_one_stall_in_a_long_healthy_run_is_caught_with_its_cause(host, start_watch):
    watch = start_watch("--steps", "--on-slow-step", 6, "--history", 2, "--cool-down", 0)
    job = start_trainer(host, "--stall-step", 150, "--stall-ms", 300, device=0)
    server = host.start("server", "--graphs", 100, "--token-ms", 30, "--tokens", 5, device=1)

    watch.until(lambda: "more sleep" in watch.stdout, "the stall")
    report = report_of(watch.saved[-1])
    (found,) = (each for each in report["jobs"] if each["pid"] == job.pid)
    ((start_ns, end_ns),) = job.truth().notes["stall"]
    (slow,) = (step for step in found["steps"] if step["start_ns"] < end_ns <= step["end_ns"])
    assert slow["host_ns"]["sleep"] == pytest.approx(300e6, rel=0.05)
    assert found["causes"][0]["cause"] == "sleep"
    assert 2e9 <= start_ns - found["steps"][0]["start_ns"] + 0.1e9 < 4e9
    assert "aclnnMatmul" in {operator["name"] for operator in found["operators"]}
    assert has_probes(watch)
    assert f"(pid {server.pid}," not in watch.stderr


def test_a_long_prefill_is_no_slow_step(host, start_watch):
    watch = start_watch("--steps", "--on-slow-step", 4, "--max-overhead", 100)
    shape = "--token-ms", 30, "--prefill-tokens", 6, "--duty", 0.9, "--sync-tokens"
    host.start("server", "--graphs", 100, *shape)
    watch.until(lambda: (watch.metric("job_steps_total") or 0) > 80, "seven requests")
    assert "times its median" not in watch.stderr


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--on-slow-step", 2], "needs --steps"),
        (["--on-starved", 0.3], "--on-starved"),
        (["--steps", "--on-slow-step", 1], "--on-slow-step"),
        (["--storage-limit", "lots"], "512KB"),
        (["--metrics-file", "/"], "no plain file"),
        (["--config", __file__], "give the folder"),
        (["-a", "-p", 1], "only one of"),
    ],
)
def test_wrong_usage(host, arguments, remedy):
    result = run("watch", *host.driver_options, *arguments, cwd=host.folder)
    assert result.status == 2
    assert remedy in result.stderr


def test_a_stall_just_before_the_job_ends_is_caught(host, start_watch):
    job = start_trainer(host, "--steps", 43, "--stall-step", 40, "--stall-ms", 300, gate=True)
    watch = start_watch("-p", job.pid, "--steps", "--on-slow-step", 6, "--cool-down", 0)
    job.release()
    result = watch.wait()
    assert result.status == 0
    assert "more sleep" in result.stdout
