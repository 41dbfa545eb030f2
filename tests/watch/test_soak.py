"""Job churn. soak.py runs the same for longer."""

from soak import soak

MOST_GROWTH = 1.25


def test_memory_and_descriptors_stay_flat_and_steps_stay_counted():
    result = soak(phases=2)
    for mode, (first_kb, last_kb) in result.memory_kb.items():
        assert last_kb <= first_kb * MOST_GROWTH, mode
    assert result.recorders_stayed
    assert result.counted_steps in result.true_steps
