"""Sets what a simulated host's device counters show. docs/testing.md lists the settings."""

from __future__ import annotations

import contextlib
import fcntl
from collections.abc import Iterator, Mapping
from pathlib import Path

_CHANNELS = 160


class Counters:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def set(
        self,
        *,
        faults: Mapping[str, str] | None = None,
        events: Mapping[int, float] | None = None,
        **settings: float,
    ) -> None:
        """Replaces all settings, for recordings that start from now on.

        `faults` maps the start of a symbol's name to "fail", "unsupported", "block", "crash",
        "exit" or "garbage". `events` maps a PMU event to its count in each busy cycle.
        """
        lines = [f"{name} {float(value)}" for name, value in settings.items()]
        lines += [f"fault.{symbol} {fault}" for symbol, fault in (faults or {}).items()]
        lines += [f"event.{event:x} {share}" for event, share in (events or {}).items()]
        (self._folder / "counters").write_text("\n".join(lines))

    def heal(self) -> None:
        """Ends all faults, also in the processes that run already."""
        (self._folder / "healed").touch()

    def failures(self, symbol: str, device: int) -> int:
        """How many calls have failed so far, of the symbols that start so."""
        log = self._folder / "failed_calls"
        calls = (line.split() for line in log.read_text().splitlines()) if log.exists() else ()
        return sum(call[0].startswith(symbol) and call[1:] == [str(device)] for call in calls)

    def remove_library(self, name: str) -> None:
        (self._folder / "Ascend/driver/lib64/driver" / name).unlink()

    @contextlib.contextmanager
    def hold(self, device: int, channel: int) -> Iterator[None]:
        """Takes a channel as another profiler would. Raises OSError if it is taken."""
        with (self._folder / "channels").open("a") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, device * _CHANNELS + channel)
            yield

    def channels(self, call: str) -> list[tuple[int, int]]:
        """The devices and channels for which "start" or "stop" has succeeded, sorted."""
        log = self._folder / "channel_calls"
        calls = (line.split() for line in log.read_text().splitlines()) if log.exists() else ()
        return sorted((int(device), int(number)) for what, device, number in calls if what == call)
