"""Compares models across mice, from their held-out scores."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mousesim.stats.groups import LEVEL, adjust, compare_paired
from mousesim.stats.selection import select_models

CANNOT_TELL = "cannot tell"


def by_mouse(scores: pd.DataFrame) -> pd.DataFrame:
    """A column a model, best first, for the mice that every model scored."""
    wide = scores.pivot(index="mouse", columns="model", values="held_out_bits").dropna()
    return wide[wide.mean().sort_values(ascending=False).index]


def pairs(scores: pd.DataFrame) -> pd.DataFrame:
    """Each model less each that is better, paired across mice. `p_adjusted` is Holm's."""
    wide = by_mouse(scores)
    table = pd.DataFrame(
        {"model": worse, "against": better, **compare_paired(wide[worse], wide[better])}
        for better, worse in itertools.combinations(wide, 2)
    )
    return adjust(table)


def ranking(scores: pd.DataFrame) -> pd.DataFrame:
    """A row a model, best first, with its row of `pairs` against the best.

    `ahead` counts the mice in which it beats the best. The `verdict` is "cannot tell" for a model
    that the best does not surely beat, and then for the best too.
    """
    wide, found = by_mouse(scores), pairs(scores)
    best = found[found.against == wide.columns[0]].drop(columns=["against", "mice"])
    table = wide.mean().rename("held_out_bits").reset_index().merge(best, how="left")
    table = table.assign(ahead=table.ahead.fillna(0).astype(int), mice=len(wide))
    worse = table.p_adjusted < LEVEL
    verdicts = np.where(worse, "worse", CANNOT_TELL)
    return table.assign(verdict=["best" if worse[1:].all() else CANNOT_TELL, *verdicts[1:]])


def selection(scores: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """Which of these is commonest, if mice differ. The evidence is the held-out likelihood."""
    own = scores[scores.model.isin(models)]
    evidence = own.assign(nats=own.held_out_bits * own.trials * np.log(2))
    wide = evidence.pivot(index="mouse", columns="model", values="nats").dropna()
    table = select_models(wide).assign(
        best_in=lambda t: t.model.map(wide.idxmax(axis=1).value_counts())
    )
    table["best_in"] = table.best_in.fillna(0).astype(int)
    return table.sort_values("frequency", ascending=False, ignore_index=True)
