import math

from pydantic import Field

from mousesim import LapsingSensor


class SaturatingSensor(LapsingSensor):
    """The signal is ceiling × tanh(c / ceiling): the contrast itself when low, then level."""

    ceiling: float = Field(0.2, gt=0, description="The largest signal (contrast)")

    def sense(self, stimulus, rng):
        return super().sense(self.ceiling * math.tanh(stimulus / self.ceiling), rng)


class SideBiasedSensor(LapsingSensor):
    """Sees one side worse, as after a lesion."""

    left_gain: float = Field(0.3, ge=0, description="Factor on contrasts on the left")
    right_gain: float = Field(1.0, ge=0, description="Factor on contrasts on the right")

    def sense(self, stimulus, rng):
        return super().sense(stimulus * (self.left_gain if stimulus < 0 else self.right_gain), rng)
