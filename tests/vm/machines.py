"""Boots Debian's kernels in QEMU, with no network, and runs tests on them."""

from __future__ import annotations

import dataclasses
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

import images

from sim.system import spawn

PYTEST = (
    *("python3", "-m", "pytest", "-o", "testpaths=tests/vm/guest tests/e2e"),
    *("-p", "character_devices", "-p", "early_failures", "-p", "no:cacheprovider"),
    *("--color=no", "--verbose", "--tb=short"),
)
KERNEL_TROUBLE = re.compile(r"\[ *\d+\.\d+\] .*(WARNING:|BUG:|Oops|Call [Tt]race|panic).*")
TAINT_WARNED = 1 << 9

BOARDS = {
    # Without a source of randomness, the kernel spins for a second to make some.
    "x86_64": ("ttyS0", "q35", "Nehalem,+rdrand"),
    # Kunpeng 920 is Armv8.2, as this is.
    "aarch64": ("ttyAMA0", "virt", "neoverse-n1"),
}
KERNEL_OPTIONS = (
    "quiet loglevel=5 panic=-1 tsc=reliable random.trust_cpu=on"
    " mitigations=off cryptomgr.notests init_on_alloc=0 transparent_hugepage=never"  # for speed
)


@dataclasses.dataclass(frozen=True)
class Machine:
    version: str
    architecture: str
    release: str
    flavour: str
    bare: bool = False  # BTF is hidden, and locked memory limited to 64 KB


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
    def troubles(self) -> list[str]:
        found = [match[0].strip() for match in KERNEL_TROUBLE.finditer(self.console)]
        booted = (
            rf"guest kernel: {re.escape(self.machine.version)}\.\S+ {self.machine.architecture}"
        )
        if not re.search(booted, self.console):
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
        *("-kernel", next(kernel.glob("vmlinuz-*")), "-initrd", initrd, "-append", options),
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
    names: Sequence[str],
    arguments: Sequence[str],
    jobs: int,
    product: Path | None = None,
    show: Callable[[str, str], None] = lambda name, line: None,
) -> dict[str, Outcome]:
    """Runs pytest on each machine, `jobs` at a time, and shows each line of their consoles."""
    machines = {name: MACHINES[name] for name in names}
    command = shlex.join([*PYTEST, *arguments])
    kernels, systems = {}, {}

    # One architecture's downloads share apt's state, so they take turns.
    def prepare(architecture: str) -> None:
        for name, machine in machines.items():
            if machine.architecture == architecture:
                kernels[name] = images.fetch_kernel(machine.release, architecture, machine.flavour)
        systems[architecture] = images.system(architecture, product, jobs)

    def boot(name: str) -> Outcome:
        machine, kernel = machines[name], kernels[name]
        image = systems[machine.architecture] + images.boot_files(kernel, command)
        return _boot(machine, kernel, image, lambda line: show(name, line))

    # Unlike an executor's threads, these end with the process, and QEMU ends with them.
    with ThreadPool(jobs) as pool:
        pool.map(prepare, {machine.architecture for machine in machines.values()})
        return dict(zip(machines, pool.map(boot, machines, chunksize=1), strict=True))
