"""The joystick task of Suhaimi et al. (2022)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Link, Outcome, Rng, State
from mousesim.components.task import Task
from mousesim.paradigms.joystick.parts import Joystick, PlaceBelief, PlaceSensor
from mousesim.simulation import assembly
from mousesim.support.lazy import pd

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
        about = "policy.hidden", "policy.units", "policy.layers", "policy.value"
        names += [name for name in about if name in known]
    return {"variables": names, "every": "tick", "sessions": session, "trials": {"last": trials}}


class JoystickTask(Task):
    """An object starts anywhere outside the reward zone, at the centre of a square arena.

    A trial ends, with a reward, when a movement touches the zone. The stimulus is the object's
    place, (x, y).
    """

    columns: ClassVar[tuple[str, ...]] = ("start_x", "start_y", "success")
    roles: ClassVar[Mapping[str, str]] = {"success": "outcome"}
    default_mouse: ClassVar[Mapping[str, Any]] = {
        "sensor": PlaceSensor,
        "belief": PlaceBelief,
        "plant": Joystick,
    }
    sample_recordings: ClassVar[Mapping[str, Any]] = {
        "naive": lambda mouse: _arena(mouse, 1, 400) if len(mouse.schedules) > 1 else None,
        "expert": lambda mouse: _arena(mouse, len(mouse.plan), 3000),
    }

    zone: float = Field(0.4, gt=0, le=0.95, description="Half the zone's width; the arena's is 1")
    steps: int = Field(60, ge=1, description="Movements allowed in a trial")
    reward: float = Field(1.0, description="For reaching the zone")

    start_x: float = State(0.0, "Where the object started")
    start_y: float = State(0.0, "Where the object started")
    success: bool = State(False, "Whether it reached the zone")
    steps_left: int = State(0, "Movements until the time-out")
    plant: Joystick = Link()

    def max_ticks(self) -> int:
        return self.steps

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.start_x = self.start_y = 0.0
        while max(abs(self.start_x), abs(self.start_y)) <= self.zone:
            self.start_x, self.start_y = 2 * rng.random() - 1, 2 * rng.random() - 1
        self.plant.x, self.plant.y = self.start_x, self.start_y
        self.success, self.steps_left = False, self.steps

    def stimulus(self) -> tuple[float, float]:
        return self.plant.x, self.plant.y

    def touches_zone(self) -> bool:
        """Whether some share of the last movement, from 0 to 1, is within it on both axes."""
        plant, enters, leaves = self.plant, 0.0, 1.0
        for start, change in (
            (plant.from_x, plant.x - plant.from_x),
            (plant.from_y, plant.y - plant.from_y),
        ):
            if change != 0:
                one, other = (-self.zone - start) / change, (self.zone - start) / change
                enters, leaves = max(enters, min(one, other)), min(leaves, max(one, other))
            elif abs(start) > self.zone:
                return False
        return enters <= leaves

    def step(self, rng: Rng) -> float:
        self.steps_left -= 1
        self.success = self.touches_zone()
        self.done = self.success or self.steps_left == 0
        return self.reward if self.success else 0.0

    def conclude(self, outcome: Outcome) -> None:
        outcome.rewarded = self.success
        super().conclude(outcome)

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
