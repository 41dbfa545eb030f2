"""Device counters, from the simulated vendor libraries to the report."""

import os
import signal
import statistics
from pathlib import Path

import pytest

from sim.product import run
from sim.system import has_ended, wait_until

MIB = 1 << 20
HBM, PCIE, STARS, SAMPLES = 1, 3, 50, 54
DCMI, DSMI, HAL = "libdcmi.so", "libdrvdsmi_host.so", "libascend_hal.so"
DEVICE_BOUND = ("--steps", 2, "--device-us", 4000, "--step-ms", 5)
NOT_HOST_BOUND = {"device_bound", "unknown"}


def counter_helpers(recording):
    """Its other child is the proxy for the job's files."""
    commands = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in recording.helpers}
    return [pid for pid, command in commands.items() if "counters-helper" in command]


def near(value):
    return pytest.approx(value, rel=0.02)


def record_devices(host, *options, devices="all", seconds=0.6, **more):
    result = host.record("--sys-devices", devices, "--duration", seconds, *options, **more)
    assert result.status == 0, result.stderr
    return result


def record_job(host, job, *options, channels=0, **more):
    """Opens the job's gate once so many channels have started."""
    recording = host.start_recording("-p", job.pid, *options, **more)
    wait_until(lambda: len(host.counters.channels("start")) >= channels, "the channels")
    job.release()
    result = recording.wait()
    assert result.status == 0, result.stderr
    return result


def device_of(result, number=0):
    (device,) = (each for each in result.report["devices"] if each["id"] == number)
    return device


def means(result, number=0):
    return {name: each["mean"] for name, each in device_of(result, number)["counters"].items()}


def notes(result):
    return " ".join(result.report["notes"])


@pytest.mark.parametrize(
    ("chip", "missing", "memory"),
    [("910B", [], "hbm"), ("950", [], "hbm"), ("310P", [], "ddr"), ("910B", [DCMI], "hbm")],
)
def test_polls_each_backend_in_a_container(make_host, chip, missing, memory):
    """Logical ids 0 to 3, on cards 1 and 3, are the physical devices 2, 3, 6 and 7."""
    host = make_host(chip)
    host.counters.set(
        visible=0b11001100, chips_per_card=2, aicore_percent=63, process_list_flaps=True
    )
    for library in missing:
        host.counters.remove_library(library)
    job = host.start("train", gate=True, device=6, logical_device=2)
    result = record_devices(host)
    assert [(each["id"], each["logical_id"]) for each in result.report["devices"]] == [
        (2, 0),
        (3, 1),
        (6, 2),
        (7, 3),
    ]
    found = means(result, 6)
    assert found["aicore_percent"] == near(63)
    assert found["temperature_celsius"] == near(46)
    assert found["power_watts"] == near(210.5)
    assert found["aicore_mhz"] == near(1800)
    assert found[f"{memory}_used_bytes"] == near(20480 * MIB)
    assert found[f"{memory}_bandwidth_percent"] == near(12)
    assert ("cube_percent" in found) == (chip == "950"), "zeros from old firmware are no values"
    assert device_of(result, 6)["pci"].endswith("c7:00.0")
    (held,) = device_of(result, 6)["process_memory_bytes"]
    assert (held["pid"], held["mean"]) == (job.pid, near(16384 * MIB))
    assert bool(notes(result)) == bool(missing)
    assert not host.counters.channels("start"), "channels are opened only when asked for"


@pytest.mark.parametrize("missing", [[], [DCMI, DSMI]])
def test_finds_the_numa_node(make_host, missing):
    host = make_host(devices=2)
    host.counters.set(aicore_percent=5)
    for library in missing:
        host.counters.remove_library(library)
    for address, node in (("0000:c1:00.0", 3), ("0000:c2:00.0", -1)):
        folder = host.folder / "pci" / address
        folder.mkdir(parents=True)
        (folder / "numa_node").write_text(f"{node}\n")
        (folder / "vendor").write_text("0x19e5\n")
    mount = f'mount --bind {host.folder}/pci /sys/bus/pci/devices && exec "$@"'
    result = record_devices(host, wrapper=["unshare", "--mount", "sh", "-c", mount, "sh"])
    assert [(each["pci"], each["numa_node"]) for each in result.report["devices"]] == [
        ("0000:c1:00.0", 3),
        ("0000:c2:00.0", None),
    ]
    assert means(result)["aicore_percent"] == near(5)


@pytest.mark.parametrize(
    ("chip", "chip_id", "memory", "mac"),
    [
        ("910B", 5, "hbm", {0x416: 0.5, 0x417: 0.2}),
        ("950", 15, "hbm", {0x301: 0.7}),
        ("310P", 4, "ddr", {0xA: 0.7}),
        ("310P", 1, "hbm", {0xA: 0.7}),
    ],
)
def test_reports_the_rates_of_every_channel(make_host, chip, chip_id, memory, mac):
    host = make_host(chip)
    host.counters.set(
        chip_id=chip_id,
        visible=0b1010,
        aicore_percent=80,
        aicore_mhz=1500,
        read_bytes=1000,
        has_syscnt_khz=False,
        events=mac,
    )
    result = record_devices(host, "--profiler-level", 2, "--sys-hardware-mem=on", devices=3)
    expected = {
        f"{memory}_read_bytes_per_s": 4e11,
        f"{memory}_write_bytes_per_s": 1e11,
        f"{memory}_used_bytes": 20480 * MIB,
        "pcie_h2d_bytes_per_s": 2e9,
        "pcie_d2h_bytes_per_s": 4e8,
        "hccs_tx_bytes_per_s": 3e10,
        "hccs_rx_bytes_per_s": 2e10,
        "llc_read_hit_ratio": 0.75,
        "aicore_percent": 80,
        "aic_mac_ratio": 0.7,
    }
    counters = device_of(result, 3)["counters"]
    assert {name: counters[name]["mean"] for name in expected} == near(expected)
    assert {counters[name]["source"] for name in expected} == {"channel"}
    assert "npu_percent" not in counters, "the channel makes it read 0"
    assert not notes(result)
    assert "hccs_tx_bytes_per_s" in result.stdout
    assert {device for device, _ in host.counters.channels("start")} == {3}
    assert host.counters.channels("stop") == host.counters.channels("start")


@pytest.mark.parametrize(
    ("options", "counter", "value"),
    [
        (["--l2", "on", "--aic-freq=20"], "l2_hit_ratio", 0.5),
        (["--aic-metrics=MemoryAccess"], "aiv_gm_to_ub_bytes_per_s", 48 * 0.9e9 * 0.1 * 128),
        (["--aic-metrics", "Memory"], "aic_l1_read_bytes_per_busy_s", 1.8e9 * 0.1 * 512),
        (["--llc-profiling=write"], "llc_write_hit_ratio", 0.75),
        (["--sys-interconnection-profiling=on"], "hccs_rx_bytes_per_s", 2e10),
    ],
)
def test_takes_the_vendors_options(host, options, counter, value):
    host.counters.set(aicore_percent=50, vector_percent=50)
    assert means(record_devices(host, *options, devices=0))[counter] == near(value)


@pytest.mark.parametrize(
    "options",
    [
        ["--aic-metrics", "Pipes"],
        ["--aic-freq", 101],
        ["--sys-interconnection-freq", 51],
        ["--profiler-level", 3],
        ["--sys-devices", "0,x"],
        ["--hbm-ddr=maybe"],
        ["--aic-mode=often"],
        ["--activities", "cpu"],
    ],
)
def test_refuses_wrong_options(options):
    result = run("record", "--sys-devices", "all", *options)
    assert result.status == 2
    assert str(options[0]).split("=")[0] in result.stderr


def test_a_burst_lands_in_its_step(host):
    """Left uncorrected, the drift would move the burst by more than half a step."""
    host.counters.set(clock_offset_s=86400.123, clock_drift_ppm=50_000)
    script = host.script(
        """
        npu.init()
        ops = [npu.Operator(f"aclnnOp{i}", 50) for i in range(10)]
        for step in npu.steps(18):
            for op in ops:
                if step == 15 and op is ops[2]:
                    npu.burst(40, 5)
                time.sleep(0.01)
                op()
            npu.synchronize()
        """
    )
    job = host.start(script, gate=True, device=5)
    options = ("--hbm-ddr", "--sys-interconnection", "--step-op", "aclnnOp9")
    result = record_job(host, job, *options, channels=4)
    burst_ns = int((host.folder / "bursts").read_text().split()[0])
    for name, usual in (
        ("hbm_read_bytes_per_s", 4e11),
        ("pcie_h2d_bytes_per_s", 2e9),
        ("hccs_tx_bytes_per_s", 3e10),
    ):
        (step,) = (each for each in result.job["steps"] if each["counters"][name] > 1.05 * usual)
        assert step["start_ns"] < burst_ns < step["end_ns"]
        share = 40e6 / (step["end_ns"] - step["start_ns"])
        assert step["counters"][name] == near(usual * (1 + 4 * share))
    assert device_of(result, 5)["clock_drift_ppm"] == near(50_000)
    assert device_of(result, 5)["clock_error_ns"] > 0
    assert {device for device, _ in host.counters.channels("start")} == {5}


@pytest.mark.parametrize(
    ("faults", "note", "kept", "lost"),
    [
        ({"dcmi_init": "fail"}, "dcmi_init returned -8005", "power_watts", None),
        ({"dcmi_get_device_hbm": "crash"}, "dcmi_get_device_hbm_info crashed", "power_watts", None),
        ({"dcmi_init": "exit"}, "dcmi_init crashed", "power_watts", None),
        ({"dcmi": "garbage"}, "DCMI: ", "power_watts", None),
        ({"dcmi_init": "block"}, "dcmi_init blocked", "hbm_read_bytes_per_s", "power_watts"),
        ({"dcmi_get_device_pow": "fail"}, "power_info returned", "aicore_mhz", "power_watts"),
        ({"dcmi_get_device_pow": "garbage"}, "impossible values", "aicore_mhz", "power_watts"),
        ({"prof_drv_start": "fail"}, "refused", "power_watts", "hbm_read_bytes_per_s"),
        ({"prof_drv_start": "block"}, "start blocked", "power_watts", "hbm_read_bytes_per_s"),
        ({"prof_channel_read": "crash"}, "read crashed", "power_watts", "hbm_read_bytes_per_s"),
        ({"prof_channel_read": "garbage"}, "cannot be", "power_watts", "hbm_read_bytes_per_s"),
        ({"prof_stop": "block"}, "prof_stop blocked", "hbm_read_bytes_per_s", None),
        ({"halGetDeviceInfo": "garbage"}, "not known", "power_watts", "hbm_read_bytes_per_s"),
    ],
)
def test_a_faulty_library_costs_only_its_counters(host, faults, note, kept, lost):
    """A blocked call lasts a minute, which is longer than the recording is waited for."""
    host.counters.set(faults=faults)
    job = host.start("train", "--steps", 12, gate=True)
    result = host.record("-p", job.pid, "--hbm-ddr", release=[job], timeout=20)
    assert result.status == 0
    assert result.report["complete"]
    assert result.job["submissions"] == job.wait().submissions
    assert note in notes(result)
    assert kept in means(result)
    assert lost not in means(result)


def test_one_hanging_device_holds_up_no_other(host):
    host.counters.set(faults={"dcmi_get_device_temperature": "block"}, faulty_device=1)
    result = record_devices(host, devices="0,1,9", seconds=1.5, timeout=20)
    assert device_of(result, 0)["counters"]["power_watts"]["samples"] > 2
    assert not means(result, 1)
    assert "dcmi_get_device_temperature blocked" in notes(result)
    assert "no NPU 9" in notes(result)


def test_missing_and_broken_libraries_are_named(host):
    (host.ascend_root / "driver/lib64/driver" / DCMI).write_text("not a library")
    host.counters.remove_library(DSMI)
    host.counters.remove_library(HAL)
    result = record_devices(host, "--pcie")
    assert not result.report["devices"]
    assert f"{DCMI}: file too short" in notes(result)
    assert f"{HAL} is not installed" in notes(result)
    host.counters.remove_library(DCMI)
    assert "--ascend-root" in notes(record_devices(host, seconds=0.1))


def test_a_held_channel_costs_only_itself(host):
    with host.counters.hold(0, SAMPLES), host.counters.hold(0, STARS):
        result = record_devices(host, "--profiler-level", 2, "--task-time", devices=0)
    assert "AI Core channel of NPU 0 was not read: it is busy" in notes(result)
    assert device_of(result)["task_log"] == "busy"
    assert means(result)["hbm_read_bytes_per_s"] == near(4e11)
    assert "aicore_percent" not in means(result), "the other profiler makes it read 0"


def test_a_device_without_clocks_still_gives_rates(host):
    host.counters.set(has_clocks=False)
    result = record_devices(host, "--sys-interconnection", "--task-time", devices=0)
    assert means(result)["hccs_tx_bytes_per_s"] == near(3e10)
    assert device_of(result)["clock_error_ns"] is None
    assert device_of(result)["task_log"] == "failed"
    assert "may fall into the wrong step" in notes(result)


@pytest.mark.parametrize(
    ("victim", "number"),
    [("recorder", signal.SIGINT), ("recorder", signal.SIGKILL), ("helpers", signal.SIGTERM)],
)
def test_channels_are_released(host, victim, number):
    recording = host.start_recording("--sys-devices", "0,1", "--pcie")
    wait_until(lambda: len(host.counters.channels("start")) == 2, "the channels")
    helpers = counter_helpers(recording)
    assert len(helpers) == 2
    for pid in helpers if victim == "helpers" else [recording.process.pid]:
        os.kill(pid, number)
    wait_until(lambda: all(map(has_ended, helpers)), "the helpers to end")
    assert host.counters.channels("stop") == [(0, PCIE), (1, PCIE)]


def test_blocked_helpers_make_way_and_die_with_the_recorder(host):
    """Both wait out the same five seconds: one recorder is killed, the other falls back."""
    host.counters.set(faults={"dcmi_init": "block", "prof_channel_read": "block"})
    patient = host.start_recording("--sys-devices", 1)
    recording = host.start_recording("--sys-devices", 0, "--hbm-ddr")
    wait_until(lambda: host.counters.channels("start"), "the channels")
    helpers = counter_helpers(recording)
    recording.kill()
    wait_until(lambda: all(map(has_ended, helpers)), "the helpers to end", 20)
    with host.counters.hold(0, HBM):
        assert len(helpers) == 2
    wait_until(lambda: "210 W" in run("report", patient.capture).stdout, "values from DSMI")
    assert "come from DSMI" in notes(patient.interrupt())


@pytest.mark.parametrize(
    ("chip", "procfs", "options"),
    [
        ("910B", True, ["--side-stream", "--sqes", 2]),
        ("910B", False, ["--all-reduce-us", 2000]),
        ("950", True, []),
        ("310P", True, []),
    ],
)
def test_the_task_log_makes_starvation_exact(make_host, chip, procfs, options):
    host = make_host(chip)
    host.counters.set(clock_drift_ppm=300)
    # So a step's time under "profiler" is only what its probes cost.
    jobs_cpu, own_cpu = host.split_cpus()
    arguments = "--steps", 12, "--device-us", 250, *options
    settings = {"first_task_id": 65000, "task_queue": 0, "wrapper": jobs_cpu}
    job = host.start("train", *arguments, gate=True, **settings)
    result = record_job(host, job, "--task-time", channels=1, procfs=procfs, wrapper=own_cpu)
    truth, found = job.wait(), result.job
    assert device_of(result)["task_log"] == "working"
    assert found["starved"]["source"] == "task_log"
    # The log does not say why a task came late, as when its sender was preempted in the send.
    errors = [
        abs(step["starved_ns"] + own - truth.starved_ns(step["start_ns"], step["end_ns"]))
        / (step["end_ns"] - step["start_ns"])
        for step in found["steps"]
        for own in [step["host_ns"].get("profiler", 0) if found["cost"]["starved_ns"] else 0]
    ]
    assert statistics.median(errors) < 0.01
    timed = {each["name"]: each for each in found["device_operators"]}
    assert timed["aclnnGelu"]["count"] == truth.operators["aclnnGelu"]
    assert timed["aclnnGelu"]["device_ns"] == near(250e3 * truth.operators["aclnnGelu"])
    communication = 12 * 2e6 if "--all-reduce-us" in options else 0
    assert found["device_time"]["computing_ns"] == near(1200 * 250e3)
    assert found["device_time"]["communication_ns"] == near(communication)
    assert found["communication_ns"] == near(communication)
    window = truth.tasks[-1].end_ns - truth.tasks[0].ready_ns
    assert found["device_time"]["free_ns"] == near(window - 1200 * 250e3 - communication)


def test_a_schedule_keeps_the_counters_of_its_steps(host):
    job = host.start("train", "--device-us", 250, gate=True)
    found = record_job(host, job, "--active", 2, "--task-time", "--pcie", channels=2).job
    assert found["starved"]["source"] == "task_log"
    for step in found["steps"]:
        assert step["counters"]["pcie_h2d_bytes_per_s"] == near(2e9)
        assert step["device_time"]["computing_ns"] == near(100 * 250e3)


@pytest.mark.parametrize(
    ("settings", "state", "note"),
    [
        ({"log_needs_context": True}, "needs_context", "needs a context"),
        ({"logs_tasks": False}, "silent", "stayed silent"),
    ],
)
def test_says_what_the_task_log_met(host, settings, state, note):
    host.counters.set(**settings)
    result = record_job(host, host.start("train", "--steps", 12, gate=True), "--task-time")
    assert device_of(result)["task_log"] == state
    assert note in notes(result)
    assert result.job["starved"]["source"] == "queue"
    assert {each["source"] for each in result.job["device_operators"]} == {"queue"}


@pytest.mark.parametrize(
    ("limit", "settings", "options"),
    [
        ("frequency", {"aicore_mhz": 1200}, []),
        ("hbm_bandwidth", {"bandwidth_percent": 88}, []),
        ("pcie", {"pcie_h2d": 2.5e10}, ["--pcie"]),
        ("cube", {"aicore_percent": 90, "vector_percent": 10}, []),
        ("vector", {"vector_percent": 95, "events": {0x8: 0.8}}, ["--profiler-level", 1]),
        ("unknown", {"core_share": 0.1}, []),
    ],
)
def test_names_what_limits_a_device_bound_job(host, limit, settings, options):
    host.counters.set(**settings)
    kind = "cube" if limit == "cube" else "vector"
    script = f"""
        npu.init()
        operator = npu.Operator("aclnnOp", 6000, kind="{kind}")
        for _ in npu.steps(1):
            for _ in range(100):
                operator()
    """
    job = host.start(host.script(script), gate=True)
    result = record_job(host, job, *options, channels=len(options) > 0)
    assert (result.job["verdict"], result.job["limit"]) == ("device_bound", limit)
    assert "limited by" in result.stdout


@pytest.mark.parametrize(
    ("job_options", "settings", "verdicts"),
    [
        (("--steps", 20, "--device-us", 200), {}, {"host_bound"}),
        (DEVICE_BOUND, {}, NOT_HOST_BOUND),
        (DEVICE_BOUND, {"core_share": 0.1, "has_npu_percent": False}, NOT_HOST_BOUND),
        (("--steps", 2, "--step-ms", 5, "--all-reduce-us", 400_000), {}, NOT_HOST_BOUND),
    ],
)
def test_counters_stand_in_for_the_queues(host, job_options, settings, verdicts):
    """Small kernels and collectives leave the cores idle, but that is no starvation."""
    host.counters.set(**settings)
    job = host.start("train", *job_options, gate=True, device=4)
    found = record_job(host, job, procfs=False).job
    truth, starved = job.wait(), found["starved"]
    expected = truth.starved_fraction(truth.tasks[0].sent_ns, truth.tasks[-1].end_ns)
    assert found["devices"] == [4]
    assert starved["source"] == "counters"
    assert starved["low"] - 0.01 <= expected <= starved["high"] + 0.01
    assert found["verdict"] in verdicts
    if verdicts == {"host_bound"}:
        assert starved["fraction"] == pytest.approx(expected, abs=0.1)


def test_zeros_from_another_profiler_are_not_starvation(host):
    job = host.start("train", *DEVICE_BOUND, gate=True)
    with host.counters.hold(0, SAMPLES):
        result = record_job(host, job, procfs=False)
    assert result.job["starved"]["source"] == "syncs"
    assert "aicore_percent" not in means(result)
    assert "stayed at 0" in notes(result)


def test_a_neighbours_kernels_are_not_the_jobs(host):
    host.start("train", "--device-us", 1000)
    result = record_job(host, host.start("train", "--steps", 10, gate=True), procfs=False)
    assert result.job["starved"]["source"] == "syncs"


def test_lists_allocations_and_frees(host):
    stall = ("--stall-ms", 1, "--stall-kind", "alloc", "--stall-step", 2)
    job = host.start("train", "--steps", 4, *stall, gate=True)
    changes = record_job(host, job, "--profile-memory").job["memory"]
    assert [(each["call"], each["bytes"]) for each in changes] == [
        ("alloc", 64_000_000),
        ("free", 64_000_000),
    ]


def test_doctor_tries_each_backend_and_channel(make_host):
    host = make_host(devices=1)
    host.counters.set(faults={"dsmi_get_hbm": "crash"}, log_needs_context=True)
    said = run("doctor", *host.driver_options, "--task-time").stdout
    assert "DCMI: 1 devices answer" in said
    assert "DSMI: dsmi_get_hbm_info crashed" in said
    assert "NPU 0 HBM channel: working" in said
    assert "NPU 0 task log channel: it needs a context" in said
    assert host.counters.channels("stop") == host.counters.channels("start")
