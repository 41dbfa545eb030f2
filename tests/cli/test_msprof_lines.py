"""msprof's own command lines, as its manual spells them."""

import json

import pytest

from sim.product import run

HONOURED = """--ascendcl=on --runtime-api=on --ai-core=off --aic-mode=sample-based --aic-freq=50
    --task-time=off --aicpu=off --l2=off --task-memory=off --dynamic=off --msproftx=on
    --sys-hardware-mem=off --sys-hardware-mem-freq=50 --sys-interconnection-profiling=off
    --sys-interconnection-freq=50 --sys-io-profiling=on --sys-io-sampling-freq=100
    --host-sys=cpu,mem,disk,network,osrt --host-sys-usage=cpu,mem --host-sys-usage-freq=50
    --parse=off --export=off --clear=off"""
REFUSED = """--aicpu=on --task-memory=on --aic-mode=task-based --dynamic=on --storage-limit=200MB
    --aic-metrics=Custom:0x49,0x8 --runtime-api=off --host-sys=numa"""


def located(host):
    options = host.driver_options
    return [f"{name}={value}" for name, value in zip(options[::2], options[1::2], strict=True)]


def warnings(result):
    return [line for line in result.stderr.splitlines() if "warning" in line.lower()]


def test_recording_exporting_and_querying(host, tmp_path):
    job, folder = host.start("train"), tmp_path / "prof"
    result = run(
        f"--output={folder}",
        *located(host),
        f"--host-sys-pid={job.pid}",
        "--sys-period=1",
        *HONOURED.split(),
    )
    assert (result.status, warnings(result)) == (0, [])
    assert len(list(folder.glob("*_ascend_pt/*/trace_view.json"))) == 1

    assert run("--export=on", f"--output={folder}", "--type=db", "--clear=on").status == 0
    assert len(list(folder.glob("*.db"))) == 1
    result = run(
        "--query=on",
        f"--output={folder}",
        "--summary-format=json",
        "--iteration-id=2",
        "--model-id=0",
    )
    assert [step["index"] for step in json.loads(result.stdout)["jobs"][0]["steps"]] == [1]


def test_each_that_cannot_be_honoured_gets_one_warning(host):
    job = host.start("train")
    result = host.record(f"--pid={job.pid}", "--duration=1", *REFUSED.split())
    assert result.status == 0
    for option in REFUSED.split():
        assert sum(option.removesuffix("=200MB") in line for line in warnings(result)) == 1, option


def test_a_programs_own_options_stay_its_own(host, tmp_path):
    program = "sh", "-c", 'echo "$@"', "sh", "--export=on", "--output=x"
    result = run(f"--output={tmp_path}", *located(host), *program)
    assert "--export=on --output=x\n" in result.stdout


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("--export=on", "--output=FOLDER"),
        ("--type=csv --pid=1", "give text or db"),
        ("--aicpu=yes --pid=1", "give on or off"),
        ("record -a --start-at tomorrow", "date +%s"),
    ],
)
def test_wrong_lines_name_the_remedy(line, says):
    result = run(*line.split())
    assert result.status == 2
    assert says in result.stderr
