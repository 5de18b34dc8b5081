"""What sets the pace at which a naive mouse can learn its task."""

from typing import Any, ClassVar

from pydantic import Field

from mousesim.components.base import Outcome, Rng, Scratch, State
from mousesim.components.mechanism import Mechanism
from mousesim.numerics.stimuli import gated


class Novice(Mechanism):
    """A naive mouse seldom heeds the stimulus, and does so more often with practice.

    After n trials it heeds a share min(1, n / `trials`) of them, and senses nothing on the rest.
    """

    plastic: ClassVar[bool] = True

    trials: float = Field(8000.0, gt=0, description="Practice after which it heeds every one")

    practice: float = State(0.0, "The share that it heeds")
    heeds: bool = Scratch(False)

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.heeds = rng.random() < self.practice

    def on_stimulus(self, stimulus: Any, rng: Rng) -> Any:
        return super().on_stimulus(gated(stimulus, self.heeds), rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.practice = min(self.practice + 1 / self.trials, 1.0)
