"""Choosing the wheel's trials, and marking their blocks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel import statistics
from mousesim.stats import conditions
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE, SESSION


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
        keys, columns = with_intervention(own, *MOUSE), statistics.columns_of(own)
        for label, among in conditions.masks(own).items():
            yield dict(zip(keys, (group, mouse, label), strict=False)), columns, among


def under_test(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that a report judges each mouse by.

    These are its phase named "test", or else its last phase; and, if some sessions of that phase
    have blocks of both sides, those sessions alone.
    """
    kept = [
        statistics.block_sessions(own[own.phase == conditions.judged_phase(own.phase.unique())])
        for _, own in annotate(trials).groupby(MOUSE)
    ]
    return pd.concat(kept) if kept else annotate(trials)
