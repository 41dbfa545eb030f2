"""Short-lived control groups, version 1 or 2."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from sim.system import wait_until

ROOT = Path("/sys/fs/cgroup")
PERIOD_US = 50_000


class Unavailable(Exception):
    """This machine cannot produce the fault."""


def _parent(controller: str) -> Path:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return ROOT / controller / path.lstrip("/")
    # In version 2, only the root may both hold processes and pass controllers on.
    enabled = ROOT / "cgroup.subtree_control"
    if enabled.exists() and controller in enabled.read_text().split():
        return ROOT
    raise Unavailable(f"there is no {controller} cgroup controller")


@contextlib.contextmanager
def _group(parent: Path, name: str) -> Iterator[Path]:
    group = parent / name
    try:
        group.mkdir()
    except OSError as error:
        raise Unavailable(f"cannot make {group}: {error.strerror}") from error
    try:
        yield group
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text(), f"{group} to empty")
        group.rmdir()


@contextlib.contextmanager
def cpu_quota(cpus: float) -> Iterator[Path]:
    """As in Kubernetes, the quota is on the parent of the group that is returned."""
    with _group(_parent("cpu"), f"fault-pod-{os.getpid()}") as pod:
        if (pod / "cpu.max").exists():
            (pod / "cpu.max").write_text(f"{int(cpus * PERIOD_US)} {PERIOD_US}")
        else:
            (pod / "cpu.cfs_period_us").write_text(str(PERIOD_US))
            (pod / "cpu.cfs_quota_us").write_text(str(int(cpus * PERIOD_US)))
        with _group(pod, "container") as container:
            yield container


@contextlib.contextmanager
def memory_limit(megabytes: int) -> Iterator[Path]:
    with _group(_parent("memory"), f"fault-memory-{os.getpid()}") as group:
        high = group / "memory.high"
        (high if high.exists() else group / "memory.limit_in_bytes").write_text(f"{megabytes}M")
        yield group


@contextlib.contextmanager
def cpu_share() -> Iterator[Path]:
    """Its members' priorities count only among themselves."""
    with _group(_parent("cpu"), f"fault-share-{os.getpid()}") as group:
        yield group


def freezer_versions() -> list[int]:
    return [version for version in (1, 2) if _freezer_root(version)]


def _freezer_root(version: int) -> Path | None:
    if version == 1:
        return _parent("freezer") if (ROOT / "freezer").is_dir() else None
    roots = (root for root in (ROOT, ROOT / "unified") if (root / "cgroup.controllers").exists())
    return next(roots, None)


@contextlib.contextmanager
def freezer(version: int) -> Iterator[Path]:
    with _group(_freezer_root(version) or ROOT, f"fault-freezer-{os.getpid()}") as group:
        yield group


@contextlib.contextmanager
def frozen(group: Path) -> Iterator[None]:
    is_v1 = (group / "freezer.state").exists()
    switch = group / ("freezer.state" if is_v1 else "cgroup.freeze")
    switch.write_text("FROZEN" if is_v1 else "1")
    try:
        yield
    finally:
        switch.write_text("THAWED" if is_v1 else "0")


def enter(group: Path) -> list[object]:
    """A wrapper that runs its command in the group."""
    return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs"]
