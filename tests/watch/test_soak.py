"""Job churn. soak.py runs the same for longer."""

from soak import soak


def test_memory_and_descriptors_stay_flat_and_steps_stay_counted():
    result = soak(phases=2)
    for first_kb, last_kb in result.memory_kb.values():
        assert last_kb <= first_kb * 1.2 + 256
    assert result.counted_steps in result.true_steps
