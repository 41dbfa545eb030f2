"""What a recorder holds, and so could leave behind."""

from __future__ import annotations

import contextlib
import re
import subprocess
from pathlib import Path


def programs_of(pid: int) -> set[int]:
    """The ids of the BPF programs that a process has open."""
    ids: set[int] = set()
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            ids.update(map(int, re.findall(r"^prog_id:\s*(\d+)", file.read_text(), re.M)))
    return ids


def loaded_programs() -> set[int]:
    listing = subprocess.check_output(["bpftool", "prog", "list"], text=True)
    return set(map(int, re.findall(r"^(\d+):", listing, re.M)))


def children_of(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
    return list(map(int, found.stdout.split()))
