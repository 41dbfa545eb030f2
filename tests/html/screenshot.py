"""Records a simulated job and saves the top of its page as the PNG file named."""

import sys
import tempfile
from pathlib import Path

from sim.browser import chromium, export, open_report
from sim.harness import Host


def main() -> None:
    trouble: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        with Host() as host:
            name = ("unshare", "--uts", "sh", "-c", 'hostname simulator && exec "$@"', "sh")
            jobs_cpu, own_cpu = host.split_cpus()
            script = Path(__file__).with_name("uneven_job.py")
            job = host.start(script, gate=True, task_queue=0, wrapper=jobs_cpu)
            result = host.record("-p", job.pid, release=[job], wrapper=[*own_cpu, *name])
            file = export(Path(folder) / "report.html", result.capture)
        with chromium() as browser:
            page = open_report(browser, file, trouble)
            bottom = page.evaluate(
                "document.getElementById('flame').getBoundingClientRect().bottom"
            )
            clip = {"x": 0, "y": 0, "width": 1280, "height": bottom + 12}
            page.screenshot(path=sys.argv[1], full_page=True, clip=clip)  # type: ignore[arg-type]
    if trouble:
        sys.exit("\n".join(trouble))


if __name__ == "__main__":
    main()
