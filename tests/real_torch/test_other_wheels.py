"""What the probes need is found in wheels that cannot run here. They are read as data."""

import subprocess

import pytest

from sim.system import BUILD, unpacked_wheel

FIND = BUILD / "tests/real_torch/find_probe_points"
ARM = "manylinux_2_28_aarch64 manylinux2014_aarch64 manylinux1_aarch64"


def found_in(folder):
    libraries = [str(path) for path in folder.rglob("*.so")]
    lines = subprocess.check_output([FIND, *libraries], text=True).splitlines()
    return dict(line.split() for line in lines)


@pytest.mark.parametrize(
    ("release", "platforms"),
    [("2.10.0", ARM), ("2.1.0.post17", ARM), ("2.5.1", "manylinux2014_x86_64")],
    ids=["2.10-aarch64", "2.1-aarch64", "2.5-x86_64"],
)
def test_torch_npu(release, platforms):
    folder = unpacked_wheel(f"torch-npu=={release}", platforms, "*/libtorch_npu.so")
    found = found_in(folder)
    assert {"allocator", "deep_report", "deep_enqueue"} <= set(found)
    # What was found starts a function, as the unwind table has them.
    (library,) = folder.rglob("*.so")
    with subprocess.Popen(
        ["readelf", "--debug-dump=frames", library], stdout=subprocess.PIPE, text=True
    ) as frames:
        start = f"pc={int(found['memory_report'], 16):016x}.."
        assert sum(start in line for line in frames.stdout) == 1


def test_an_older_mindspore_for_aarch64():
    libraries = (
        "mindspore/_c_dataengine*",
        "mindspore/lib/libmindspore_[cmpr]*.so",
        "*/libmindspore_ascend_res*",
    )
    found = found_in(unpacked_wheel("mindspore==2.7.1", ARM, *libraries))
    assert set(found) >= {
        *("cue_backward", "cue_graph", "cue_batch", "dataset_row", "pool", "parallel_context"),
        *("deep_ask", "deep_return", "deep_push", "deep_take"),
    }
