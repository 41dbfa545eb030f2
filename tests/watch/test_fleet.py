"""The metrics and deploy/, with the real tools that a fleet runs."""

import contextlib
import json
import re
import shlex
import socket
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import yaml
from watching import start_trainer

from sim.product import PRODUCT, run
from sim.system import spawn, wait_until

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def check(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@contextlib.contextmanager
def serving(*command):
    """Gives the server a free port on loopback, and yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        address = f"127.0.0.1:{placeholder.getsockname()[1]}"
    with spawn([*command, f"--web.listen-address={address}", "--log.level=error"]) as server:
        try:
            yield address
        finally:
            server.kill()


def query(address, expression):
    url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            return json.load(answer)["data"]["result"]
    except OSError:
        return []


def test_prometheus_returns_the_documented_metrics(host, start_watch):
    watch = start_watch("--steps")
    name = 'a"b\\c\n\x1b[2J'
    (host.folder / "bin" / name).hardlink_to(host.folder / "bin" / "npu-loop")
    hostile = host.start(host.folder / "bin" / name, "--rate", 500, device=2, task_queue=0)
    job = start_trainer(host, "--stall-ms", 60, rank=3, device=1)
    textfile = ("--collector.textfile", f"--collector.textfile.directory={watch.folder}")
    settings = host.folder / "prometheus.yml"
    storage = f"--storage.tsdb.path={host.folder / 'tsdb'}"

    with serving("prometheus-node-exporter", "--collector.disable-defaults", *textfile) as exporter:
        scrape = {"job_name": "node", "static_configs": [{"targets": [exporter]}]}
        settings.write_text(
            yaml.dump(
                {
                    "global": {"scrape_interval": "500ms"},
                    "rule_files": [str(DEPLOY / "alerts.yml")],
                    "scrape_configs": [scrape],
                }
            )
        )
        with serving("prometheus", f"--config.file={settings}", storage) as prometheus:
            sleeps = f'msprof_bpf_job_starved_by_cause_ratio{{pid="{job.pid}",cause="sleep"}} > 0.3'
            steps = "count(msprof_bpf_job_steps_total) == 2"
            wait_until(lambda: query(prometheus, sleeps) and query(prometheus, steps), "a scrape")
            labels = query(prometheus, sleeps)[0]["metric"]
            assert (labels["rank"], labels["npu"]) == ("3", "1")
            (odd,) = query(prometheus, f'msprof_bpf_job_steps_total{{pid="{hostile.pid}"}}')
            assert odd["metric"]["process"] == r'a"b\c\x0a\x1b[2J'
            assert query(prometheus, "node_textfile_scrape_error == 0")
            served = query(prometheus, '{__name__=~"msprof_bpf_.*"}')

    names = {series["metric"]["__name__"] for series in served}
    documented = re.findall(r"^\| `(msprof_bpf_\w+)`", (ROOT / "docs/watch.md").read_text(), re.M)
    # Those of tensors need a framework; tests/real_torch has them.
    assert names == {name for name in documented if "_tensor_" not in name}
    assert names >= set(re.findall(r"msprof_bpf_\w+", (DEPLOY / "alerts.yml").read_text()))
    check("promtool", "check", "metrics", input=watch.metrics_file.read_text())
    assert watch.interrupt().status == 0
    assert (watch.metric("up"), watch.metric("job_state")) == (0, None)


def test_the_alerts_fire_when_they_should():
    assert "5 rules found" in check("promtool", "check", "rules", DEPLOY / "alerts.yml")
    assert "SUCCESS" in check(
        "promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml")
    )


def runs_with(host, arguments):
    """Runs it for a moment, with every path moved into the host's folder."""
    moved = [re.sub(r"(^|=)/", rf"\1{host.folder}/", argument) for argument in arguments]
    (metrics,) = (Path(argument.split("=")[-1]) for argument in moved if argument.endswith(".prom"))
    metrics.parent.mkdir(parents=True)
    return run(*moved, *host.driver_options, "--duration", 0.1).status == 0 and metrics.exists()


def test_the_unit_is_valid_and_its_command_runs(host):
    text = (DEPLOY / "msprof-bpf-watch.service").read_text()
    unit = host.folder / "msprof-bpf-watch.service"
    unit.write_text(text.replace("/usr/local/bin/msprof-bpf", str(PRODUCT)))
    assert unit.name not in check("systemd-analyze", "verify", unit)

    (command,) = re.findall(r"^ExecStart=\S+ (.*)", text, re.M)
    for name, value in re.findall(r'^Environment="?(\w+)=([^"\n]*)', text, re.M):
        command = re.sub(rf"\$\{{?{name}\}}?", value, command)
    assert runs_with(host, command.split())


def test_the_unit_starts_without_node_exporter(host):
    text = (DEPLOY / "msprof-bpf-watch.service").read_text()
    (before,) = re.findall(r"^ExecStartPre=(.*)", text, re.M)
    metrics = host.folder / "prometheus/node-exporter/msprof-bpf.prom"
    check("env", f"METRICS_FILE={metrics}", *shlex.split(before.replace("$$", "$")))
    arguments = "--metrics-file", metrics, "-o", host.folder, "--duration", 0.1
    assert run("watch", *host.driver_options, *arguments).status == 0
    assert "msprof_bpf_up" in metrics.read_text()


def test_the_daemon_sets_command_runs(host):
    pod = yaml.safe_load((DEPLOY / "daemonset.yaml").read_text())["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert {mount["name"] for mount in container["volumeMounts"]} == {
        volume["name"] for volume in pod["volumes"]
    }
    assert runs_with(host, container["args"])
