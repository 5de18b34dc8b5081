"""A Kalman filter of hidden levels that drift, and that bend the chances of how a trial ends."""

import math

import numpy as np

from mousesim.numerics.kernels import kernel

_FARTHEST = 3.5  # SDs


@kernel
def _drift(mean: np.ndarray, spread: np.ndarray, kept: np.ndarray) -> None:
    for i in range(len(mean)):
        mean[i] *= kept[i]
        for j in range(len(mean)):
            spread[i, j] *= kept[i] * kept[j]
        spread[i, i] += 1 - kept[i] * kept[i]


@kernel
def _narrow(spread: np.ndarray, slope: np.ndarray, weight: float, room: np.ndarray) -> None:
    """Add weight × slope × slopeᵀ to the inverse of `spread`."""
    total = 1.0
    for i in range(len(slope)):
        room[i] = 0.0
        for j in range(len(slope)):
            room[i] += spread[i, j] * slope[j]
        total += weight * slope[i] * room[i]
    for i in range(len(slope)):
        for j in range(len(slope)):
            spread[i, j] -= weight / total * room[i] * room[j]


@kernel
def track(
    logs: np.ndarray,
    bends: np.ndarray,
    edges: np.ndarray,
    ended: np.ndarray,
    first: np.ndarray,
    laws: np.ndarray,
    means: np.ndarray,
    spreads: np.ndarray,
    work: np.ndarray,
) -> None:
    """Write the levels' `means` and covariances before each trial, in units of their SDs.

    `logs` is trials × classes, the log chances at levels of 0, for several heads between `edges`.
    `bends` is trials × classes × levels × 2, their first and second derivatives. `ended` is
    trials × heads, the class that came about or -1. The rows of `laws` are the levels' SDs, and
    their correlations across a trial and across a night. `work` is (classes + 4) × (levels + 1).
    """
    count, classes = laws.shape[1], logs.shape[1]
    mean, usual = work[classes, :count], work[classes + 1, :count]
    pull, room = work[classes + 2, :count], work[classes + 3, :count]
    for t in range(len(logs)):
        spread = spreads[t]
        for i in range(count):
            for j in range(count):
                spread[i, j] = spreads[t - 1, i, j] if t else (1.0 if i == j else 0.0)
            pull[i] = 0.0
        for head in range(ended.shape[1] if t else 0):
            low, high = edges[head], edges[head + 1]
            if ended[t - 1, head] < 0:
                continue
            total = 1e-30
            for c in range(low, high):
                log = float(logs[t - 1, c])
                for i in range(count):
                    level, curve = laws[0, i] * mean[i], bends[t - 1, c, i, 1]
                    log += level * (bends[t - 1, c, i, 0] + level * curve / 2)
                    work[c, i] = laws[0, i] * (bends[t - 1, c, i, 0] + level * curve)
                work[c, count] = math.exp(min(log, 30.0))
                total += work[c, count]
            for i in range(count):
                usual[i] = 0.0
                for c in range(low, high):
                    usual[i] += work[c, i] * work[c, count] / total
                for c in range(low, high):
                    work[c, i] -= usual[i]
                pull[i] += work[low + ended[t - 1, head], i]
            for c in range(low, high):
                if work[c, count] > 1e-3 * total:
                    _narrow(spread, work[c, :count], work[c, count] / total, room)
        for i in range(count):
            for j in range(count):
                mean[i] += spread[i, j] * pull[j]
            mean[i] = min(max(mean[i], -_FARTHEST), _FARTHEST)
        _drift(mean, spread, laws[2] if first[t] else laws[1])
        for i in range(count):
            means[t, i] = mean[i]


@kernel
def through_tracking(
    scores: np.ndarray,
    pulls: np.ndarray,
    heard: np.ndarray,
    first: np.ndarray,
    laws: np.ndarray,
    spreads: np.ndarray,
    summed: np.ndarray,
    moved: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add to each parameter's `scores` what the tracked levels give back when it changes.

    `scores` is trials × heads × parameters, and `pulls` the same for the levels, in their SDs.
    `heard` is heads × levels: 1 where a level is tracked by that head, and otherwise 0.
    `moved` is levels × parameters, and starts at 0, as does its `total` over the `summed` trials.
    """
    count, size = moved.shape
    for t in range(len(scores)):
        for i in range(count):
            for p in range(size):
                moved[i, p] *= laws[2 if first[t] else 1, i]
                total[i, p] += moved[i, p] * summed[t]
        for head in range(scores.shape[1]):
            sure = 1.0
            for i in range(count):
                for p in range(size):
                    scores[t, head, p] += pulls[t, head, i] * moved[i, p]
                for j in range(count):
                    both = heard[head, i] * heard[head, j]
                    sure += both * pulls[t, head, i] * spreads[t, i, j] * pulls[t, head, j]
            for i in range(count):
                gain = 0.0
                for j in range(count):
                    gain += heard[head, j] * spreads[t, i, j] * pulls[t, head, j] / sure
                for p in range(size):
                    moved[i, p] -= gain * scores[t, head, p]
