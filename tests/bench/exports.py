"""How long each export of a large capture takes, and how much memory.

    PYTHONPATH=tests python3 tests/bench/exports.py [FORMAT...] [--events N] [--launches N]

The capture is an imagined job with a wake-up before every launch, which gives the most output for
an event. `report --json` reads and analyses the same capture and writes next to nothing, so the
ratio to it is what the export adds. The outputs go to a private tmpfs, so this needs root. Their
text, up to 400 bytes an event, is thrown away as it is written; the database keeps 100 bytes each.
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from sim.product import PRODUCT
from sim.system import BUILD, mount_tmpfs, unmount

FORMATS = ("ascend", "perfetto", "db", "html", "folded")
TRIAL_STEPS = 1000
HOST_US = 50
DISCARD_SECONDS = 1


def make_capture(path: Path, steps: int, launches: int) -> int:
    """Returns how many events it has."""
    command = [BUILD / "tests/export/make_capture", path, steps, 0, HOST_US, "", launches]
    return int(subprocess.check_output([str(word) for word in command]))


def measure(*arguments: object) -> tuple[float, float, float]:
    """Seconds on the clock and on the CPU, and the peak of resident memory in MB."""
    started = time.monotonic()
    command = [str(word) for word in (PRODUCT, *arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


@contextlib.contextmanager
def output_folder(folder: Path, discards: bool) -> Iterator[Path]:
    """If it discards, its files keep their sizes and lose their contents."""
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    done = threading.Event()

    def discard() -> None:
        while discards and not done.wait(DISCARD_SECONDS):
            # A file has no name until it is whole.
            for pid in children.read_text().split():
                for link in Path(f"/proc/{pid}/fd").glob("*"):
                    with contextlib.suppress(OSError):
                        if link.readlink().is_relative_to(folder):
                            command = ["fallocate", "--punch-hole", "--length", "1T", str(link)]
                            subprocess.run(command, check=False, stderr=subprocess.DEVNULL)

    folder.mkdir()
    mount_tmpfs(folder)
    thread = threading.Thread(target=discard)
    thread.start()
    try:
        yield folder
    finally:
        done.set()
        thread.join()
        unmount(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FORMATS)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--launches", type=int, default=1000, help="in a step")
    parser.add_argument("--folder", type=Path, help="where the capture goes for a moment")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        capture = Path(scratch, "large.msbpf")
        # The trial's names and properties count too, so it overrates a step a little.
        trial_events = make_capture(capture, TRIAL_STEPS, options.launches)
        steps = int(1.001 * options.events * TRIAL_STEPS / trial_events)
        print(f"{make_capture(capture, steps, options.launches):,} events in {steps:,} steps")
        row = "{:8}{:7.1f} s{:7.1f} s on the CPU{:6.0f} MB".format
        baseline = measure("report", "--json", capture)
        print(row("report", *baseline), flush=True)
        some = f"{steps // 2}-{steps // 2 + 9}"
        print(row("10 steps", *measure("report", "--json", "--steps", some, capture)), flush=True)
        for name in options.formats:
            with output_folder(Path(scratch, name), name == "ascend") as output:
                figures = measure("export", capture, "--format", name, "-o", output)
                size = sum(path.stat().st_size for path in output.rglob("*"))
            ratio = figures[1] / baseline[1]
            print(f"{row(name, *figures)}{ratio:6.1f}x as much{size / 1e6:7.0f} MB written")


if __name__ == "__main__":
    main()
