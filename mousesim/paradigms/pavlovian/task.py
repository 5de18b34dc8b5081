"""A cue, and then a reward, whatever the mouse does."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from mousesim.components.base import Outcome, Rng, State
from mousesim.components.task import Task
from mousesim.runs.samples import PREDICTION_ERROR
from mousesim.support.lazy import pd

_LONGEST_WAIT = 10  # times the mean


class PavlovianTask(Task):
    """After a wait that cannot be predicted, a cue lasts one tick, and a reward follows it.

    Now and then the cue or the reward is left out. The stimulus is 1 during the cue, and else 0.
    """

    columns: ClassVar[tuple[str, ...]] = ("cued", "rewarded", "cue_tick", "reward_tick")
    roles: ClassVar[Mapping[str, str]] = {"cued": "condition", "rewarded": "condition"}
    sample_recordings: ClassVar[Mapping[str, Any]] = {
        "errors": {"variables": [PREDICTION_ERROR], "every": "tick", "trials": {"last": 2000}}
    }

    tick: float = Field(0.1, gt=0, description="Length of a tick (s)")
    wait: float = Field(8.0, gt=0, description="Mean of the exponential wait for the cue (s)")
    delay: float = Field(1.0, gt=0, description="From the cue to the reward (s)")
    after: float = Field(1.0, gt=0, description="From the reward to the trial's end (s)")
    uncued: float = Field(0.1, ge=0, le=1, description="Share of trials with no cue")
    omitted: float = Field(0.1, ge=0, le=1, description="Share of trials with no reward")
    reward: float = Field(1.0, description="The reward's size")

    cued: bool = State(True, "Whether this trial has its cue")
    rewarded: bool = State(True, "Whether it has its reward")
    cue_tick: int = State(0, "The tick of the cue, counted from 1, even if it is left out")
    reward_tick: int = State(0, "The tick that the reward arrives with, even if it is left out")
    now: int = State(0, "The tick under way")

    @model_validator(mode="after")
    def _shares(self) -> Self:
        if self.uncued + self.omitted > 1:
            raise ValueError("uncued and omitted add up to more than 1")
        return self

    def ticks(self, seconds: float) -> int:
        return max(math.floor(seconds / self.tick + 0.5), 1)

    def max_ticks(self) -> int:
        times = _LONGEST_WAIT * self.wait, self.delay, self.after
        return 1 + sum(map(self.ticks, times))

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        kind = rng.random()
        self.cued, self.rewarded = kind >= self.uncued, kind < 1 - self.omitted
        waits = min(-math.log(1 - rng.random()), _LONGEST_WAIT)
        self.cue_tick = 1 + self.ticks(waits * self.wait)
        self.reward_tick = self.cue_tick + self.ticks(self.delay)
        self.now = 1

    def stimulus(self) -> float:
        return 1.0 if self.cued and self.now == self.cue_tick else 0.0

    def step(self, rng: Rng) -> float:
        self.done = self.now >= self.reward_tick + self.ticks(self.after)
        self.now += 1
        return self.reward if self.rewarded and self.now == self.reward_tick else 0.0

    def conclude(self, outcome: Outcome) -> None:
        outcome.rewarded = self.rewarded
        super().conclude(outcome)

    @classmethod
    def main_measures(cls, mice: pd.DataFrame) -> list[str]:
        return super().main_measures(
            mice.drop(columns=["cue_tick", "reward_tick"], errors="ignore")
        )

    @classmethod
    def _display(cls) -> Any:
        from mousesim.paradigms.pavlovian.report import PavlovianDisplay

        return PavlovianDisplay

    @classmethod
    def build_report(cls, report: Any) -> None:
        from mousesim.paradigms.pavlovian.report import build

        build(report)
