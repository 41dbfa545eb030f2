"""Device-bound jobs from recordings of real ones, and their true shares of the device's time."""

from __future__ import annotations

import collections
import csv
import gzip
import json
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from sim.harness import Host, Job
from sim.system import PROJECT
from sim.truth import Span, Truth

SHARED = PROJECT.parent / "shared"
QWEN3 = SHARED / "ascend/profiles/qwen3-train-1step/kernel_details.csv.gz"
PROGRAM = Path(__file__).parent / "programs/planned.py"
# The simulated host sends a task in a fraction of this.
LEAST_MEAN_US = 60
COLLECTIVES = {"reduceScatter": "reduce_scatter", "allGather": "all_gather"}
COMPUTE, COMMUNICATION = range(2)

Plan = dict[str, list[Any]]


def read_rows(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def number_of(kernel: dict[str, Any], kernels: dict[str, int]) -> int:
    return kernels.setdefault(json.dumps(kernel), len(kernels))


def from_launches(name: str) -> Plan:
    """Without the host's time and its syncs, and with kernels that are too short slowed alike."""
    rows = read_rows(SHARED / "launches" / f"{name}.csv.gz")
    rows = [row for row in rows if row["kind"] in ("launch", "graph")]
    mean_us = statistics.mean(int(row["device_dur_ns"]) for row in rows) / 1000
    factor = max(1, LEAST_MEAN_US / mean_us) / 1000
    kernels: dict[str, int] = {}
    launches = [
        ["launch", number_of(kernel, kernels), int(row["device_dur_ns"]) * factor]
        for row in rows
        for kernel in [{"name": f"aclnnOp{row['op']}", "launch": {}}]
    ]
    return {"kernels": list(map(json.loads, kernels)), "rows": launches}


def tensors_of(row: dict[str, str], side: str) -> list[object]:
    shapes, types, formats = (row[f"{side} {part}"] for part in ("Shapes", "Data Types", "Formats"))
    if types == "N/A":
        return []
    parts = (text.strip('"').split(";") for text in (shapes, types, formats))
    return [
        [[int(dim) for dim in shape.split(",") if dim], *rest]
        for shape, *rest in zip(*parts, strict=True)
    ]


def describe(row: dict[str, str]) -> dict[str, Any]:
    """A generated operator's kernel is named by its type alone."""
    name, core, blocks = row["Name"], row["Accelerator Core"], int(row["Block Dim"])
    api, function, _ = name.split("_") if "_" in name else (f"aclnn{name}", "", "")
    kind = {"AI_CORE": "cube", "AI_VECTOR_CORE": "vector"}.get(core, "ffts_plus")
    ratio = int(row["Mix Block Dim"]) // blocks
    return {
        "name": api,
        "launch": {"kernel": name, "kind": kind, "via": None if function else "generated"},
        "type": row["Type"],
        "inputs": tensors_of(row, "Input"),
        "outputs": tensors_of(row, "Output"),
        "details": {"function": function, "core": core, "blocks": blocks, "mix_ratio": ratio},
    }


def from_qwen3() -> Plan:
    """Nothing overlapped there, so the two streams wait for each other."""
    kernels: dict[str, int] = {}
    rows: list[list[object]] = []
    for row in read_rows(QWEN3):
        device_us = float(row["Duration(us)"])
        if row["Accelerator Core"] != "COMMUNICATION":
            rows.append(["launch", number_of(describe(row), kernels), device_us, COMPUTE])
            continue
        which = COLLECTIVES.get(row["Name"].split("_")[1], "all_reduce")
        rows.append(["wait", COMMUNICATION, COMPUTE])
        rows.append(["collective", device_us, which, COMMUNICATION])
        rows.append(["wait", COMPUTE, COMMUNICATION])
    return {"kernels": list(map(json.loads, kernels)), "rows": [*rows, ["sync"]]}


def start(host: Host, plan: Plan, **settings: Any) -> Job:
    path = host.folder / "plan.json"
    path.write_text(json.dumps(plan))
    settings |= {"task_queue": 0, "dispatch_us": 0, "fast_launch": True}
    job = host.start(PROGRAM, path, wrapper=host.split_cpus()[0], **settings)
    job.wait_for_submissions(3000)
    return job


def true_shares(truth: Truth, extent: Span) -> dict[str, float]:
    shares: dict[str, float] = collections.defaultdict(float)
    free_ns: dict[int, int] = {}
    for task in truth.tasks:
        start_ns = max(task.ready_ns, free_ns.get(task.queue, 0), extent.start_ns)
        shares[task.name] += max(0, min(task.end_ns, extent.end_ns) - start_ns) / extent.ns
        free_ns[task.queue] = task.end_ns
    shares.pop("", None)
    return shares


class Share(NamedTuple):
    name: str
    true: float
    found: float
    low: float
    high: float


def largest_shares(host: Host, job: Job, seconds: float = 5) -> tuple[dict[str, Any], list[Share]]:
    """The report of a default recording, and its ten operators with the most true time."""
    # A job that waits for a task slot spins on two threads, and would choose when we get to look.
    report = host.record("-p", job.pid, "--duration", seconds, wrapper=host.split_cpus()[1]).job
    truth = true_shares(job.truth(), Span(report["start_ns"], report["end_ns"]))
    found = {each["name"]: each for each in report["device_operators"]}
    keys = "device_ns", "low_ns", "high_ns"
    return report, [
        Share(name, truth[name], *(found[name][key] / report["active_ns"] for key in keys))
        for name in sorted(truth, key=lambda name: -truth[name])[:10]
    ]
