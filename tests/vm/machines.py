"""Boots Debian's kernels, or the user's own, in QEMU, with no network, and runs tests on them."""

from __future__ import annotations

import dataclasses
import gzip
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

import images

from sim.system import spawn

PYTEST = (
    *(
        "python3",
        "-m",
        "pytest",
        "-o",
        "testpaths=tests/vm/guest tests/record tests/verdict/test_verdicts.py tests/cli",
    ),
    *("-p", "character_devices", "-p", "early_failures", "-p", "no:cacheprovider"),
    *("--color=no", "--verbose", "--tb=short"),
)
# What most depends on the kernel and the instruction set. Each costs 4 to 15 seconds.
CORE = (
    "tests/vm/guest",
    "tests/record/test_safety.py::test_exceptions_stack_switches_and_seccomp",
    "tests/record/test_safety.py::test_kill_at_any_moment_leaves_nothing_behind[live]",
)
KERNEL_TROUBLE = re.compile(r"\[ *\d+\.\d+\] .*(WARNING:|BUG:|Oops|Call [Tt]race|panic).*")
TAINT_WARNED = 1 << 9

BOARDS = {
    # Without a source of randomness, the kernel spins for a second to make some.
    "x86_64": ("ttyS0", "q35", "Nehalem,+rdrand"),
    # Kunpeng 920 is Armv8.2 with PAN and UAO, as this is.
    "aarch64": ("ttyAMA0", "virt", "neoverse-n1"),
}
KERNEL_OPTIONS = (
    "quiet loglevel=5 panic=-1 tsc=reliable random.trust_cpu=on"
    " mitigations=off cryptomgr.notests init_on_alloc=0 transparent_hugepage=never"  # for speed
)


@dataclasses.dataclass(frozen=True)
class Machine:
    version: str  # empty if any will do
    architecture: str
    release: str = ""
    flavour: str = ""
    bare: bool = False  # BTF is hidden, and locked memory limited to 64 KB
    image: Path | None = None  # in place of Debian's
    modules: Path | None = None


def own_machine(image: Path, modules: Path | None) -> Machine:
    """Raises ValueError unless QEMU can boot the file."""
    with image.open("rb") as file:
        head = file.read(1024)
    if head.startswith(b"\x1f\x8b"):
        with gzip.open(image) as unpacked:
            head = unpacked.read(1024)
    if head[0x38:0x3C] == b"ARMd":
        return Machine("", "aarch64", image=image, modules=modules)
    if head[0x202:0x206] == b"HdrS":
        return Machine("", "x86_64", image=image, modules=modules)
    raise ValueError(f"{image} is no kernel image; give an Image, Image.gz or bzImage")


MACHINES = {
    "5.10-x86_64": Machine("5.10", "x86_64", "bullseye", "amd64", bare=True),
    "6.1-x86_64": Machine("6.1", "x86_64", "bookworm", "amd64"),
    "6.12-x86_64": Machine("6.12", "x86_64", "trixie", "amd64"),
    "5.10-aarch64": Machine("5.10", "aarch64", "bullseye", "arm64", bare=True),
    "6.1-aarch64": Machine("6.1", "aarch64", "bookworm", "arm64"),
    "6.12-aarch64-16k": Machine("6.12", "aarch64", "trixie", "arm64-16k"),
}


@dataclasses.dataclass
class Outcome:
    machine: Machine
    console: str
    seconds: float = 0
    cpu_seconds: float = 0

    @property
    def counts(self) -> str:
        """As pytest's last line gives them."""
        found = re.findall(r"^=+ (.*) in [\d.]+s", self.console, re.MULTILINE)
        return found[-1] if found else "no result"

    @property
    def kernel(self) -> str:
        """As the guest describes it."""
        found = re.search(r"guest kernel: (.*\S)", self.console)
        return found[1] if found else "no kernel"

    @property
    def troubles(self) -> list[str]:
        found = [match[0].strip() for match in KERNEL_TROUBLE.finditer(self.console)]
        version = re.escape(f"{self.machine.version}.") if self.machine.version else ""
        if not re.search(rf"guest kernel: {version}\S+ {self.machine.architecture}", self.console):
            found.append("the wanted kernel did not boot")
        ending = re.search(r"guest status: (\d+), taint: (\d+)", self.console)
        if not ending:
            return [*found, "the guest did not finish"]
        if int(ending[1]):
            found.append(f"the tests ended with status {ending[1]}")
        if int(ending[2]) & TAINT_WARNED:
            found.append("the kernel warned")
        return found


def _qemu(machine: Machine, kernel: Path, initrd: str) -> list[object]:
    console, board, cpu = BOARDS[machine.architecture]
    options = f"console={console} {KERNEL_OPTIONS}" + " bare" * machine.bare
    return [
        *(f"qemu-system-{machine.architecture}", "-machine", board, "-cpu", cpu, "-m", "2G"),
        # The guest's clock counts instructions, so a busy host does not change what it measures.
        *("-accel", "tcg", "-icount", "shift=0,sleep=off"),
        *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"),
        *("-kernel", kernel, "-initrd", initrd, "-append", options),
    ]


def _boot(machine: Machine, kernel: Path, image: bytes, show: Callable[[str], None]) -> Outcome:
    start, lines = time.monotonic(), []
    with tempfile.NamedTemporaryFile() as initrd:
        initrd.write(image)
        initrd.flush()
        argv = _qemu(machine, kernel, initrd.name)
        with spawn(
            argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as qemu:
            for line in qemu.stdout or ():
                show(line)
                lines.append(line)
            *_, usage = os.wait4(qemu.pid, 0)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Outcome(machine, "".join(lines), time.monotonic() - start, cpu_seconds)


def run_tests(
    machines: Mapping[str, Machine],
    arguments: Sequence[str],
    jobs: int,
    product: Path | None = None,
    show: Callable[[str, str], None] = lambda name, line: None,
) -> dict[str, Outcome]:
    """Runs pytest on each machine, `jobs` at a time, and shows each line of their consoles."""
    command = shlex.join([*PYTEST, *arguments])
    kernels, systems = {}, {}

    # One architecture's downloads share apt's state, so they take turns.
    def prepare(architecture: str) -> None:
        for name, machine in machines.items():
            if machine.architecture == architecture and not machine.image:
                kernels[name] = images.fetch_kernel(machine.release, architecture, machine.flavour)
        systems[architecture] = images.system(architecture, product, jobs)

    def boot(name: str) -> Outcome:
        machine = machines[name]
        kernel = machine.image or next(kernels[name].glob("vmlinuz-*"))
        modules = machine.modules if machine.image else kernels[name]
        initrd = systems[machine.architecture] + images.boot_files(modules, command)
        return _boot(machine, kernel, initrd, lambda line: show(name, line))

    # Unlike an executor's threads, these end with the process, and QEMU ends with them.
    with ThreadPool(jobs) as pool:
        pool.map(prepare, {machine.architecture for machine in machines.values()})
        return dict(zip(machines, pool.map(boot, machines, chunksize=1), strict=True))
