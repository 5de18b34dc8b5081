"""The parts of a mouse whose trial is one choice between two ports, with nothing to perceive."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Outcome, Rng, State
from mousesim.components.belief import Belief
from mousesim.components.plant import Plant
from mousesim.components.sensor import Sensor


class ExactSensor(Sensor):
    """Passes the stimulus on as it is."""

    noise: float = Field(0.0, ge=0, le=0, description="It has none")

    def sense(self, stimulus: float, rng: Rng) -> float:
        return stimulus


class NoBelief(Belief):
    """For a policy that keeps its own memory. Its one input is always 1."""

    def update(self, evidence: Any, engaged: bool, rng: Rng) -> None:
        super().update(evidence, engaged, rng)

    def inputs(self, engaged: bool) -> Sequence[float] | np.ndarray:
        return (1.0,)


class RecentTrials(NoBelief):
    """The session's last answered trials, the latest first, with two inputs for each.

    The first is the choice (-1 or +1) if it was rewarded, and the second if it was not.
    """

    trials: int = Field(5, ge=1, le=1000, description="How many trials it holds")

    history: np.ndarray = State(description="The policy's inputs", fixed=True)

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.history = np.zeros(2 * self.trials)

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.history[:] = 0.0

    def inputs(self, engaged: bool) -> Sequence[float] | np.ndarray:
        return self.history

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            for i in range(self.history.size - 1, 1, -1):
                self.history[i] = self.history[i - 2]
            self.history[0] = outcome.choice if outcome.rewarded else 0
            self.history[1] = 0 if outcome.rewarded else outcome.choice


class TwoPorts(Plant):
    """Action 0 goes to the left port and action 1 to the right. A disengaged mouse stays put."""

    n_actions: ClassVar[int] = 2

    port: int = State(0, "Where it last went: -1 left, +1 right, 0 neither")

    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        super().move(action, engaged, rng)
        self.port = 2 * action - 1 if engaged else 0
