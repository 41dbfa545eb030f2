"""How much of the device's true idle time a fault accounts for. Only the truth is read."""

from __future__ import annotations

import json
from collections.abc import Iterable

from sim.harness import Job
from sim.truth import Span, Truth

# A job without faults leaves no gap this long.
LONG_GAP_NS = 1_200_000
ON_CPU = ("collect", "page_faults", "reclaim", "read_file")
OFF_CPU = ("progress_bar", "smaps_monitor")


def _idle_within(truth: Truth, spans: Iterable[Span]) -> int:
    """From the first launch to the last. The spans may overlap."""
    done_ns, end_ns, total = truth.tasks[0].sent_ns, truth.span.end_ns, 0
    for span in sorted(spans):
        total += truth.starved_ns(max(span.start_ns, done_ns), min(span.end_ns, end_ns))
        done_ns = max(done_ns, span.end_ns)
    return total


def _cpu_ns(job: Job, stall: str) -> int:
    return int(json.loads(job.output.splitlines()[-1])[stall])


def planted_ns(job: Job, measure: str) -> int:
    truth = job.truth()
    if measure in ON_CPU:  # whoever preempts the job meanwhile is another fault
        spans = truth.notes[measure]
        return _cpu_ns(job, measure) * _idle_within(truth, spans) // sum(span.ns for span in spans)
    if measure in OFF_CPU:  # the rest is its own host code
        return _idle_within(truth, truth.notes[measure]) - _cpu_ns(job, measure)
    if measure == "updates":  # the graph is pending meanwhile, so none of it is idle time
        return sum(span.ns for span in truth.notes[measure])
    if measure == "all":
        return _idle_within(truth, [truth.span])
    if measure == "long_gaps":
        return _idle_within(truth, (gap for gap in truth.idle if gap.ns > LONG_GAP_NS))
    if measure == "undelivered":
        return _idle_within(truth, (Span(task.sent_ns, task.ready_ns) for task in truth.tasks))
    return _idle_within(truth, truth.notes[measure])
