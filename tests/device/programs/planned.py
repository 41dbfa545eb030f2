"""Repeats a plan of tests/device/plans.py, as fast as the device takes it."""

import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import npu


def make_operator(kernel: dict[str, Any]) -> npu.Operator:
    operator = npu.Operator(kernel["name"], **kernel["launch"])
    if "type" not in kernel:
        return operator
    sides = ([npu.Tensor(*each) for each in kernel[side]] for side in ("inputs", "outputs"))
    return operator.describe(kernel["type"], *sides, **kernel["details"])


def main() -> None:
    plan = json.loads(Path(sys.argv[1]).read_text())
    npu.init(streams=2)
    operators = [make_operator(kernel) for kernel in plan["kernels"]]
    actions: dict[str, Callable[..., object]] = {
        "launch": lambda kernel, *rest: operators[kernel](*rest),
        "collective": npu.collective,
        "wait": npu.wait_stream,
        "sync": npu.synchronize,
    }
    calls = [functools.partial(actions[kind], *rest) for kind, *rest in plan["rows"]]
    for _ in npu.steps():
        for call in calls:
            call()


if __name__ == "__main__":
    main()
