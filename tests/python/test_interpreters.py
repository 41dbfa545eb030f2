"""Records real interpreters of every known kind, and some that must be left out."""

import os
import shutil

import pytest
from observed import FAVOURED, JOBS, during, frame, observations, record
from pythons import INCREMENTAL, KNOWN, ask

from sim.system import threads_of

STALLS = JOBS / "held_up.py"
pytestmark = pytest.mark.timeout(func_only=True)
every_python = pytest.mark.parametrize("python", KNOWN, indirect=True)


def start(host, python, rounds, *stalls, wrapper=()):
    arguments = (rounds * len(stalls), *stalls)
    return host.start(STALLS, *arguments, gate=True, python=python, wrapper=(*FAVOURED, *wrapper))


def at(function, comment):
    return frame(function, STALLS, comment)


def under_step(*frames):
    return [at("<module>", "main"), at("main", "step"), at("train_step", "stall"), *frames]


def cause(result, name):
    (found,) = (entry for entry in result.job["causes"] if entry["cause"] == name)
    return found


def python_notes(result):
    return [note for note in result.report["notes"] if "CPython" in note]


def commonest(values):
    values = list(values)
    return max(values, key=values.count)


@every_python
def test_generations_gil_and_stacks(host, python):
    stalls = ("gc0", "gc1", "gc2", "gil", "compute", "deep", "construct", "named")
    job = start(host, python, 2, *stalls)
    result = record(host, job)
    spans = job.wait().notes
    seen = observations(result.capture)
    main = [one for one in seen if one.tid == job.pid]

    assert python_notes(result) == []
    for generation in range(3):
        marked = [one for one in during(spans[f"gc{generation}"], main) if one.collecting]
        assert {one.collecting for one in marked} == {1 + generation}
        assert commonest(one.stack for one in marked) == under_step(at("collect", "collect"))
    assert "neighbour" in cause(result, "gil")["culprit"]
    assert cause(result, "gil")["where"] == at("lose_gil", "lose the GIL")

    computing = during(spans["compute"], main)
    assert not any(one.collecting for one in computing)
    assert commonest(one.stack[:-1] for one in computing) == under_step(at("compute", "compute"))
    deepest = max((one.stack for one in during(spans["deep"], main)), key=len)
    assert deepest[4:] == [*[at("descend", "descend")] * 101, at("sleep", "sleep")]
    assert max((one.stack for one in during(spans["construct"], main)), key=len) == under_step(
        at("construct", "call the class"),
        at("__init__", "construct"),
        at("<lambda>", "call from C"),
        at("__init__", "construct"),
        at("sleep", "sleep"),
    )
    assert any(one.moment == "wait" and at("train_step", "sync") in one.stack for one in main)
    assert {one.thread for one in seen} == {"MainThread", "neighbour", "größe 1", "with a dict"}


@pytest.mark.parametrize("python", [INCREMENTAL], indirect=True)
def test_the_incremental_collector_is_found_but_no_generation_is_guessed(host, python):
    result = record(host, start(host, python, 6, "gc2"))
    first = result.job["causes"][0]
    assert python_notes(result) == []
    assert (first["cause"], first["where"]) == ("gc", at("collect", "collect"))
    assert "could not be read" in first["culprit"]


@pytest.mark.parametrize(
    ("stall", "name", "culprit"),
    [
        ("gc2", "gc", "generation 2"),
        ("finalizer", "gc", "generation 0"),
        ("gil", "gil", "neighbour"),
        ("worker", "input", "gc: generation 2"),
    ],
)
def test_first_cause_without_stacks(host, python, stall, name, culprit):
    result = record(host, start(host, python, 10, stall), "--no-stacks")
    first = result.job["causes"][0]
    assert (first["cause"], first["where"]) == (name, "")
    assert culprit in first["culprit"]
    assert not any(one.stack for one in observations(result.capture))


@pytest.mark.parametrize("python", ["system", "conda-3.9", "conda-3.13"], indirect=True)
def test_only_the_collecting_thread_is_marked(host, python):
    job = start(host, python, 20, "beside_collection")
    seen = observations(record(host, job).capture)
    samples = [one for one in seen if one.tid == job.pid and one.moment == "sample"]
    assert any(frame.startswith("__del__") for one in seen for frame in one.stack)
    assert len(samples) > 10
    assert not any(one.collecting for one in samples)


@pytest.mark.parametrize("python", ["system", "conda-3.9", "conda-3.13"], indirect=True)
def test_a_thread_without_the_gil_has_its_own_stack(host, python):
    job = start(host, python, 8, "without_gil")
    seen = observations(record(host, job).capture)
    main = [one for one in seen if one.tid == job.pid and one.moment == "sample"]
    native = during(job.wait().notes["without_gil"], main)
    assert commonest(one.stack[-1] for one in native).startswith("native_work ")
    assert all(one.stack[:2] == under_step()[:2] for one in native)
    others = [one for one in seen if one.thread == "neighbour"]
    assert others
    assert all(one.stack[0].startswith("_bootstrap (lib/python3") for one in others)


@pytest.mark.parametrize("python", ["system", "conda-3.9", "conda-3.13"], indirect=True)
def test_freed_code_does_not_lend_its_name_to_the_next(host, python):
    job = start(host, python, 12, "generated")
    seen = observations(record(host, job).capture)
    named = 0
    for turn, span in enumerate(job.wait().notes["turn"]):
        frames = {each for one in during([span], seen) for each in one.stack if "made.py" in each}
        assert frames <= {f"turn_{turn:06} (made.py:1)"}
        named += len(frames)
    assert named >= 3


def test_a_stack_that_is_too_deep_keeps_its_inner_frames(host, python):
    result = record(host, start(host, python, 4, "too_deep"))
    deepest = max((one.stack for one in observations(result.capture)), key=len)
    assert deepest[:2] == ["... (<outer frames>)", at("descend", "descend")]
    assert len(deepest) == 1 + 192
    assert cause(result, "sleep")["where"] == at("sleep", "sleep")


def test_threads_and_workers_that_start_later_have_stacks(host, python):
    job = host.prepare(STALLS, 8, "new_thread", "worker", python=python)
    result = host.record("--", *FAVOURED, *job.command)
    others = [one for one in observations(result.capture) if one.tid != job.pid]
    assert len({one.tid for one in others if at("compute", "compute") in one.stack}) >= 2
    assert any(one.collecting == 3 and at("collect", "collect") in one.stack for one in others)


def test_waits_that_never_end_have_stacks(host, python):
    job = start(host, python, 1, "hang")
    recording = host.start_recording("-p", job.pid, "--duration", 1)
    job.release()
    last = {one.thread: one.stack for one in observations(recording.wait().capture)}
    assert at("<lambda>", "wait for ever") in last.pop("neighbour")
    assert [at("train_step", "sync") in stack for stack in last.values()] == [True]


def test_in_a_container_whose_interpreter_the_host_cannot_see(host, python, tmp_path):
    inside = tmp_path / "python3"
    script = f'mount -t tmpfs none {tmp_path} && cp {python} {inside} && exec "$@"'
    wrapper = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", script, "-")
    result = record(host, start(host, inside, 8, "gc1", wrapper=wrapper))
    first = result.job["causes"][0]
    assert not inside.exists()
    assert (first["cause"], first["culprit"]) == ("gc", "generation 1")
    assert first["where"] == at("collect", "collect")


def check_left_out(host, python, words):
    result = record(host, start(host, python, 2, "compute", "finalizer", "gil"))
    (note,) = python_notes(result)
    assert words in note
    # The test itself is watched too, as the job waited for it at the gate.
    assert {each.tid for each in observations(result.capture)} <= set(threads_of(os.getpid()))
    assert {"gc", "gil"}.isdisjoint(entry["cause"] for entry in result.job["causes"])


@pytest.mark.parametrize(
    ("python", "words"),
    [
        ("conda-free-threaded", "CPython 3.13, free-threaded ("),
        ("system-debug", ", a debug build ("),
    ],
    indirect=["python"],
)
def test_an_unknown_build_is_named_and_left_out(host, python, words):
    check_left_out(host, python, words)


def test_a_build_with_another_layout_is_named_and_left_out(host, python, tmp_path):
    """The copy's Py_Version names another version than it is."""
    version = int(ask(python, "sys.hexversion"))
    other = version & 0xFF00FFFF | (12 if version >> 16 == 0x30B else 11) << 16
    patched = tmp_path / "python3"
    shutil.copy(python, patched)
    old, new = (number.to_bytes(8, "little") for number in (version, other))
    patched.write_bytes(patched.read_bytes().replace(old, new))
    check_left_out(host, patched, "is not laid out in memory as that version is")


def test_a_job_without_python_has_no_note(host):
    job = host.start("loop")
    result = host.record("-p", job.pid, "--duration", 0.3)
    assert result.job["submissions"]
    assert python_notes(result) == []
