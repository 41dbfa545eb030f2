"""Runs the core of the end-to-end suite on one kernel of each architecture.

scripts/vm-test.sh runs all of it, on all kernels.
"""

import gzip

import images
import pytest
from machines import CORE, MACHINES, Outcome, own_machine, run_tests

# The other tests run on x86-64.
KERNELS = ("5.10-aarch64",)
BOOTED = "guest kernel: 6.1.0-9-amd64 x86_64"
GOOD_END = "guest status: 0, taint: 0"


@pytest.fixture(scope="module")
def outcomes():
    return run_tests({name: MACHINES[name] for name in KERNELS}, CORE, jobs=len(KERNELS))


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


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", KERNELS)
def test_an_image_of_the_users_own_is_told_by_its_header(name, tmp_path):
    debian = MACHINES[name]
    folder = images.fetch_kernel(debian.release, debian.architecture, debian.flavour)
    image = next(folder.glob("vmlinuz-*"))
    assert own_machine(image, None).architecture == debian.architecture
    packed = tmp_path / "Image.gz"
    packed.write_bytes(gzip.compress(image.read_bytes()[:4096]))
    assert own_machine(packed, None).architecture == debian.architecture
    with pytest.raises(ValueError, match="no kernel image"):
        own_machine(next(folder.glob("fuse.ko*")), None)
