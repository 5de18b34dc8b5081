"""Sensors turn the stimulus into evidence."""

import math
from abc import abstractmethod
from typing import Any

from pydantic import Field

from mousesim.components.base import Component, Rng, Scratch, State


class Sensor(Component):
    """Gives one sample of evidence about the stimulus on every tick."""

    noise: float = Field(0.5, ge=0, description="SD of one tick's evidence, in its own units")

    @abstractmethod
    def sense(self, stimulus: Any, rng: Rng) -> Any:
        """This tick's evidence, a number or a tuple of them."""


class GaussianSensor(Sensor):
    """Evidence is the stimulus plus white noise: κ ~ N(c, β²), where β is `noise`."""

    noiseless: float = Scratch(math.nan, "The signal in this tick's evidence")

    def sense(self, stimulus: float, rng: Rng) -> float:
        self.noiseless = stimulus
        return stimulus + self.noise * rng.standard_normal()

    def with_signal(self, evidence: float, signal: float) -> float:
        """This tick's evidence with another signal and the same noise. For `on_evidence`."""
        if math.isnan(self.noiseless):
            raise ValueError("a mechanism reshapes its signal, so sense must call super().sense")
        change, self.noiseless = signal - self.noiseless, signal
        return evidence + change


class LapsingSensor(GaussianSensor):
    """On a share of trials the mouse misses the stimulus, and senses only noise."""

    miss: float = Field(0.1, ge=0, le=1, description="Probability of missing a trial's stimulus")

    missed: bool = State(False, "Whether this trial's stimulus was missed")

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.draw_miss(rng.random())

    def draw_miss(self, luck: float) -> None:
        """Settle what this trial will miss, from a number between 0 and 1."""
        self.missed = luck < self.miss

    def sense(self, stimulus: float, rng: Rng) -> float:
        return super().sense(0.0 if self.missed else stimulus, rng)


class DetectingSensor(LapsingSensor):
    """Misses faint stimuli more often: a share `miss` + (1 - `miss`) exp(-|c| / `visibility`)."""

    visibility: float = Field(0.0, ge=0, description="The stimulus that is missed 37% of the time")

    faintest: float = State(0.0, "The weakest stimulus that would be seen on this trial")

    def draw_miss(self, luck: float) -> None:
        super().draw_miss(luck)
        if not self.missed:
            self.faintest = -self.visibility * math.log(1 - (1 - luck) / (1 - self.miss) + 1e-12)

    def sense(self, stimulus: float, rng: Rng) -> float:
        self.missed = self.missed or abs(stimulus) < self.faintest
        return super().sense(stimulus, rng)
