"""Plants are what the mouse moves."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import Field

from mousesim.components.base import Component, Rng, State


class Plant(Component):
    """Turns actions into movement, and declares how many actions there are."""

    n_actions: ClassVar[int]

    @abstractmethod
    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        """Advance by one tick. `action` is from 0 to `n_actions` - 1."""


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
        self.position = 0.0

    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        if engaged:
            self.position += action - 1

    def choice(self) -> int:
        """-1 or +1 once the wheel has reached a bound, and 0 until then."""
        if abs(self.position) < self.bound:
            return 0
        return 1 if self.position > 0 else -1
