"""--export, --on-ready and the metadata of `record`, on simulated jobs."""

import json
import os
import signal
import time

import pytest
from exported import NOBODY, SUDO, ns, ranks_in, total_ns
from pytest import approx

from sim.system import wait_until

QUICK = ("--layers", 2, "--step-ms", 10, "--mstx")
CYCLES = ("--wait", 1, "--active", 2)


@pytest.fixture
def folder(host):
    """One that the user behind sudo can reach and write to."""
    path = host.folder / "results"
    path.mkdir()
    os.chown(path, NOBODY, NOBODY)
    return path


def test_each_cycle_is_exported_and_handed_over(host, folder):
    job = host.start("train", *QUICK, gate=True, rank=2, world_size=4)
    command = """cd "$MSPROF_OUTPUT" && test -s "${MSPROF_CAPTURE%.*}.steps-$MSPROF_STEPS.db" &&
                 echo "$MSPROF_CYCLE $MSPROF_STEPS $(id -u)" >>log"""
    result = host.record(
        *("-p", job.pid, *CYCLES, "--repeat", 3, "--export", "ascend,db", "--on-ready", command),
        release=[job],
        capture=folder,
        env=SUDO,
    )
    assert result.status == 0
    assert (folder / "log").read_text().splitlines() == [
        f"{cycle} {NOBODY}" for cycle in ("0 1-2", "1 4-5", "2 7-8")
    ]
    ranks = ranks_in(folder)
    steps = [[row["Step"] for row in rank.table("step_trace_time")] for rank in ranks]
    assert steps == [["1", "2"], ["4", "5"], ["7", "8"]]
    for rank in ranks:
        own = rank.metadata["msprof_bpf"]
        assert (own["rank"], own["world_size"]) == (2, 4)
        assert "incomplete" not in str(own["notes"])
        info = json.loads((rank.folder / "profiler_info_2.json").read_text())
        assert info["config"]["common_config"]["schedule"]["repeat"] == 3
    assert {path.stat().st_uid for path in folder.rglob("*")} == {NOBODY}


def test_a_blocked_command_holds_up_neither_recorder_nor_report(host, folder):
    os.mkfifo(folder / "gate")
    job = host.start("train", *QUICK, gate=True)
    command = f"cd {folder}; echo $MSPROF_CYCLE >>log; test $MSPROF_CYCLE != 0 || cat gate"
    recording = host.start_recording(
        *("-p", job.pid, *CYCLES, "--repeat", 0, "--on-ready", command),
        capture=folder / "run.msbpf",
    )
    job.release()
    wait_until((folder / "log").exists, "the first cycle's command")
    job.wait_for_steps(len(job.truth().steps) + 30)
    job.stop()
    recording.wait_for_line("Waiting for --export")
    assert "Causes of the starved time" in recording.stdout
    assert (folder / "log").read_text() == "0\n"
    (folder / "gate").write_text("")
    result = recording.wait()
    kept = [step["index"] for step in result.job["steps"]]
    assert (result.status, result.report["lost_events"]) == (0, 0)
    assert len(kept) >= 20
    assert (folder / "log").read_text().split() == [str(n) for n in range(kept[-1] // 3 + 1)]


def test_an_interrupt_leaves_the_command_running(host, folder):
    os.mkfifo(folder / "gate")
    job = host.start("train", *QUICK, "--steps", 5, gate=True)
    command = f"cd {folder}; cat gate; touch done"
    recording = host.start_recording("-p", job.pid, "--on-ready", command)
    job.release()
    recording.wait_for_line("Waiting for --export")

    def gave_up():
        recording.process.send_signal(signal.SIGINT)
        return "go on in pid" in recording.stderr

    wait_until(gave_up, "record to stop waiting")
    (folder / "gate").write_text("")
    wait_until((folder / "done").exists, "the command")
    assert recording.wait().status == 0


def test_without_a_schedule_all_is_exported_once_on_the_wall_clock(host, folder):
    job = host.prepare("train", *QUICK, "--steps", 10)
    started_ns = time.time_ns()
    result = host.record(
        *("--export", "ascend", "--on-ready", "echo ready; exit 3", "--", *job.command),
        capture=folder / "run.msbpf",
    )
    assert result.status == 0
    assert result.stderr.count("ready\n") == 1
    assert "--on-ready ended with status 3" in result.stderr
    (rank,) = ranks_in(folder)
    assert (rank.folder / "profiler_info.json").exists()
    assert len(rank.of("Python")) == len(result.job["steps"]) > 0
    assert started_ns < ns(rank.of("Python")[0]["ts"]) < time.time_ns()
    assert total_ns(rank.of("Overlap Analysis", "Free")) == approx(
        result.job["starved"]["ns"], rel=1e-4
    )


def test_a_guess_is_called_one(host, folder):
    """With no queue state, no syncs and no utilisation, nothing narrows the bounds."""
    host.counters.set(faults=dict.fromkeys(["dcmi", "dsmi", "drv"], "fail"))
    job = host.start("train", *QUICK, "--steps", 10, "--sync", "none", gate=True)
    result = host.record(
        "-p", job.pid, "--export=ascend", release=[job], procfs=False, capture=folder
    )
    assert "and Computing are only guesses" in result.stderr
    computing = ranks_in(folder)[0].of("Overlap Analysis", "Computing")
    assert total_ns(e for e in computing if "estimated" in e["args"]) > 0.9 * total_ns(computing)


def test_a_hang_is_on_the_timeline(host, folder):
    job = host.start("train", *QUICK, "--steps", 3, "--then", "hang", gate=True)
    host.record("-p", job.pid, "--export=ascend", "--idle-timeout=1", release=[job], capture=folder)
    last = ranks_in(folder)[0].of("CANN", "Runtime@rtDeviceSynchronize")[-1]
    assert last["args"]["cut"]
    assert last["dur"] > 500_000


def test_a_failed_export_costs_neither_capture_nor_file(host, folder):
    (folder / "run.folded").write_text("mine")
    job = host.start("train", *QUICK, "--steps", 5, gate=True)
    result = host.record(
        *("-p", job.pid, "--export", "folded", "--on-ready", f"touch {folder}/ran"),
        release=[job],
        capture=folder / "run.msbpf",
    )
    assert result.status == 1
    assert "run.folded exists already" in result.stderr
    assert result.report["complete"]
    assert (folder / "run.folded").read_text() == "mine"
    assert not (folder / "ran").exists()


def test_metadata_follows_the_vendors_rules(host, folder):
    kept = {"text": "b=c", "number": "7", "longest": "文" * 4096}
    kept |= {f"fill{n}": "x" * 4096 for n in range(9)}
    parsed = {"json": {"seed": 2**64 + 1, "list": [-1.5e3, None, True, '1"2\\', 3]}}
    skipped = {"long": "x" * 4097, "k" * 4097: "x", "ENV_VARIABLES": "x", "excess": "x" * 4096}
    not_json = {"cut": '{"a":', "trailing": "1 2", "zero": "01", "empty": ""}
    options = ["--metadata=text=first"]
    options += [f"--metadata={key}={value}" for key, value in (kept | skipped).items()]
    options += [f"--metadata-json={key}={json.dumps(value)}" for key, value in parsed.items()]
    options += [f"--metadata-json={key}={value}" for key, value in not_json.items()]
    job = host.start("train", *QUICK, "--steps", 3, gate=True)
    result = host.record("-p", job.pid, "--export=ascend", *options, release=[job], capture=folder)
    assert result.status == 0
    assert "'text' is given again" in result.stderr
    assert result.stderr.count("is skipped") == len(skipped | not_json)
    metadata = ranks_in(folder)[0].metadata
    assert isinstance(metadata.pop("ENV_VARIABLES"), dict)
    del metadata["msprof_bpf"]
    assert metadata == kept | parsed


@pytest.mark.parametrize("wrong", ["--metadata=key", "--metadata-json==1", "--export=pdf"])
def test_wrong_usage(host, wrong):
    result = host.record(wrong, "--", "true")
    assert result.status == 2
    assert wrong.split("=")[0] + ":" in result.stderr
    assert not result.capture.exists()
