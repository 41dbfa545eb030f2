"""Simulated hosts for all tests, and their supervision on a sanitized build.

On a build with ASan and UBSan, any report from any process fails the test that was running.

tests/fuzz/sanitizer_reports.c sends the reports here, so they count even where a test expects a
failure, discards stderr or kills the process.
"""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

from sim.harness import GENERATIONS, Host
from sim.system import BUILD, wait_until

pytest.register_assert_rewrite("real_torch.recordings", "real_torch.training")

NAMING_FILE = BUILD / "sanitizer-reports.txt"
REPORTS = Path(NAMING_FILE.read_text()) if NAMING_FILE.exists() else None

# A guest is slow, and an old kernel goes with old releases.
GUEST_GENERATION = "8.5" if "NPU_SIM_EMULATED" in os.environ else None
ONLY_GENERATION = os.environ.get("NPU_SIM_GENERATION") or GUEST_GENERATION
# Files and tests. The others choose their own releases, or meet nothing in which releases differ.
ON_BOTH_GENERATIONS = {
    "test_operator_kernels.py",
    "test_operator_names.py",
    "test_perf_buffers.py",
    "test_simulator.py",
    "test_submissions.py",
    "test_uprobe_paths.py",
    "test_the_main_job",
}

# By the start of a test's id.
LEFT_OUT_WHEN_SANITIZED = {
    "tests/install/": "the packages and the fresh clone are builds of their own",
    "tests/watch/test_soak.py": "ASan holds on to freed memory, so memory cannot stay flat",
    "tests/vm/test_kernels.py::test_the_product_works_on": "no report would leave the guest",
}


def pytest_generate_tests(metafunc):
    is_doubled = {metafunc.definition.path.name, metafunc.definition.name} & ON_BOTH_GENERATIONS
    if is_doubled and not ONLY_GENERATION and "generation" in metafunc.fixturenames:
        metafunc.parametrize("generation", GENERATIONS)


@pytest.fixture
def generation():
    """The releases that a test's hosts play, unless it asks for others."""
    return ONLY_GENERATION or "9.x"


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


def pytest_report_header():
    return f"ASan and UBSan: on, in {BUILD}" if REPORTS else []


def pytest_collection_modifyitems(config, items):
    if REPORTS:
        left_out = [item for item in items if item.nodeid.startswith((*LEFT_OUT_WHEN_SANITIZED,))]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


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
