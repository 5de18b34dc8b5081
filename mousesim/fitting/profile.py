"""Intervals from the profile likelihood.

A parameter's profile is the best log-likelihood that the other parameters can reach at each of its
values. The 95% interval holds the values at which that is within 1.92 of the maximum. Unlike an
interval from the curvature at the maximum, it stays right where the likelihood is skewed, or has a
ridge on which the parameter hardly matters.
"""

import numpy as np

from mousesim.fitting.maximising import Optimum, Search, Z, with_entry

_CLOSE = 0.1  # the relative error in an end's z that is left to interpolation
_TOLERANCE = 0.1  # of the log-likelihood, in each search over the other parameters
_MOST_TRIES = 12  # for each end
_NARROWEST = 1e-3  # of the distance from the estimate: a jump in the profile is found so exactly


class _Better(Exception):
    """With a point that beats the supposed maximum."""


def _end(search: Search, optimum: Optimum, top: float, i: int, bound: int, z: float) -> float:
    """Where share i's profile has fallen from `top` by z² / 2, between an optimum and a bound."""
    origin, direction = optimum.point[i], 1 if bound else -1
    room = abs(bound - origin)
    covariance = search.covariance(optimum)
    along = direction * covariance[i] / covariance[i, i]  # how the others follow it, at first
    inner, inner_z, inner_point = 0.0, 0.0, optimum.point
    outer, outer_z = np.inf, np.inf
    distance = z * np.sqrt(covariance[i, i]) if optimum.information[i, i] else 0.02
    for _ in range(_MOST_TRIES if room else 0):
        distance = min(distance, room)
        share = origin + direction * distance
        followed = (inner_point + along * (distance - inner)).clip(0, 1)
        guesses = [with_entry(point, i, share) for point in (inner_point, followed)]
        guess = max(guesses, key=search.value)
        found = search.pinned(guess, np.arange(len(guess)) == i).climb(guess, None, _TOLERANCE)
        value = search.value(found.point) if found else -np.inf
        if found and value > top + _TOLERANCE:
            raise _Better(found.point)
        reached = np.sqrt(2 * max(top - value, 0))
        if abs(reached - z) < _CLOSE * z:
            return float(origin + direction * min(distance * z / reached, room))
        if found and reached < z:
            inner, inner_z, inner_point = distance, reached, found.point
        else:
            outer, outer_z = distance, reached
        if inner == room or outer - inner < _NARROWEST * inner:
            break
        if outer == np.inf:
            distance *= np.clip(z / max(reached, 1e-9), 1.2, 4)
        else:
            distance = inner + (outer - inner) * np.clip(
                (z - inner_z) / (outer_z - inner_z), 0.2, 0.8
            )
    return float(origin + direction * min(outer, room))


def _intervals(search: Search, best: Optimum) -> np.ndarray:
    ends = np.full((len(best.point), 2), np.nan)
    usual = np.abs(search.covariance(best).diagonal())
    widening = np.sqrt(np.fmax(search.variances(best) / usual, 1))
    for i, z in enumerate(Z * widening):
        if search.is_idle(best, i):
            continue
        rivals = [one for one in search.optima if one.value > best.value - z**2 / 2]
        for bound, furthest in enumerate([min, max]):
            start = furthest([best, *rivals], key=lambda one: one.point[i])
            ends[i, bound] = _end(search, start, best.value, i, bound, z)
    return ends


def profile_intervals(search: Search, best: Optimum) -> tuple[Optimum, np.ndarray]:
    """The maximum, and each share's 95% interval; NaN for one that changes no prediction.

    An interval spans every optimum of the search that is nearly as good. It is widened where the
    scatter between sessions asks for that. If a profile finds a better maximum, that is taken.
    """
    while True:
        try:
            return best, _intervals(search, best)
        except _Better as better:
            found = search.climb(better.args[0])
            assert found  # the profile has just climbed there
            best = found
