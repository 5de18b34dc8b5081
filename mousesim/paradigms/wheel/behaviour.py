"""Choices and response times, with a row for each mouse, intervention and condition."""

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.trials import annotate, each_condition
from mousesim.stats import conditions
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE, SESSION, time_shares


def _who(trials: pd.DataFrame) -> list[str]:
    return with_intervention(trials, *MOUSE)


def _timed(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[(trials.choice != 0) & (trials.response_time > 0)]


def _controls(trials: pd.DataFrame) -> np.ndarray:
    """Which trials have no intervention, other than those that last their whole session."""
    if conditions.COLUMN not in trials:
        return np.ones(len(trials), bool)
    labels = trials[conditions.COLUMN]
    rank = labels.map({label: i for i, label in enumerate(conditions.in_order(labels.unique()))})
    return np.array(rank == rank.groupby([trials[key] for key in SESSION]).transform("min"))


def psychometric(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of answered `trials` that went `rightward`, by `block` and signed `contrast`.

    `no_choice` is the share of all trials there that went unanswered.
    """
    trials = annotate(trials)
    choices = trials.assign(
        right=(trials.choice == 1).astype(float).where(trials.choice != 0), none=trials.choice == 0
    ).groupby([*_who(trials), "block", "contrast"])
    found = choices.agg(
        rightward=("right", "mean"), trials=("right", "count"), no_choice=("none", "mean")
    )
    return found[found.trials > 0].reset_index()


def response_times(trials: pd.DataFrame) -> pd.DataFrame:
    """The `median` and `average` time of answered trials, by `block` and signed `contrast`."""
    times = _timed(annotate(trials)).groupby([*_who(trials), "block", "contrast"]).response_time
    return times.agg(median="median", average="mean", trials="size").reset_index()


def time_distribution(trials: pd.DataFrame) -> pd.DataFrame:
    """The `share` of answered trials in bins a tenth of a decade wide, centred on `time`."""
    rows = [
        (*who, *row)
        for who, own in _timed(conditions.labelled(trials)).groupby(_who(trials))
        for row in time_shares(own.response_time).items()
    ]
    return pd.DataFrame(rows, columns=[*_who(trials), "time", "share"])


def block_shift(trials: pd.DataFrame) -> pd.DataFrame:
    """P(right) at zero contrast in right blocks, minus that in left blocks. NaN without both."""
    return summary(trials)[[*_who(trials), "shift"]]


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each mouse and intervention, of the statistics that `docs/analysis.md` defines."""
    return pd.DataFrame(
        who | statistics.statistics(columns, among)
        for who, columns, among in each_condition(trials)
    )


def learning_curve(trials: pd.DataFrame, width: int = 250) -> pd.DataFrame:
    """`accuracy` at contrasts of 50% and up, in bins of `width` trials centred on `trial`.

    Trials are counted over a mouse's whole life, and one without a choice counts as wrong.
    `no_choice` is the share of those.
    """
    trials = annotate(trials)
    trials["trial"] = (trials.groupby(MOUSE).cumcount() // width + 0.5) * width
    easy = trials.assign(accuracy=trials.correct, no_choice=trials.choice == 0)
    easy = easy[easy.strength >= 0.5]
    return easy.groupby([*_who(trials), "trial"])[["accuracy", "no_choice"]].mean().reset_index()


def trials_to_criterion(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials up to the end of the first run of three sessions that show a trained mouse.

    In each of the three, it gets over 80% correct at contrasts of 50% and up, and the last has
    trials at zero contrast. NaN for a mouse that never gets there. Trials under an intervention
    that takes part of a session are counted but not judged.
    """
    trials = annotate(trials)
    trials = trials.assign(
        easy=trials.correct.where((trials.strength >= 0.5) & _controls(trials)).astype(float),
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
    """The trial by which 18 of the last 20 at contrasts of 50% or more were first correct.

    Trials under an intervention that takes part of a session are counted but not judged.
    """

    def first(own: pd.DataFrame) -> float:
        easy = own.reset_index()[np.array(own.strength >= 0.5) & _controls(own)]
        passed = easy.index[easy.correct.rolling(20).sum() >= 18]
        return float(passed[0] + 1) if len(passed) else np.nan

    found = {who: first(own) for who, own in annotate(trials).groupby(MOUSE)}
    return pd.Series(found, name="trials_to_learn").rename_axis(MOUSE).reset_index()
