"""Can a classifier tell the sessions of one set of mice from those of another, and by what?"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mousesim.runs.tasks import Roles, with_role
from mousesim.stats import sessions
from mousesim.stats.scales import SHARE
from mousesim.stats.sessions import Describe, Session
from mousesim.stats.trials import mean_interval

MIN_MICE, MAX_MICE = 6, 60
SESSIONS = 8
"""The most that are taken from a mouse, evenly through its judged trials."""

_SHORTEST, _LONGEST = 100, 600  # trials that are read from a session's start
_END = 10  # and this share of as many, from its end
_FOLDS, _TREES = 6, 150


class Verdict(NamedTuple):
    """`scores` has each classifier's `auc`, `low` and `high`. `features` has a row a session."""

    scores: pd.DataFrame
    features: pd.DataFrame  # the most telling first; indexed by side (0 or 1) and mouse
    gaps: pd.Series  # of each: the Kolmogorov-Smirnov distance between the sides
    trials: int


def sessions_of(trials: pd.DataFrame, roles: Roles) -> list[Session]:
    """Those of one mouse that are long enough."""
    choice, won, time = (with_role(roles, role) for role in ("choice", "outcome", "time"))
    columns = {name: trials[name].to_numpy() for name in with_role(roles, "condition")}
    columns |= {"choice": trials[choice[0]].to_numpy(float), "won": trials[won[0]].to_numpy(float)}
    seconds = trials[time[0]].to_numpy(float) if time else np.zeros(len(trials))
    timed = (columns["choice"] != 0) & (seconds > 0) & np.isfinite(seconds)
    columns["time"] = np.log(np.where(timed, seconds, np.nan))
    rows = [own for own in trials.groupby("session").indices.values() if len(own) >= _SHORTEST]
    kept = np.unique(np.linspace(0, len(rows) - 1, SESSIONS).round().astype(int)) if rows else ()
    return [{name: values[rows[i]] for name, values in columns.items()} for i in kept]


def _features(
    sides: Sequence[Sequence[list[Session]]], length: int, more: Describe | None
) -> tuple[pd.DataFrame, list[str]]:
    """With the names of those that need no times."""
    rows, keys, of_choices = [], [], dict[str, float]()
    for side, mice in enumerate(sides):
        for mouse, own in enumerate(mice):
            for session in (one for one in own if len(one["choice"]) >= length):
                start, end = (
                    {name: values[part] for name, values in session.items()}
                    for part in (slice(length), slice(-length // _END, None))
                )
                choices, times = sessions.describe(start, end)
                added = more(start) if more else ({}, {})
                of_choices |= choices | added[0]
                rows.append(choices | added[0] | times | added[1])
                keys.append((side, mouse))
    table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(keys, names=["side", "mouse"]))
    table = table.loc[:, (table.notna().groupby("side").mean() > 0.5).all()]
    return table, [name for name in of_choices if name in table]


def _auc(table: pd.DataFrame) -> tuple[float, float, float]:
    """Of a classifier that has not seen the mouse, with a 95% interval. There is none at 0 or 1.

    The variance across the tested mice is doubled, since each mouse also helps to train the
    classifier for the others, which makes the folds' errors alike.
    """
    from sklearn.ensemble import ExtraTreesClassifier  # slow to import

    sides = table.index.get_level_values("side").to_numpy()
    mice = table.groupby(["side", "mouse"]).ngroup().to_numpy()
    values, guesses = table.fillna(table.median()).to_numpy(), np.empty(len(table))
    for fold in range(_FOLDS):
        held = mice % _FOLDS == fold
        trees = ExtraTreesClassifier(
            _TREES, min_samples_leaf=2, class_weight="balanced", random_state=fold
        )
        guesses[held] = trees.fit(values[~held], sides[~held]).predict_proba(values[held])[:, 1]
    ahead = (1 + np.sign(guesses[sides == 1][:, None] - guesses[sides == 0])) / 2
    by_mouse = [
        pd.Series(ahead.mean(axis=side)).groupby(mice[sides == side]).mean() for side in (0, 1)
    ]
    variance = 2 * sum(own.sem() ** 2 for own in by_mouse)
    count = 2 * min(map(len, by_mouse))
    low, high = mean_interval(ahead.mean(), np.sqrt(variance * count), count, *SHARE)
    return float(ahead.mean()), float(low), float(high)


def _gap(values: pd.Series) -> float:
    one, other = (np.sort(values[side].dropna()) for side in (0, 1))
    below = (np.searchsorted(own, values.dropna(), "right") / len(own) for own in (one, other))
    return float(np.abs(np.subtract(*below)).max())


def tell_apart(
    one: Iterable[list[Session]], other: Iterable[list[Session]], more: Describe | None = None
) -> Verdict | None:
    """Each side has its mice's sessions. None if either has too few mice.

    Every session is read for as many trials, so that its length gives nothing away.
    """
    sides = [[own for own in mice if own] for mice in (one, other)]
    if min(map(len, sides)) < MIN_MICE:
        return None
    lengths = ([len(session["choice"]) for own in mice for session in own] for mice in sides)
    length = int(min(_LONGEST, *(np.quantile(own, 0.1, method="lower") for own in lengths)))
    table, of_choices = _features(sides, length, more)
    if table.index.unique().get_level_values("side").value_counts().min() < MIN_MICE:
        return None
    scores = {"choices": _auc(table[of_choices])}
    if len(of_choices) < table.shape[1]:
        scores["choices and times"] = _auc(table)
    gaps = table.apply(_gap).sort_values(ascending=False, kind="stable")
    found = pd.DataFrame.from_dict(scores, "index", columns=["auc", "low", "high"])
    return Verdict(found, table[gaps.index], gaps, length)
