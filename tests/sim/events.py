"""A capture's events as they are stored, for what no report shows. See bpf/events.h."""

from __future__ import annotations

import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sim.system import BUILD

SEND, CALL, OFF_CPU, COVERAGE, STACK = 1, 3, 8, 35, 37
_EVENT = struct.Struct("QIIHHI32s")


class Event(NamedTuple):
    time_ns: int
    """Counts from the first event."""
    pid: int
    kind: int
    body: bytes
    tid: int

    def fields(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self.body)


def read(capture: Path, *kinds: int) -> Iterator[Event]:
    dump = BUILD / "tests" / "fuzz" / "dump_events"
    raw = subprocess.check_output([dump], input=capture.read_bytes())
    at = time_ns = 0
    while at < len(raw):
        later_ns, pid, tid, kind, _, size, body = _EVENT.unpack_from(raw, at)
        at += _EVENT.size + size
        time_ns += later_ns
        if kind in kinds:
            yield Event(time_ns, pid, kind, body, tid)
