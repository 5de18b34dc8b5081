"""Sensors turn the stimulus into evidence."""

import math
from abc import abstractmethod
from typing import Any

from pydantic import Field

from mousesim.components.base import Component, Rng, State


class Sensor(Component):
    """Gives one sample of evidence about the stimulus on every tick."""

    noise: float = Field(0.5, ge=0, description="SD of one tick's evidence (contrast)")

    @abstractmethod
    def sense(self, stimulus: Any, rng: Rng) -> Any:
        """This tick's evidence, a number or a tuple of them.

        In the wheel task `stimulus` is the signed contrast.
        """


class GaussianSensor(Sensor):
    """Evidence is the contrast plus white noise: κ ~ N(c, β²), where β is `noise`."""

    def sense(self, stimulus: float, rng: Rng) -> float:
        return stimulus + self.noise * rng.standard_normal()


class LapsingSensor(GaussianSensor):
    """On a share of trials the mouse misses the grating, and senses a blank screen."""

    miss: float = Field(0.1, ge=0, le=1, description="Probability of missing a trial's grating")

    missed: bool = State(False, "Whether this trial's grating was missed")

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self._draw_miss(rng.random())

    def _draw_miss(self, luck: float) -> None:
        self.missed = luck < self.miss

    def sense(self, stimulus: float, rng: Rng) -> float:
        return super().sense(0.0 if self.missed else stimulus, rng)


class DetectingSensor(LapsingSensor):
    """A `LapsingSensor` that misses faint gratings more often, and responds less than linearly.

    It misses a share `miss` + (1 - `miss`) exp(-|c| / `visibility`) of gratings. The evidence is
    g (tanh(s c) / s + b) plus noise, with `gain` g, `saturation` s and `bias` b.
    """

    visibility: float = Field(0.0, ge=0, description="Contrast that is missed 37% of the time")
    saturation: float = Field(0.0, ge=0, description="How far high contrasts are compressed")
    gain: float = Field(1.0, ge=0, description="Scales the evidence, but not its noise")
    bias: float = Field(0.0, description="Added to the contrast; right is positive")

    faintest: float = State(0.0, "The lowest contrast that would be seen on this trial")

    def _draw_miss(self, luck: float) -> None:
        super()._draw_miss(luck)
        if not self.missed:
            self.faintest = -self.visibility * math.log(1 - (1 - luck) / (1 - self.miss) + 1e-12)

    def sense(self, stimulus: float, rng: Rng) -> float:
        self.missed = self.missed or abs(stimulus) < self.faintest
        seen = 0.0 if self.missed else stimulus
        if self.saturation > 0:
            seen = math.tanh(self.saturation * seen) / self.saturation
        signal = self.gain * (seen + self.bias)
        return super().sense(signal, rng) + (
            signal if self.missed else 0.0
        )  # a miss keeps the bias
