"""Generates those of CANN's libraries that need names from a framework's wheel."""

from __future__ import annotations

import fcntl
import hashlib
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from sim.system import BUILD, PROJECT

CANN_VERSIONS = {"8.5": "8.5.0", "9.x": "9.0.0"}
BUILT = BUILD / "tests/sim/Ascend/cann/lib64"

_HERE = Path(__file__).parent
_NO_OPERATORS = {b"aclnnInit", b"aclnnFinalize"}


def _symbols(libraries: Iterable[Path], which: str, pattern: str) -> set[str]:
    listing = subprocess.check_output(["nm", "--dynamic", which, *libraries], text=True)
    return set(re.findall(rf" ((?:{pattern})\w*)$", listing, re.MULTILINE))


def missing_calls(libraries: Iterable[Path], pattern: str, accepted: tuple[str, ...]) -> str:
    """A wheel binds all its symbols at load, so even those that no job calls must exist."""
    there = _symbols(BUILT.glob("*.so"), "--defined-only", pattern)
    lines = ["#include <err.h>"]
    for name in sorted(_symbols(libraries, "--undefined-only", pattern) - there):
        body = "return 0" if name.startswith(accepted) else f'errx(1, "{name} is not simulated")'
        lines.append(f"long {name}(void) {{ {body}; }}")
    return "\n".join(lines)


def compile_library(library: Path, source: str = "", *flags: object) -> None:
    command = ["cc", "-O1", "-shared", "-fPIC", "-s", "-D_GNU_SOURCE", f"-I{PROJECT}"]
    command += ["-o", str(library), "-x", "c", "-", *map(str, flags)]
    subprocess.run(command, input=source, text=True, check=True)


def compile_operators(folder: Path, user: Path) -> None:
    """libopapi.so, with each operator that the library `user` names."""
    names = set(re.findall(rb"(aclnn\w+?)(?:GetWorkspaceSize)?\0", user.read_bytes()))
    lines = (f"OPERATOR({name.decode()})" for name in sorted(names - _NO_OPERATORS))
    source = "\n".join(['#include "tests/sim/libs/opapi.h"', *lines])
    compile_library(folder / "libopapi.so", source, f"-L{BUILT}", "-lnnopbase")


def generated(wheel: Path, generate: Callable[[Path, Path], None]) -> Path:
    """The folder that `generate(folder, wheel)` fills, again whenever its inputs change."""
    inputs = [*_HERE.glob("*.py"), *_HERE.glob("libs/*.h"), *BUILT.glob("*.so")]
    contents = [bytes(wheel), *map(Path.read_bytes, sorted(inputs))]
    folder = BUILD / "stand-ins" / wheel.name / hashlib.sha256(b"".join(contents)).hexdigest()[:8]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.parent.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(folder.parent)
            partial = folder.with_suffix(".partial")
            partial.mkdir(parents=True)
            generate(partial, wheel)
            partial.rename(folder)
    return folder


def install(cann: Path, release: str, libraries: Path) -> dict[str, str]:
    """Completes a host's CANN folder. Returns the variables that Ascend's set_env.sh would set."""
    # Without this file, torch_npu's optimizers launch a kernel for each tensor.
    version = cann / "ascend_toolkit_install.info"
    if not version.exists():
        shutil.copytree(libraries, cann / "lib64", dirs_exist_ok=True)
        for part in ("runtime", "compiler"):
            (cann / part).mkdir()
        (cann / "compiler/version.info").write_text(f"Version={CANN_VERSIONS[release]}\n")
        version.write_text(f"version={CANN_VERSIONS[release]}\n")
    return {
        "ASCEND_HOME_PATH": str(cann),
        "ASCEND_OPP_PATH": str(cann / "opp"),
        "LD_LIBRARY_PATH": str(cann / "lib64"),
    }
