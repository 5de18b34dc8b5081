"""Which number of a point is which parameter, on which trials."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mousesim.fitting.maximising import Prior
from mousesim.fitting.model import Model
from mousesim.fitting.subjects import Subject


def differences(
    change: Callable[[np.ndarray], np.ndarray], point: np.ndarray, step: float
) -> np.ndarray:
    """Slopes, from the `change` at points that each have one share moved a step inward."""
    steps = np.where(point < 0.5, step, -step)
    found = change(point + np.diag(steps))
    found /= steps.reshape(-1, *[1] * (found.ndim - 1))
    return found


class Layout:
    """A point has a share for each parameter, and then for each later level of those that vary.

    Slopes are taken on the subject's `rows`, which are all of them by default.
    """

    def __init__(self, model: Model, subject: Subject, rows: Any = slice(None)) -> None:
        self.model, self.level = model, subject.columns["level"][rows]
        self.fitted_levels = np.unique(subject.columns["level"][subject.fitted])
        free = len(model.free)
        varies = model.drifts > 0 if model.drifting else ~np.isin(range(free), model.through)
        later = np.arange((len(subject.levels) - 1) * varies.sum())
        self.index = np.tile(np.arange(free), (len(subject.levels), 1))  # levels × parameters
        self.index[1:, varies] = free + later.reshape(len(self.index) - 1, varies.sum())
        self.size = free + len(later)
        self.parameters = np.zeros(self.size, int)  # to which each share belongs
        self.parameters[self.index] = np.arange(free)
        self.start = model.start()[self.parameters]

    def values(self, points: np.ndarray) -> np.ndarray:
        """Levels × parameters, for each point."""
        return self.model.spread(points[..., self.index])

    def separate(self) -> list[np.ndarray]:
        """Masks of the shares that can move apart: each by itself, but a walk's all together."""
        owners = self.parameters if self.model.drifting else np.arange(self.size)
        return [owners == owner for owner in np.unique(owners)]

    def snapped(self, point: np.ndarray) -> np.ndarray:
        """The nearest point within the bounds that has whole numbers where they are needed."""
        found = np.empty(self.size)
        found[self.index] = self.model.snapped(point.clip(0, 1)[self.index]).round(9)
        return found

    def prior(self, prior: Prior) -> Prior:
        """With a random walk for the parameters that drift, from a first value that has `prior`."""
        mean, precision = (np.broadcast_to(x, self.index.shape[1])[self.parameters] for x in prior)
        if not self.model.drifting:
            return Prior(mean, precision)
        matrix = np.diag(precision * (np.arange(self.size) < self.index.shape[1])).astype(float)
        steps = np.diff(np.eye(len(self.index)), axis=0)
        for own, drift in zip(self.index.T, self.model.drifts, strict=True):
            if drift:
                matrix[np.ix_(own, own)] += steps.T @ steps / drift**2
        return Prior(mean, matrix)

    def carried(self, point: np.ndarray) -> np.ndarray:
        """Under drift, a session that is not fitted takes the values of the last that is."""
        if not self.model.drifting:
            return point
        met = self.fitted_levels
        last = met[(np.searchsorted(met, np.arange(len(self.index)), "right") - 1).clip(0)]
        moved = point.copy()
        moved[self.index] = point[self.index[last]]
        return moved

    def spread(self, by_parameter: np.ndarray) -> np.ndarray:
        """From parameters × trials to shares × trials: each trial's goes to its own level."""
        if len(self.index) == 1:
            return by_parameter
        found = np.zeros((self.size, *by_parameter.shape[1:]), by_parameter.dtype)
        found[self.index[self.level].T, np.arange(len(self.level))] = by_parameter
        return found

    def slopes(
        self, change: Callable[[np.ndarray], np.ndarray], point: np.ndarray, step: float
    ) -> np.ndarray:
        """Shares × trials, from the `change` on each trial at several points near this one.

        All sessions' drifting values move at once, and each is credited with its own trials.
        """
        if not self.model.drifting:
            return differences(change, point, step)
        members = self.parameters == np.arange(self.index.shape[1])[:, None]
        return differences(
            lambda moved: self.spread(change(point + members @ (moved - point))), point, step
        )
