"""The parts of a mouse that only the wheel task has."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Link, Rng, State
from mousesim.components.belief import KalmanBelief
from mousesim.components.plant import Plant


class Wheel(Plant):
    """The wheel: x ← x + a α, with a = -1, 0, +1 for the actions left, stay and right.

    The choice is made when |x| reaches `bound`.
    """

    n_actions: ClassVar[int] = 3

    bound: float = Field(10.0, gt=0, description="Distance from the centre to a choice (steps)")
    non_decision_time: float = Field(
        0.0, ge=0, description="Sensory and motor delay before the first tick (s)"
    )

    position: float = State(0.0, "Distance turned toward a rightward choice (steps)")

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.position = 0.0

    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        super().move(action, engaged, rng)
        if engaged:
            self.position += action - 1

    def choice(self) -> int:
        """-1 or +1 once the wheel has reached a bound, and 0 until then."""
        if abs(self.position) < self.bound:
            return 0
        return 1 if self.position > 0 else -1


class WheelBelief(KalmanBelief):
    """Gives the policy a fourth input: the wheel's position, ±1 at the bounds.

    A value learner needs it, since what a state is worth depends on how far there is to go.
    """

    plant: Wheel = Link(Wheel())

    def inputs(self, engaged: bool) -> Sequence[float] | np.ndarray:
        return *super().inputs(engaged), self.plant.position / self.plant.bound
