"""What the wheel task says to sweeps and reports."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mousesim.components.reported import Reported
from mousesim.paradigms.wheel import labels, samples, statistics
from mousesim.paradigms.wheel.time_constant import fit_switch


class WheelReported(Reported):
    sample_recordings: ClassVar[Mapping[str, Any]] = {
        "wheel": samples.wheel,
        "network": samples.network,
        "errors": samples.errors,
    }

    @classmethod
    def judged_trials(cls, trials: pd.DataFrame) -> pd.DataFrame:
        return statistics.block_sessions(trials)

    @classmethod
    def measure_mouse(cls, trials: pd.DataFrame, context: pd.DataFrame) -> dict[str, Any]:
        """The statistics of `analysis.summary`, and the counts of choices around switches."""
        columns, among = statistics.columns_of(context), context.index.isin(trials.index)
        switches = statistics.switch_counts(columns, among=among)[1:]
        return {**statistics.statistics(columns, among), "switches": switches}

    @classmethod
    def measure_group(cls, totals: Mapping[str, np.ndarray]) -> dict[str, float]:
        if "switches" not in totals:
            return {}
        after = statistics.LAGS >= 0
        return {"group_tau": fit_switch(statistics.LAGS[after], *totals["switches"][:, after])[0]}

    @classmethod
    def describe_measure(cls, name: str) -> dict[str, Any]:
        return labels.describe(name)

    @classmethod
    def main_measures(cls, mice: pd.DataFrame) -> list[str]:
        """The shift, if there are blocks, and accuracy at the middle contrast."""
        levels = [name for name in mice if name.startswith("accuracy_")]
        return (
            list(mice.filter(["shift"]).dropna(axis=1, how="all")) + levels[len(levels) // 2 :][:1]
        )

    @classmethod
    def build_report(cls, report: Any) -> None:
        from mousesim.paradigms.wheel.report import build

        build(report)
