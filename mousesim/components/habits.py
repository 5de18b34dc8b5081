"""Fading pushes toward a side, which follow the mouse's own choices c (-1, 0 or +1)."""

import math
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Outcome, Rng, Scratch, State
from mousesim.components.mechanism import Mechanism
from mousesim.numerics.stimuli import measured


class _Push(Mechanism):
    plastic: ClassVar[bool] = True

    push: float = State(0.0, "Added to the last logit (right), and taken from the first (left)")

    def on_logits(self, logits: np.ndarray, rng: Rng) -> None:
        super().on_logits(logits, rng)
        if self.push != 0:
            logits[-1] += self.push
            logits[0] -= self.push


class Habit(_Push):
    """A push toward the side that was last chosen.

    push ← (1 - 1 / lifetime) push + rate c × (error_share, after an error)
    """

    rate: float = Field(0.1, description="Push from one choice (logits)")
    lifetime: float = Field(3.0, ge=1, description="Time constant (trials)")
    error_share: float = Field(1.0, description="Share of that push that an error gives")

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        side = outcome.choice * (1.0 if outcome.rewarded else self.error_share)
        self.push = (1 - 1 / self.lifetime) * self.push + self.rate * side


class GuessHabit(Habit):
    """A habit that guesses build more than clear trials do (Lak et al. 2020).

    It loses the part of each push that the stimulus s explains:

        push ← that of `Habit` - rate × explained × tanh(s / clear)
    """

    explained: float = Field(0.5, description="Share of a push that a clear stimulus takes back")
    clear: float = Field(0.3, gt=0, description="The stimulus that counts as 76% clear")

    shown: float = Scratch(0.0)

    def on_stimulus(self, stimulus: Any, rng: Rng) -> Any:
        self.shown = measured(stimulus, self.clear)
        return super().on_stimulus(stimulus, rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.push -= self.rate * self.explained * math.tanh(self.shown)


class Rut(_Push):
    """A lasting push toward the side of the mouse's errors.

    push ← (1 - 1 / lifetime) push + rate c × (0, after a reward)
    """

    rate: float = Field(0.02, description="Push from one error (logits)")
    lifetime: float = Field(30.0, ge=1, description="Time constant (trials)")
    overnight: float = Field(1.0, ge=0, le=1, description="Share that lasts to the next session")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.push *= self.overnight

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        side = 0 if outcome.rewarded else outcome.choice
        self.push = (1 - 1 / self.lifetime) * self.push + self.rate * side
