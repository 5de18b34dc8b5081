"""The two-armed bandit."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.attention import AlwaysEngaged
from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.needs import Need
from mousesim.components.task import Task
from mousesim.paradigms.bandit import importing
from mousesim.paradigms.bandit.parts import ExactSensor, NoBelief, TwoPorts
from mousesim.paradigms.bandit.schedules import RandomReversals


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
    ignoring: bool = Scratch(False, "Whether this trial gets no choice")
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
        self.choice, self.rewarded = int(values[0]), values[1] != 0
        self.done = True
        return 1.0 if self.rewarded else 0.0

    def conclude(self, outcome: Outcome) -> None:
        outcome.choice, outcome.rewarded = self.choice, self.rewarded
        super().conclude(outcome)

    @classmethod
    def needs(cls) -> dict[str, Need]:
        return super().needs() | importing.NEEDS

    @classmethod
    def replayed_columns(cls) -> list[str]:
        """Of the real choice, a replay takes only whether there was one."""
        return ["p_reward_left", "p_reward_right", "baiting", "choice"]

    def replay_trial(self, conditions: np.ndarray) -> None:
        self.p_reward_left, self.p_reward_right = conditions[0], conditions[1]
        self.baiting, self.ignoring = conditions[2] != 0, conditions[3] == 0
        super().replay_trial(conditions)
