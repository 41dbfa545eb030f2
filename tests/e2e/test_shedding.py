"""What becomes of a recording once --max-overhead has removed probes."""

from sim.system import wait_until

NO_ROOM = ["--max-overhead", 0.01]


def test_a_schedule_ends_with_the_probes_that_its_steps_need(host):
    job = host.start("train", "--step-ms", 20, task_queue=0)
    result = host.record("-p", job.pid, "--active", 10_000, *NO_ROOM, timeout=25)
    assert result.status == 0
    assert "Steps can no longer be found" in result.stderr
    assert any("Steps can no longer be found" in note for note in result.report["notes"])
    assert {step["submissions"] for step in result.job["steps"]} == {100}
    assert result.job["verdict"] == "host_bound"


def test_a_schedule_by_a_step_probe_goes_on_without_sends(host):
    job = host.start("train", "--step-ms", 20, task_queue=0)
    probe = ["--step-probe", "libruntime.so:rtStreamSynchronizeWithTimeout"]
    recording = host.start_recording("-p", job.pid, "--active", 10_000, *probe, *NO_ROOM)
    wait_until(lambda: "for sends were shed" in recording.stderr, "the send probe to be shed")
    job.wait_for_steps(len(job.truth().steps) + 30)
    result = recording.interrupt()
    assert "no longer be found" not in result.stderr
    assert sum(not step["submissions"] for step in result.job["steps"]) >= 25
