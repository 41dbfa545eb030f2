"""Fetches and builds what a guest boots: Debian's kernel, and a system with the project in it."""

from __future__ import annotations

import lzma
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from sim.system import BUILD

PROJECT = Path(__file__).parents[2]
DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
GUEST_PACKAGES = ("busybox", "util-linux", "python3", "python3-pytest", "python3-pytest-timeout")
NOT_FOR_RUNNING = re.compile(
    r"^usr/(include|share|lib/gcc)/|\.[ao]$|/(gconv|perl-base)/|/lib(a|t|l|ub|hwa)san\."
)


def _output(*argv: object) -> str:
    words = [str(word) for word in argv]
    result = subprocess.run(words, cwd=PROJECT, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{shlex.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


def _fetch(mode: str, release: str, architecture: str, *packages: str) -> Path:
    debian = DEBIAN_NAMES[architecture]
    return Path(_output("packaging/debian-root.sh", mode, release, debian, *packages))


def _root(architecture: str) -> Path:
    """Is both the guest's system and the cross-compiler's, and of this machine's release."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    libraries = _output("bash", "-c", "source scripts/packages.sh; target_packages build simulator")
    cxx = f"libstdc++-{_output('gcc', '-dumpversion')}-dev"
    packages = (*GUEST_PACKAGES, *libraries.split(), cxx)
    return _fetch("with-dependencies", release, architecture, *packages)


def _build(architecture: str, root: Path, jobs: int) -> Path:
    if architecture == platform.machine():
        return BUILD
    build = BUILD / f"guest-{root.name}"
    settings = {
        "CMAKE_TOOLCHAIN_FILE": PROJECT / "cmake/cross.cmake",
        "TARGET_MACHINE": architecture,
        "TARGET_ROOT": root,
        "CMAKE_CXX_COMPILER": "clang++",
        "CMAKE_CXX_COMPILER_TARGET": f"{architecture}-linux-gnu",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_C_FLAGS_RELEASE": "-O1",
        "CMAKE_CXX_FLAGS": "-fuse-ld=lld -Qunused-arguments",
        "MSPROF_TESTS": "ON",
    }
    _output("cmake", "-B", build, *(f"-D{name}={value}" for name, value in settings.items()))
    _output("cmake", "--build", build, "--target", "guest", "awkward", "--parallel", jobs)
    return build


def _archive(folder: Path) -> bytes:
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
    return subprocess.run(
        ["cpio", "--create", "--format=newc", "--owner=0:0", "--quiet"],
        cwd=folder,
        input="\n".join(name for name in names if not NOT_FOR_RUNNING.search(name)).encode(),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout


def _compile_python(folders: Iterable[Path]) -> None:
    """The guest has the same Python, but would take many times as long over it."""
    _output("/usr/bin/python3", "-m", "compileall", "-q", *folders)


def _stage_project(stage: Path, build: Path, product: Path | None) -> None:
    unwanted = shutil.ignore_patterns("CMakeFiles", "__pycache__")
    project = stage / "project"
    shutil.copytree(PROJECT / "tests", project / "tests", ignore=unwanted)
    (project / "tests/vm/conftest.py").unlink()
    _compile_python([project / "tests/sim"])
    shutil.copy(PROJECT / "pyproject.toml", project)
    shutil.copy(PROJECT / "tests/vm/guest/init.sh", stage / "init")
    for part in ("tests/sim", "tests/harm", "tests/vm"):
        shutil.copytree(build / part, project / "build" / part, ignore=unwanted)
    shutil.copy(product or build / "msprof-bpf", project / "build/msprof-bpf")


def fetch_kernel(release: str, architecture: str, flavour: str) -> Path:
    """The folder that holds its vmlinuz and FUSE modules."""
    return _fetch("kernel", release, architecture, f"linux-image-{flavour}")


def system(architecture: str, product: Path | None, jobs: int) -> bytes:
    """The part of the initial RAM disk that all kernels of an architecture share."""
    root = _root(architecture)
    build = _build(architecture, root, jobs)
    _compile_python(root.glob("usr/lib/python3*"))
    with tempfile.TemporaryDirectory() as stage:
        _stage_project(Path(stage), build, product)
        return _archive(root) + _archive(Path(stage))


def boot_files(modules: Path | None, command: str) -> bytes:
    """The rest of it: FUSE's modules from that folder, and the shell command that init runs."""
    with tempfile.TemporaryDirectory() as stage:
        for module in modules.rglob("[cf]use.ko*") if modules else ():
            content = module.read_bytes()
            content = lzma.decompress(content) if module.suffix == ".xz" else content
            Path(stage, module.name.removesuffix(".xz")).write_bytes(content)
        Path(stage, "command").write_text(command)
        return _archive(Path(stage))
