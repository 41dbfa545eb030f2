"""The recorder in namespaces of its own, as in a container."""

import os
import time
from pathlib import Path

import pytest

from faults.cgroups import _group, cpu_quota, enter

CONTAINER_ID = "ab" * 32
POD_ID = "11111111-2222-3333-4444-555555555555"
HOST_BOUND = ("train", "--layers", 2, "--step-ms", 30, "--device-us", 20)
# What a container engine does: the mount shows only the container's own cgroup.
OWN_MOUNT = """
umount -R /sys/fs/cgroup && mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/own &&
mount -t {type} -o {options} none /sys/fs/cgroup/own && {more} exec "$@"
"""


def contained(group, hides_host=False):
    """A wrapper that makes `group` the root of its command's cgroup namespace."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    _, _, kind, options, *_ = next(
        mount
        for mount in mounts
        if mount[2].startswith("cgroup") and group.resolve().is_relative_to(mount[1])
    )
    hiding = "".join(f"mount -t tmpfs none /proc/{pid} && " for pid in lineage() if hides_host)
    setup = OWN_MOUNT.format(type=kind, options=options, more=hiding)
    return [*enter(group), "unshare", "--cgroup", "--mount", "sh", "-c", setup, "sh"]


def lineage():
    pid = os.getpid()
    while pid:
        yield pid
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def record_throttled_job(host, hides_host):
    with (
        cpu_quota(0.25) as limited,
        _group(limited, f"pod{POD_ID}") as pod,
        _group(pod, CONTAINER_ID) as theirs,
        _group(limited.parents[1], f"recorder-{os.getpid()}") as ours,
    ):
        job = host.start(*HOST_BOUND, wrapper=enter(theirs), task_queue=0)
        try:
            result = host.record(
                "-p", job.pid, "--duration", 1.5, wrapper=contained(ours, hides_host)
            )
        finally:
            job.close()
    assert result.status == 0, result.stderr
    return result


def test_throttling_is_found_from_a_private_cgroup_namespace(host):
    job = record_throttled_job(host, hides_host=False).job
    first = job["causes"][0]
    assert first["cause"] == "throttled"
    assert f"/fault-pod-{os.getpid()}" in first["culprit"]
    assert (job["container"], job["pod"]) == (CONTAINER_ID, POD_ID)


def test_a_quota_out_of_reach_is_nobodys_fault(host):
    result = record_throttled_job(host, hides_host=True)
    job = result.job
    assert any("--cgroupns=host" in note for note in result.report["notes"])
    times = {cause["cause"]: cause["ns"] for cause in job["causes"]}
    assert "quota" in job["causes"][0]["culprit"]
    # Waits too short to be throttling still have their culprits.
    assert times.get("preempted", 0) < times["unknown"] / 10


def test_a_pod_is_named_from_a_sibling_container(host):
    with (
        cpu_quota(1) as parent,
        _group(parent, f"pod{POD_ID}") as pod,
        _group(pod, CONTAINER_ID) as theirs,
        _group(pod, "sidecar") as ours,
    ):
        job = host.start(*HOST_BOUND, wrapper=enter(theirs))
        try:
            result = host.record("-p", job.pid, "--duration", 0.2, wrapper=contained(ours))
        finally:
            job.close()
    assert (result.job["container"], result.job["pod"]) == (CONTAINER_ID, POD_ID)


def shifted(seconds):
    return ["unshare", "--time", "--fork", "--kill-child", f"--monotonic={seconds}"]


@pytest.mark.parametrize("shift", [86400, -int(time.monotonic() / 2)], ids=["ahead", "behind"])
def test_times_are_right_from_a_time_namespace(host, shift):
    job = host.start(*HOST_BOUND, "--steps", 15, gate=True, task_queue=0)
    result = host.record("-p", job.pid, release=[job], wrapper=shifted(shift), timeout=20)
    truth = job.wait()
    reported = result.job
    assert reported["submissions"] == truth.submissions
    assert (reported["verdict"], reported["starved"]["source"]) == ("host_bound", "queue")
    for step in reported["steps"]:
        assert truth.boundaries[0] <= step["start_ns"] <= truth.boundaries[-1]


def test_a_job_in_a_time_namespace(host):
    job = host.start(*HOST_BOUND, wrapper=shifted(86400), task_queue=0)
    result = host.record("-p", job.pid, "--active", 2)
    assert result.job["verdict"] == "host_bound"
    assert result.job["steps"][0]["start_ns"] < time.monotonic_ns()
