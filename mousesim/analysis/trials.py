"""Choosing trials, marking their blocks, and averaging across mice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from mousesim.analysis import one_mouse

MOUSE = ["group", "mouse"]
SESSION = [*MOUSE, "session"]


def columns_of(trials: pd.DataFrame) -> dict[str, np.ndarray]:
    """One mouse's trials, in order, as `one_mouse` takes them."""
    return {name: trials[name].to_numpy() for name in one_mouse.NEEDED}


def annotate(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials in order, with `block` (its side) and `strength` (the unsigned contrast)."""
    ordered = trials.sort_values([*SESSION, "trial"], kind="stable", ignore_index=True)
    return ordered.assign(
        block=one_mouse.block_sides(ordered.p_right),
        contrast=ordered.contrast.round(6) + 0.0,
        strength=ordered.contrast.abs().round(6),
    )


def previous(trials: pd.DataFrame, column: str, lag: int = 1) -> pd.Series:
    """The column's value `lag` rows earlier in the same session, or NaN."""
    return trials[column].astype(float).groupby([trials[key] for key in SESSION]).shift(lag)


def under_test(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that a report judges each mouse by.

    These are its phase named "test", or else its last phase; and, if some sessions of that phase
    have blocks of both sides, those sessions alone.
    """
    kept = [judged(own) for _, own in annotate(trials).groupby(MOUSE)]
    return pd.concat(kept) if kept else annotate(trials)


def judged(trials: pd.DataFrame) -> pd.DataFrame:
    """`under_test` for one mouse whose trials are in order."""
    phase = one_mouse.judged_phase(list(trials.phase.unique()))
    trials = trials[trials.phase == phase]
    return trials[one_mouse.in_block_sessions(columns_of(trials))]


def across_mice(table: pd.DataFrame, value: str, by: Sequence[str] = ()) -> pd.DataFrame:
    """The `mean` of one value a mouse, with its `sd`, its 95% t interval and the count of `mice`.

    Groups stay apart. A mouse whose value is NaN is not counted; one mouse gives no interval.
    """
    values = table.groupby(["group", *by])[value]
    result = values.agg(mean="mean", sd="std", mice="count").reset_index()
    half = special.stdtrit(result.mice - 1.0, 0.975) * result.sd / np.sqrt(result.mice)
    return result.assign(low=result["mean"] - half, high=result["mean"] + half)
