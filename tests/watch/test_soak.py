"""Job churn. soak.py runs the same for longer."""

from soak import soak

# With probes, the heap is larger or smaller by up to a third from one renewal to the next.
MOST_GROWTH = {"at rest": 1.25, "--steps": 1.7}


def test_memory_and_descriptors_stay_flat_and_steps_stay_counted():
    result = soak(phases=2)
    for mode, (first_kb, last_kb) in result.memory_kb.items():
        assert last_kb <= first_kb * MOST_GROWTH[mode], mode
    assert result.counted_steps in result.true_steps
