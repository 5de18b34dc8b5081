"""The International Brain Laboratory's two-choice task."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, Field

from mousesim.components.base import Declared, Link, Outcome, Rng, State
from mousesim.components.needs import Need
from mousesim.components.task import Task, Trials
from mousesim.paradigms.wheel import fitting, importing, labels, samples, statistics
from mousesim.paradigms.wheel.blocks import Unbiased
from mousesim.paradigms.wheel.parts import Wheel
from mousesim.paradigms.wheel.time_constant import fit_switch
from mousesim.support.lazy import pd


def _fraction(contrast: float) -> float:
    if not 0 <= contrast <= 1:
        raise ValueError(
            f"must be from 0 to 1, not {contrast:g}: contrasts are fractions (25% is 0.25) "
            "and take their sign from the side"
        )
    return contrast


class Rewards(Declared):
    """A trial's total is one of the first three, plus `per_tick` for each of its ticks."""

    correct: float = Field(10.0, description="For reaching the rewarded side")
    wrong: float = Field(-10.0, description="For reaching the other side")
    timeout: float = Field(-10.0, description="For reaching neither in time, -ω")
    per_tick: float = Field(-0.03, description="For every tick, -ρ")


class WheelTask(Task):
    """A grating appears on one side, and the mouse turns the wheel to report which.

    At zero contrast one side is still the rewarded one, drawn with the block's probability.
    """

    columns: ClassVar[tuple[str, ...]] = (
        "p_right",
        "side",
        "contrast",
        "choice",
        "correct",
        "response_time",
    )
    roles: ClassVar[Mapping[str, str]] = {
        "p_right": "condition",
        "contrast": "condition",
        "choice": "choice",
        "correct": "outcome",
        "response_time": "time",
    }
    default_mouse: ClassVar[Mapping[str, Any]] = {"plant": Wheel}
    default_blocks: ClassVar[Any] = Unbiased
    sample_recordings: ClassVar[Mapping[str, Any]] = {
        "wheel": samples.wheel,
        "network": samples.network,
        "errors": samples.errors,
    }
    imported_recordings: ClassVar[tuple[str, ...]] = (samples.WHEEL,)
    formats: ClassVar[Any] = importing.FORMATS

    check_trials: ClassVar[Any] = staticmethod(importing.check)
    complete_mouse: ClassVar[Any] = staticmethod(importing.complete)
    read_recordings: ClassVar[Any] = staticmethod(importing.wheel)
    fit_baselines: ClassVar[Any] = staticmethod(fitting.baselines)

    contrasts: list[Annotated[float, AfterValidator(_fraction)]] = Field(
        [0.0, 0.0625, 0.125, 0.25, 1.0],
        min_length=1,
        description="Unsigned contrasts, equally likely; list one twice to double its share",
    )
    rewards: Rewards = Field(Rewards(), description="The rewards")
    timeout: float = Field(5.0, gt=0, description="Time allowed for a response (s)")

    p_right: float = State(0.5, "The block's probability of a stimulus on the right")
    side: int = State(1, "The rewarded side: -1 left, +1 right")
    contrast: float = State(0.0, "Signed contrast; right is positive")
    choice: int = State(0, "-1 left, +1 right, 0 none")
    correct: bool = State(False, "Whether the choice was the rewarded side")
    response_time: float = State(0.0, "From the stimulus to the choice or the time-out (s)")
    ticks_left: int = State(0, "Ticks until the time-out")
    plant: Wheel = Link()

    def present(self, p_right: float, side: int, strength: float) -> None:
        """Set the coming trial's block, rewarded side and unsigned contrast."""
        self.p_right = p_right
        self.side = side
        self.contrast = side * strength if strength > 0 else 0.0  # -0.0 would reveal the side

    def draw(self, p_right: float, rng: Rng) -> None:
        """Present a random side and contrast."""
        side = 1 if rng.random() < p_right else -1
        self.present(p_right, side, self.contrasts[int(rng.random() * len(self.contrasts))])

    def max_ticks(self) -> int:
        window = self.timeout - self.plant.non_decision_time
        if window < self.tick:
            raise ValueError("timeout must be at least a tick longer than the non-decision time")
        return math.floor(window / self.tick + 1e-9)

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.choice = 0
        self.correct = False
        self.ticks_left = self.max_ticks()

    def stimulus(self) -> float:
        return self.contrast

    def step(self, rng: Rng) -> float:
        self.ticks_left -= 1
        self.choice = self.plant.choice()
        reward = self.rewards.per_tick
        if self.choice != 0:
            self.done = True
            self.correct = self.choice == self.side
            reward += self.rewards.correct if self.correct else self.rewards.wrong
        elif self.ticks_left == 0:
            self.done = True
            reward += self.rewards.timeout
        return reward

    def overrule(self, choice: int) -> None:
        """Make a finished trial end in a real mouse's choice."""
        self.choice = choice
        self.correct = choice == self.side
        super().overrule(choice)

    def conclude(self, outcome: Outcome) -> None:
        elapsed = self.plant.non_decision_time + outcome.n_ticks * self.tick
        self.response_time = elapsed if self.choice != 0 else self.timeout
        outcome.choice = self.choice
        outcome.rewarded = self.correct
        super().conclude(outcome)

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

    @classmethod
    def _display(cls) -> Any:
        from mousesim.paradigms.wheel.report import WheelDisplay

        return WheelDisplay

    @classmethod
    def needs(cls) -> dict[str, Need]:
        return super().needs() | importing.NEEDS

    @classmethod
    def replayed_columns(cls) -> list[str]:
        return ["p_right", "side", "contrast"]

    def replay_trial(self, conditions: np.ndarray) -> None:
        self.present(float(conditions[0]), int(conditions[1]), abs(float(conditions[2])))
        super().replay_trial(conditions)

    @classmethod
    def fit_summary(cls, trials: Trials) -> dict[str, float]:
        return statistics.statistics(trials, trials["counted"])

    @classmethod
    def fit_curves(cls, trials: Trials) -> dict[str, np.ndarray]:
        block = statistics.block_sides(trials["p_right"])
        return {"block": block, "contrast": trials["contrast"].round(6) + 0.0}

    @classmethod
    def build_fit_report(cls, report: Any) -> None:
        from mousesim.paradigms.wheel.fit_report import build

        build(report)
