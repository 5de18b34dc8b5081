"""Maximises a likelihood of choices by Fisher scoring with damping, from several starts."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

_MOST_STEPS = 150
_TOLERANCE = 1e-5  # in the log-likelihood
_SURE = 700.0  # log odds past this are cut, so that one sure miss leaves a slope elsewhere
_SCREENED = 6  # points are tried for each start
_SAME = 0.01  # a search that comes this near to a better optimum would end there
_GRID = np.linspace(0, 1, 41)
_DROP = 1.92  # of the log-likelihood, at the ends of a 95% interval
_MIN_SESSIONS = 10


class Odds(Protocol):
    """`signs` are the choices, or 0 where one does not count. Each session begins at a row."""

    size: int
    step: float
    signs: np.ndarray
    sessions: np.ndarray

    def odds(self, points: np.ndarray) -> np.ndarray: ...


class Prior(NamedTuple):
    """Independent normals. The default is flat."""

    mean: Any = 0.5
    precision: Any = 0.0


@dataclass
class Optimum:
    """The `gradient` and the `information` are those of the likelihood alone."""

    point: np.ndarray
    value: float
    gradient: np.ndarray
    information: np.ndarray


def log_likelihood(odds: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Along the last axis. NaN counts as impossible."""
    toward = odds.clip(-_SURE, _SURE) * signs
    total = (np.minimum(toward, 0) - np.log1p(np.exp(-np.abs(toward)))) @ np.abs(signs)
    return np.asarray(np.where(np.isnan(total), -np.inf, total))


class Search:
    """Points are within the unit cube."""

    def __init__(self, model: Odds, prior: Prior = Prior()) -> None:  # noqa: B008
        self.model, self.prior = model, prior
        self.precision = np.broadcast_to(prior.precision, model.size)

    def _try(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        odds = self.model.odds(point[None])[0].clip(-_SURE, _SURE)
        penalty = self.precision @ (point - self.prior.mean) ** 2 / 2
        return float(log_likelihood(odds, self.model.signs) - penalty), odds

    def _slopes(self, point: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, Any, Any]:
        """Those of the log odds; and each trial's residual and its variance."""
        model, steps = self.model, np.where(point < 0.5, self.model.step, -self.model.step)
        slopes = model.odds(point + np.diag(steps)).clip(-_SURE, _SURE)
        slopes -= odds
        slopes /= steps[:, None]
        other = 1 / (1 + np.exp(odds * model.signs))
        return slopes, other * model.signs, other * (1 - other) * np.abs(model.signs)

    def climb(self, point: np.ndarray, best: Optimum | None = None) -> Optimum | None:
        """To the nearest optimum. None if the likelihood fails there, or if that is the `best`."""
        (value, odds), damping = self._try(point), 0.01
        found = None
        for _ in range(_MOST_STEPS if value > -np.inf else 0):
            slopes, residuals, variances = self._slopes(point, odds)
            information = (slopes * variances) @ slopes.T
            if not np.isfinite(information).all():
                break
            found = Optimum(point, value, slopes @ residuals, information)
            if best and value < best.value and np.abs(point - best.point).max() < _SAME:
                return None
            gradient = found.gradient - self.precision * (point - self.prior.mean)
            free = ~((point <= 0) & (gradient < 0) | (point >= 1) & (gradient > 0))
            curvature = (information + np.diag(self.precision)) * np.outer(free, free)
            gradient, scale = gradient * free, np.diag(curvature.diagonal() + 1e-6)
            if gradient @ np.linalg.solve(curvature + 1e-9 * scale, gradient) < _TOLERANCE:
                break
            while damping < 1e8:
                step = np.linalg.solve(curvature + damping * scale, gradient)
                moved = (point + step * min(1, 0.4 / np.abs(step).max())).clip(0, 1)
                reached, its_odds = self._try(moved)
                if reached > value:
                    break
                damping = max(damping * 6, 0.001)
            else:
                break
            step, gain = moved - point, reached - value
            hoped = gradient @ step - step @ curvature @ step / 2
            damping = max(
                damping * (0.15 if gain > hoped / 2 else 1 if gain > hoped / 5 else 3), 1e-9
            )
            point, value, odds = moved, reached, its_odds
            if gain < _TOLERANCE / 10:
                return Optimum(point, value, found.gradient - information @ step, information)
        return found

    def _scan(self, point: np.ndarray, i: Any) -> np.ndarray:
        return np.array(
            [self._try(np.where(np.arange(len(point)) == i, x, point))[0] for x in _GRID]
        )

    def best(
        self, given: list[np.ndarray], starts: int, rng: np.random.Generator
    ) -> Optimum | None:
        """From the `given` points, and the best of some random ones.

        A parameter that has no slope there, as a threshold has none, is then tried on a grid.
        """
        count, best = _SCREENED * starts, None
        cells = rng.permuted(np.tile(np.arange(count), (self.model.size, 1)), axis=1).T
        points = (cells + rng.random(cells.shape)) / max(count, 1)
        values = np.array([self._try(point)[0] for point in points])
        for point in [*given, *points[np.argsort(-values)[:starts]]]:
            if (found := self.climb(point, best)) and (not best or found.value > best.value):
                best = found
        for i in np.flatnonzero(best.information.diagonal() == 0) if best else ():
            assert best
            if (scan := self._scan(best.point, i)).max() > best.value + _TOLERANCE:
                point = np.where(np.arange(len(best.point)) == i, _GRID[scan.argmax()], best.point)
                best = self.climb(point) or best
        return best

    def intervals(self, optimum: Optimum) -> np.ndarray:
        """Each parameter's 95% interval; NaN if it changes no prediction.

        With enough sessions, it is at least as wide as the scatter between them makes it.
        """
        point, model = optimum.point, self.model
        covariance = np.linalg.inv(optimum.information + np.diag(self.precision + 1e-6))
        variances = np.abs(covariance.diagonal())
        if (count := len(model.sessions)) >= _MIN_SESSIONS:
            slopes, residuals, _ = self._slopes(point, self._try(point)[1])
            scores = np.add.reduceat(slopes * residuals, model.sessions, axis=1)
            scores = covariance @ (scores - scores.mean(1, keepdims=True))
            variances = np.fmax(variances, (scores**2).sum(1) * count / (count - 1))
        half = np.where(variances > (0.5 / 1.96) ** 2, 1, 1.96 * np.sqrt(variances))
        ends = np.column_stack([point - half, point + half]).clip(0, 1)
        for i in np.flatnonzero(optimum.information.diagonal() == 0):
            scan = Search(model)._scan(point, i)
            near = np.append(_GRID[scan >= scan.max() - _DROP], point[i])
            ends[i] = np.clip([near.min() - _GRID[1], near.max() + _GRID[1]], 0, 1)
            ends[i] = np.nan if np.ptp(scan) == 0 else ends[i]
        return np.asarray(ends)
