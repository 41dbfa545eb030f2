"""Simulated hosts for all tests, and their supervision on a sanitized build.

On a build with ASan and UBSan, any report from any process fails the test that was running.

tests/fuzz/sanitizer_reports.c sends the reports here, so they count even where a test expects a
failure, discards stderr or kills the process.
"""

import contextlib
import os
import shutil
import time
from pathlib import Path

import pytest

from sim.harness import Host
from sim.system import BUILD, wait_until

NAMING_FILE = BUILD / "sanitizer-reports.txt"
REPORTS = Path(NAMING_FILE.read_text()) if NAMING_FILE.exists() else None

# By the start of a test's id.
SKIPPED_WHEN_SANITIZED = {
    "tests/install/": "the packages and the fresh clone are builds of their own",
    "tests/watch/test_soak.py": "ASan holds on to freed memory, so memory cannot stay flat",
    "tests/vm/test_kernels.py::test_the_product_works_on": "no report would leave the guest",
}


@pytest.fixture
def generation():
    """The releases that a test's hosts play, unless it asks for others."""
    return os.environ.get("NPU_SIM_GENERATION", "9.x")


@pytest.fixture
def make_host(generation):
    """Makes simulated hosts, with the arguments of Host, and closes them after the test."""
    with contextlib.ExitStack() as hosts:
        yield lambda *arguments, **options: hosts.enter_context(
            Host(*arguments, **{"generation": generation, **options})
        )


@pytest.fixture
def host(make_host):
    """A host with eight 910B devices."""
    return make_host()


def pytest_addoption(parser):
    parser.addoption("--deadline", type=int, help="skip the tests not begun by this Unix time")


def pytest_runtest_setup(item):
    deadline = item.config.getoption("--deadline")
    if deadline is not None and time.time() > deadline:
        pytest.skip("past --deadline")


def pytest_report_header():
    return f"ASan and UBSan: on, in {BUILD}" if REPORTS else []


def pytest_collection_modifyitems(items):
    for item in items if REPORTS else ():
        for start, reason in SKIPPED_WHEN_SANITIZED.items():
            if item.nodeid.startswith(start):
                item.add_marker(pytest.mark.skip(reason=f"sanitized: {reason}"))


def product_is_running():
    for link in Path("/proc").glob("[0-9]*/exe"):
        with contextlib.suppress(OSError):
            if os.readlink(link) == str(BUILD / "msprof-bpf"):
                return True
    return False


def fail_on_reports():
    wait_until(lambda: not product_is_running(), "the product's last processes to end")
    texts = []
    for report in sorted(REPORTS.iterdir()):
        texts.append(f"{report.name}:\n{report.read_text(errors='replace')}")
        report.unlink()
    if texts:
        pytest.fail("A sanitizer reported:\n" + "\n".join(texts), pytrace=False)


@pytest.fixture(scope="session", autouse=bool(REPORTS))
def _reports_folder():
    shutil.rmtree(REPORTS, ignore_errors=True)
    REPORTS.mkdir()
    REPORTS.chmod(0o1777)
    try:
        yield
        fail_on_reports()
    finally:
        shutil.rmtree(REPORTS)


@pytest.fixture(autouse=bool(REPORTS))
def _no_reports():
    yield
    fail_on_reports()
