"""The functions, lines and folded stacks of a job, against its own timers."""

import collections
import json
import os
from pathlib import Path

import pytest
from observed import FAVOURED, JOBS, frame, observations
from pythons import output

from sim.harness import Host
from sim.product import run

SPREAD = JOBS / "spread.py"
# Four standard errors of 500 samples.
NOISE = 0.08


@pytest.fixture(scope="module")
def spread():
    with Host() as host:
        job = host.start(SPREAD, task_queue=0, wrapper=FAVOURED)
        result = host.record("-p", job.pid, "--duration", 3)
        yield result, job.stop().notes


def functions(job, thread="MainThread"):
    return {each["name"]: each for each in job["functions"] if each["thread"] == thread}


def folded(capture, *options):
    lines = run("export", capture, "--format", "folded", "-o", "-", *options).stdout.splitlines()
    return [(stack.split(";"), int(ns)) for stack, ns in (line.rsplit(" ", 1) for line in lines)]


def test_functions_have_the_shares_of_their_timers(spread):
    result, notes = spread
    job, found = result.job, functions(result.job)
    start, end = job["steps"][0]["start_ns"], job["steps"][-1]["end_ns"]
    for name in ("prepare", "schedule", "rest"):
        timed = sum(max(0, min(end, s.end_ns) - max(start, s.start_ns)) for s in notes[name])
        share = found[name]["total_ns"] / job["active_ns"]
        assert share == pytest.approx(timed / (end - start), abs=NOISE), name
        assert 0.7 * found[name]["total_ns"] < found[name]["starved_ns"] <= found[name]["total_ns"]
    assert found["rest"]["self_ns"] == found["rest"]["total_ns"] > 10 * found["rest"]["self_cpu_ns"]
    assert found["schedule"]["self_ns"] < found["<genexpr>"]["self_ns"]
    assert sum(each["self_ns"] for each in found.values()) == pytest.approx(job["active_ns"], 0.03)
    other = functions(job, "compressor")["compress"]
    assert (other["file"], other["starved_ns"]) == ("spread.py", 0)
    assert other["total_ns"] > 0.8 * job["active_ns"]
    assert "schedule (spread.py)" in result.stdout.partition("\nFunctions")[2]


def test_each_line_has_its_own_share_and_the_largest_function_is_first(spread):
    result, _ = spread
    (cause,) = (each for each in result.job["causes"] if each["cause"] == "host_code")
    lines = {each["where"]: each for each in cause["lines"]}
    scheduling = [frame("schedule", SPREAD, at) for at in ("first", "second", "third", "fourth")]
    preparing = frame("prepare", SPREAD, "prepare")
    assert set(list(lines)[:4]) == set(scheduling)
    assert (cause["where"], list(lines)[4]) == (cause["lines"][0]["where"], preparing)
    for where, loops in [*((each, 120) for each in scheduling), (preparing, 200)]:
        assert lines[where]["ns"] / cause["ns"] == pytest.approx(loops / 680, abs=NOISE)
        assert lines[where]["thread"] == "MainThread"
        # The device has next to nothing to do, so all that a line takes would be gained.
        each_step = (
            lines[where]["ns"] / result.job["active_ns"] * result.job["step_time"]["mean_ns"]
        )
        assert lines[where]["gain_ns"] == pytest.approx(each_step, 0.1)
    assert sum(each["ns"] for each in lines.values()) <= cause["ns"] + len(lines)


@pytest.mark.parametrize(("weight", "key"), [("total", "self_ns"), ("cpu", "self_cpu_ns")])
def test_folded_stacks_add_up_to_the_functions(spread, weight, key):
    result, _ = spread
    by_thread = collections.Counter()
    for stack, ns in folded(result.capture, "--weight", weight):
        by_thread[stack[1]] += ns
    for thread in ("MainThread", "compressor"):
        expected = sum(each[key] for each in functions(result.job, thread).values())
        assert by_thread[thread] == pytest.approx(expected, 0.02)


def test_windows_give_the_same_profile(spread):
    result, _ = spread
    windowed = os.environ | {"MSPROF_BPF_WINDOW_EVENTS": "2000"}
    (job,) = json.loads(run("report", result.capture, "--json", env=windowed).stdout)["jobs"]
    for thread in ("MainThread", "compressor"):
        whole, parts = (
            {name: each["total_ns"] for name, each in functions(one, thread).items()}
            for one in (result.job, job)
        )
        assert parts == pytest.approx(whole, 0.001)


def test_native_frames_lie_between_those_of_python_and_the_kernel(host, tmp_path):
    library = tmp_path / "libengine.so"
    source = Path(__file__).with_name("native.c.in")
    flags = ("-O2", "-fomit-frame-pointer", "-s", "-shared", "-fPIC")
    output("cc", *flags, "-x", "c", source, "-o", library)
    script = host.script(
        f"""
        import ctypes
        engine = ctypes.CDLL("{library}")
        ctypes.CDLL(None).pthread_create(ctypes.byref(ctypes.c_ulong()), None, engine.forever, None)
        npu.init()
        operator = npu.Operator("aclnnAdd", 5)
        for _ in npu.steps():
            engine._ZN6engine5outerEi(64)  # call
            operator()
        """
    )
    job = host.start(script, task_queue=0)
    result = host.record("-p", job.pid, "--duration", 1.5, "--with-stack")
    called = ["engine::outer [libengine.so]", "crate::inner [libengine.so]"]
    seen = [one for one in observations(result.capture) if called[1] in one.stack]
    for is_python in (True, False):
        stacks = [one.stack for one in seen if (one.tid == job.pid) == is_python]
        assert len(stacks) > 20
        assert all(stack[stack.index(called[1]) - 1] == called[0] for stack in stacks)
        assert any(stack[-3:] == [*called, "[libengine.so]"] for stack in stacks)
        assert any("getrandom" in each and "[kernel]" in each for s in stacks for each in s)
        outermost = frame("<module>", script, "call") if is_python else "forever [libengine.so]"
        assert sum(outermost in stack for stack in stacks) > 0.9 * len(stacks)
    assert not any("_PyEval" in each for one in seen for each in one.stack)

    plain = host.record("-p", job.pid, "--duration", 0.5).job
    assert "[libengine.so]" in {each["name"] for each in plain["functions"]}
