"""The size and speed of the HTML export, on made-up captures.

PYTHONPATH=tests build/venv/bin/python tests/bench/html_page.py
"""

import subprocess
import tempfile
import time
from pathlib import Path

from sim import product
from sim.browser import chromium, export, open_report
from sim.system import BUILD

# Ranks, steps, and launches in a step.
CASES = ((1, 100, 100), (1, 10_000, 1_000), (8, 10_000, 100), (1, 10, 1_000_000))

# A step in another parcel, and the whole chart drawn again.
CLICK = """async () => {
    const heading = document.querySelector("#timeline h2"), start = performance.now();
    document.getElementById("step-slowest").click();
    await new Promise((done) => new MutationObserver(done).observe(heading, { childList: true }));
    return performance.now() - start;
}"""


def main() -> None:
    print("ranks  steps  submissions  page MB  export s  x report  open s  click ms")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for ranks, steps, launches in CASES:
            capture = Path(folder) / f"{ranks}-{steps}.msbpf"
            sizes = map(str, (ranks, steps, launches))
            subprocess.run([BUILD / "tests/html/made_up_capture", capture, *sizes, "x"], check=True)
            trouble: list[str] = []
            start = time.monotonic()
            product.run("report", capture)
            reported = time.monotonic()
            file = export(capture.with_suffix(".html"), capture)
            exported = time.monotonic()
            page = open_report(browser, file, trouble)
            opened = time.monotonic()
            print(
                f"{ranks:5} {steps:6} {ranks * steps * launches:12}"
                f" {file.stat().st_size / 1e6:8.2f} {exported - reported:9.1f}"
                f" {(exported - reported) / (reported - start):9.1f}"
                f" {opened - exported:7.1f} {page.evaluate(CLICK):9.0f}",
                *trouble,
            )
            page.close()


if __name__ == "__main__":
    main()
