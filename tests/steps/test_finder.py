"""The step finder on recorded and generated launch streams, offline and live."""

import functools
import random

import pytest
from generate import MS, TRAITS, Job, Model, Traits, generate, to_csv
from score import RECORDED, Stream

RECORDED_WITH_STEPS = [
    "bert_varying_length",
    "gpt2_accumulate4",
    "gpt2_item_each_step",
    "graph_replay",
    "llama_decode",
    "resnet18_slow_loader",
    "resnet50_device_bound",
]
WITHOUT_STEPS = [trait for trait in TRAITS if trait.startswith("no_steps")]
WITH_STEPS = [trait for trait in TRAITS if trait not in WITHOUT_STEPS]

needs_recordings = pytest.mark.skipif(not RECORDED.is_dir(), reason=f"{RECORDED} is absent")
recorded = functools.cache(Stream.recorded)


def assert_finds_steps(stream, seed):
    """Offline from the start, and live from somewhere in the first steps."""
    skip = random.Random(seed).randrange(len(stream.times) // 15)
    for score in stream.score(), stream.score(live=True, skip=skip):
        assert score.f1 >= 0.98, (skip, score)
        assert score.time_error <= 0.01, (skip, score)


def assert_finds_none(stream):
    for score in stream.score(), stream.score(live=True):
        assert score.found == 0
        assert score.doubt


def with_step_time(trait, step_ns, steps, names=False):
    rows = generate(trait, seed=1, steps=steps)
    factor = step_ns * steps / rows[-1].start_ns
    scaled = [
        row._replace(start_ns=int(row.start_ns * factor), dur_ns=int(row.dur_ns * factor))
        for row in rows
    ]
    return Stream(to_csv(scaled, names))


@needs_recordings
@pytest.mark.parametrize("name", RECORDED_WITH_STEPS)
def test_recorded_steps_are_found_at_the_very_item(name):
    score = recorded(name).score()
    assert (score.f1, score.exact, score.doubt) == (1, 1, None)
    assert_finds_steps(recorded(name), name)


@needs_recordings
def test_recorded_random_work_has_no_steps():
    assert_finds_none(recorded("no_steps"))


@pytest.mark.parametrize("trait", WITH_STEPS)
def test_generated_steps_are_found(trait):
    for seed in range(4):
        assert_finds_steps(Stream(to_csv(generate(trait, seed), names=seed % 2 == 1)), seed)


@pytest.mark.parametrize("trait", WITHOUT_STEPS)
def test_generated_random_work_has_no_steps(trait):
    for seed in range(8):
        assert_finds_none(Stream(to_csv(generate(trait, seed))))


@pytest.mark.parametrize("trait", ["layers", "one_thread", "same_then_sync", "cycle_then_sleep"])
def test_steps_of_50_ms_are_published_within_1_5_s(trait):
    score = with_step_time(trait, 50 * MS, 60).score(live=True, skip=10)
    assert score.f1 == 1
    assert score.first_published_ns <= 1500 * MS


@pytest.mark.parametrize("step_ns", [3_000 * MS, 120_000 * MS])
@pytest.mark.parametrize("trait", ["layers", "accumulation", "fixed_requests", "same_then_sync"])
def test_slow_steps_are_published_after_about_three(trait, step_ns):
    score = with_step_time(trait, step_ns, 8, names=True).score(live=True, skip=10)
    assert score.f1 == 1
    assert score.first_published_ns <= 3.5 * step_ns


def test_micro_batches_are_not_published_while_the_optimizer_is_to_come():
    score = with_step_time("accumulation_32", 10_000 * MS, 5).score(live=True, skip=200)
    assert score.f1 == 1


def test_a_first_step_that_lacks_one_of_its_two_input_copies_is_not_whole():
    """A device-bound job is nearly always met in the sync that follows its first copy."""
    job = Job(seed=0)
    model = Model(job, Traits(input_copy=False, reads_loss=False))
    for step in range(8):
        job.mark()
        job.pause(20 * MS)
        for _ in range(2):
            job.copy("CopyToDevice")
            job.sync()
        model.train(step)
        job.rows.pop()  # its own mark
    job.mark()
    stream = Stream(to_csv(job.rows, names=True))
    assert stream.score().found == 9
    assert stream.score(skip=2).found == 8


def test_a_change_of_pattern_is_reported():
    assert "changed" in Stream(to_csv(generate("pattern_change"))).score().doubt


def test_a_seed_fixes_the_stream():
    assert generate("routing", 5, 3) == generate("routing", 5, 3) != generate("routing", 6, 3)


@pytest.mark.parametrize("kernels", [4, 12])
@pytest.mark.parametrize("ending", [[], ["Update"]])
def test_unnamed_layers_that_open_with_a_pause_are_no_steps(kernels, ending):
    job = Job(1)
    job.mark()
    for _ in range(12):
        for _ in range(8 * 4):
            job.pause(20 * job.gap_ns)
            for kernel in range(kernels):
                job.launch(f"Kernel{kernel}")
        for name in ending:
            job.launch(name)
        job.sync()
        job.mark()
    score = Stream(to_csv(job.rows)).score()
    assert score.f1 >= 0.95, score
