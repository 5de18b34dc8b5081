"""Choosing trials, marking their blocks, and averaging across mice."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel import statistics
from mousesim.stats import conditions
from mousesim.stats.conditions import with_intervention
from mousesim.stats.intervals import ANY, Limits, limits_of, mean_interval, varies

MOUSE = ["group", "mouse"]
SESSION = [*MOUSE, "session"]
_NAMING = ("statistic", "parameter", "measure")  # say what a column `value` holds


def columns_of(trials: pd.DataFrame) -> dict[str, np.ndarray]:
    """One mouse's trials, in order, as `one_mouse` takes them."""
    return {name: trials[name].to_numpy() for name in statistics.NEEDED}


def annotate(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials in order, with `block` (its side) and `strength` (the unsigned contrast)."""
    ordered = trials.sort_values([*SESSION, "trial"], kind="stable", ignore_index=True)
    ordered = conditions.labelled(ordered)
    return ordered.assign(
        block=statistics.block_sides(ordered.p_right),
        contrast=ordered.contrast.round(6) + 0.0,
        strength=ordered.contrast.abs().round(6),
    )


def each_condition(
    trials: pd.DataFrame,
) -> Iterator[tuple[dict[str, str], statistics.Columns, np.ndarray]]:
    """For each mouse and intervention: those keys, all the mouse's columns, and the rows meant."""
    for (group, mouse), own in annotate(trials).groupby(MOUSE):
        for label, among in conditions.masks(own).items():
            keys = with_intervention(own, *MOUSE)
            yield dict(zip(keys, (group, mouse, label), strict=False)), columns_of(own), among


def previous(trials: pd.DataFrame, column: str, lag: int = 1) -> pd.Series:
    """The column's value `lag` trials earlier in the same session, or NaN."""
    sessions = [trials[key] for key in SESSION]
    earlier = trials[[column, "trial"]].astype(float).groupby(sessions).shift(lag)
    return earlier[column].where(trials.trial - earlier.trial == lag)


def under_test(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that a report judges each mouse by.

    These are its phase named "test", or else its last phase; and, if some sessions of that phase
    have blocks of both sides, those sessions alone.
    """
    kept = [judged(own) for _, own in annotate(trials).groupby(MOUSE)]
    return pd.concat(kept) if kept else annotate(trials)


def judged(trials: pd.DataFrame) -> pd.DataFrame:
    """`under_test` for one mouse whose trials are in order."""
    phase = conditions.judged_phase(list(trials.phase.unique()))
    trials = trials[trials.phase == phase]
    return trials[statistics.in_block_sessions(columns_of(trials))]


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
    result = values.agg(mean="mean", sd="std", mice="count", least="min", most="max").reset_index()
    least, most = (result.pop(name).to_numpy(float) for name in ("least", "most"))
    result["sd"] *= varies(least, most)
    naming = [key for key in _NAMING if key in by and value == "value"]
    measures = result[naming[0]] if naming else [value] * len(result)
    ranges = np.reshape([limits(m) if callable(limits) else limits for m in measures], (-1, 2))
    within = (ranges[:, 0] <= least) & (most <= ranges[:, 1])  # or else it is in other units
    mean, sd, mice = (result[name].to_numpy(float) for name in ("mean", "sd", "mice"))
    low, high = mean_interval(mean, sd, mice, *np.where(within[:, None], ranges, ANY).T)
    return result.assign(low=low, high=high)
