"""What the Pavlovian task says to sweeps and reports."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd

from mousesim.components.reported import Reported
from mousesim.runs.samples import PREDICTION_ERROR


class PavlovianReported(Reported):
    sample_recordings: ClassVar[Mapping[str, Any]] = {
        "errors": {"variables": [PREDICTION_ERROR], "every": "tick", "trials": {"last": 2000}}
    }

    @classmethod
    def main_measures(cls, mice: pd.DataFrame) -> list[str]:
        return super().main_measures(
            mice.drop(columns=["cue_tick", "reward_tick"], errors="ignore")
        )

    @classmethod
    def build_report(cls, report: Any) -> None:
        from mousesim.paradigms.pavlovian.report import build

        build(report)
