from typing import Any, ClassVar

import numpy as np

from mousesim.components.replayed import Replayed, Trials
from mousesim.paradigms.wheel import fitting, statistics
from mousesim.paradigms.wheel.formats import reading
from mousesim.support import layout


class WheelReplayed(Replayed):
    imported_recordings: ClassVar[tuple[str, ...]] = (layout.WHEEL,)

    find_files: ClassVar[Any] = staticmethod(reading.find_files)
    read_files: ClassVar[Any] = staticmethod(reading.read_mice)
    fit_baselines: ClassVar[Any] = staticmethod(fitting.baselines)
    fit_regressors: ClassVar[Any] = staticmethod(fitting.regressors)
    fit_levels: ClassVar[Any] = staticmethod(fitting.levels)

    @classmethod
    def replayed_columns(cls) -> list[str]:
        return ["p_right", "side", "contrast"]

    def replay_trial(self: Any, conditions: np.ndarray) -> None:
        self.present(float(conditions[0]), int(conditions[1]), abs(float(conditions[2])))

    @classmethod
    def fit_summary(cls, trials: Trials) -> dict[str, float]:
        return statistics.statistics(trials, trials["counted"])

    @classmethod
    def fit_curves(cls, trials: Trials) -> dict[str, np.ndarray]:
        block = statistics.block_sides(trials["p_right"])
        return {"block": block, "contrast": trials["contrast"].round(6) + 0.0}
