"""Sets up the vendor's own MindSpore, unmodified, to run its Ascend backend on a simulated host."""

from __future__ import annotations

import functools
from pathlib import Path

from sim import stand_ins
from sim.system import conda_environment

PACKAGES = (
    *("python=3.11", "numpy<2", "protobuf", "asttokens", "pillow", "scipy", "packaging"),
    *("psutil", "astunparse", "safetensors", "dill", "--wheels", "mindspore==2.10.0"),
)

_USERS = (
    "libmindspore_ge_backend.so",
    "plugin/libmindspore_ascend.so.2",
    "plugin/libmindspore_ops_ascend.so",
    "plugin/ascend/libmindspore_ascend_res_manager.so",
    "plugin/ascend/libmindspore_graph_ir.so",
    "plugin/ascend/libd_collective.so",
    "plugin/ascend/ms_kernels_symmetric_memory/shmem/shmem/lib/libshmem.so",
)
# The graph engine's operators register themselves at load, though no job here runs one.
_GRAPH_ENGINE = ("_ZN2ge", "_ZNK2ge", "_ZN4gert", "_ZNK4gert")
_WANTED = "|".join((*_GRAPH_ENGINE, "acl", "rt[A-Z]", "Msprof", "hal[A-Z]", "Hccl"))
# An empty std::map is its own first and last node.
_BODIES = """
#include <string.h>
void *status_factory(void) __asm__("_ZN2ge13StatusFactory8InstanceEv");
void *status_factory(void) { static void *map[6] = { [3] = &map[1], [4] = &map[1] }; return map; }
int memcpy_s(void *to, size_t room, void *from, size_t size) { return !memcpy(to, from, size); }
int memset_s(void *to, size_t room, int value, size_t size) { return !memset(to, value, size); }
"""


def python() -> Path:
    return conda_environment("mindspore", *PACKAGES) / "bin/python"


def _generate(folder: Path, wheel: Path) -> None:
    users = [wheel / "lib" / name for name in _USERS]
    missing = stand_ins.missing_calls(users, _WANTED, _GRAPH_ENGINE).splitlines()
    source = "\n".join([_BODIES, *(line for line in missing if "StatusFactory8In" not in line)])
    stand_ins.compile_operators(folder, users[2])
    stand_ins.compile_library(folder / "libge_runner.so", source)
    for name in ("graph", "msprofiler", "platform", "profapi", "acl_tdt_queue"):
        stand_ins.compile_library(folder / f"lib{name}.so")


@functools.cache
def libraries() -> Path:
    (wheel,) = python().parents[1].glob("lib/python3.??/site-packages/mindspore")
    return stand_ins.generated(wheel, _generate)


def install(cann: Path, release: str) -> dict[str, str]:
    variables = stand_ins.install(cann, release, libraries())
    driver = cann.parent / "driver/lib64"
    variables["LD_LIBRARY_PATH"] += f":{driver / 'driver'}:{driver / 'common'}"
    return variables
