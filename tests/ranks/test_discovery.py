"""Which processes `record` takes for jobs: -a, --cgroup, --ranks and launchers."""

import collections
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from sim import product
from sim.system import BUILD, spawn, wait_until

LIGHT = ("train", "--layers", 2, "--host-us", 5, "--device-us", 50, "--stall-ms", 30)
QUIET = {"release_thread": False, "task_queue": 0}
CONTAINER = Path(__file__).with_name("container.sh")
CONTAINER_ID = "0123456789abcdef" * 4
POD_ID = "11111111-2222-3333-4444-555555555555"


def inside(cgroup):
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup]


def container(host, number):
    """Returns the wrapper. Every other image has libraries with different code."""
    image = host.folder / f"image{number}"
    shutil.copytree(host.ascend_root, image)
    if number % 2:
        shutil.copytree(BUILD / "tests/sim/variants/endbr/Ascend", image, dirs_exist_ok=True)
    return [CONTAINER, host.ascend_root, image]


def replace_hal(host, job):
    """Upgrades the library under a running job, in the job's own view of the files."""
    (hal,) = Path(f"/proc/{job.pid}/root{host.ascend_root}").rglob("libascend_hal.so")
    shutil.copy(hal, hal.with_suffix(".new"))
    hal.with_suffix(".new").rename(hal)


def by_pid(report):
    return {job["pid"]: job for job in report["jobs"]}


def wait_until_attached(run, *jobs):
    def are_attached():
        assert run.process.poll() is None, run.stderr
        result = product.run("report", run.capture, "--json")
        found = by_pid(json.loads(result.stdout)) if result.status == 0 else {}
        return all(job.pid in found for job in jobs)

    wait_until(are_attached, "the recorder to find the jobs")


def operators(reported):
    return {each["name"]: each["count"] for each in reported["operators"]}


def test_sixteen_jobs_come_and_go_half_in_containers(host):
    def start(number, *arguments, **options):
        wrapper = container(host, number // 2) if number % 2 else ()
        return host.start(
            *LIGHT, *arguments, wrapper=wrapper, device=number % 8, **QUIET, **options
        )

    early = [start(number, "--steps", 12, gate=True) for number in range(12)]
    replace_hal(host, early[1])
    run = host.start_recording("-a")
    late = [start(number, "--steps", 12, gate=True) for number in (12, 13)]
    running = [start(number) for number in (14, 15)]
    wait_until_attached(run, *late, *running)
    sent_when_attached = [job.submissions for job in running]
    for job in early + late:
        job.release()
    for job in early + late:
        job.wait()
    successor = start(17, "--steps", 12, gate=True)
    wait_until_attached(run, successor)
    successor.release()
    successor.wait()
    for job in running:
        job.stop()
    report = run.interrupt().report

    found = by_pid(report)
    everyone = [*early, *late, *running]
    assert report["lost_events"] == 0
    assert set(found) == {job.pid for job in [*everyone, successor]}
    for number, job in enumerate(everyone):
        assert found[job.pid]["devices"] == [number % 8]
        assert found[job.pid]["rank"] is None
        assert found[job.pid]["steps"]
    containers = [found[job.pid]["container"] for job in everyone]
    assert len(set(containers[0::2])) == 1
    assert len(set(containers[1::2]) - {containers[0]}) == 8
    for job in [*early, *late, successor]:
        assert found[job.pid]["submissions"] == job.truth().submissions
        assert operators(found[job.pid]) == job.truth().operators
    for job, before in zip(running, sent_when_attached, strict=True):
        count, tasks = found[job.pid]["submissions"], job.truth().tasks
        assert len(tasks) - before <= count <= len(tasks)
        assert operators(found[job.pid]) == collections.Counter(
            task.name for task in tasks[-count:]
        )


@pytest.mark.parametrize(("version", "procfs"), [(1, True), (2, True), (1, False), (2, False)])
def test_cgroup_selects_its_jobs_and_those_below(make_cgroup, host, version, procfs):
    pod = make_cgroup(f"pod{POD_ID}", version)
    leaf = make_cgroup(f"pod{POD_ID}/docker-{CONTAINER_ID}.scope", version)
    host.start(*LIGHT, **QUIET)
    first = host.start(*LIGHT, "--steps", 4, gate=True, wrapper=inside(pod), **QUIET)
    name = pod if procfs else f"/{pod.parent.name}/{pod.name}"
    run = host.start_recording("--cgroup", name, procfs=procfs)
    second = host.start(*LIGHT, "--steps", 4, gate=True, wrapper=inside(leaf), **QUIET)
    wait_until_attached(run, second)
    for job in (first, second):
        job.release()
        job.wait()
    found = by_pid(run.interrupt().report)

    assert {pid: job["submissions"] for pid, job in found.items()} == {
        job.pid: job.truth().submissions for job in (first, second)
    }
    assert (found[second.pid]["container"], found[second.pid]["pod"]) == (CONTAINER_ID, POD_ID)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/no/such/group", "there is no cgroup"),
        ("/usr", "not a cgroup"),
    ],
)
def test_bad_cgroup_is_one_clear_error(host, path, message):
    result = host.record("--cgroup", path)
    assert result.status == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not result.capture.exists()


@pytest.mark.parametrize("procfs", [True, False])
def test_management_tool_is_no_job(make_cgroup, host, procfs):
    group = make_cgroup("tools")
    tool = shutil.copy(host.folder / "bin/npu-loop", host.folder / "bin/npu-smi")
    host.start(Path(tool), "--rate", 100, gate=True, wrapper=inside(group), **QUIET)
    job = host.start(*LIGHT, wrapper=inside(group), **QUIET)
    result = host.record("--cgroup", group, "--duration", 0.3, procfs=procfs)
    assert result.job["pid"] == job.pid


def test_job_that_loads_its_libraries_late_is_found_without_procfs(make_cgroup, host):
    group = make_cgroup("late")
    script = host.folder / "late.py"
    script.write_text("import sys, train\nprint(flush=True)\nsys.stdin.read()\ntrain.main()\n")
    job = host.prepare(script, *LIGHT[1:], **QUIET)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with spawn([*inside(group), *job.command], **pipes) as process:
        try:
            process.stdout.readline()
            run = host.start_recording("--cgroup", group, procfs=False)
            assert "Recording 0 jobs" in run.stderr
            process.stdin.close()
            job.wait_for_steps(1)
            wait_until_attached(run, job)
            assert run.interrupt().job["pid"] == process.pid
        finally:
            process.kill()


@pytest.fixture
def launcher(host):
    """A shell with three ranks under it, as torchrun has. Yields its pid and the ranks."""
    ranks = [
        host.prepare(*LIGHT, "--steps", 4, gate=True, rank=rank, device=rank, **QUIET)
        for rank in range(3)
    ]
    script = "".join(f"{shlex.join(rank.command)} & " for rank in ranks) + "wait"
    with spawn(["sh", "-c", script]) as process:
        wait_until(lambda: len(list(host.procfs.glob("trs_core/proc/*"))) == 3, "the ranks")
        wait_until(lambda: all(rank.pid for rank in ranks), "their pids")
        yield process.pid, ranks
        for rank in ranks:
            rank.release()


@pytest.mark.parametrize(("options", "expected"), [((), [0, 1, 2]), (("--ranks", "0,2"), [0, 2])])
def test_launcher_covers_its_ranks(host, launcher, options, expected):
    pid, ranks = launcher
    host.start(*LIGHT, rank=0, **QUIET)
    jobs = host.record("-p", pid, *options, release=ranks).report["jobs"]
    assert [(job["rank"], job["pid"], job["submissions"]) for job in jobs] == [
        (rank, ranks[rank].pid, ranks[rank].truth().submissions) for rank in expected
    ]


def test_ranks_select_among_all_jobs(host, launcher):
    assert host.record("-a", "--ranks", 1, "--duration", 0.3).job["pid"] == launcher[1][1].pid


def test_an_empty_rank_gives_way_to_rank_id(host):
    job = host.start(*LIGHT, wrapper=["env", "-u", "RANK", "RANK_ID=3", "env", "RANK="], **QUIET)
    assert host.record("-p", job.pid, "--ranks", 3, "--duration", 0.3).job["rank"] == 3


def test_ranks_that_match_nothing_are_an_error(host, launcher):
    result = host.record("-p", launcher[0], "--ranks", 7)
    assert result.status == 1
    assert "--ranks" in result.stderr


def test_job_that_stalls_another_is_named(host):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    victim = host.start("train", wrapper=[*pinned, "nice", "-n", 10], **QUIET)
    rival = host.start("train", wrapper=pinned, rank=5, device=1, **QUIET)
    found = by_pid(host.record("-a", "--duration", 1.5).report)
    (preempted,) = (each for each in found[victim.pid]["causes"] if each["cause"] == "preempted")
    assert set(found) == {victim.pid, rival.pid}
    assert any(
        f"(pid {rival.pid}), an NPU job of rank 5" in each["culprit"]
        for each in preempted["culprits"]
    )


def test_works_from_a_privileged_container(host):
    """It has the host's pids, but its own mounts, cgroup root, network and no tracefs."""
    job = host.start(*LIGHT, "--steps", 4, gate=True, wrapper=container(host, 0), **QUIET)
    script = 'mount -t proc proc /proc && mount -t sysfs sysfs /sys && exec "$@"'
    wrapper = ["unshare", "--mount", "--cgroup", "--net", "--uts", "--ipc", "sh", "-c", script, "-"]
    run = host.start_recording("-a", wrapper=wrapper)
    job.release()
    truth = job.wait()
    assert run.interrupt().job["submissions"] == truth.submissions


@pytest.mark.parametrize(
    ("wrapper", "lacks"),
    [
        (["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"], "--pid=host"),
        (["setpriv", "--bounding-set", "-sys_admin"], "CAP_SYS_ADMIN"),
        (["setpriv", "--bounding-set", "-sys_ptrace"], "CAP_SYS_PTRACE"),
    ],
)
def test_container_is_told_what_it_lacks(host, wrapper, lacks):
    job = host.start("loop", "--rate", 100, gate=True, **QUIET)
    for target in (["-a"], ["-p", job.pid]):
        assert lacks in host.record(*target, "--duration", 0.2, wrapper=wrapper).stderr


def test_a_job_without_its_first_thread_is_found_by_its_maps(make_cgroup, host):
    group = make_cgroup("headless", 1)
    path = host.script(
        """
        import ctypes, threading
        def train():
            while "(zombie)" not in open("/proc/self/status").read():
                time.sleep(0.001)
            npu.init()
            op = npu.Operator("aclnnAdd")
            for _ in npu.steps():
                op(1000)
                npu.synchronize()
        threading.Thread(target=train).start()
        ctypes.CDLL(None).pthread_exit(0)
        """
    )
    job = host.start(path, wrapper=inside(group), **QUIET)
    result = host.record("--cgroup", group, "--duration", 0.3, procfs=False)
    assert result.job["pid"] == job.pid
    assert "aclnnAdd" in operators(result.job)
