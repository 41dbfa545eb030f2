"""A few recordings of unlike jobs, which the tests here analyse again and again."""

import pytest

from sim.harness import Host

JOBS = {
    "host_bound": (["--step-ms", 20, "--device-us", 60], 1),
    "device_bound": (["--step-ms", 4, "--device-us", 300], 1),
    "far_ahead": (["--step-ms", 4, "--device-us", 300, "--sync", "none"], 0),
    "collectives": (["--step-ms", 10, "--device-us", 40, "--all-reduce-us", 500], 1),
}


@pytest.fixture(scope="session", params=JOBS)
def capture(request, tmp_path_factory):
    arguments, task_queue = JOBS[request.param]
    path = tmp_path_factory.mktemp("captures") / f"{request.param}.msbpf"
    with Host() as host:
        # Samples that stop the sender are no fair ones, and leave bounds too wide to compare.
        jobs_cpu, own_cpu = host.split_cpus()
        job = host.start("train", *arguments, task_queue=task_queue, wrapper=jobs_cpu)
        job.wait_for_steps(3)
        recording = host.start_recording("-p", job.pid, wrapper=own_cpu)
        job.wait_for_steps(len(job.truth().steps) + 50)
        path.write_bytes(recording.interrupt().capture.read_bytes())
    return path
