"""What a mouse has seen and done so far in a session."""

import numpy as np

_TRACES = (0, 3, 20)  # time constants in trials; 0 is the last trial alone


def trace(values: np.ndarray, sessions: np.ndarray, trials: float) -> np.ndarray:
    """The mean of the earlier `values` in each session, fading with this time constant."""
    from scipy.signal import lfilter  # it brings in scipy.stats

    keep = np.exp(-1 / trials) if trials else 0.0
    parts = np.split(np.asarray(values, float), np.flatnonzero(np.diff(sessions)) + 1)
    return np.concatenate([lfilter([0, 1 - keep], [1, -keep], part) for part in parts])


def choice_traces(choices: np.ndarray, won: np.ndarray, sessions: np.ndarray) -> list[np.ndarray]:
    """Short and long traces of the choices that won, and of those that did not."""
    return [trace(choices * kind, sessions, trials) for kind in (won, ~won) for trials in _TRACES]
