"""What serves any task's trials: running sums, binning times, and averaging across mice."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mousesim.stats import conditions
from mousesim.stats.conditions import with_intervention
from mousesim.stats.scales import ANY, Limits, limits_of
from mousesim.support.lazy import special

MOUSE = ["group", "mouse"]
SESSION = [*MOUSE, "session"]
TRIAL = [*SESSION, "trial"]
_TIME_EDGES = np.geomspace(0.01, 100, 41)
TIME_MIDDLES = np.sqrt(_TIME_EDGES[1:] * _TIME_EDGES[:-1])
_NAMING = ("statistic", "parameter", "measure")  # say what a column `value` holds
Numbers = np.ndarray | float


def in_window(values: np.ndarray, width: int) -> np.ndarray:
    """For each row of counts, the sum of the `width` that end there, or of as many as there are."""
    sums = np.cumsum(values, axis=0)
    return np.concatenate([sums[:width], sums[width:] - sums[:-width]])


def time_shares(times: np.ndarray) -> np.ndarray:
    """The share of times in each bin around `TIME_MIDDLES`, a tenth of a decade wide."""
    counts, _ = np.histogram(times.clip(TIME_MIDDLES[0], TIME_MIDDLES[-1]), _TIME_EDGES)
    return counts / len(times)


def varies(least: Any, most: Any) -> Any:
    """Whether values with these extremes differ by more than rounding."""
    return most - least > 1e-12 * np.maximum(np.abs(least), np.abs(most))


def mean_interval(
    mean: Numbers, sd: Numbers, mice: Numbers, low: Numbers, high: Numbers
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% score interval of a mean that lies between `low` and `high`. NaN where `sd` is 0.

    It holds each μ with (mean - μ)² ≤ t² sd² / mice × V(μ) / V(mean). The variance function V is
    the product of the distances to the finite limits, since mice near a limit have less room to
    vary. This is Wilson's interval with the spread taken from the mice, and without limits it is
    Student's.
    """
    with np.errstate(all="ignore"):
        square = np.where(sd > 0, special.stdtrit(mice - 1.0, 0.975) ** 2 * sd**2 / mice, np.nan)
        down, up = np.divide(1, mean - low), np.divide(1, high - mean)
        # V(mean + x) / V(mean) = (1 + x down) (1 - x up), which leaves a quadratic in x.
        bend, lean = 1 + square * down * up, square * (down - up) / 2
        half = np.sqrt(lean**2 + square * bend)
        ends = mean + (lean - half) / bend, mean + (lean + half) / bend
    return np.maximum(ends[0], low), np.minimum(ends[1], high)  # against rounding alone


def across_mice(
    table: pd.DataFrame,
    value: str,
    by: Sequence[str] = (),
    limits: Limits | Callable[[str], Limits] = limits_of,
) -> pd.DataFrame:
    """The `mean` of one value a mouse, with its `sd`, its 95% interval and the count of `mice`.

    Groups and interventions stay apart, and a mouse whose value is NaN is not counted. The interval
    keeps within `limits`, which are known for the analyses' own measures; without any it is
    Student's. One mouse gives no interval, and nor do mice that all have the same value.
    """
    values = conditions.labelled(table).groupby(with_intervention(table, "group", *by))[value]
    result = values.mean().rename("mean").reset_index()
    result["sd"], result["mice"] = values.std().array, values.count().array
    least, most = (own.to_numpy(float) for own in (values.min(), values.max()))
    result["sd"] *= varies(least, most)
    naming = [key for key in _NAMING if key in by and value == "value"]
    measures = result[naming[0]] if naming else [value] * len(result)
    known = {name: limits(name) if callable(limits) else limits for name in set(measures)}
    ranges = np.reshape([known[name] for name in measures], (-1, 2))
    within = (ranges[:, 0] <= least) & (most <= ranges[:, 1])  # or else it is in other units
    mean, sd, mice = (result[name].to_numpy(float) for name in ("mean", "sd", "mice"))
    low, high = mean_interval(mean, sd, mice, *np.where(within[:, None], ranges, ANY).T)
    return result.assign(low=low, high=high)
