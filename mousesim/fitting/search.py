"""Finds the point whose simulated statistics are nearest the real ones, and how sure it is.

CMA-ES searches with common random numbers. Since the objective is a sum of squares, a linear
regression of the residuals on recent points suggests one candidate in each generation. Then
points around the best, each with new random numbers, average the simulation's noise away and
give the slopes from which the uncertainty follows, and a few steps along those end the search.

The bounds act as a weak prior: a normal one, with the mean and variance of a uniform distribution
between them. Without it, a parameter that the data say little about would follow their noise.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

Residuals = Callable[[np.ndarray, int], np.ndarray | None]
"""From a point and a twin's number to (simulated - real) / error; None on failure."""

_PRIOR = 12.0  # the precision of a uniform distribution on [0, 1]
_ROUNDS = 3
_STEPS = 7


class Estimate(NamedTuple):
    point: np.ndarray
    covariance: np.ndarray
    misfit: float  # the sum of squares there, over the number of statistics


def _loss(point: np.ndarray, residuals: np.ndarray) -> float:
    return float(residuals @ residuals + _PRIOR * ((point - 0.5) ** 2).sum())


class _Plane(NamedTuple):
    """residuals ≈ level + slopes × (point - centre)."""

    centre: np.ndarray
    level: np.ndarray
    slopes: np.ndarray
    scatter: np.ndarray  # the covariance of the residuals about the plane
    blur: np.ndarray  # of any one residual's slopes, if its scatter is 1

    @classmethod
    def through(
        cls, points: np.ndarray, residuals: np.ndarray, centre: np.ndarray, weights: np.ndarray
    ) -> "_Plane":
        design = np.column_stack([np.ones(len(points)), points - centre]) * weights[:, None]
        values = residuals * weights[:, None]
        inverse = np.linalg.inv(design.T @ design + 1e-6 * np.eye(design.shape[1]))
        solution = inverse @ design.T @ values
        rest = values - design @ solution
        scatter = rest.T @ rest / max((weights**2).sum() - design.shape[1], 1)
        return cls(centre, solution[0], solution[1:].T, scatter, inverse[1:, 1:])

    @classmethod
    def around(cls, points: np.ndarray, residuals: np.ndarray, row: int) -> "_Plane":
        """Through one of the points, sloping as those with the most similar residuals do."""
        apart = np.linalg.norm(residuals - residuals[row], axis=1) + 1e-9
        reach = np.sort(apart)[: 2 * points.shape[1] + 2][-1]
        plane = cls.through(points, residuals, points[row], np.minimum(1, reach / apart) ** 3)
        return plane._replace(level=residuals[row])

    def lowest(self, restraint: np.ndarray) -> np.ndarray:
        """The best point within the bounds, with `restraint` × the step added to the residuals."""
        prior = np.sqrt(_PRIOR) * np.eye(len(self.centre))
        matrix = np.vstack([self.slopes, prior, restraint])
        target = np.hstack([-self.level, prior @ (0.5 - self.centre), np.zeros(len(restraint))])
        step = optimize.lsq_linear(matrix, target, (-self.centre, 1 - self.centre), "bvls").x
        return np.asarray(np.clip(self.centre + step, 0, 1))


def _explore(
    residuals: Residuals, start: np.ndarray, step: float, simulations: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points tried that did not fail, their residuals, and their losses."""
    with warnings.catch_warnings(action="ignore"):
        import cma

    size = len(start)
    options: dict[str, Any] = {"bounds": [0, 1], "popsize": size + 3, "verbose": -9, "seed": np.nan}
    options["randn"] = lambda *shape: rng.standard_normal(shape)
    padded = np.append(start, [0.5] * (size == 1))  # it needs two dimensions
    strategy = cma.CMAEvolutionStrategy(padded.clip(0.02, 0.98), step, options)
    points, found, scores = [], [], []
    strategy.inject([padded], force=True)
    for _ in range(max(simulations // (size + 3), 1)):
        asked, losses = strategy.ask(), []
        for point in asked:
            result = residuals(point[:size], 1)
            losses.append(1e30 if result is None else _loss(point[:size], result))
            if result is not None:
                points.append(point[:size])
                found.append(result)
                scores.append(losses[-1])
        with warnings.catch_warnings(action="ignore"):
            strategy.tell(asked, losses)
        if len(points) > size + 1:
            best = int(np.argmin(scores))
            plane = _Plane.around(np.array(points), np.array(found), best)
            restraint = np.sqrt(scores[best]) * np.eye(size)
            guesses = [plane.lowest(share * restraint) for share in (0.4, 1.5)]
            strategy.inject([np.append(guess, padded[size:]) for guess in guesses], force=True)
    return np.array(points), np.array(found), np.array(scores)


def _covariance(plane: _Plane, whiten: np.ndarray) -> np.ndarray:
    """Of the estimate. Noise in the slopes would pass for information, and so is taken out."""
    slopes = whiten @ plane.slopes
    noise = np.trace(whiten @ plane.scatter @ whiten.T) * plane.blur
    sizes, directions = np.linalg.eigh(slopes.T @ slopes - noise)
    return np.asarray(directions / (sizes.clip(0) + _PRIOR) @ directions.T)


def _survey(
    residuals: Residuals, plane: _Plane, simulations: int, rng: np.random.Generator
) -> _Plane:
    """A better plane, from points scattered over the region that the data allow."""
    size, identity = len(plane.centre), np.eye(len(plane.level))
    points: list[np.ndarray] = []
    found: list[np.ndarray] = []
    centre, covariance = plane.centre, _covariance(plane._replace(blur=0 * plane.blur), identity)
    for _ in range(_ROUNDS):
        sizes, directions = np.linalg.eigh(covariance)
        spread = directions * np.clip(2 * np.sqrt(sizes), 0.02, 0.12)
        for _ in range(simulations // _ROUNDS):
            point = 1 - np.abs(1 - np.abs(centre + spread @ rng.standard_normal(size)))
            if (result := residuals(point, int(rng.integers(1, 2**31)))) is not None:
                points.append(point)
                found.append(result)
        if len(points) > 2 * size + 2:
            distance = (np.linalg.solve(spread, (np.array(points) - centre).T) ** 2).mean(axis=0)
            odd = np.linalg.norm(found - np.median(found, axis=0), axis=1) + 1e-9
            weights = np.minimum(1, 2 / distance) * np.minimum(1, 2 * np.median(odd) / odd) ** 2
            plane = _Plane.through(np.array(points), np.array(found), centre, weights)
            centre = plane.lowest(np.linalg.inv(spread) / 1.5)
            covariance = _covariance(plane, identity)
    return plane


def _settle(
    residuals: Residuals, plane: _Plane, other: np.ndarray, simulations: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Gauss-Newton steps along the plane's slopes, each kept only if it helps.

    Returns the point, and the residuals of the few twins by which every step was judged.
    """

    def measure(point: np.ndarray) -> tuple[float, np.ndarray, Any]:
        found = [residuals(point, repeat + 2) for repeat in range(max(simulations // _STEPS, 2))]
        if any(result is None for result in found):
            return np.inf, point, None
        return _loss(point, np.array(found).mean(axis=0)), point, np.array(found)

    best = min(measure(plane.centre), measure(other), key=lambda result: result[0])
    restraint = 5.0
    for _ in range(_STEPS - 2):
        if best[2] is None:
            return None
        here = plane._replace(centre=best[1], level=best[2].mean(axis=0))
        tried = measure(here.lowest(restraint * np.eye(len(other))))
        best, restraint = (tried, restraint) if tried[0] < best[0] else (best, 3 * restraint)
    return best[1:]


def search(
    residuals: Residuals, start: np.ndarray, step: float, simulations: int, rng: np.random.Generator
) -> Estimate | None:
    """`step` is how far from `start` to look at first. None if too many simulations failed."""
    tried, found, scores = _explore(residuals, start, step, simulations // 2, rng)
    if len(tried) <= len(start) + 1:
        return None
    best = int(np.argmin(scores))
    plane = _survey(residuals, _Plane.around(tried, found, best), simulations // 3, rng)
    if (settled := _settle(residuals, plane, tried[best], simulations // 6)) is None:
        return None
    point, twins = settled
    # Twins with the same parameters may differ by more than their trials' noise.
    sizes, directions = np.linalg.eigh(plane.scatter)
    covariance = _covariance(plane, (directions / np.sqrt(sizes.clip(1))).T)
    return Estimate(point, covariance, float((twins.mean(axis=0) ** 2).mean()))
