"""A job unlike the transformer: no embedding, SGD, a dropout's own stream, and .item()."""

import pytest

from real_torch import training

pytestmark = pytest.mark.timeout(func_only=True)

STEPS = 12


def test_counts_steps_and_verdicts(host):
    (job,) = training.start(host, "--model", "convnet")
    before = job.truth()
    recording = training.start_recording(host, "-p", job.pid)
    training.run_steps([job], STEPS, "--item")
    training.check_counts(recording.interrupt().job, before, job.truth(), STEPS)
    assert len({task.queue for task in job.truth().tasks}) == 2

    def main_job(*arguments):
        training.run([job], ("--item", *arguments))
        result = training.start_recording(host, "-p", job.pid, "--active", 1).wait()
        training.check_steps(result.job, training.truth_beyond(job))
        return result

    healthy = main_job("--device-us", 3000)
    assert healthy.job["verdict"] == "device_bound", healthy.stdout
    starved = main_job("--load-ms", 150)
    assert starved.job["verdict"] == "host_bound", starved.stdout
    assert starved.job["causes"][0]["cause"] == "input", starved.stdout
