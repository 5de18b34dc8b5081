"""What a task says to sweeps and reports."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd


class Reported:
    sample_recordings: ClassVar[Mapping[str, Any]] = {}
    """What a run records of each group's first `sample` mice, as "sample.NAME".

    Each is an entry as under `record`, or a function of the mouse that gives one, or None. A mouse
    that lacks one of the variables goes without.
    """

    @classmethod
    def judged_trials(cls, trials: pd.DataFrame) -> pd.DataFrame:
        """Those of one mouse's trials in one phase that its measures are taken from."""
        return trials

    @classmethod
    def measure_mouse(cls, trials: pd.DataFrame, context: pd.DataFrame) -> dict[str, Any]:
        """One mouse's numbers, for sweeps, `compare` and the report: by default, columns' means.

        `trials` are under the same interventions. `context` has the mouse's other trials as well,
        for looking up what came before. A value that is an array goes to `measure_group`.
        """
        numbers = trials.drop(columns=["session", "trial"]).select_dtypes(["number", "bool"])
        return {name: float(values.mean()) for name, values in numbers.items()}

    @classmethod
    def measure_group(cls, totals: Mapping[str, np.ndarray]) -> dict[str, float]:
        """A sweep's numbers that take a whole group, from the sums of its mice's arrays."""
        return {}

    @classmethod
    def measure_curves(cls, trials: pd.DataFrame, context: pd.DataFrame) -> dict[str, pd.Series]:
        """One mouse's curves, by the label of the y axis. The report draws their means.

        The index of each is its x axis, as from `trials.groupby("delay").licked.mean()`.
        """
        return {}

    @classmethod
    def describe_measure(cls, name: str) -> dict[str, Any]:
        """Any of the fields of `stats.scales.Measure`, such as `label` and `limits`."""
        labels = {"n_ticks": "Ticks a trial", "reward": "Reward a trial"}
        return {"label": labels.get(name, name)}

    @classmethod
    def main_measures(cls, mice: pd.DataFrame) -> list[str]:
        """The columns of this table of measures to draw in a sweep, and to compare in a report."""
        return list(mice.dropna(axis=1, how="all"))

    @classmethod
    def build_report(cls, report: Any) -> None:
        """Put tables and figures into a `pages.report.Report`."""
        report.add_general()
