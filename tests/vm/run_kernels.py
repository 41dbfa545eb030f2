"""Boots Debian's kernels in QEMU, and runs the end-to-end suite on each."""

import argparse
import os
import sys
from pathlib import Path

from machines import MACHINES, run_tests


def parse_options(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/vm-test.sh",
        usage="%(prog)s [--jobs N] [--product FILE] [KERNEL...] [-- PYTEST_ARGUMENT...]",
        description=__doc__,
    )
    add = parser.add_argument
    add("kernels", nargs="*", metavar="KERNEL", help=f"of {', '.join(MACHINES)}; by default all")
    cpus = len(os.sched_getaffinity(0))
    add(
        "--jobs",
        type=int,
        default=cpus,
        metavar="N",
        help="guests at a time; by default a CPU each",
    )
    add("--product", type=Path, metavar="FILE", help="another build of msprof-bpf to test")
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_intermixed_args(words[:end])
    options.pytest_arguments = words[end + 1 :]
    if unknown := set(options.kernels) - set(MACHINES):
        parser.error(f"there is no kernel {min(unknown)}; choose from {', '.join(MACHINES)}")
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    if options.product and not options.product.is_file():
        parser.error(f"--product: {options.product} is not a file")
    return options


def show(name: str, line: str) -> None:
    print(f"{name}: {line}", end="", flush=True)


def main() -> int:
    options = parse_options(sys.argv[1:])
    names = options.kernels or list(MACHINES)
    print("Fetching and building the guests", flush=True)
    outcomes = run_tests(names, options.pytest_arguments, options.jobs, options.product, show)
    print()
    for name, outcome in outcomes.items():
        times = f"{outcome.seconds:.0f} s, {outcome.cpu_seconds:.0f} s of CPU"
        print(f"{name}: {outcome.counts} in {times}", *outcome.troubles, sep="\n    ")
    return any(outcome.troubles for outcome in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
