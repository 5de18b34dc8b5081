"""Choosing trials, marking their blocks, and averaging across mice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

MOUSE = ["group", "mouse"]
SESSION = [*MOUSE, "session"]


def block_sides(p_right: np.ndarray | pd.Series) -> np.ndarray:
    """-1 in a block that favours the left, +1 the right, and 0 in an unbiased one."""
    return np.sign(np.round(np.asarray(p_right, float) - 0.5, 6)).astype(int)


def annotate(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials in order, with `block` (its side) and `strength` (the unsigned contrast)."""
    ordered = trials.sort_values([*SESSION, "trial"], kind="stable", ignore_index=True)
    return ordered.assign(
        block=block_sides(ordered.p_right),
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
    trials = annotate(trials)
    mice = [trials[key] for key in MOUSE]
    tested = (trials.phase == "test").groupby(mice).transform("any")
    trials = trials[
        trials.phase == trials.phase.groupby(mice).transform("last").mask(tested, "test")
    ]
    sides = trials.groupby(SESSION).block
    both = sides.transform("max") - sides.transform("min") == 2
    return trials[both | ~both.groupby([trials[key] for key in MOUSE]).transform("any")]


def across_mice(table: pd.DataFrame, value: str, by: Sequence[str] = ()) -> pd.DataFrame:
    """The `mean` of one value a mouse, with its `sd`, its 95% t interval and the count of `mice`.

    Groups stay apart. A mouse whose value is NaN is not counted; one mouse gives no interval.
    """
    values = table.groupby(["group", *by])[value]
    result = values.agg(mean="mean", sd="std", mice="count").reset_index()
    half = special.stdtrit(result.mice - 1.0, 0.975) * result.sd / np.sqrt(result.mice)
    return result.assign(low=result["mean"] - half, high=result["mean"] + half)
