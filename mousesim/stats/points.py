"""The summary of one point of a sweep."""

from collections import defaultdict
from typing import Any

import pandas as pd

from mousesim.components.task import Task
from mousesim.runs.tasks import ask
from mousesim.stats.conditions import COLUMN
from mousesim.stats.measures import judged, measure_each
from mousesim.stats.scales import Extremes, extremes_of

_LEAST, _MOST = "least of ", "most of "


class Point:
    """It has a row for each mouse and intervention."""

    def __init__(self, task: type[Task]) -> None:
        self.task = task
        self.rows: list[dict[str, Any]] = []
        self.totals: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)

    def add(self, everything: pd.DataFrame) -> None:
        trials = judged(self.task, everything)
        group, mouse, extremes = trials.group.iloc[0], trials.mouse.iloc[0], extremes_of(trials)
        for label, values, arrays in measure_each(self.task, trials):
            row = {"group": group, "mouse": mouse} | ({COLUMN: label} if COLUMN in trials else {})
            for name, (least, most) in extremes.items():
                if name in values or self.task.roles.get(name) == "time":
                    values |= {_LEAST + name: least, _MOST + name: most}
            self.rows.append(row | values)
            totals = self.totals[group, label]
            totals |= {name: totals.get(name, 0) + array for name, array in arrays.items()}

    def columns(self, number: int) -> dict[str, list[Any]]:
        """The rows as columns, among which are some that `take_extremes` takes out."""
        pooled = {key: ask(self.task.measure_group, own) for key, own in self.totals.items()}
        rows = [{"point": number, **r, **pooled[r["group"], r.get(COLUMN, "")]} for r in self.rows]
        names = dict.fromkeys(name for row in [["point"], *self.rows, *rows] for name in row)
        return {name: [row.get(name) for row in rows] for name in names}


def take_extremes(table: pd.DataFrame) -> Extremes:
    """Remove the extremes of single trials from a sweep's table, and return them by column."""
    names = [name.removeprefix(_LEAST) for name in table if name.startswith(_LEAST)]
    return {name: (table.pop(_LEAST + name).min(), table.pop(_MOST + name).max()) for name in names}
