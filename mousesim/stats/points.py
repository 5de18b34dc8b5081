"""The summary of one point of a sweep, from each mouse's columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.statistics import Columns
from mousesim.paradigms.wheel.time_constant import fit_switch
from mousesim.stats import conditions
from mousesim.stats.intervals import Limits

_LEAST, _MOST = "least of ", "most of "
_KEYS = ("session", "trial", conditions.COLUMN)


def _extremes(trials: Columns) -> dict[str, float]:
    return {
        f"{end}{name}": float(extreme(values))
        for name, values in trials.items()
        for end, extreme in [(_LEAST, np.min), (_MOST, np.max)]
    }


class Point:
    """It has a row for each mouse and intervention."""

    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []
        self.switches: dict[tuple[str, str], Any] = {}

    def add(self, group: str, mouse: str, trials: Columns) -> None:
        """On the wheel, the statistics of `summary`; on any other task, each column's mean."""
        if wheel := set(statistics.NEEDED) <= set(trials):
            kept = statistics.in_block_sessions(trials)
            trials = {name: values[kept] for name, values in trials.items()}
        for label, among in conditions.masks(trials).items():
            row = {"group": group, "mouse": mouse}
            row |= {conditions.COLUMN: label} if conditions.COLUMN in trials else {}
            if wheel:
                found = statistics.statistics(trials, among)
                own = {"response_time": trials["response_time"]}
                self.lags, *counts = statistics.switch_counts(trials, before=0, among=among)
                self.switches[group, label] = self.switches.get((group, label), 0) + np.array(
                    counts
                )
            else:
                own = {name: values[among] for name, values in trials.items() if name not in _KEYS}
                found = {name: float(values.mean()) for name, values in own.items()}
            self.rows.append(row | found | _extremes(own))

    def columns(self, number: int) -> dict[str, list[Any]]:
        """The rows as columns, among which are some that `take_limits` takes out."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        table = {name: [row.get(name) for row in self.rows] for name in names}
        if taus := {
            key: fit_switch(self.lags, *counts)[0] for key, counts in self.switches.items()
        }:
            keys = ((row["group"], row.get(conditions.COLUMN, "")) for row in self.rows)
            table["group_tau"] = [taus[key] for key in keys]
        return {"point": [number] * len(self.rows), **table}


def take_limits(table: pd.DataFrame) -> Mapping[str, Limits]:
    """Remove the extremes of single trials from a sweep's table, and return them by column."""
    names = [name.removeprefix(_LEAST) for name in table if name.startswith(_LEAST)]
    return {name: (table.pop(_LEAST + name).min(), table.pop(_MOST + name).max()) for name in names}
