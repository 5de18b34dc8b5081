"""What a mouse has seen and done so far: fading means, and filters of what lies behind it."""

import math
from collections.abc import Mapping

import numpy as np

from mousesim.numerics.kernels import kernel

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


@kernel
def fade(values: np.ndarray, keep: np.ndarray, first: np.ndarray, means: np.ndarray) -> None:
    """Write the `means` of each column's earlier values, which begin again at each `first` row."""
    for t in range(len(values)):
        for j in range(len(keep)):
            means[t, j] = (
                0 if first[t] else values[t - 1, j] + keep[j] * (means[t - 1, j] - values[t - 1, j])
            )


@kernel
def filter_states(
    fits: np.ndarray, moves: np.ndarray, start: np.ndarray, first: np.ndarray, before: np.ndarray
) -> None:
    """Write the chance of each hidden state `before` each trial's choice is seen.

    `fits` is trials × states, the chance of that choice. `moves` is from × to. The chain begins
    again at `start` on every trial that is the `first` of its session.
    """
    trials, states = fits.shape
    for t in range(trials):
        total = 0.0
        for j in range(states):
            chance = start[j]
            if not first[t]:
                chance = 0.0
                for i in range(states):
                    chance += before[t - 1, i] * fits[t - 1, i] * moves[i, j]
            before[t, j] = chance
            total += chance
        for j in range(states):
            before[t, j] /= total


@kernel
def filter_weights(
    inputs: np.ndarray,
    choices: np.ndarray,
    first: np.ndarray,
    steps: np.ndarray,
    lapses: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
    work: np.ndarray,
    rightward: np.ndarray,
) -> None:
    """Follow a lapsing logistic model's drifting weights with an extended Kalman filter.

    The rows of `steps` are each weight's variance from trial to trial, and from session to
    session. `mean` and `covariance` are updated in place; a choice of 0 leaves them as they are.
    """
    trials, size = inputs.shape
    span = 1 - lapses[0] - lapses[1]
    for t in range(trials):
        drive = variance = 0.0
        for i in range(size):
            covariance[i, i] += steps[1, i] if first[t] else steps[0, i]
            work[i] = 0.0
        for i in range(size):
            x = inputs[t, i]
            for j in range(size):
                work[j] += covariance[i, j] * x
        for i in range(size):
            drive += mean[i] * inputs[t, i]
            variance += work[i] * inputs[t, i]
        blur = 1 / math.sqrt(1 + math.pi / 8 * variance)  # MacKay's (1992) mean of a logistic
        curve = 1 / (1 + math.exp(-drive * blur))
        rightward[t] = p = lapses[0] + span * curve
        if choices[t] != 0:
            slope = span * curve * (1 - curve) * blur
            score = slope / (p if choices[t] > 0 else p - 1)
            information = slope * slope / (p * (1 - p)) / (blur * blur)
            shrink = information / (1 + information * variance)
            for i in range(size):
                mean[i] += work[i] * score
                x = work[i] * shrink
                for j in range(size):
                    covariance[i, j] -= x * work[j]
