"""Intervals of a mean that keep within the measure's range."""

from typing import Any

import numpy as np
from scipy import special

Limits = tuple[float, float]
ANY: Limits = (-np.inf, np.inf)
SHARE: Limits = (0.0, 1.0)
SIGNED: Limits = (-1.0, 1.0)


def varies(least: Any, most: Any) -> Any:
    """Whether values with these extremes differ by more than rounding."""
    return most - least > 1e-12 * np.maximum(np.abs(least), np.abs(most))


def mean_interval(
    mean: np.ndarray, sd: np.ndarray, mice: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% score interval of a mean that lies between `low` and `high`. NaN where `sd` is 0.

    It holds each μ with (mean - μ)² ≤ t² sd² / mice × V(μ) / V(mean). The variance function V is
    the product of the distances to the finite limits, since mice near a limit have less room to
    vary. This is Wilson's interval with the spread taken from the mice, and without limits it is
    Student's.
    """
    with np.errstate(all="ignore"):
        square = np.where(sd > 0, special.stdtrit(mice - 1.0, 0.975) ** 2 * sd**2 / mice, np.nan)
        down, up = 1 / (mean - low), 1 / (high - mean)
        # V(mean + x) / V(mean) = (1 + x down) (1 - x up), which leaves a quadratic in x.
        bend, lean = 1 + square * down * up, square * (down - up) / 2
        half = np.sqrt(lean**2 + square * bend)
        ends = mean + (lean - half) / bend, mean + (lean + half) / bend
    return np.maximum(ends[0], low), np.minimum(ends[1], high)  # against rounding alone
