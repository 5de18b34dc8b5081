"""Maximises a likelihood of choices by Fisher scoring with damping, from several starts."""

import collections
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

Z = 1.96
"""The standard errors to each end of a 95% interval."""

_MOST_STEPS = 150
_SCREENED = 6  # points are tried for each start
_EDGES = 0.02, 0.98
_ROUGH, _VERY_ROUGH = 0.02, 1.0  # tolerances of the log-likelihood, while exploring
_SAME = 0.01  # a search that comes this near to a better optimum would end there
_SAME_ERRORS = 8.0  # if it is also within so many standard errors of it
_GRID = np.linspace(0, 1, 41)
_MIN_SESSIONS = 10


def with_entry(point: np.ndarray, j: int, entry: float) -> np.ndarray:
    """A copy that has this in place j."""
    return np.where(np.arange(len(point)) == j, entry, point)


class Surface(Protocol):
    """A log-likelihood over the unit cube, which is not sought more finely than `tolerance`.

    If its information is a poor guide to its curvature, the last so many `secants` correct that.
    """

    size: int
    tolerance: float
    secants: int

    def value(self, point: np.ndarray) -> float: ...

    def slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the information."""

    def scatter(self, point: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """The gradient's covariance, unless that is the information; and each session's part."""


class Prior(NamedTuple):
    """Normals, which are independent unless the precision is a matrix. The default is flat."""

    mean: Any = 0.5
    precision: Any = 0.0


@dataclass
class Optimum:
    """The `gradient` and the `information` are those of the likelihood alone."""

    point: np.ndarray
    value: float
    gradient: np.ndarray
    information: np.ndarray


class Search:
    """Points are within the unit cube."""

    def __init__(self, model: Surface, prior: Prior = Prior()) -> None:  # noqa: B008
        self.model, self.prior, self.precision = model, prior, prior.precision
        self.optima: list[Optimum] = []  # all that `best` has met
        if np.ndim(prior.precision) < 2:
            self.precision = np.diag(np.broadcast_to(prior.precision, model.size))

    def value(self, point: np.ndarray) -> float:
        """The log-likelihood, with the log of the prior."""
        away = point - self.prior.mean
        return float(self.model.value(point) - away @ self.precision @ away / 2)

    def _curvature(self, trail: Sequence[Optimum]) -> np.ndarray:
        """At the last of these points, with an update by BFGS for each step between them."""
        found = trail[-1].information + self.precision
        for before, after in itertools.pairwise(trail):
            step = after.point - before.point
            actual, expected = (
                before.gradient - after.gradient + self.precision @ step,
                found @ step,
            )
            if actual @ step > 0.1 * (expected @ step) > 0:
                found = found + np.outer(actual, actual) / (actual @ step)
                found -= np.outer(expected, expected) / (expected @ step)
        return np.asarray(found)

    def climb(
        self, point: np.ndarray, best: Optimum | None = None, tolerance: float | None = None
    ) -> Optimum | None:
        """To the nearest optimum. None if the likelihood fails there, or if that is the `best`."""
        value, damping, found = self.value(point), 0.01, None
        tolerance = tolerance or self.model.tolerance
        trail = collections.deque[Optimum](maxlen=self.model.secants + 1)
        for _ in range(_MOST_STEPS if value > -np.inf else 0):
            gradient, information = self.model.slopes(point)
            if not np.isfinite(information).all():
                break
            found = Optimum(point, value, gradient, information)
            if best and value < best.value and self._is_near(point, best):
                return None
            gradient = gradient - self.precision @ (point - self.prior.mean)
            free = ~((point <= 0) & (gradient < 0) | (point >= 1) & (gradient > 0))
            trail.append(found)
            curvature = self._curvature(trail) * np.outer(free, free)
            gradient, scale = gradient * free, np.diag(curvature.diagonal() + 1e-6)
            if gradient @ np.linalg.solve(curvature + 1e-9 * scale, gradient) < tolerance:
                break
            while damping < 1e8:
                step = np.linalg.solve(curvature + damping * scale, gradient)
                moved = (point + step * min(1, 0.4 / np.abs(step).max())).clip(0, 1)
                if (reached := self.value(moved)) > value:
                    break
                damping = max(damping * 6, 0.001)
            else:
                break
            step, gain = moved - point, reached - value
            hoped = gradient @ step - step @ curvature @ step / 2
            damping = max(
                damping * (0.15 if gain > hoped / 2 else 1 if gain > hoped / 5 else 3), 1e-9
            )
            point, value = moved, reached
            if gain < tolerance / 10:
                return Optimum(point, value, found.gradient - information @ step, information)
        return found

    def _is_near(self, point: np.ndarray, best: Optimum) -> bool:
        """Whether a search from here would end at `best`. Wide bounds make any point look near."""
        away = point - best.point
        errors = np.sqrt(away @ (best.information + self.precision) @ away)
        return bool(np.abs(away).max() < max(_SAME, self.model.tolerance) and errors < _SAME_ERRORS)

    def _scan(self, point: np.ndarray, i: int, shares: np.ndarray = _GRID) -> np.ndarray:
        return np.array([self.value(with_entry(point, i, share)) for share in shares])

    def _step_across(self, best: Optimum, i: int) -> Optimum:
        """Try a share that has no slope on a coarse grid, and then on a fine one."""
        point = best.point
        for shares in (_GRID, None):
            if shares is None:
                shares = (point[i] + (2 * _GRID - 1) * _GRID[1]).clip(0, 1)
            if (scan := self._scan(point, i, shares)).max() > self.value(point):
                middle = np.median(shares[scan == scan.max()])  # of a step, where there are steps
                tries = (with_entry(point, i, x) for x in (middle, shares[scan.argmax()]))
                point = max(tries, key=self.value)
        return best if point is best.point else self.climb(point) or best

    def is_idle(self, optimum: Optimum, i: int) -> bool:
        """Whether share i changes no prediction."""
        return i in self._flat(optimum) and np.ptp(Search(self.model)._scan(optimum.point, i)) == 0

    def _flat(self, optimum: Optimum) -> np.ndarray:
        """The shares that have no slope, but for those that a prior ties to others that have."""
        tied = np.abs(self.precision) + np.eye(self.model.size)
        return np.flatnonzero(tied @ optimum.information.diagonal() == 0)

    def _explore(self, point: np.ndarray) -> None:
        """Climb roughly from a point, and keep the optimum if it is a new one."""
        tolerance = max(_ROUGH, self.model.tolerance)
        if found := self.climb(point, self.highest(), tolerance):
            self.optima.append(found)

    def highest(self) -> Optimum | None:
        return max(self.optima, key=lambda one: one.value, default=None)

    def _explore_edges(self, shares: np.ndarray) -> None:
        """Start again with these shares near each bound, where random starts seldom find a peak.

        A slow learner's rate of 0.01 is such a peak. The other shares adapt first.
        """
        for edge in _EDGES:
            best = self.highest()
            if best and np.abs(best.point[shares] - edge).max() > _EDGES[0]:
                point = np.where(shares, edge, best.point)
                if adapted := self.pinned(point, shares).climb(point, None, _VERY_ROUGH):
                    self._explore(adapted.point)

    def best(
        self,
        given: list[np.ndarray],
        starts: int,
        rng: np.random.Generator,
        tied: Any = slice(None),
        edges: Iterable[np.ndarray] = (),
    ) -> Optimum | None:
        """From the `given` points, and the best of some random ones, whose shares may be `tied`.

        Each mask of shares in `edges` is then tried near its bounds. A parameter that has no slope,
        as a threshold has none, is tried on a grid.
        """
        count = _SCREENED * starts
        cells = rng.permuted(np.tile(np.arange(count), (self.model.size, 1)), axis=1).T
        points = ((cells + rng.random(cells.shape)) / max(count, 1))[:, tied]
        values = np.array([self.value(point) for point in points])
        for point in [*given, *points[np.argsort(-values)[:starts]]]:
            self._explore(point)
        for shares in edges:
            self._explore_edges(shares)
        best = self.highest()
        if best and self.model.tolerance < _ROUGH:
            best = self.climb(best.point) or best
        while best:
            before = best.value
            for i in self._flat(best):
                best = self._step_across(best, i)
            if best.value < before + self.model.tolerance:
                break
        return best

    def pinned(self, point: np.ndarray, which: np.ndarray) -> "Search":
        """The same search, with `which` shares held where they are in this point."""
        mean = np.where(which, point, self.prior.mean)
        return Search(self.model, Prior(mean, self.precision + np.diag(1e12 * which)))

    def covariance(self, optimum: Optimum) -> np.ndarray:
        """That of an estimate, if the model is true and the likelihood exact."""
        return np.linalg.inv(optimum.information + self.precision + 1e-6 * np.eye(self.model.size))

    def variances(self, optimum: Optimum) -> np.ndarray:
        """Of each share. With enough sessions, at least as large as their scatter makes them."""
        covariance = own = self.covariance(optimum)
        variance, scores = self.model.scatter(optimum.point)
        if variance is not None:
            own = covariance @ (variance + self.precision) @ covariance
        variances = np.abs(own.diagonal())
        if (count := scores.shape[1]) >= _MIN_SESSIONS:
            scores = covariance @ (scores - scores.mean(1, keepdims=True))
            variances = np.fmax(variances, (scores**2).sum(1) * count / (count - 1))
        return np.asarray(variances)

    def intervals(self, optimum: Optimum, factor: Any = 1.0, added: Any = 0.0) -> np.ndarray:
        """Each share's 95% interval, from its variance; NaN if it changes no prediction.

        The variances are multiplied by `factor`, and have `added` to them.
        """
        point, half = optimum.point, Z * np.sqrt(factor * self.variances(optimum) + added)
        half[half > 0.5] = 1
        ends = np.column_stack([point - half, point + half]).clip(0, 1)
        for i in self._flat(optimum):
            scan = Search(self.model)._scan(point, i)
            near = np.append(_GRID[scan >= scan.max() - Z**2 / 2], point[i])
            ends[i] = np.clip([near.min() - _GRID[1], near.max() + _GRID[1]], 0, 1)
            ends[i] = np.nan if np.ptp(scan) == 0 else ends[i]
        return np.asarray(ends)
