"""Compares the product's tables and decoders with each interpreter's own headers and answers."""

import platform
import subprocess
from pathlib import Path

import pytest
from observed import JOBS, TOOLS
from pythons import INCREMENTAL, WITH_HEADERS, ask, output

from sim.system import spawn

pytestmark = [
    pytest.mark.timeout(func_only=True),
    pytest.mark.parametrize("python", [*WITH_HEADERS, INCREMENTAL], indirect=True),
]


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_offsets_are_those_of_the_headers(python, machine, tmp_path):
    answer = ask(python, "*sys.version_info[1:3], sysconfig.get_path('include')")
    minor, micro, headers = answer.split(" ", 2)
    ours = tmp_path / "ours.h"
    ours.write_text(output(TOOLS / "python_layout", minor, micro))
    flags = [f"-I{headers}", "-include", ours]
    if machine != platform.machine():
        library = Path(f"/usr/{machine}-linux-gnu/include")
        # Debian's pyconfig.h only leads to one for each installed machine.
        native = Path(f"/usr/include/{platform.machine()}-linux-gnu")
        (tmp_path / f"{machine}-linux-gnu").symlink_to(native)
        flags += [f"--target={machine}-linux-gnu", "-isystem", library, f"-I{tmp_path}"]
    output("clang", "-fsyntax-only", "-w", *flags, "-x", "c", JOBS.parent / "layout.c.in")


def test_every_instruction_has_the_line_that_python_gives(python):
    command = [python, "-X", "utf8", JOBS / "every_line.py"]
    with spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as job:
        raw, expected = zip(
            *(line.rstrip().split("\t") for line in iter(job.stdout.readline, "\n")), strict=True
        )
        found = output(TOOLS / "python_frames", job.pid, input="\n".join(raw)).splitlines()
    assert len(expected) > 5000
    assert "训练 (训练🚀.py:70004)" in expected
    assert [pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1]][:5] == []
