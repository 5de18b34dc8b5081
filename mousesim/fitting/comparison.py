"""Compares across mice: models by their held-out scores, and levels by their parameters."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mousesim.stats.groups import LEVEL, adjust, compare, compare_paired
from mousesim.stats.selection import select_models

CANNOT_TELL = "cannot tell"

RESOLUTION = {"held_out_bits": 0.002, "time_bits": 0.02}
"""The least difference of means to trust, as the luck of a training or stand-in serves all mice."""

TIE = 1e-5
"""Scores that are closer than this, in bits a trial, differ only by where their searches ended."""

_ERRORS = {"held_out_bits": "error", "time_bits": "time_error"}
_SURE = 3  # Monte Carlo errors


def by_mouse(scores: pd.DataFrame, column: str = "held_out_bits") -> pd.DataFrame:
    """A column a model, best first, for the mice that every model with this score has scored."""
    wide = (
        scores.dropna(subset=column).pivot(index="mouse", columns="model", values=column).dropna()
    )
    return wide[wide.mean().sort_values(ascending=False).index]


def errors(scores: pd.DataFrame, column: str = "held_out_bits") -> pd.Series:
    """The Monte Carlo error of each model's mean. It is 0 where exact, or not known."""
    wide = by_mouse(scores, column)
    own = scores.reindex(columns=["model", _ERRORS[column]])[scores.mouse.isin(wide.index)]
    return (own.set_index("model")[_ERRORS[column]] ** 2).groupby("model").sum() ** 0.5 / len(wide)


def pairs(scores: pd.DataFrame, column: str = "held_out_bits") -> pd.DataFrame:
    """Each model less each that is better, paired across mice. `p_adjusted` is Holm's.

    A difference is `real` if that is below 0.05, also without the mice whose fits are not sound,
    and if it is more than simulation could make.
    """
    wide, error = by_mouse(scores, column), errors(scores, column)
    both = list(itertools.combinations(wide, 2))

    def tests(own: pd.DataFrame) -> pd.DataFrame:
        rows = ({"model": b, "against": a, **compare_paired(own[b], own[a])} for a, b in both)
        return adjust(pd.DataFrame(rows))

    table, noise = tests(wide), np.array([np.hypot(error[a], error[b]) for a, b in both])
    least = np.maximum(_SURE * noise, np.where(noise > 0, RESOLUTION[column], TIE))
    real = (table.p_adjusted < LEVEL) & (table.difference < -least)
    for i, names in enumerate(both) if "sound" in scores else ():
        doubtful = wide.index.isin(scores.mouse[scores.model.isin(names) & scores.sound.eq(False)])
        if real[i] and doubtful.any():
            again = None if doubtful.all() else tests(wide[~doubtful]).iloc[i]
            real[i] = (
                again is not None and again.p_adjusted < LEVEL and again.difference < -least[i]
            )
    return table.assign(real=real)


def ranking(scores: pd.DataFrame, column: str = "held_out_bits") -> pd.DataFrame:
    """A row a model, best first, with its row of `pairs` against the best.

    `ahead` counts the mice in which it beats the best. The `verdict` is "cannot tell" for a model
    that the best does not surely beat, and then for the best too.
    """
    wide = by_mouse(scores, column)
    table = wide.mean().rename(column).reset_index()
    table[_ERRORS[column]] = table.model.map(errors(scores, column))
    if len(table) == 1:
        return table.assign(verdict="")
    found = pairs(scores, column)
    best = found[found.against == wide.columns[0]].drop(columns=["against", "mice"])
    table = table.merge(best, how="left")
    table = table.assign(ahead=table.ahead.fillna(0).astype(int), mice=len(wide))
    worse = table.pop("real").eq(True)
    verdicts = np.where(worse, "worse", CANNOT_TELL)
    return table.assign(verdict=["best" if worse[1:].all() else CANNOT_TELL, *verdicts[1:]])


def has_times(scores: pd.DataFrame) -> bool:
    return "time_bits" in scores and not by_mouse(scores, "time_bits").empty


def with_times(scores: pd.DataFrame) -> pd.DataFrame:
    """`ranking`, and for the models that have response times, their score and verdict on those."""
    table = ranking(scores)
    if not has_times(scores):
        return table
    times = ranking(scores, "time_bits").rename(columns={"verdict": "time_verdict"})
    return table.merge(times[["model", "time_bits", "time_error", "time_verdict"]], how="left")


def compare_levels(parameters: pd.DataFrame) -> pd.DataFrame:
    """Each parameter at each level of `--by`, less its value at the first, across mice."""
    base, *levels = sorted(parameters.level.unique(), key=lambda level: (level != "none", level))
    wide = parameters.pivot(index="mouse", columns=["parameter", "level"], values="value")
    rows = []
    for name, level in itertools.product(parameters.parameter.unique(), levels):
        first, second = wide[name, level], wide[name, base]
        test = compare_paired if (first.notna() & second.notna()).any() else compare
        rows.append({"parameter": name, "level": level, "against": base, **test(first, second)})
    return adjust(pd.DataFrame(rows))


def winners(wide: pd.DataFrame, tie: float) -> pd.DataFrame:
    """Mice × models: whether each model is within `tie` of the highest in that mouse."""
    return wide.ge(wide.max(axis=1) - tie, axis=0)


def selection(scores: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """Which of these is commonest, if mice differ. The evidence is the held-out likelihood.

    `best_in` counts the mice in which a model is best, alone or in a tie.
    """
    wide = by_mouse(scores[scores.model.isin(models)]).sort_index(axis=1)
    trials = scores.groupby("mouse").trials.first()[wide.index]
    table = select_models(wide.mul(trials * np.log(2), axis=0))
    table["best_in"] = table.model.map(winners(wide, TIE).sum())
    return table.sort_values("frequency", ascending=False, ignore_index=True)
