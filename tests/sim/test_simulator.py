"""The simulator's own checks. They do not run the product."""

import itertools
import os
import re
from pathlib import Path

import pytest

from sim.system import NOBODY, wait_until
from sim.truth import NEVER

QUICK = ("--steps", 2, "--layers", 2, "--host-us", 0)
LAUNCHES = 20  # in a step of two layers


def summary(host, job):
    (path,) = host.procfs.glob(f"trs_core/proc/{job.pid}-*/summary")
    return path.read_text()


def registers(text):
    found = re.findall(r"hw info: .*?sq head (\d+) .*?sq tail (\d+)", text)
    return [(int(head), int(tail)) for head, tail in found]


@pytest.mark.parametrize(
    ("chip", "mode", "task_queue"),
    [("910B", "uio_t", 1), ("950", "uio_d", 2), ("950", "kio", 0), ("310P", "uio_d", 1)],
)
def test_each_launch_is_one_submission_on_a_full_ring(make_host, chip, mode, task_queue):
    # Driver 8.5 knows no 950, whose text is too long for it.
    host = make_host(chip, mode=mode, depth=8, driver="9.0" if chip == "950" else None)
    arguments = (*QUICK, "--device-us", 3000, "--sqes", 3, "--ffts")
    job = host.start("train", *arguments, gate=True, task_queue=task_queue, first_task_id=65530)
    text = summary(host, job)
    assert f"mode {mode} " in text
    assert ("uio send ok 0" in text) == (mode != "kio")
    assert ("libruntime_v200" in Path(f"/proc/{job.pid}/maps").read_text()) == (chip == "950")

    job.release()
    truth = job.wait()
    assert truth.submissions == 2 * LAUNCHES
    assert truth.full_rings > 0
    assert truth.operators["aclnnMatmul"] == 8
    assert [truth.submissions_between(*step) for step in truth.steps] == [LAUNCHES] * 2
    assert truth.span.ns - truth.starved_ns(*truth.span) == 2 * LAUNCHES * 3_000_000


def test_a_hung_task_freezes_the_head_and_a_parked_graph_looks_pending(host):
    job = host.start("train", *QUICK, "--parked-graphs", 1, "--then", "hang", blocking_sync=True)
    wait_until(lambda: any(task.end_ns == NEVER for task in job.truth().tasks), "the hang")
    wait_until(lambda: job.truth().tasks[-1].name == "", "the blocking sync")
    tasks = job.truth().tasks
    finished = sum(task.end_ns < NEVER for task in tasks)
    assert registers(summary(host, job)) == [(finished, len(tasks)), (0, 100)]

    job.terminate()
    wait_until(lambda: not list(host.procfs.glob("trs_core/proc/*")), "the queues to go")


def test_a_channel_file_is_made_anew_at_each_read_from_its_start(host):
    text = "npu.init()\ngraph = npu.Graph(1000)\nnpu.gate()\ngraph.replay(60e6)\nnpu.synchronize()"
    job = host.start(host.script(text), gate=True, device=3, logical_device=0)
    channel = re.findall(r" chan (\d+) cp_proc", summary(host, job))[1]
    with (host.procfs / f"trs_chan/dev3-ts0/chan{channel}-rts").open("rb") as file:
        assert registers(os.pread(file.fileno(), 4096, 0).decode()) == [(0, 1000)]
        job.release()
        wait_until(
            lambda: registers(os.pread(file.fileno(), 4096, 0).decode())[0][0] > 0,
            "the graph's head to move",
        )


def test_a_late_forwarder_holds_back_the_hardware_tail(host):
    job = host.start("train", *QUICK, forwarder_us=60_000_000)
    job.wait_for_submissions(LAUNCHES)
    text = summary(host, job)
    assert f"send ok {LAUNCHES} " in text
    assert registers(text) == [(0, 0)]


def test_a_stream_waits_for_another_streams_event(host):
    tasks = host.start("train", *QUICK, "--side-stream", "--device-us", 1000).wait().tasks
    kernels = [task for task in tasks if task.name]
    assert len({task.queue for task in kernels}) == 2
    assert all(b.end_ns - a.end_ns >= 1_000_000 for a, b in itertools.pairwise(kernels))


def test_a_collective_ends_when_the_last_rank_has_reached_it(host):
    arguments = ("train", *QUICK, "--all-reduce-us", 100, "--sync", "none")
    early = host.start(*arguments, rank=0, world_size=2)
    early.wait_for_submissions(2 * (LAUNCHES + 1))
    late = host.start(*arguments, rank=1, world_size=2, device=1)
    first, second = (
        [task.end_ns for task in job.wait().tasks if task.name == "HcclAllReduce"]
        for job in (early, late)
    )
    assert len(first) == 2
    assert first == second


@pytest.mark.parametrize("chip", ["910B", "950"])
@pytest.mark.parametrize("kind", ["copy", "alloc", "compile"])
def test_vendor_calls_take_their_time(make_host, chip, kind):
    stall = ("--stall-ms", 20, "--stall-step", 1, "--stall-kind", kind)
    truth = make_host(chip).start("train", *QUICK, *stall, "--mstx", task_queue=0).wait()
    (span,) = truth.notes["stall"]
    assert truth.starved_ns(*span) == span.ns >= 20_000_000


def test_a_job_in_a_pid_namespace_is_listed_under_its_host_pid(host):
    job = host.start("loop", wrapper=("unshare", "--pid", "--fork", "--kill-child"))
    assert f"NSpid:\t{job.pid}\t1\n" in Path(f"/proc/{job.pid}/status").read_text()
    assert summary(host, job).startswith(f"pid {job.pid}(npu-loop)")


@pytest.mark.parametrize("libraries", [None, "endbr", "hidden"])
def test_each_variant_runs_for_a_plain_user(make_host, libraries):
    host = make_host(libraries=libraries)
    job = host.start("loop", "--steps", 3, user=NOBODY, gate=True)
    job.release()
    assert job.wait().submissions == 300
    hal = host.ascend_root / "driver/lib64/driver/libascend_hal.so"
    assert (b"halSqTaskSend" in hal.read_bytes()) == (libraries != "hidden")


@pytest.mark.parametrize("libraries", [None, "endbr"])
def test_each_cann_release_has_its_own_libraries(make_host, libraries):
    host = make_host(libraries=libraries)
    job = host.start("train", *QUICK, "--all-reduce-us", 10, gate=True)
    maps = Path(f"/proc/{job.pid}/maps").read_text()
    assert ("libhcomm.so" in maps) == (host.cann_release == "8.5")
    assert ("libacl_rt.so" in maps) == (host.cann_release == "9.x")
    job.release()
    assert job.wait().operators["HcclAllReduce"] == 2


def test_operators_of_every_route_have_their_true_names_and_times(host):
    truth = host.start("train", *QUICK, "--mixed", "--device-us", 300).wait()
    others = ("LayerNormV3", "LayerNormGradV3", "aclnnSwiGluCustom", "triton_attention")
    assert [truth.operators[name] for name in others] == [4] * 4
    assert truth.span.ns - truth.starved_ns(*truth.span) == 2 * LAUNCHES * 300_000


@pytest.mark.parametrize("kernels", [0, 3])
def test_an_operator_launches_any_number_of_kernels(host, kernels):
    text = f"npu.init()\nnpu.Operator('aclnnSort', kernels={kernels})()\nlist(npu.steps(0))"
    assert host.start(host.script(text)).wait().submissions == kernels


@pytest.mark.parametrize("chip", ["910B", "950", "310P"])
def test_a_fast_launch_stream_waits_for_a_slot_and_no_send_is_refused(make_host, chip):
    arguments = (*QUICK, "--device-us", 3000, "--sqes", 3)
    truth = make_host(chip, depth=8).start("train", *arguments, fast_launch=True).wait()
    assert truth.submissions == 2 * LAUNCHES
    assert truth.full_rings == 0
    assert truth.notes["slot_wait"]


def test_a_replay_takes_its_waits_from_the_simulated_device(host):
    stream = host.folder / "stream.csv"
    stream.write_text(
        "kind,start_ns,dur_ns,thread,stream,op,device_start_ns,device_dur_ns,name\n"
        "step,0,0,0,,,,,\n"
        "launch,1000,1000,0,0,0,2000,5000000,aclnnMatmul\n"
        "launch,3000,1000,1,0,1,600000000000,1000000,aclnnAdd\n"  # ten minutes late, there
        "sync,5000,600000995000,0,,,,,\n"
        "step,600001000000,0,0,,,,,\n"
    )
    truth = host.start("replay", stream, "--loops", 3).wait()
    assert truth.operators == {"aclnnMatmul": 3, "aclnnAdd": 3}
    assert [step.ns - truth.starved_ns(*step) for step in truth.steps] == [6_000_000] * 3


def test_the_server_pauses_between_requests_and_stalls_once(host):
    arguments = ("--requests", 3, "--tokens", 2, "--token-ms", 2, "--stall-ms", 30)
    job = host.start("server", *arguments, gate=True)
    assert job.pid != job.process.pid
    assert "res hw_sq res_num 1801" in summary(host, job)
    job.release()
    truth = job.wait()
    assert len(truth.steps) == 3 * (1 + 2)
    assert len(truth.notes["stall"]) == 1
    assert all(truth.starved_ns(*pause) == pause.ns for pause in truth.notes["pause"])


def test_a_sunk_graph_runs_one_step_for_each_tensor(host):
    arguments = ("--launches", 2, "--sink-size", 10, "--step-ms", 5, "--load-ms", 0)
    truth = host.start("sink", *arguments).wait()
    sends = truth.notes["send_tensor"]
    assert (truth.submissions, len(truth.steps)) == (4, 20)
    # The channel holds four, so the last tensor goes in when sixteen steps have run.
    assert sends[-1].end_ns - sends[0].start_ns >= 16 * 5_000_000
    assert truth.tasks[-1].end_ns - sends[0].start_ns >= 20 * 5_000_000
