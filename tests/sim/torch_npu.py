"""Sets up the vendor's own torch_npu, unmodified, to run on a simulated host.

The wheel and PyTorch are installed into the project's cache when they are first needed. The
libraries that need names from the wheel are then generated into the build folder.
"""

from __future__ import annotations

import functools
from pathlib import Path

from sim import stand_ins
from sim.system import conda_environment

PACKAGES = (
    "python=3.11",
    "pytorch-cpu=2.10",
    "libblas[build=*openblas]",  # MKL would add a gigabyte
    "numpy",
    "pyyaml",
    "--wheels",
    "torch-npu==2.10.0",
)
# They describe an aclop operator's tensors and attributes, which the device model ignores.
_DESCRIBING = ("aclopSetAttr", "aclSetTensor")


def python() -> Path:
    return conda_environment("torch-npu", *PACKAGES) / "bin/python"


def _generate(folder: Path, wheel: Path) -> None:
    libraries = [wheel / "lib/libtorch_npu.so", wheel / "lib/libtensorpipe.so"]
    missing = stand_ins.missing_calls(libraries, "acl|rt[A-Z]|Msprof", _DESCRIBING)
    stand_ins.compile_operators(folder, libraries[0])
    stand_ins.compile_library(folder / "libge_runner.so", missing)
    stand_ins.compile_library(folder / "libgraph.so")


@functools.cache
def libraries() -> Path:
    (wheel,) = python().parents[1].glob("lib/python3.??/site-packages/torch_npu")
    return stand_ins.generated(wheel, _generate)


def install(cann: Path, release: str) -> dict[str, str]:
    return stand_ins.install(cann, release, libraries())
