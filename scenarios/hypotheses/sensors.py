import math

from pydantic import Field

from mousesim import Mechanism


class Ceiling(Mechanism):
    """The sensor gets ceiling × tanh(c / ceiling): the contrast itself when low, then level."""

    ceiling: float = Field(0.2, gt=0, description="The largest signal (contrast)")

    def on_stimulus(self, stimulus, rng):
        return super().on_stimulus(self.ceiling * math.tanh(stimulus / self.ceiling), rng)


class Lesion(Mechanism):
    """The mouse sees one side worse."""

    left_gain: float = Field(0.3, ge=0, description="Factor on contrasts on the left")
    right_gain: float = Field(1.0, ge=0, description="Factor on contrasts on the right")

    def on_stimulus(self, stimulus, rng):
        gain = self.left_gain if stimulus < 0 else self.right_gain
        return super().on_stimulus(gain * stimulus, rng)
