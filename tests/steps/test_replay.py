"""Steps and starved time of real jobs' launch streams, through the simulator and the probes."""

import profiles
import pytest
from replay import keeps_one_whole_step, score
from score import RECORDED

needs_shared = pytest.mark.skipif(not RECORDED.exists(), reason="needs ../shared")


@pytest.mark.parametrize(
    "name",
    [
        *(
            pytest.param(name, marks=needs_shared)
            for name in ("gpt2_item_each_step", "gpt2_accumulate4", "graph_replay", "llama_decode")
        ),
        "generated:routing",
        "generated:evaluation",
        "generated:prefill",
        # These have the shortest tasks.
        "generated:accumulation_and_shapes",
        "generated:batch_sizes",
        "generated:kernels_only",
        "generated:shapes",
        "generated:streams",
    ],
)
def test_steps_and_starved_share(name):
    result = score(name)
    assert result.f1 >= 0.98
    assert result.time_error <= 0.01
    assert result.starved == pytest.approx(result.true_starved, abs=0.05)


@needs_shared
@pytest.mark.parametrize("name", ["gpt2_accumulate4", "bert_varying_length"])
def test_one_kept_step_is_a_whole_true_one(name):
    assert keeps_one_whole_step(name)


@needs_shared
def test_random_work_has_no_steps():
    assert score("no_steps").steps == 0


@needs_shared
@pytest.mark.parametrize("name", profiles.LOOPS)
def test_real_ascend_profiles(name):
    result = score(name)
    assert result.steps == profiles.load(name).steps * profiles.LOOPS[name]
    assert result.starved == pytest.approx(result.true_starved, abs=0.03)
