"""Sets up the vendor's own torch_npu, unmodified, to run on a simulated host.

The wheel and PyTorch are installed into the project's cache when they are first needed. The
libraries that need names from the wheel are then generated into the build folder.
"""

from __future__ import annotations

import fcntl
import functools
import hashlib
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from sim.system import BUILD, PROJECT, conda_environment

PACKAGES = (
    "python=3.11",
    "pytorch-cpu=2.10",
    "libblas[build=*openblas]",  # MKL would add a gigabyte
    "numpy",
    "pyyaml",
    "--wheels",
    "torch-npu==2.10.0",
)
CANN_VERSIONS = {"8.5": "8.5.0", "9.x": "9.0.0"}

_STAND_INS = BUILD / "tests/sim/Ascend/cann/lib64"
_SOURCES = Path(__file__).parent / "libs"
# They describe an aclop operator's tensors and attributes, which the device model ignores.
_DESCRIBING = ("aclopSetAttr", "aclSetTensor")


def python() -> Path:
    return conda_environment("torch-npu", *PACKAGES) / "bin/python"


def _symbols(libraries: Iterable[Path], which: str) -> set[str]:
    listing = subprocess.check_output(["nm", "--dynamic", which, *libraries], text=True)
    return set(re.findall(r" ((?:acl|rt[A-Z]|Msprof)\w+)$", listing, re.MULTILINE))


def _operators(library: Path) -> str:
    names = set(re.findall(rb"(aclnn\w+?)(?:GetWorkspaceSize)?\0", library.read_bytes()))
    lines = (f"OPERATOR({name.decode()})" for name in sorted(names))
    return "\n".join(['#include "tests/sim/libs/opapi.h"', *lines])


def _missing_calls(libraries: Iterable[Path]) -> str:
    """The wheel binds all its symbols at load, so even those that no job calls must exist."""
    wanted = _symbols(libraries, "--undefined-only")
    lines = ["#include <err.h>"]
    for name in sorted(wanted - _symbols(_STAND_INS.glob("*.so"), "--defined-only")):
        body = "return 0" if name.startswith(_DESCRIBING) else f'errx(1, "{name} is not simulated")'
        lines.append(f"int {name}(void) {{ {body}; }}")
    return "\n".join(lines)


def _compile(library: Path, source: str, *flags: object) -> None:
    command = ["cc", "-O1", "-shared", "-fPIC", "-s", "-D_GNU_SOURCE", f"-I{PROJECT}"]
    command += ["-o", str(library), "-x", "c", "-", *map(str, flags)]
    subprocess.run(command, input=source, text=True, check=True)


def _generate(folder: Path, wheel: Path) -> None:
    libraries = [wheel / "lib/libtorch_npu.so", wheel / "lib/libtensorpipe.so"]
    _compile(folder / "libopapi.so", _operators(libraries[0]), f"-L{_STAND_INS}", "-lnnopbase")
    _compile(folder / "libge_runner.so", _missing_calls(libraries))
    _compile(folder / "libgraph.so", "")


@functools.cache
def _generated() -> Path:
    (wheel,) = python().parents[1].glob("lib/python3.??/site-packages/torch_npu")
    inputs = [Path(__file__), *sorted(_SOURCES.glob("*.h")), *sorted(_STAND_INS.glob("*.so"))]
    digest = hashlib.sha256(b"".join([bytes(wheel), *map(Path.read_bytes, inputs)])).hexdigest()
    folder = BUILD / "torch-npu" / digest[:8]
    folder.parent.mkdir(exist_ok=True)
    with (BUILD / "torch-npu.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(folder.parent)
            partial = folder.with_suffix(".partial")
            partial.mkdir(parents=True)
            _generate(partial, wheel)
            partial.rename(folder)
    return folder


def install(cann: Path, release: str) -> dict[str, str]:
    """Completes a host's CANN folder. Returns the variables that Ascend's set_env.sh would set."""
    # Without this file, the optimizers launch a kernel for each tensor.
    version = cann / "ascend_toolkit_install.info"
    if not version.exists():
        shutil.copytree(_generated(), cann / "lib64", dirs_exist_ok=True)
        for part in ("runtime", "compiler"):
            (cann / part).mkdir()
        version.write_text(f"version={CANN_VERSIONS[release]}\n")
    return {
        "ASCEND_HOME_PATH": str(cann),
        "ASCEND_OPP_PATH": str(cann / "opp"),
        "LD_LIBRARY_PATH": str(cann / "lib64"),
    }
