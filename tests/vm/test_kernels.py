"""Runs the core of the end-to-end suite on one kernel of each architecture.

scripts/vm-test.sh runs all of it, on all kernels.
"""

import pytest
from machines import MACHINES, Outcome, run_tests

KERNELS = ("6.1-x86_64", "5.10-aarch64")
# What most depends on the kernel and the instruction set. Each costs 4 to 15 seconds.
CORE = (
    "vm/guest",
    "e2e/test_harm.py::test_exceptions_stack_switches_and_seccomp",
    "e2e/test_harm.py::test_kill_at_any_moment_leaves_nothing_behind[live]",
)
BOOTED = "guest kernel: 6.1.0-9-amd64 x86_64"
GOOD_END = "guest status: 0, taint: 0"


@pytest.fixture(scope="module")
def outcomes():
    tests = [f"tests/{test}" for test in CORE]
    return run_tests(KERNELS, tests, jobs=len(KERNELS))


@pytest.mark.timeout(900)  # the first run downloads
@pytest.mark.parametrize("name", KERNELS)
def test_the_product_works_on(outcomes, name):
    print(outcomes[name].console)
    assert outcomes[name].troubles == []
    assert "skipped" not in outcomes[name].counts


@pytest.mark.parametrize(
    "console",
    [
        f"{BOOTED}\n[    2.5] WARNING: CPU: 0 PID: 90 at kernel/events/uprobes.c:1\n{GOOD_END}",
        f"{BOOTED}\ntest_x [    2.5] BUG: sleeping function called\n{GOOD_END}",
        f"{BOOTED}\nguest status: 0, taint: 512",
        f"{BOOTED}\nguest status: 1, taint: 0",
        f"{BOOTED}\ncollected 9 items",
        f"guest kernel: 6.12.0-amd64 x86_64\n{GOOD_END}",
    ],
)
def test_a_warning_a_failure_an_early_end_or_another_kernel_is_trouble(console):
    assert len(Outcome(MACHINES["6.1-x86_64"], console).troubles) == 1
