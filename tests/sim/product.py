"""Runs msprof-bpf as a user would."""

from __future__ import annotations

import dataclasses
import functools
import json
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from sim.system import BUILD, TIMEOUT, spawn, wait_until

PRODUCT = BUILD / "msprof-bpf"


@dataclasses.dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    capture: Path | None = None

    @functools.cached_property
    def report(self) -> dict[str, Any]:
        """What `report --json` says of the capture."""
        result = run("report", self.capture, "--json")
        if result.status:
            raise RuntimeError(f"report failed: {result.stderr}\nrecord said: {self.stderr}")
        return dict(json.loads(result.stdout))

    @property
    def job(self) -> dict[str, Any]:
        """The report's only job."""
        (job,) = self.report["jobs"]
        return dict(job)


def operator_counts(job: Mapping[str, Any]) -> dict[str, int]:
    """Of a job in a report, in the form of Truth.operators."""
    return {each["name"]: each["count"] for each in job["operators"]}


def starved_as_probed(job: Mapping[str, Any]) -> float:
    """The starved share with what the probes caused, which the truth holds too."""
    own = job["cost"]["starved_ns"] / job["active_ns"]
    return float(job["starved"]["fraction"] * (1 - own) + own)


def _read(file: IO[bytes]) -> str:
    # A new open has its own offset, so the writer's is left alone.
    return Path(f"/proc/self/fd/{file.fileno()}").read_text(errors="replace")


class Run:
    """The product, running in the background. `options` are those of subprocess.Popen."""

    def __init__(
        self,
        *arguments: object,
        capture: Path | None = None,
        wrapper: Sequence[object] = (),
        **options: Any,
    ) -> None:
        self.capture = capture
        self._stdout, self._stderr = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        self.process = spawn(
            [*wrapper, PRODUCT, *arguments], stdout=self._stdout, stderr=self._stderr, **options
        )

    @property
    def stdout(self) -> str:
        return _read(self._stdout)

    @property
    def stderr(self) -> str:
        return _read(self._stderr)

    @property
    def helpers(self) -> list[int]:
        """The ids of its child processes."""
        pid = self.process.pid
        return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def wait_for_line(self, start: str, timeout: float = TIMEOUT) -> None:
        """Waits for a line on stderr that starts so, or for the product to end."""
        wait_until(
            lambda: f"\n{start}" in f"\n{self.stderr}" or self.process.poll() is not None,
            f"a line that starts with {start!r}",
            timeout,
        )

    def wait_for_light_depth(self) -> None:
        """Until the first job has been found to be over --max-overhead, and its probes go."""
        self.wait_for_line("Full probes would cost")

    def wait(self, timeout: float = TIMEOUT) -> Result:
        try:
            status = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise TimeoutError(f"msprof-bpf ran for over {timeout} s:\n{self.stderr}") from None
        return Result(status, self.stdout, self.stderr, self.capture)

    def interrupt(self, signal_number: int = signal.SIGINT) -> Result:
        self.process.send_signal(signal_number)
        return self.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def run(*arguments: object, timeout: float = TIMEOUT, **options: Any) -> Result:
    return Run(*arguments, **options).wait(timeout)
