"""Before Linux 5.5, the probes cannot read user memory on a Kunpeng 920. That is forced here."""

import pytest

from sim import product
from sim.product import operator_counts

SWITCH = "MSPROF_BPF_NO_USER_READS"


@pytest.fixture(autouse=True)
def no_user_reads(monkeypatch):
    monkeypatch.setenv(SWITCH, "1")


def record_all(host, program, *arguments, options=(), **settings):
    job = host.start(program, *arguments, gate=True, **settings)
    result = host.record("-p", job.pid, "--max-overhead", 100, *options, release=[job])
    assert result.status == 0, result.stderr
    assert result.report["lost_events"] == 0
    return result, job.wait()


def test_doctor_says_so():
    (line,) = (line for line in product.run("doctor").stdout.splitlines() if "user memory" in line)
    assert line.split()[0] == "gap"
    assert "cannot read" in line


@pytest.mark.parametrize(
    ("chip", "mode", "libraries"),
    [
        ("910B", "uio_t", None),
        ("950", "uio_d", None),
        ("310P", "uio_d", None),
        ("910B", "kio", "hidden"),
    ],
)
@pytest.mark.parametrize("ring", ["roomy", "full"])
def test_submissions_and_names(make_host, chip, mode, libraries, ring):
    host = make_host(chip, mode=mode, libraries=libraries, depth=32 if ring == "full" else None)
    load = ["--step-ms", 2, "--device-us", 200] if ring == "full" else ["--step-ms", 10]
    result, truth = record_all(host, "train", "--steps", 6, "--mixed", *load)
    wanted = dict(truth.operators)
    del wanted["triton_attention"]
    if chip == "310P":
        # With no address to learn them by, these are named only if their type is read in time.
        del wanted["LayerNormV3"], wanted["LayerNormGradV3"]
    assert result.job["submissions"] == truth.submissions
    assert wanted.items() <= operator_counts(result.job).items()
    assert (truth.full_rings > 0) == (ring == "full") or mode == "kio"


def test_tasks_of_several_entries_on_two_streams(host):
    shape = ["--side-stream", "--sqes", 3, "--ffts", "--all-reduce-us", 100, "--graph-us", 200]
    result, truth = record_all(host, "train", "--steps", 8, "--step-ms", 10, *shape)
    assert result.job["submissions"] == truth.submissions
    assert truth.operators.items() <= operator_counts(result.job).items()


def test_a_collection_and_a_sleep_with_their_lines(host):
    script = host.script(
        """
        import gc
        def collect():
            gc.collect()
        def nap():
            time.sleep(0.02)
        npu.init()
        kernel = npu.Operator("aclnnKernel")
        kept = [[] for _ in range(600_000)]
        for _ in npu.steps(12):
            kernel(100)
            collect()
            kernel(100)
            nap()
        """
    )
    result, _ = record_all(host, script, task_queue=0)
    causes = {cause["cause"]: cause for cause in result.job["causes"]}
    assert causes["gc"]["ns"] > 4 * causes.get("host_code", {"ns": 0})["ns"]
    assert causes["gc"]["culprit"] == "generation 2"
    assert causes["gc"]["where"].startswith("collect (")
    assert causes["sleep"]["where"].startswith("nap (")


def test_files_and_polled_pipes_keep_their_names(host):
    script = host.script(
        f"""
        import os, select
        npu.init()
        kernel = npu.Operator("aclnnKernel")
        os.mkfifo("{host.folder}/requests")
        for step in npu.steps(6):
            if not step:
                poll = select.poll()
                poll.register(os.open("{host.folder}/requests", os.O_RDWR), select.POLLIN)
            kernel(100)
            poll.poll(60)
        """
    )
    result, _ = record_all(host, script, task_queue=0)
    assert result.job["causes"][0]["culprit"] == f"{host.folder}/requests"


def test_a_mark_whose_text_is_gone_has_none(host):
    result, _ = record_all(host, "train", "--steps", 5, "--step-ms", 10, "--mstx")
    assert len(result.job["steps"]) == 5
    assert any("some marks have none" in note for note in result.report["notes"])
