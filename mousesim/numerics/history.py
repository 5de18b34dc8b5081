"""What a mouse has seen and done so far in a session."""

from collections.abc import Mapping

import numpy as np

_TRACES = (0, 3, 20)  # time constants in trials; 0 is the last trial alone
_LONGEST_GAP = 200


def trace(values: np.ndarray, trials: Mapping[str, np.ndarray], constant: float) -> np.ndarray:
    """The mean of the earlier `values` in each `session`, fading with this time constant.

    It goes by the numbers in `trial`, and a trial that is missing counts as 0.
    """
    from scipy.signal import lfilter  # it brings in scipy.stats

    keep, found = np.exp(-1 / constant) if constant else 0.0, []
    for rows in np.split(np.arange(len(values)), np.flatnonzero(np.diff(trials["session"])) + 1):
        numbers = trials["trial"][rows].astype(int)
        places = np.cumsum(np.diff(numbers, prepend=numbers[:1]).clip(1, _LONGEST_GAP)) - 1
        spread = np.bincount(places, values[rows])
        found.append(lfilter([0, 1 - keep], [1, -keep], spread)[places])
    return np.concatenate(found)


def choice_traces(
    choices: np.ndarray, won: np.ndarray, trials: Mapping[str, np.ndarray]
) -> list[np.ndarray]:
    """Short and long traces of the choices that won, and of those that did not."""
    return [trace(choices * kind, trials, constant) for kind in (won, ~won) for constant in _TRACES]
