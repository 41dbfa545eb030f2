"""`watch --config`."""

import json
import os
import signal
from pathlib import Path

import pytest
from watching import report_of, start_trainer

from sim.system import wait_until

VENDOR_DEFAULT = Path(__file__).parents[3] / "shared" / "ascend" / "profiler_config.json"
NOBODY = 65534


def step_numbers(capture):
    return [[step["index"] for step in job["steps"]] for job in report_of(capture)["jobs"]]


@pytest.mark.skipif(not VENDOR_DEFAULT.exists(), reason="needs ../shared/ascend")
def test_the_default_file_is_the_vendors(start_watch):
    assert json.loads(start_watch().config.read_text()) == json.loads(VENDOR_DEFAULT.read_text())


def test_each_edit_takes_one_capture_however_it_is_saved(host, start_watch):
    start_trainer(host)
    watch = start_watch()

    # Within a second, and the second one during the first one's capture.
    watch.edit(active=2, warmup=1)
    watch.until_said("Capturing")
    watch.edit(active=3)
    watch.until_saved(2)

    watch.config.write_text('{"start_step": -1, "acti')
    watch.until_said("finish writing it")
    with watch.config.open("a") as rest:
        rest.write('ve": 4}')
    watch.until_saved(3)

    watch.config.unlink()
    watch.until_said("has been deleted")
    other = watch.folder / "other"
    other.write_bytes(b'\xef\xbb\xbf{\r\n"start_step": -1,\r\n"active": 0\r\n}\r\n')
    other.rename(watch.config)
    watch.until_saved(4)

    assert "active: 0 is not valid" in watch.stderr
    assert watch.interrupt(signal.SIGTERM).status == 0
    assert list(map(step_numbers, watch.saved)) == [[[1, 2]], [[0, 1, 2]], [[0, 1, 2, 3]], [[0]]]
    assert sorted(watch.folder.glob("*.msbpf*")) == sorted(watch.saved)


def test_keys_choose_ranks_and_the_export(host, start_watch):
    ranks = [start_trainer(host, rank=rank, device=rank) for rank in range(2)]
    watch = start_watch()
    watch.edit(
        prof_dir="runs/a",
        analyse=True,
        is_rank=True,
        rank_list=[1],
        with_stack=True,
        record_shapes=True,
        metadata={"run": {"seed": 7}},
        experimental_config={"export_type": ["text", "db"]},
    )

    watch.until(lambda: watch.metric("captures_total", trigger="config"), "the export")
    folder = watch.folder / "runs" / "a"
    (capture,) = folder.glob("*.msbpf")
    assert [job["pid"] for job in report_of(capture)["jobs"]] == [ranks[1].pid]
    assert "failed the check of their layout" in str(report_of(capture))
    assert list(folder.rglob("trace_view.json"))
    assert list(folder.rglob("*.db"))
    assert json.loads(next(folder.rglob("profiler_metadata.json")).read_text())["run"] == {
        "seed": 7
    }


def test_what_would_be_misread_is_warned_of(start_watch):
    watch = start_watch()
    watch.config.write_text('{"start_step": -1, "prof_dir": "训练"}', encoding="gbk")
    watch.until_said("in another encoding; save it as UTF-8")
    watch.edit(prof_dir="~/runs", metadata={"run": {"seed": 2**63 + 1}})
    watch.until_said("give the home folder's full path")
    watch.until_said("may have been rounded")


def test_a_step_number_needs_steps_and_is_then_exact(host, start_watch):
    resting, counting = start_watch(), start_watch("--steps")
    job = start_trainer(host, "--mstx", gate=True)
    counting.until(lambda: counting.metric("jobs") == 1, "the job")
    job.release()
    for watch in (resting, counting):
        watch.edit(start_step=100, warmup=1, active=2)

    resting.until_said("needs `watch --steps`")
    steps = report_of(counting.until_saved(1))["jobs"][0]["steps"]
    assert [step["index"] for step in steps] == [101, 102]
    for step in steps:
        true_start_ns, true_end_ns = job.truth().steps[step["index"]]
        assert true_start_ns < (step["start_ns"] + step["end_ns"]) / 2 < true_end_ns
        assert step["submissions"] == len(
            [t for t in job.truth().tasks if true_start_ns < t.sent_ns <= true_end_ns]
        )
    counting.edit(start_step=5)
    counting.until_said("start_step 5 has passed")

    # MindSpore's file counts from 1, and includes its last step.
    first = int(counting.metric("job_steps_total")) + 50
    counting.config.write_text(json.dumps({"start_step": first, "stop_step": first + 1}))
    assert step_numbers(counting.until_saved(2)) == [[first - 1, first]]
    assert not resting.saved


def test_a_second_watch_is_refused_and_a_killed_one_leaves_nothing_in_the_way(host, start_watch):
    start_trainer(host)
    first = start_watch()
    second = start_watch(folder=first.folder).wait()
    assert second.status == 1
    assert f"another `watch` (pid {first.process.pid})" in second.stderr

    first.edit(active=100000)
    first.until(lambda: list(first.folder.glob(".*.partial")), "the capture to begin")
    pid = first.process.pid
    first.process.send_signal(signal.SIGSTOP)
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        os.kill(int(child), signal.SIGKILL)
        wait_until(lambda c=child: not os.listdir(f"/proc/{c}/fd"), "the child to end")
    first.kill()

    third = start_watch(folder=first.folder)
    assert "left by a `watch` that was killed" in third.stderr
    assert not list(third.folder.glob(".*.partial"))
    third.edit(active=2)
    assert step_numbers(third.until_saved(1)) == [[0, 1]]
    assert third.stderr.count("Capturing") == 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.chmod(0o666), "other users can write"),
        (lambda file: file.parent.chmod(0o775), "other users can write"),
        (lambda file: file.parent.parent.chmod(0o777), "other users can write"),
        (lambda file: os.chown(file, NOBODY, 0), "belongs to another user"),
        (lambda file: os.chown(file.parent.parent, NOBODY, 0), "belongs to another user"),
        (lambda file: file.symlink_to(file.rename(file.with_name("real"))), "symbolic link"),
        (lambda file: file.unlink() or os.mkfifo(file), "no plain file"),
    ],
)
def test_a_config_that_others_can_change_is_refused(host, start_watch, spoil, cause):
    file = host.folder / "above" / "config" / "profiler_config.json"
    file.parent.mkdir(parents=True)
    file.write_text("{}")
    spoil(file)
    result = start_watch(folder=file.parent).wait()
    assert result.status == 1
    assert cause in result.stderr


def test_links_and_loosened_rights_are_refused_while_it_runs(host, start_watch):
    start_trainer(host)
    elsewhere = host.folder / "elsewhere"
    elsewhere.mkdir()
    watch = start_watch()

    (watch.folder / "link").symlink_to(elsewhere)
    watch.edit(prof_dir="link/run")
    watch.until_said("link is a symbolic link")
    (watch.folder / "run").mkdir()
    (watch.folder / "run" / ".msprof-bpf-ledger").symlink_to(elsewhere / "ledger")
    watch.edit(prof_dir="run")
    watch.until_said("is not the plain, private file")
    (watch.folder / "planted").symlink_to(elsewhere / "metrics")
    (watch.folder / "planted").rename(watch.metrics_file)
    watch.config.chmod(0o666)
    watch.edit()
    watch.until_said("other users can write")

    assert watch.metric("capture_failures_total") == 2
    assert not watch.saved
    assert not list(elsewhere.iterdir())
