"""CANN 8.5's collectives, which only jump into libhcomm.so."""

import json

import pytest

from sim.product import operator_counts, run

STEPS = 5


@pytest.mark.parametrize("launched", [False, True], ids=["attached", "launched"])
def test_every_collective_is_seen_once(make_host, launched):
    host = make_host(cann="8.5")
    train = ("train", "--layers", 1, "--step-ms", 5, "--steps", STEPS, "--all-reduce-us", 100)
    if launched:
        job = host.prepare(*train)
        result = host.record("--", *job.command)
    else:
        job = host.start(*train, gate=True)
        result = host.record("-p", job.pid, release=[job])
    counts = operator_counts(result.job)
    assert sum(count for name, count in counts.items() if "Hccl" in name) == STEPS
    assert not [note for note in result.report["notes"] if "not timed" in note]

    exported = host.folder / "exported"
    assert run("export", result.capture, "-o", exported).status == 0
    (timeline,) = exported.rglob("trace_view.json")
    calls = [
        event
        for event in json.loads(timeline.read_text())
        if "HcclAllReduce" in event["name"] and "count" in event.get("args", {})
    ]
    # The simulator passes the device time, in nanoseconds, as the count of elements.
    assert [call["args"]["count"] for call in calls] == [100_000] * STEPS
