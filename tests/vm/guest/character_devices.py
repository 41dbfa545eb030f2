"""A pytest plugin that gives every simulated host a real character device for its node."""

from __future__ import annotations

import os
import stat
import subprocess
import uuid
from pathlib import Path
from typing import Any

from sim import harness
from sim.system import BUILD, mount_tmpfs, spawn, unmount

MANAGER = "davinci_manager"


class CuseHost(harness.Host):
    """`node` names the file that jobs end up opening, and `major` its line in /proc/devices."""

    def __init__(
        self, *arguments: Any, node: str = MANAGER, major: str | None = None, **options: Any
    ) -> None:
        super().__init__(*arguments, **options)
        with self._cleanup:
            self._replace_node(node, self._serve(major or f"cuse-{uuid.uuid4().hex[:8]}"))
            self._cleanup = self._cleanup.pop_all()

    def _serve(self, name: str) -> int:
        server = spawn([BUILD / "tests/vm/npu-cuse", self.folder, name], stdout=subprocess.PIPE)
        self._cleanup.enter_context(server)
        self._cleanup.callback(server.kill)
        if not server.stdout or server.stdout.readline() != "ready\n":
            raise RuntimeError("npu-cuse did not start")
        major, minor = Path(f"/sys/class/cuse/{name}/dev").read_text().split(":")
        return os.makedev(int(major), int(minor))

    def _replace_node(self, node: str, device: int) -> None:
        folder = self.folder / "driver" / "dev"
        mount_tmpfs(folder)
        self._cleanup.callback(unmount, folder)
        os.mknod(folder / node, stat.S_IFCHR, device)
        (folder / node).chmod(0o666)
        if node != MANAGER:
            (folder / MANAGER).symlink_to(node)


def pytest_load_initial_conftests() -> None:
    harness.Host = CuseHost  # type: ignore[misc]
