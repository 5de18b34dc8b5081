"""Choices and response times, with a row for each mouse and condition."""

import numpy as np
import pandas as pd

from mousesim.analysis import one_mouse
from mousesim.analysis.trials import MOUSE, annotate, columns_of

TIME_EDGES = np.geomspace(0.01, 100, 41)


def _answered(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[trials.choice != 0]


def _timed(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[(trials.choice != 0) & (trials.response_time > 0)]


def psychometric(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of answered `trials` that went `rightward`, by `block` and signed `contrast`."""
    answered = _answered(annotate(trials))
    choices = answered.assign(right=answered.choice == 1).groupby([*MOUSE, "block", "contrast"])
    return choices.right.agg(rightward="mean", trials="size").reset_index()


def response_times(trials: pd.DataFrame) -> pd.DataFrame:
    """The `median` and `average` time of answered trials, by `block` and signed `contrast`."""
    times = _timed(annotate(trials)).groupby([*MOUSE, "block", "contrast"]).response_time
    return times.agg(median="median", average="mean", trials="size").reset_index()


def time_distribution(trials: pd.DataFrame) -> pd.DataFrame:
    """The `share` of answered trials in bins a tenth of a decade wide, centred on `time`."""
    centres, rows = np.sqrt(TIME_EDGES[1:] * TIME_EDGES[:-1]), []
    for (group, mouse), own in _timed(trials).groupby(MOUSE):
        counts, _ = np.histogram(own.response_time.clip(centres[0], centres[-1]), TIME_EDGES)
        rows += [(group, mouse, *row) for row in zip(centres, counts / len(own), strict=True)]
    return pd.DataFrame(rows, columns=[*MOUSE, "time", "share"])


def block_shift(trials: pd.DataFrame) -> pd.DataFrame:
    """P(right) at zero contrast in right blocks, minus that in left blocks. NaN without both."""
    return summary(trials)[[*MOUSE, "shift"]]


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each mouse, of the statistics that `docs/analysis.md` defines."""
    rows = [
        {"group": group, "mouse": mouse, **one_mouse.statistics(columns_of(own))}
        for (group, mouse), own in annotate(trials).groupby(MOUSE)
    ]
    return pd.DataFrame(rows)


def learning_curve(trials: pd.DataFrame, width: int = 250) -> pd.DataFrame:
    """`accuracy` at contrasts of 50% and up, in bins of `width` trials centred on `trial`.

    Trials are counted over a mouse's whole life, and one without a choice counts as wrong.
    """
    trials = annotate(trials)
    trials["trial"] = (trials.groupby(MOUSE).cumcount() // width + 0.5) * width
    easy = trials[trials.strength >= 0.5].groupby([*MOUSE, "trial"])
    return easy.correct.mean().rename("accuracy").reset_index()


def trials_to_criterion(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials up to the end of the first run of three sessions that show a trained mouse.

    In each of the three, it gets over 80% correct at contrasts of 50% and up, and the last has
    trials at zero contrast. NaN for a mouse that never gets there.
    """
    trials = annotate(trials)
    trials = trials.assign(
        easy=trials.correct.where(trials.strength >= 0.5).astype(float),
        hardest=trials.strength == 0,
    )
    rows = []
    for (group, mouse), own in trials.groupby(MOUSE):
        sessions = own.groupby("session").agg(
            easy=("easy", "mean"), hardest=("hardest", "any"), n=("trial", "size")
        )
        trained = ((sessions.easy > 0.8).rolling(3).sum() == 3) & sessions.hardest
        rows.append((group, mouse, sessions.n.cumsum()[trained].min()))
    return pd.DataFrame(rows, columns=[*MOUSE, "trials_to_criterion"])


def trials_to_learn(trials: pd.DataFrame) -> pd.DataFrame:
    """The trial by which 18 of the last 20 at contrasts of 50% or more were first correct."""

    def first(own: pd.DataFrame) -> float:
        easy = own.reset_index().query("strength >= 0.5")
        passed = easy.index[easy.correct.rolling(20).sum() >= 18]
        return float(passed[0] + 1) if len(passed) else np.nan

    found = {who: first(own) for who, own in annotate(trials).groupby(MOUSE)}
    return pd.Series(found, name="trials_to_learn").rename_axis(MOUSE).reset_index()
