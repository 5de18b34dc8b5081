"""The parts of a mouse that only the joystick task has."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Rng, State
from mousesim.components.belief import Belief
from mousesim.components.plant import Plant
from mousesim.components.sensor import Sensor


class PlaceSensor(Sensor):
    """Senses a place, (x, y), with white noise on each axis."""

    noise: float = Field(0.0, ge=0, description="SD of one tick's evidence")

    def sense(self, stimulus: tuple[float, float], rng: Rng) -> tuple[float, float]:
        x, y = stimulus
        return x + self.noise * rng.standard_normal(), y + self.noise * rng.standard_normal()


class PlaceBelief(Belief):
    """The place last sensed while engaged."""

    x: float = State(0.0, "Right positive")
    y: float = State(0.0, "Up positive")

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.x = self.y = 0.0

    def update(self, evidence: tuple[float, float], engaged: bool, rng: Rng) -> None:
        super().update(evidence, engaged, rng)
        if engaged:
            self.x, self.y = evidence

    def inputs(self, engaged: bool) -> Sequence[float] | np.ndarray:
        return self.x, self.y


class Joystick(Plant):
    """Moves an object in the square from -1 to 1, whose walls stop it.

    Action 8 d + s goes in the direction 45° × d, anticlockwise from the right, for a distance of
    `reach` × (0.3 + 0.1 s) × b. b is 0.6 along the axes, 0.2 at 45° and 225°, and 1 at 135° and
    315°.
    """

    n_actions: ClassVar[int] = 64

    reach: float = Field(1.2, gt=0, description="The longest movement")
    noise: float = Field(
        0.0, ge=0, description="SD of a movement's error on each axis, as a share of its length"
    )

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
            across, up = math.cos(angle), math.sin(angle)
            if self.noise > 0:
                across += self.noise * rng.standard_normal()
                up += self.noise * rng.standard_normal()
            self.x = min(max(self.x + length * across, -1.0), 1.0)
            self.y = min(max(self.y + length * up, -1.0), 1.0)
