"""Plants are what the mouse moves."""

import math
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
        return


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


class Still(Plant):
    """For a task in which there is nothing to do."""

    n_actions: ClassVar[int] = 1

    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        super().move(action, engaged, rng)


class Joystick(Plant):
    """Moves an object in the square from -1 to 1, whose walls stop it.

    Action 8 d + s goes in the direction 45° × d, anticlockwise from the right, for a distance of
    `reach` × (0.3 + 0.1 s) × b. b is 0.6 along the axes, 0.2 at 45° and 225°, and 1 at 135° and
    315°.
    """

    n_actions: ClassVar[int] = 64

    reach: float = Field(1.2, gt=0, description="The longest movement")

    x: float = State(0.0, "The object's place, right positive")
    y: float = State(0.0, "The object's place, up positive")
    from_x: float = State(0.0, "Where it was before this tick")
    from_y: float = State(0.0, "Where it was before this tick")

    def move(self, action: int, engaged: bool, rng: Rng) -> None:
        super().move(action, engaged, rng)
        self.from_x, self.from_y = self.x, self.y
        if engaged:
            angle = action // 8 * math.pi / 4
            length = self.reach * (0.3 + 0.1 * (action % 8)) * (0.6 - 0.4 * math.sin(2 * angle))
            self.x = min(max(self.x + length * math.cos(angle), -1.0), 1.0)
            self.y = min(max(self.y + length * math.sin(angle), -1.0), 1.0)
