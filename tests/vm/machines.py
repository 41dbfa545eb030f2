"""Boots Debian's kernels in QEMU, with the product and the simulator, and no network."""

from __future__ import annotations

import dataclasses
import lzma
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from sim.system import BUILD, spawn

PROJECT = Path(__file__).parents[2]
GUEST_PACKAGES = ("busybox", "util-linux", "python3", "python3-pytest", "python3-pytest-timeout")
NOT_FOR_RUNNING = re.compile(
    r"^usr/(include|share|lib/gcc)/|\.[ao]$|/(gconv|perl-base)/|/lib(a|t|l|ub|hwa)san\."
)
KERNEL_TROUBLE = re.compile(r"\[ *\d+\.\d+\] .*(WARNING:|BUG:|Oops|Call [Tt]race|panic).*")
TAINT_WARNED = 1 << 9


@dataclasses.dataclass(frozen=True)
class Architecture:
    name: str
    debian: str
    console: str
    qemu: tuple[str, ...]


X86_64 = Architecture("x86_64", "amd64", "ttyS0", ("-machine", "q35", "-cpu", "Nehalem"))
# Kunpeng 920 is Armv8.2, as this is.
AARCH64 = Architecture("aarch64", "arm64", "ttyAMA0", ("-machine", "virt", "-cpu", "neoverse-n1"))


@dataclasses.dataclass(frozen=True)
class Machine:
    architecture: Architecture
    release: str
    flavour: str
    bare: bool = False  # BTF is hidden, and locked memory limited to 64 KB


MACHINES = {
    "5.10-x86_64": Machine(X86_64, "bullseye", "amd64", bare=True),
    "6.1-x86_64": Machine(X86_64, "bookworm", "amd64"),
    "6.12-x86_64": Machine(X86_64, "trixie", "amd64"),
    "5.10-aarch64": Machine(AARCH64, "bullseye", "arm64", bare=True),
    "6.1-aarch64": Machine(AARCH64, "bookworm", "arm64"),
    "6.12-aarch64-16k": Machine(AARCH64, "trixie", "arm64-16k"),
}


def _output(*argv: object) -> str:
    words = [str(word) for word in argv]
    result = subprocess.run(words, cwd=PROJECT, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{shlex.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


def _fetch(*arguments: str) -> Path:
    return Path(_output("packaging/debian-root.sh", *arguments))


def _root(architecture: Architecture) -> Path:
    """Is both the guest's system and the cross-compiler's, and of this machine's release."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    libraries = _output("bash", "-c", "source scripts/packages.sh; target_packages build simulator")
    packages = (*GUEST_PACKAGES, *libraries.split())
    return _fetch("with-dependencies", release, architecture.debian, *packages)


def _build(architecture: Architecture, root: Path) -> Path:
    if architecture.name == platform.machine():
        return BUILD
    build = BUILD / f"guest-{root.name}"
    settings = {
        "CMAKE_TOOLCHAIN_FILE": PROJECT / "cmake/cross.cmake",
        "TARGET_MACHINE": architecture.name,
        "TARGET_ROOT": root,
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_C_FLAGS_RELEASE": "-O1",
        "MSPROF_TESTS": "ON",
    }
    _output("cmake", "-B", build, *(f"-D{name}={value}" for name, value in settings.items()))
    _output("cmake", "--build", build, "--target", "guest", "--parallel", os.cpu_count())
    return build


def _archive(folder: Path, names: Iterable[str]) -> bytes:
    return subprocess.run(
        ["cpio", "--create", "--format=newc", "--owner=0:0", "--quiet"],
        cwd=folder,
        input="\n".join(names).encode(),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout


def _contents(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def _compile_python(folder: Path) -> None:
    """The guest has the same Python, but would take many times as long over it."""
    _output("/usr/bin/python3", "-m", "compileall", "-q", folder)


def _system_archive(root: Path) -> bytes:
    for library in root.glob("usr/lib/python3*"):
        _compile_python(library)
    return _archive(root, (name for name in _contents(root) if not NOT_FOR_RUNNING.search(name)))


def _stage(stage: Path, kernel: Path, build: Path, product: Path | None) -> None:
    unwanted = shutil.ignore_patterns("CMakeFiles", "__pycache__")
    project = stage / "project"
    shutil.copytree(PROJECT / "tests", project / "tests", ignore=unwanted)
    (project / "tests/vm/conftest.py").unlink()
    shutil.copy(PROJECT / "pyproject.toml", project)
    shutil.copy(PROJECT / "tests/vm/guest/init.sh", stage / "init")
    for part in ("tests/sim", "tests/vm"):
        shutil.copytree(build / part, project / "build" / part, ignore=unwanted)
    shutil.copy(product or build / "msprof-bpf", project / "build/msprof-bpf")
    for module in kernel.glob("*.ko*"):
        content = lzma.decompress(module.read_bytes()) if module.suffix == ".xz" else None
        (stage / module.name.removesuffix(".xz")).write_bytes(content or module.read_bytes())


def _qemu(machine: Machine, kernel: Path, initrd: Path) -> list[object]:
    architecture = machine.architecture
    options = f"console={architecture.console} quiet loglevel=5 panic=-1 mitigations=off"
    options += " cryptomgr.notests tsc=reliable" + " bare" * machine.bare
    return [
        f"qemu-system-{architecture.name}",
        *architecture.qemu,
        # The guest's clock counts instructions, so a busy host does not change what it measures.
        *("-accel", "tcg", "-icount", "shift=0,sleep=off", "-m", "2G"),
        *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"),
        *("-kernel", next(kernel.glob("vmlinuz-*")), "-initrd", initrd, "-append", options),
    ]


def troubles(console: str) -> list[str]:
    """What went wrong in a run, going by its console."""
    found = [match[0].strip() for match in KERNEL_TROUBLE.finditer(console)]
    ending = re.search(r"guest status: (\d+), taint: (\d+)", console)
    if not ending:
        return [*found, "the guest did not finish"]
    if int(ending[1]):
        found.append(f"the command ended with status {ending[1]}")
    if int(ending[2]) & TAINT_WARNED:
        found.append("the kernel warned")
    return found


def run(machine: Machine, command: Sequence[str], product: Path | None = None) -> str:
    """Runs a command in the guest's copy of the project; prints and returns the console."""
    architecture = machine.architecture
    root = _root(architecture)
    package = f"linux-image-{machine.flavour}"
    kernel = _fetch("kernel", machine.release, architecture.debian, package)
    build = _build(architecture, root)
    with tempfile.TemporaryDirectory() as folder:
        stage, initrd = Path(folder, "stage"), Path(folder, "initrd")
        _stage(stage, kernel, build, product)
        (stage / "command").write_text(shlex.join(command))
        initrd.write_bytes(_system_archive(root) + _archive(stage, _contents(stage)))
        lines = []
        argv = _qemu(machine, kernel, initrd)
        with spawn(argv, stdout=subprocess.PIPE, errors="replace") as qemu:
            try:
                for line in qemu.stdout or ():
                    print(line, end="", flush=True)
                    lines.append(line)
            finally:
                qemu.kill()
    return "".join(lines)
