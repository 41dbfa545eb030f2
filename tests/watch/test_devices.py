"""When the devices are held open, and how often a failing call is made."""

import contextlib
from pathlib import Path

import pytest
from watching import descriptors_of, start_trainer

from sim.product import run
from sim.system import wait_until

MEMORY = "npu_memory_total_bytes"


def holders(watch):
    """Its processes that have the manager's node open, or a library of the driver's loaded."""
    found = []
    for pid in (watch.process.pid, *watch.helpers):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
            has_code = any(" r-x" in line and "/driver/lib64/" in line for line in maps)
            if has_code or any(path.endswith("davinci_manager") for path in descriptors_of(pid)):
                found.append(pid)
    return found


@pytest.mark.parametrize(
    "mode", [[], ["--steps"], ["--steps", "--pcie"]], ids=["rest", "steps", "channels"]
)
def test_devices_are_open_only_while_there_is_a_job(host, start_watch, mode):
    watch = start_watch(*mode)
    watch.let_pass(1)
    assert holders(watch) == []
    assert watch.metric(MEMORY) is None

    for turn in (1, 2):
        job = start_trainer(host, device=3)
        watch.until(lambda: holders(watch), "the devices to be opened")
        watch.until(lambda: watch.metric(MEMORY, npu=3), "the device's metrics")
        if "--pcie" in mode:
            watch.until(lambda n=turn: len(host.counters.channels("start")) == n, "the channel")
        job.stop()
        watch.until(lambda: not holders(watch), "the devices to be released")
        watch.until(lambda: watch.metric(MEMORY) is None, "the device's metrics to go")
        assert holders(watch) == []
        assert host.counters.channels("stop") == host.counters.channels("start")


@pytest.mark.parametrize(
    ("command", "symbol", "options"),
    [
        ("record", "dcmi_get_device_power", []),
        ("record", "prof_channel_read", ["--pcie"]),
        ("top", "dcmi_get_device_hbm", []),
    ],
)
def test_a_call_that_keeps_failing_is_backed_off(host, command, symbol, options):
    host.counters.set(faults={symbol: "fail"})
    job = start_trainer(host)
    arguments = ("-p", job.pid, "--duration", 3, *options, *host.driver_options)
    assert run(command, *arguments, cwd=host.folder).status == 0
    # Three at once, then after 0.25, 0.75, 1.75 and 3.75 s, and a channel's last read.
    assert 3 <= host.counters.failures(symbol, 0) <= 8


@pytest.mark.parametrize(
    "symbols",
    [["hbm"], ["util", "multi", "hbm", "freq", "power", "temp", "resource"]],
    ids=["query", "device"],
)
def test_what_works_again_is_asked_again(host, start_watch, symbols):
    names = [f"dcmi_get_device_{symbol}" for symbol in symbols]
    host.counters.set(faults=dict.fromkeys(names, "fail"), faulty_device=2)
    start_trainer(host)
    watch = start_watch()
    watch.until(lambda: host.counters.failures("dcmi_get_device_hbm", 2) >= 3, "three failures")
    watch.until(lambda: watch.metric(MEMORY, npu=0), "the other devices")
    assert watch.metric(MEMORY, npu=2) is None
    host.counters.heal()
    watch.until(lambda: watch.metric(MEMORY, npu=2), "the device's memory")


def test_libraries_that_all_failed_are_tried_again(host):
    host.counters.set(faults=dict.fromkeys(["dcmi", "dsmi", "drv"], "fail"))
    job = start_trainer(host)
    recording = host.start_recording("-p", job.pid)
    wait_until(lambda: host.counters.failures("drvGetDevNum", 0) >= 2, "the last library")
    host.counters.heal()

    def has_power():
        return "power_watts" in run("report", recording.capture, "--json").stdout

    wait_until(has_power, "DCMI's counters", 20)
