"""Runs the product on a capture, in windows of a given number of events."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from sim.product import PRODUCT


def run(*arguments: object, window: int | None = None) -> str:
    environment = os.environ | ({"MSPROF_BPF_WINDOW_EVENTS": str(window)} if window else {})
    command = [str(word) for word in (PRODUCT, *arguments)]
    return subprocess.check_output(command, env=environment, text=True)


def job_of(capture: Path, *options: object, window: int | None = None) -> Any:
    (job,) = json.loads(run("report", "--json", capture, *options, window=window))["jobs"]
    return job
