"""Turns a vendor's profile of a real Ascend job into a launch stream for the simulator."""

from __future__ import annotations

import gzip
import json
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

PROFILES = Path(__file__).resolve().parents[3] / "shared/ascend/profiles"
# Those that have launches, and how often to play each so that it lasts about two seconds.
LOOPS = {"tinymlp-infer-5steps": 150, "cnn-ddp-train-1step": 12}


class Slice(NamedTuple):
    start: int
    end: int
    name: str
    lane: str
    arguments: dict[str, Any]


class Profile(NamedTuple):
    csv: str
    steps: int
    idle_fraction: float  # of the time in steps, from the device's own timeline


def read_slices(name: str) -> list[Slice]:
    events = json.loads(gzip.decompress((PROFILES / name / "trace_view.json.gz").read_bytes()))
    lanes = {e["pid"]: e["args"]["name"] for e in events if e.get("name") == "process_name"}
    slices = []
    for event in events:
        if event["ph"] == "X":
            start = int(Decimal(event["ts"]) * 1000)
            end = start + int(event["dur"] * 1000)
            slices.append(
                Slice(start, end, event["name"], lanes[event["pid"]], event.get("args", {}))
            )
    return sorted(slices, key=lambda piece: piece.start)


def busy_ns(tasks: list[Slice], start: int, end: int) -> int:
    total = 0
    for task in tasks:
        total += max(0, min(task.end, end) - max(task.start, start))
        start = max(start, task.end)
    return total


def load(name: str) -> Profile:
    """All streams become one, on which each launch lasts as long as it kept the device going."""
    slices = read_slices(name)
    steps = [piece for piece in slices if piece.name.startswith("ProfilerStep#")]
    begin, end = steps[0].start, steps[-1].end
    tasks = [piece for piece in slices if piece.lane == "Ascend Hardware"]
    finishes: dict[int, int] = {}
    for task in tasks:
        connection = task.arguments["connection_id"]
        finishes[connection] = max(task.end, finishes.get(connection, 0))

    rows = [(step.start, f"step,{step.start - begin},0,0,,,,,") for step in steps]
    rows.append((end, f"step,{end - begin},0,0,,,,,"))
    device_free = begin
    kernels: dict[str, int] = {}
    for call in slices:
        if not begin <= call.start < end:
            continue
        times = f"{call.start - begin},{call.end - call.start},0"
        if call.name.startswith("AscendCL@aclrtSynchronize"):
            rows.append((call.start, f"sync,{times},,,,,"))
        elif call.name == "Node@launch":
            kernel = call.arguments["item_id"]
            start = max(device_free, call.start)
            device_free = max(start, finishes.get(call.arguments["connection_id"], 0))
            device = f"{start - begin},{max(busy_ns(tasks, start, device_free), 1)}"
            number = kernels.setdefault(kernel, len(kernels))
            rows.append((call.start, f"launch,{times},0,{number},{device},{kernel}"))
    header = "kind,start_ns,dur_ns,thread,stream,op,device_start_ns,device_dur_ns,name"
    csv = "\n".join([header, *(row for _, row in sorted(rows))]) + "\n"
    return Profile(csv, len(steps), 1 - busy_ns(tasks, begin, end) / (end - begin))
