"""The two-armed bandit, and the standard models of how mice play it."""
