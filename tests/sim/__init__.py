"""The simulated Ascend stack, and the harness that drives it. See docs/testing.md."""
