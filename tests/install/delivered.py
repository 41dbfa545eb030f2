"""What every way of getting msprof-bpf must deliver."""

from __future__ import annotations

import os
import platform
import subprocess
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).parents[2]
MACHINES = os.environ.get("MSPROF_PACKAGE_MACHINES", platform.machine()).split()
KINDS = ("deb", "rpm", "tar.gz")


def output(*argv: object, **options: Any) -> str:
    return str(subprocess.check_output([str(word) for word in argv], text=True, **options))


def package_in(folder: Path, kind: str, machine: str) -> Path:
    name = {"x86_64": "amd64", "aarch64": "arm64"}[machine] if kind == "deb" else machine
    (package,) = folder.glob(f"*{name}.{kind}")
    return package


def check_files(prefix: Path) -> None:
    assert (prefix / "share/man/man8/msprof-bpf.8").read_text().startswith(".TH")
    assert (prefix / "share/bash-completion/completions/msprof-bpf").exists()
    assert (prefix / "share/doc/msprof-bpf/docs/install.md").exists()
    for file in PROJECT.glob("deploy/*"):
        folder = "lib/systemd/system" if file.suffix == ".service" else "share/msprof-bpf"
        assert "=/usr/local/bin/" not in (prefix / folder / file.name).read_text()
