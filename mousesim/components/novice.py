"""Perceptual learning, which sets the pace at which a naive mouse can learn its task."""

from typing import ClassVar

from pydantic import Field

from mousesim.components.base import Outcome, Rng, State
from mousesim.components.mechanism import Mechanism


class Novice(Mechanism):
    """A naive mouse hardly notices the stimulus s, and comes to with practice (Poort et al. 2015).

    s ← s × min(1, n / `trials`)³, after n trials
    """

    plastic: ClassVar[bool] = True

    trials: float = Field(10_000.0, gt=0, description="Practice after which it is seen in full")

    power: float = Field(1.0)
    practice: float = State(0.0, "min(1, n / trials)")

    def on_stimulus(self, stimulus: float, rng: Rng) -> float:
        noticed = self.practice**self.power
        return float(super().on_stimulus(noticed * stimulus, rng))

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.practice = min(self.practice + 1 / self.trials, 1.0)
