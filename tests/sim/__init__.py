"""The simulated Ascend stack, and the harness that drives it. See docs/simulator.md."""
