"""Boots Debian's kernels, or your own, in QEMU, and runs the end-to-end suite on each."""

import argparse
import os
import sys
from pathlib import Path

from machines import CORE, MACHINES, own_machine, run_tests


def parse_options(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/vm-test.sh",
        usage="%(prog)s [OPTION...] [KERNEL...] [-- PYTEST_ARGUMENT...]",
        description=__doc__,
    )
    add = parser.add_argument
    add(
        "kernels",
        nargs="*",
        metavar="KERNEL",
        help=f"the file of a kernel image, or one of {', '.join(MACHINES)}; by default all those",
    )
    add("--modules", type=Path, metavar="DIR", help="holds that image's fuse.ko and cuse.ko")
    add("--core", action="store_true", help="run only the tests that CI runs in a guest")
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
    options.pytest_arguments = [*(CORE if options.core else ()), *words[end + 1 :]]
    if options.modules and not any(options.modules.rglob("cuse.ko*")):
        parser.error(f"--modules: {options.modules} holds no cuse.ko")
    options.machines = {}
    for name in options.kernels or MACHINES:
        try:
            options.machines[name] = MACHINES.get(name) or own_machine(Path(name), options.modules)
        except (OSError, EOFError) as error:
            parser.error(f"cannot read {name} ({error}); give a file or {', '.join(MACHINES)}")
        except ValueError as error:
            parser.error(str(error))
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    if options.product and not options.product.is_file():
        parser.error(f"--product: {options.product} is not a file")
    return options


def show(name: str, line: str) -> None:
    print(f"{Path(name).name}: {line}", end="", flush=True)


def main() -> int:
    options = parse_options(sys.argv[1:])
    print("Fetching and building the guests", flush=True)
    outcomes = run_tests(
        options.machines, options.pytest_arguments, options.jobs, options.product, show
    )
    print()
    for name, outcome in outcomes.items():
        times = f"{outcome.seconds:.0f} s, {outcome.cpu_seconds:.0f} s of CPU"
        print(
            f"{name} ({outcome.kernel}): {outcome.counts} in {times}",
            *outcome.troubles,
            sep="\n    ",
        )
    return any(outcome.troubles for outcome in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
