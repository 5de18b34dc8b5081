"""Sensors turn the stimulus into evidence."""

from abc import abstractmethod

from pydantic import Field

from mousesim.components.base import Component, Rng, State


class Sensor(Component):
    """Gives one sample of evidence about the stimulus on every tick."""

    noise: float = Field(0.5, ge=0, description="SD of one tick's evidence (contrast)")

    @abstractmethod
    def sense(self, stimulus: float, rng: Rng) -> float:
        """This tick's evidence. In the wheel task `stimulus` is the signed contrast."""


class GaussianSensor(Sensor):
    """Evidence is the contrast plus white noise: κ ~ N(c, β²), where β is `noise`."""

    def sense(self, stimulus: float, rng: Rng) -> float:
        return stimulus + self.noise * rng.standard_normal()


class LapsingSensor(GaussianSensor):
    """On a share of trials the mouse misses the grating, and senses a blank screen."""

    miss: float = Field(0.1, ge=0, le=1, description="Probability of missing a trial's grating")

    missed: bool = State(False, "Whether this trial's grating was missed")

    def start_trial(self, rng: Rng) -> None:
        self.missed = rng.random() < self.miss

    def sense(self, stimulus: float, rng: Rng) -> float:
        return super().sense(0.0 if self.missed else stimulus, rng)
