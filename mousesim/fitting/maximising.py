"""Maximises a likelihood of choices by Fisher scoring with damping, from several starts."""

import collections
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

_MOST_STEPS = 150
_SCREENED = 6  # points are tried for each start
_SAME = 0.01  # a search that comes this near to a better optimum would end there
_GRID = np.linspace(0, 1, 41)
_DROP = 1.92  # of the log-likelihood, at the ends of a 95% interval
_MIN_SESSIONS = 10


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
        if np.ndim(prior.precision) < 2:
            self.precision = np.diag(np.broadcast_to(prior.precision, model.size))

    def _try(self, point: np.ndarray) -> float:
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

    def climb(self, point: np.ndarray, best: Optimum | None = None) -> Optimum | None:
        """To the nearest optimum. None if the likelihood fails there, or if that is the `best`."""
        value, damping, found, tolerance = self._try(point), 0.01, None, self.model.tolerance
        near = max(_SAME, tolerance)
        trail = collections.deque[Optimum](maxlen=self.model.secants + 1)
        for _ in range(_MOST_STEPS if value > -np.inf else 0):
            gradient, information = self.model.slopes(point)
            if not np.isfinite(information).all():
                break
            found = Optimum(point, value, gradient, information)
            if best and value < best.value and np.abs(point - best.point).max() < near:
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
                if (reached := self._try(moved)) > value:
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

    def _scan(self, point: np.ndarray, i: Any) -> np.ndarray:
        return np.array([self._try(np.where(np.arange(len(point)) == i, x, point)) for x in _GRID])

    def _flat(self, optimum: Optimum) -> np.ndarray:
        """The shares that have no slope, but for those that a prior ties to others that have."""
        tied = np.abs(self.precision) + np.eye(self.model.size)
        return np.flatnonzero(tied @ optimum.information.diagonal() == 0)

    def best(
        self,
        given: list[np.ndarray],
        starts: int,
        rng: np.random.Generator,
        tied: Any = slice(None),
    ) -> Optimum | None:
        """From the `given` points, and the best of some random ones, whose shares may be `tied`.

        A parameter that has no slope there, as a threshold has none, is then tried on a grid.
        """
        count, best = _SCREENED * starts, None
        cells = rng.permuted(np.tile(np.arange(count), (self.model.size, 1)), axis=1).T
        points = ((cells + rng.random(cells.shape)) / max(count, 1))[:, tied]
        values = np.array([self._try(point) for point in points])
        for point in [*given, *points[np.argsort(-values)[:starts]]]:
            if (found := self.climb(point, best)) and (not best or found.value > best.value):
                best = found
        for i in self._flat(best) if best else ():
            assert best
            if (scan := self._scan(best.point, i)).max() > best.value + self.model.tolerance:
                point = np.where(np.arange(len(best.point)) == i, _GRID[scan.argmax()], best.point)
                best = self.climb(point) or best
        return best

    def pinned(self, point: np.ndarray, which: np.ndarray) -> "Search":
        """The same search, with `which` shares held where they are in this point."""
        mean = np.where(which, point, self.prior.mean)
        return Search(self.model, Prior(mean, self.precision + np.diag(1e12 * which)))

    def covariance(self, optimum: Optimum) -> np.ndarray:
        """That of an estimate, if the model is true and the likelihood exact."""
        return np.linalg.inv(optimum.information + self.precision + 1e-6 * np.eye(self.model.size))

    def intervals(self, optimum: Optimum, factor: Any = 1.0, added: Any = 0.0) -> np.ndarray:
        """Each parameter's 95% interval; NaN if it changes no prediction.

        With enough sessions, it is at least as wide as the scatter between them makes it.
        The variances are multiplied by `factor`, and have `added` to them.
        """
        point, model, covariance = optimum.point, self.model, self.covariance(optimum)
        variance, scores = model.scatter(point)
        own = (
            covariance
            if variance is None
            else covariance @ (variance + self.precision) @ covariance
        )
        variances = np.abs(own.diagonal())
        if (count := scores.shape[1]) >= _MIN_SESSIONS:
            scores = covariance @ (scores - scores.mean(1, keepdims=True))
            variances = np.fmax(variances, (scores**2).sum(1) * count / (count - 1))
        variances = factor * variances + added
        half = np.where(variances > (0.5 / 1.96) ** 2, 1, 1.96 * np.sqrt(variances))
        ends = np.column_stack([point - half, point + half]).clip(0, 1)
        for i in self._flat(optimum):
            scan = Search(model)._scan(point, i)
            near = np.append(_GRID[scan >= scan.max() - _DROP], point[i])
            ends[i] = np.clip([near.min() - _GRID[1], near.max() + _GRID[1]], 0, 1)
            ends[i] = np.nan if np.ptp(scan) == 0 else ends[i]
        return np.asarray(ends)
