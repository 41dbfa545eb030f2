"""Makes captures of an imagined job, exports them, and reads the exports."""

from __future__ import annotations

import csv
import dataclasses
import functools
import json
import os
import subprocess
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

from sim.product import run
from sim.system import BUILD

SOURCE = Path(__file__).parents[2]
EPOCH_OFFSET_NS = 1_750_000_000_000_000_000
NOBODY = 65534
SUDO = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}

Event = dict[str, Any]


def make_capture(
    path: Path, steps: int = 12, rank: int = 0, host_us: int = 50, text: bytes = b""
) -> Path:
    numbers = [str(number) for number in (steps, rank, host_us)]
    subprocess.check_output([BUILD / "tests/export/make_capture", path, *numbers, text])
    return path


def succeed(*arguments: object, **options: Any) -> str:
    result = run(*arguments, **options)
    assert result.status == 0, result.stderr
    return result.stdout


def report_jobs(*arguments: object) -> list[dict[str, Any]]:
    return list(json.loads(succeed("report", "--json", *arguments))["jobs"])


def ns(microseconds: str | Decimal) -> int:
    return int(Decimal(microseconds) * 1000)


def total_ns(slices: Iterable[Event]) -> int:
    return sum(ns(event["dur"]) for event in slices)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@dataclasses.dataclass
class Rank:
    """One rank's folder."""

    folder: Path

    @property
    def output(self) -> Path:
        return self.folder / "ASCEND_PROFILER_OUTPUT"

    @functools.cached_property
    def events(self) -> list[Event]:
        text = (self.output / "trace_view.json").read_text()
        return list(json.loads(text, parse_float=Decimal))

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "profiler_metadata.json").read_text()))

    def table(self, name: str) -> list[dict[str, str]]:
        return read_csv(self.output / f"{name}.csv")

    def of(self, process: str, name: str | None = None, phase: str = "X") -> list[Event]:
        """The events of one of the timeline's processes."""
        pids = {
            event["pid"]
            for event in self.events
            if event["name"] == "process_name" and event["args"]["name"] == process
        }
        return [
            event
            for event in self.events
            if event["ph"] == phase and event["pid"] in pids and name in (None, event["name"])
        ]


def ranks_in(folder: Path) -> list[Rank]:
    return [Rank(path) for path in sorted(folder.glob("*_ascend_??"))]


def export_rank(capture: Path, folder: Path, *options: object) -> Rank:
    succeed("export", capture, "--format", "ascend", "-o", folder, *options)
    (rank,) = ranks_in(folder)
    return rank
