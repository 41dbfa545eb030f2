"""Runs `watch` against a simulated host, with jobs that need little CPU."""

from __future__ import annotations

import contextlib
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sim.harness import Host, Job
from sim.product import Result, Run
from sim.system import wait_until


def start_trainer(host: Host, *arguments: object, **options: Any) -> Job:
    """Twelve launches in a device-bound step of 36 ms."""
    light = {"task_queue": 0, "blocking_sync": True, **options}
    return host.start("train", "--layers=1", "--step-ms=1", "--device-us=3000", *arguments, **light)


def report_of(capture: Path) -> dict[str, Any]:
    return Result(0, "", "", capture).report


def descriptors_of(pid: int) -> list[str]:
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(str(link.readlink()))
    return targets


class Watch(Run):
    """Returns once it is live or has ended. Its config, metrics and captures are in `folder`."""

    def __init__(
        self, host: Host, *arguments: object, folder: Path | None = None, **options: Any
    ) -> None:
        self.folder = folder or Path(tempfile.mkdtemp(dir=host.folder))
        self.config = self.folder / "profiler_config.json"
        self.metrics_file = self.folder / "msprof-bpf.prom"
        places = ("-o", self.folder, "--config", self.folder, "--metrics-file", self.metrics_file)
        super().__init__("watch", *host.driver_options, *places, *arguments, **options)
        self.wait_for_line("Watching")

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.interrupt()

    def until(self, condition: Callable[[], object], what: str) -> None:
        try:
            wait_until(lambda: condition() or self.process.poll() is not None, what, 40)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; watch said:\n{self.stderr}{self.stdout}") from None
        if self.process.poll() is not None:
            raise RuntimeError(f"watch ended while waiting for {what}:\n{self.stderr}")

    def until_said(self, text: str, times: int = 1) -> None:
        self.until(lambda: self.stderr.count(text) >= times, repr(text))

    @property
    def saved(self) -> list[Path]:
        """The captures that it has announced, in order."""
        return list(map(Path, dict.fromkeys(re.findall(r"^(.*?\.msbpf): ", self.stdout, re.M))))

    def until_saved(self, count: int) -> Path:
        self.until(lambda: len(self.saved) >= count, f"{count} captures")
        return self.saved[count - 1]

    def metric(self, name: str, **labels: object) -> float | None:
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        for line in self.metrics_file.read_text().splitlines():
            if re.match(rf"msprof_bpf_{name}[ {{]", line) and all(w in line for w in wanted):
                return float(line.split()[-1])
        return None

    def let_pass(self, seconds: int) -> None:
        """Waits until it has itself been watching for so much longer."""
        name = "last_update_timestamp_seconds"
        end = (self.metric(name) or 0) + seconds
        self.until(lambda: (self.metric(name) or 0) >= end, f"{seconds} s of watching")

    def edit(self, **keys: object) -> None:
        self.config.write_text(json.dumps({"start_step": -1, **keys}))
