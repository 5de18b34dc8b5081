import math

from pydantic import Field

from mousesim import State, Wheel


class InertialWheel(Wheel):
    """A wheel with mass and viscous friction, which an action pushes: m v' = a α - friction × v.

    It glides on when the mouse lets go, so its trajectories are smooth.
    """

    mass: float = Field(0.05, gt=0, description="With a friction of 1, the time constant (s)")
    friction: float = Field(1.0, gt=0, description="1 / top speed (ticks a step)")

    velocity: float = State(0.0, "Steps a tick")

    def start_trial(self, rng):
        super().start_trial(rng)
        self.velocity = 0.0

    def move(self, action, engaged, rng):
        start = self.position
        super().move(action, engaged, rng)
        terminal = (self.position - start) / self.friction  # a plain wheel's step is the push
        rate = self.tick * self.friction / self.mass
        gap = self.velocity - terminal  # it shrinks exponentially; this is exact over a tick
        self.position = start + (terminal + gap * (1 - math.exp(-rate)) / rate)
        self.velocity = terminal + gap * math.exp(-rate)
