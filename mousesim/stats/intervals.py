"""The range that each measure can take, and intervals of a mean that keep within it."""

from typing import Any

import numpy as np
from scipy import special

Limits = tuple[float, float]
ANY: Limits = (-np.inf, np.inf)
SHARE: Limits = (0.0, 1.0)
SIGNED: Limits = (-1.0, 1.0)

_NAMED = {
    SHARE: "accuracy changed_mind correct decoding_activity decoding_weights followed late "
    "no_choice null null_high repeat_after_error repeat_after_reward rightward share slow "
    "slow_after_slow success",
    SIGNED: "bias r rho shift value_r",
    (0.0, 0.5): "lapse_high lapse_low",
    (0.0, 2.0): "activity_difference threshold",
    (0.0, np.inf): "first_movement group_tau peak_speed tau trials",
    (1.0, np.inf): "n_ticks",
    (3.0, np.inf): "trials_to_criterion",
    (20.0, np.inf): "trials_to_learn",
    (-np.inf, 1.0): "held_out_bits",
}
_LIMITS = {name: limits for limits, names in _NAMED.items() for name in names.split()}


def limits_of(name: Any, longest: float = np.inf) -> Limits:
    """The range of a measure that the analyses give. No response takes more than `longest`."""
    kind = str(name).partition("_")[0]
    if kind == "time" or name in ("median", "average", "response_time"):
        return 0.0, longest
    return SHARE if kind == "accuracy" else _LIMITS.get(name, ANY)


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
