"""Minimises many small functions within bounds, all at once."""

from collections.abc import Callable

import numpy as np

Cost = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]
"""From some problems' values and their numbers, to each one's cost, gradient and curvature."""

_ROUNDS, _SETTLED, _MOST_DAMPING = 500, 1e-15, 1e12


def minimise(
    cost: Cost, starts: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For problems × parameters: the values at the nearest minimum, and the cost there.

    It takes Levenberg and Marquardt's steps, holding each value that presses against its bound.
    The curvature may be approximate, but must never be negative.
    """
    values, live = starts.astype(float), np.arange(len(starts))
    least, gradient, curvature = cost(values, live)
    damping, unit = np.ones(len(values)), np.eye(values.shape[1])
    for _ in range(_ROUNDS):
        now, slope = values[live], gradient[live]
        free = np.where(slope > 0, now > low, now < high)
        bend = curvature[live] * (free[:, :, None] & free[:, None, :])
        bend += unit * (damping[live, None, None] * (bend + 1e-3))
        step = -np.linalg.solve(bend, (slope * free)[:, :, None])[:, :, 0]
        tried = np.clip(now + step, low, high)
        found = cost(tried, live)
        better = found[0] < least[live]
        for kept, new in zip((values, least, gradient, curvature), (tried, *found), strict=True):
            kept[live[better]] = new[better]
        damping[live] = np.maximum(damping[live] * np.where(better, 0.25, 8), 1e-10)
        live = live[(-(step * slope).sum(axis=1) > _SETTLED) & (damping[live] < _MOST_DAMPING)]
        if not len(live):
            break
    return values, least
