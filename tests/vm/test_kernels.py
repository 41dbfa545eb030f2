"""Runs the tests of guest/ on real kernels. scripts/vm-test.sh sets the variables."""

import os
import shlex
from pathlib import Path

import machines
import pytest

CHOSEN = os.environ.get("MSPROF_VM_KERNELS", "6.1-x86_64 5.10-aarch64").split()
PYTEST = "python3 -m pytest -p character_devices -p no:cacheprovider --color=no -v --tb=short"
GOOD_END = "guest status: 0, taint: 0"


@pytest.mark.timeout(3600)  # the first run downloads, and whole suites can be chosen
@pytest.mark.parametrize("name", machines.MACHINES if CHOSEN == ["all"] else CHOSEN)
def test_the_product_works_on(name):
    assert name in machines.MACHINES, f"the kernels are {', '.join(machines.MACHINES)}"
    tests = os.environ.get("MSPROF_VM_TESTS") or "tests/vm/guest"
    product = os.environ.get("MSPROF_VM_PRODUCT")
    command = shlex.split(f"{PYTEST} {tests}")
    console = machines.run(machines.MACHINES[name], command, Path(product) if product else None)
    assert machines.troubles(console) == []
    version, architecture, *_ = name.split("-")
    (booted,) = (line for line in console.splitlines() if line.startswith("guest kernel: "))
    assert f" {version}." in booted
    assert booted.endswith(architecture)


@pytest.mark.parametrize(
    "console",
    [
        f"[    2.5] WARNING: CPU: 0 PID: 90 at kernel/events/uprobes.c:1\n{GOOD_END}",
        f"test_x [    2.5] BUG: sleeping function called from invalid context\n{GOOD_END}",
        "guest status: 0, taint: 512",
        "guest status: 1, taint: 0",
        "collected 9 items",
    ],
)
def test_a_warning_a_failure_or_an_early_end_is_trouble(console):
    assert len(machines.troubles(console)) == 1
