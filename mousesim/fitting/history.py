"""What a mouse has seen and done so far in a session."""

import numpy as np
from scipy.signal import lfilter


def trace(values: np.ndarray, sessions: np.ndarray, trials: float) -> np.ndarray:
    """The mean of the earlier `values` in each session, fading with this time constant."""
    keep = np.exp(-1 / trials) if trials else 0.0
    parts = np.split(np.asarray(values, float), np.flatnonzero(np.diff(sessions)) + 1)
    return np.concatenate([lfilter([0, 1 - keep], [1, -keep], part) for part in parts])
