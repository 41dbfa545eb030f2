"""Fixtures for the export tests."""

import pytest
from exported import export_rank, make_capture, report_jobs

from sim.harness import Host
from sim.system import wait_until


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    return make_capture(tmp_path_factory.mktemp("capture") / "run.msbpf", rank=3)


@pytest.fixture(scope="session")
def job(capture):
    """What the report says of the capture's job."""
    return report_jobs(capture)[0]


@pytest.fixture(scope="session")
def rank(capture, tmp_path_factory):
    return export_rank(capture, tmp_path_factory.mktemp("ascend"))


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A simulated job with task times and channels: its capture, its report and its export."""
    folder = tmp_path_factory.mktemp("device")
    with Host() as simulated:
        job = simulated.start("train", "--steps", 12, "--all-reduce-us", 2000, "--mstx", gate=True)
        recording = simulated.start_recording(
            *("-p", job.pid, "--task-time", "--hbm-ddr", "--pcie"),
            *("--aic-metrics", "ArithmeticUtilization"),
            capture=folder / "run.msbpf",
        )
        wait_until(lambda: len(simulated.counters.channels("start")) >= 5, "the channels")
        job.release()
        result = recording.wait()
    return result.capture, result.report, export_rank(result.capture, folder)
