"""Fixtures for the tests of whole hosts and of ranks."""

import contextlib
import os
from pathlib import Path

import pytest

from sim.system import wait_until


def _hierarchy(version):
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, folder, kind, options, *_ = line.split()
        if (kind == "cgroup2") if version == 2 else (kind == "cgroup" and "pids" in options):
            return Path(folder)
    return None


def _remove(group):
    def is_gone():
        with contextlib.suppress(OSError):
            group.rmdir()
        return not group.exists()

    wait_until(is_gone, f"{group} to empty")


@pytest.fixture
def make_cgroup():
    """Makes cgroups under one of the test's own. Ask for it before `host`, to outlive the jobs."""
    with contextlib.ExitStack() as cleanup:

        def make(name, version=None):
            root = _hierarchy(version) if version else _hierarchy(2) or _hierarchy(1)
            if not root:
                pytest.skip(f"this machine has no cgroups of version {version}")
            group = root
            for part in (f"msprof-test-{os.getpid()}", *Path(name).parts):
                group /= part
                if not group.exists():
                    group.mkdir()
                    cleanup.callback(_remove, group)
            return group

        yield make
