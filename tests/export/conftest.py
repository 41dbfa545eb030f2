"""Fixtures for the export tests."""

import pytest
from exported import export_rank, make_capture, report_jobs

from sim.harness import Host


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


@pytest.fixture
def host():
    with Host() as simulated:
        yield simulated
