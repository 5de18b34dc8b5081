"""What the joystick task says to sweeps and reports."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mousesim.components.reported import Reported
from mousesim.simulation import assembly

_MAX_UNITS = 4096
_MEASURES: dict[str, dict[str, Any]] = {
    "n_ticks": {"label": "Steps a trial", "digits": 2},
    "reward": {"label": "Reward a trial", "digits": 2},
    "success": {"limits": (0.0, 1.0)},
    "value_r": {"limits": (-1.0, 1.0)},
}


def _arena(mouse: Any, session: int, trials: int) -> dict[str, Any]:
    """The first trials of one session, with the hidden units."""
    names = ["plant.from_x", "plant.from_y", "plant.x", "plant.y", "task.zone"]
    known = assembly.variables(mouse.parts())
    if "policy.hidden" in known and np.size(mouse.policy.hidden) <= _MAX_UNITS:
        names += [name for name in ("policy.hidden", "policy.units") if name in known]
    return {"variables": names, "every": "tick", "sessions": session, "trials": {"last": trials}}


class JoystickReported(Reported):
    sample_recordings: ClassVar[Mapping[str, Any]] = {
        "naive": lambda mouse: _arena(mouse, 1, 400) if len(mouse.schedules) > 1 else None,
        "expert": lambda mouse: _arena(mouse, len(mouse.plan), 3000),
    }

    @classmethod
    def describe_measure(cls, name: str) -> dict[str, Any]:
        return _MEASURES.get(name, {})

    @classmethod
    def main_measures(cls, mice: pd.DataFrame) -> list[str]:
        return super().main_measures(mice.drop(columns=["start_x", "start_y"], errors="ignore"))

    @classmethod
    def build_report(cls, report: Any) -> None:
        from mousesim.paradigms.joystick.report import build

        build(report)
