"""Choices and response times, with a row for each mouse, intervention and condition."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.statistics import Columns
from mousesim.paradigms.wheel.trials import Mice
from mousesim.stats import conditions
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE, TIME_MIDDLES, in_window, time_shares


def _timed(trials: Columns) -> np.ndarray:
    return (trials["choice"] != 0) & (trials["response_time"] > 0)


def _cells(trials: Columns, among: np.ndarray, name: str) -> tuple[Columns, list[np.ndarray]]:
    """Each `block` and `contrast` of the trials `among`, and a column's values there."""
    block, contrast, values = (
        trials[key][among & ~np.isnan(trials["contrast"])] for key in ("block", "contrast", name)
    )
    order = np.lexsort((contrast, block))
    block, contrast = block[order], contrast[order]
    first = np.flatnonzero(
        np.diff(contrast, prepend=np.nan).astype(bool) | np.diff(block, prepend=0)
    )
    return {"block": block[first], "contrast": contrast[first]}, np.split(values[order], first)[1:]


def choices_by_cell(trials: Columns, among: np.ndarray) -> Columns:
    cells, choices = _cells(trials, among, "choice")
    counts = [(len(own), np.count_nonzero(own), np.count_nonzero(own == 1)) for own in choices]
    offered, answered, right = np.array(counts, int).reshape(-1, 3).T
    found = {
        **cells,
        "rightward": right / answered.clip(1),
        "trials": answered,
        "no_choice": (offered - answered) / offered,
    }
    return {name: values[answered > 0] for name, values in found.items()}


def psychometric(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of answered `trials` that went `rightward`, by `block` and signed `contrast`.

    `no_choice` is the share of all trials there that went unanswered.
    """
    return Mice(trials).table(choices_by_cell)


def times_by_cell(trials: Columns, among: np.ndarray) -> Columns:
    cells, times = _cells(trials, among & _timed(trials), "response_time")
    return {
        **cells,
        "median": np.array([statistics.median(own) for own in times]),
        "average": np.array([own.mean() for own in times]),
        "trials": np.array([len(own) for own in times], int),
    }


def response_times(trials: pd.DataFrame) -> pd.DataFrame:
    """The `median` and `average` time of answered trials, by `block` and signed `contrast`."""
    return Mice(trials).table(times_by_cell)


def times_by_bin(trials: Columns, among: np.ndarray) -> Columns:
    times = trials["response_time"][among & _timed(trials)]
    if not len(times):
        return {"time": np.zeros(0), "share": np.zeros(0)}
    return {"time": TIME_MIDDLES, "share": time_shares(times)}


def time_distribution(trials: pd.DataFrame) -> pd.DataFrame:
    """The `share` of answered trials in bins a tenth of a decade wide, centred on `time`."""
    return Mice(trials).table(times_by_bin)


def block_shift(trials: pd.DataFrame) -> pd.DataFrame:
    """P(right) at zero contrast in right blocks, minus that in left blocks. NaN without both."""
    return summary(trials)[[*with_intervention(trials, *MOUSE), "shift"]]


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each mouse and intervention, of the statistics that the manual defines."""
    return pd.DataFrame(
        who | statistics.statistics(columns, among)
        for who, columns, among in Mice(trials).each_condition()
    )


def _means(places: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """For each place below `size`, of its values that are not NaN."""
    known = ~np.isnan(values := values.astype(float))
    sums, counts = (np.bincount(places[known], own, size) for own in (values[known], None))
    return sums / np.where(counts, counts, np.nan)


def accuracy_by_bin(trials: Columns, among: np.ndarray, width: int = 250) -> Columns:
    easy = np.flatnonzero(among & (trials["strength"] >= 0.5))
    bins, places = np.unique(easy // width, return_inverse=True)
    return {
        "trial": (bins + 0.5) * width,
        "accuracy": _means(places, trials["correct"][easy], len(bins)),
        "no_choice": _means(places, trials["choice"][easy] == 0, len(bins)),
    }


def learning_curve(trials: pd.DataFrame, width: int = 250) -> pd.DataFrame:
    """`accuracy` at contrasts of 50% and up, in bins of `width` trials centred on `trial`.

    Trials are counted over a mouse's whole life, and one without a choice counts as wrong.
    `no_choice` is the share of those.
    """
    return Mice(trials).table(partial(accuracy_by_bin, width=width))


def course_by_bin(trials: Columns, among: np.ndarray, width: int = 50) -> Columns:
    rows = np.flatnonzero(among)
    bins, places = np.unique((trials["trial"][rows] - 1) // width, return_inverse=True)
    answered, timed = trials["choice"][rows] != 0, _timed(trials)[rows]
    order = np.argsort(places[timed], kind="stable")
    ends = np.bincount(places[timed], minlength=len(bins)).cumsum()
    times = np.split(trials["response_time"][rows[timed][order]], ends)[:-1]
    return {
        "trial": (bins + 0.5) * width,
        "accuracy": _means(places[answered], trials["correct"][rows[answered]], len(bins)),
        "median": np.array([statistics.median(own) if len(own) else np.nan for own in times]),
        "no_choice": _means(places, ~answered, len(bins)),
    }


def session_course(trials: pd.DataFrame, width: int = 50) -> pd.DataFrame:
    """Answered trials' `accuracy` and `median` time, in bins of `width` by `trial` of the session.

    `no_choice` is the share of all trials there that went unanswered.
    """
    return Mice(trials).table(partial(course_by_bin, width=width))


def _easy_controls(trials: Columns) -> np.ndarray:
    """Which easy trials have no intervention, other than those that last their whole session."""
    labels, days = trials[conditions.COLUMN], statistics.days(trials)
    fewest = np.minimum.reduceat(labels, np.flatnonzero(np.diff(days, prepend=-1)))
    return (trials["strength"] >= 0.5) & (labels == fewest[days])


def _each_mouse(trials: pd.DataFrame, name: str, count: Callable[[Columns], float]) -> pd.DataFrame:
    rows = [(*who, count(columns)) for who, columns in Mice(trials).columns.items()]
    return pd.DataFrame(rows, columns=[*MOUSE, name])


def until_criterion(trials: Columns) -> float:
    days, easy = statistics.days(trials), _easy_controls(trials)
    accuracy = _means(days[easy], trials["correct"][easy], days[-1] + 1)
    trained = (in_window(accuracy > 0.8, 3) == 3) & (np.bincount(days, trials["strength"] == 0) > 0)
    return next(iter(np.bincount(days).cumsum()[trained]), np.nan)


def trials_to_criterion(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials up to the end of the first run of three sessions that show a trained mouse.

    In each of the three, it gets over 80% correct at contrasts of 50% and up, and the last has
    trials at zero contrast. NaN for a mouse that never gets there. Trials under an intervention
    that takes part of a session are counted but not judged.
    """
    return _each_mouse(trials, "trials_to_criterion", until_criterion)


def until_learned(trials: Columns) -> float:
    easy = np.flatnonzero(_easy_controls(trials))
    passed = easy[19:][in_window(trials["correct"][easy] == 1, 20)[19:] >= 18]
    return float(passed[0] + 1) if len(passed) else np.nan


def trials_to_learn(trials: pd.DataFrame) -> pd.DataFrame:
    """The trial by which 18 of the last 20 at contrasts of 50% or more were first correct.

    Trials under an intervention that takes part of a session are counted but not judged.
    """
    return _each_mouse(trials, "trials_to_learn", until_learned)
