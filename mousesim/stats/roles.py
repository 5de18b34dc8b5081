"""The curves that follow from the roles of a task's columns alone."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from mousesim.runs.tasks import Roles, with_role
from mousesim.stats.measures import Examined, Tables, curves_of
from mousesim.stats.scales import SHARE, Limits
from mousesim.stats.trials import TIME_MIDDLES, time_shares

MAX_LEVELS = 12
"""A condition with more values than this is put into bins, or left out if they are text."""

_BINS, _MAX_CHOICES, _MAX_TIMES, _KEPT = 8, 6, 30, 200
_OF_CHOICES = "Share of choices"


class RoleCurves:
    """Outcome, choice and time by each condition, and the distribution of times.

    It first looks through the mice's trials, so that all get the same bins and the same choices.
    """

    def __init__(self, roles: Roles, mice: Iterable[pd.DataFrame]) -> None:
        seen = defaultdict(list)
        for trials in mice:
            for name in (name for name in trials if roles.get(name)):
                distinct = trials[name].dropna().drop_duplicates()
                spaced = np.linspace(0, len(distinct) - 1, min(len(distinct), _KEPT)).astype(int)
                seen[name].append(distinct.sort_values().iloc[spaced])
        values = {name: pd.concat(parts).drop_duplicates() for name, parts in seen.items()}
        self.values = {name: own.sort_values() for name, own in values.items() if len(own)}
        self.roles = {name: roles[name] for name in self.values}
        self.limits: dict[str, Limits] = {_OF_CHOICES: SHARE}  # by the label of the y axis
        self.left_out = [
            name
            for name, own in self.values.items()
            if len(own) > (MAX_LEVELS if roles[name] == "condition" else _MAX_CHOICES)
            and own.dtype.kind not in "iuf"
        ]
        self.roles |= dict.fromkeys(self.left_out)

    def _levels(self, trials: pd.DataFrame, name: str) -> pd.Series:
        """A condition's value on each trial, or else the middle of its bin."""
        values = self.values[name].to_numpy()
        if len(values) <= MAX_LEVELS:
            return trials[name]
        bins = np.array_split(values, _BINS)
        places = np.searchsorted([own[0] for own in bins[1:]], trials[name], "right")
        middles = np.array([np.median(own) for own in bins])[places]
        return pd.Series(middles, trials.index, name=name).where(trials[name].notna())

    def _averaged(self, trials: pd.DataFrame) -> dict[str, pd.Series]:
        """The values whose means show the outcome and the choice."""
        found = {}
        for name in with_role(self.roles, "outcome") + with_role(self.roles, "choice"):
            column, values = trials[name], list(self.values[name])
            if len(values) > _MAX_CHOICES:
                found[f"Mean {name}"] = column
                continue
            flag = set(values) <= {0, 1}
            for value in [1] if flag else values[-1:] if len(values) == 2 else values:
                label = f"{name} (share)" if flag else f"{name} = {value or repr(value)} (share)"
                found[label] = (column == value).astype(float).where(column.notna())
                self.limits[label] = SHARE
        return found

    def _times(self, trials: pd.DataFrame) -> dict[str, pd.Series]:
        """On trials with a choice: one that is not 0, false or empty."""
        answered = ~trials[with_role(self.roles, "choice")].isin([0, ""]).any(axis=1)
        times = {name: trials[name] for name in with_role(self.roles, "time")}
        return {name: own.where(answered & (own > 0)) for name, own in times.items()}

    def _by_condition(self, name: str, trials: pd.DataFrame, _: object) -> dict[str, pd.Series]:
        levels = self._levels(trials, name)
        found = {y: own.groupby(levels).mean() for y, own in self._averaged(trials).items()}
        for time, own in self._times(trials).items():
            found[label := f"Median {time} of choices (s)"] = own.groupby(levels).median()
            self.limits[label] = 0.0, np.inf
        return found

    def _distribution(self, trials: pd.DataFrame, _: object) -> dict[str, pd.Series]:
        for name, own in self._times(trials).items():
            if not own.count():
                continue
            known, own = self.values[name][self.values[name] > 0], own.dropna()
            if len(known) <= _MAX_TIMES:  # bins would fall between the ticks
                shares = own.value_counts(normalize=True).reindex(known, fill_value=0)
            else:
                shares = pd.Series(time_shares(own.to_numpy(float)), TIME_MIDDLES)
                shares = shares.loc[min(known.min(), 50) / 2 : max(known.max(), 0.02) * 2]
            return {_OF_CHOICES: shares.rename_axis(f"{name} (s)")}
        return {}

    def examine(self, mouse: Examined) -> Iterator[Tables]:
        if not mouse.detailed or not set(self.values) <= set(mouse.judged):
            return
        for name in with_role(self.roles, "condition"):
            if len(self.values[name]) > 1:
                yield curves_of(functools.partial(self._by_condition, name), mouse.judged)
        yield curves_of(self._distribution, mouse.judged)
