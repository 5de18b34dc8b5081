"""The two-armed bandit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.attention import AlwaysEngaged
from mousesim.components.base import Link, Outcome, Rng, State
from mousesim.components.needs import Need
from mousesim.components.task import Task, Trials
from mousesim.paradigms.bandit import importing, measures
from mousesim.paradigms.bandit.parts import ExactSensor, NoBelief, TwoPorts
from mousesim.paradigms.bandit.schedules import RandomReversals
from mousesim.support.lazy import pd

_SHARES = {
    "rewarded": "Rewarded",
    "better_port": "Chooses the better port",
    "switch": "Switches",
    "win_stay": "Stays after a reward",
    "lose_shift": "Switches after none",
    "rightward": "Rightward",
    "no_choice": "No choice",
}


def _last_session(mouse: Any) -> dict[str, Any]:
    return {
        "variables": ["policy.probabilities"],
        "sessions": {"first": len(mouse.plan)},
        "trials": {"last": 400},
    }


class BanditTask(Task):
    """The mouse chooses one of two ports, each of which pays with a chance that it is not told.

    A trial is one tick. With baiting, a reward that is set up waits until it is collected.
    """

    columns: ClassVar[tuple[str, ...]] = (
        "choice",
        "rewarded",
        "p_reward_left",
        "p_reward_right",
        "baiting",
        "ignoring",
    )
    roles: ClassVar[Mapping[str, str]] = {
        "p_reward_left": "condition",
        "p_reward_right": "condition",
        "choice": "choice",
        "rewarded": "outcome",
    }
    default_mouse: ClassVar[Mapping[str, Any]] = {
        "sensor": ExactSensor,
        "attention": AlwaysEngaged,
        "belief": NoBelief,
        "plant": TwoPorts,
    }
    default_blocks: ClassVar[Any] = RandomReversals
    sample_recordings: ClassVar[Mapping[str, Any]] = {"choices": _last_session}
    formats: ClassVar[Any] = importing.FORMATS

    check_trials: ClassVar[Any] = staticmethod(importing.check)
    complete_mouse: ClassVar[Any] = staticmethod(importing.complete)

    tick: float = Field(1.0, gt=0, description="Length of a trial (s)")
    baited: bool = Field(False, description="Whether a reward waits until it is collected")
    ignored: float = Field(0.0, ge=0, le=1, description="Share of trials that get no choice")

    choice: int = State(0, "-1 left, +1 right, 0 none")
    rewarded: bool = State(False, "Whether the choice earned a reward")
    p_reward_left: float = State(0.5, "The chance that a reward is set up on the left")
    p_reward_right: float = State(0.5, "The chance that a reward is set up on the right")
    baiting: bool = State(False, "`baited`; in a replay, whether the real session was")
    waiting_left: bool = State(False, "Whether a reward is waiting on the left")
    waiting_right: bool = State(False, "Whether a reward is waiting on the right")
    ignoring: bool = State(False, "Whether the trial gets no choice, whatever the policy does")
    plant: TwoPorts = Link()

    def offer(self, p_left: float, p_right: float, rng: Rng) -> None:
        """Set up the coming trial, with these chances of reward."""
        self.p_reward_left, self.p_reward_right = p_left, p_right
        self.baiting = self.baited
        self.ignoring = rng.random() < self.ignored

    def draw_conditions(self, rng: Rng) -> None:
        super().draw_conditions(rng)
        self.offer(self.p_reward_left, self.p_reward_right, rng)

    def max_ticks(self) -> int:
        return 1

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.waiting_left = self.waiting_right = False

    def stimulus(self) -> float:
        return 0.0

    def collect(self, port: int, rng: Rng) -> bool:
        """Set up this trial's rewards, and take any that is at this port (0 for neither)."""
        left = rng.random() < self.p_reward_left or (self.baiting and self.waiting_left)
        right = rng.random() < self.p_reward_right or (self.baiting and self.waiting_right)
        self.waiting_left, self.waiting_right = left and port != -1, right and port != 1
        return (left and port == -1) or (right and port == 1)

    def step(self, rng: Rng) -> float:
        self.choice = 0 if self.ignoring else self.plant.port
        self.rewarded = self.collect(self.choice, rng)
        self.done = True
        return 1.0 if self.rewarded else 0.0

    def impose(self, values: np.ndarray) -> float:
        self.choice, self.rewarded = int(values[0]), values[1] > 0
        self.done = True
        return float(self.rewarded)

    def conclude(self, outcome: Outcome) -> None:
        outcome.choice, outcome.rewarded = self.choice, self.rewarded
        super().conclude(outcome)

    @classmethod
    def measure_mouse(cls, trials: pd.DataFrame, context: pd.DataFrame) -> dict[str, Any]:
        return measures.play(trials, context).statistics()

    @classmethod
    def measure_curves(cls, trials: pd.DataFrame, context: pd.DataFrame) -> dict[str, pd.Series]:
        return measures.play(trials, context).curves()

    @classmethod
    def describe_measure(cls, name: str) -> dict[str, Any]:
        if name in _SHARES:
            label = f"{_SHARES[name]} (%)"
            return {"label": label, "scale": 100, "digits": 1, "unit": "share", "limits": (0, 1)}
        if name == "matching_slope":
            return {"label": "Slope of matching", "digits": 2}
        return super().describe_measure(name)

    @classmethod
    def main_measures(cls, mice: pd.DataFrame) -> list[str]:
        names = super().main_measures(mice)
        return list(dict.fromkeys([*(name for name in _SHARES if name in names), *names]))

    @classmethod
    def build_report(cls, report: Any) -> None:
        from mousesim.paradigms.bandit.report import build

        build(report)

    @classmethod
    def _display(cls) -> Any:
        from mousesim.paradigms.bandit.report import BanditDisplay

        return BanditDisplay

    @classmethod
    def needs(cls) -> dict[str, Need]:
        needs = super().needs() | importing.NEEDS
        return {name: need for name, need in needs.items() if name != "ignoring"}

    @classmethod
    def replayed_columns(cls) -> list[str]:
        return ["p_reward_left", "p_reward_right", "baiting", "ignoring"]

    def replay_trial(self, conditions: np.ndarray) -> None:
        self.p_reward_left, self.p_reward_right = conditions[0], conditions[1]
        self.baiting, self.ignoring = conditions[2] > 0, conditions[3] > 0
        super().replay_trial(conditions)

    @classmethod
    def fit_baselines(cls, trials: Trials) -> dict[str, list[np.ndarray]]:
        """None of its own, since the mouse is shown nothing."""
        return {}

    @classmethod
    def fit_summary(cls, trials: Trials) -> dict[str, float]:
        return measures.Play(trials, trials["counted"]).statistics()

    @classmethod
    def build_fit_report(cls, report: Any) -> None:
        from mousesim.paradigms.bandit.report import build_fit

        build_fit(report)
