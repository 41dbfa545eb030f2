"""Runs the product on a capture, in windows of a given number of events."""

import json
import os
import subprocess

from sim.product import PRODUCT


def run(*arguments, window=None):
    environment = os.environ | ({"MSPROF_BPF_WINDOW_EVENTS": str(window)} if window else {})
    command = [str(word) for word in (PRODUCT, *arguments)]
    return subprocess.check_output(command, env=environment, text=True)


def job_of(capture, *options, window=None):
    (job,) = json.loads(run("report", "--json", capture, *options, window=window))["jobs"]
    return job
