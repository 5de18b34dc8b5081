"""Mechanisms that reshape x, the signal in the evidence, and leave its noise as it is.

They act on what the sensor has detected, so none changes how often it misses a stimulus.
"""

import math

from pydantic import Field

from mousesim.components.base import Link, Rng, Scratch
from mousesim.components.mechanism import Mechanism
from mousesim.components.sensor import GaussianSensor


class Saturation(Mechanism):
    """Strong signals level off: x ← tanh(strength x) / strength."""

    strength: float = Field(4.5, ge=0, description="1 / the largest signal; 0 is linear")

    drive: float = Scratch(0.0)  # it seldom changes within a trial, and tanh is slow
    response: float = Scratch(0.0)
    sensor: GaussianSensor = Link()

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        if self.strength == 0:
            return evidence
        drive = self.strength * self.sensor.noiseless
        if drive != self.drive:
            self.drive, self.response = drive, math.tanh(drive)
        return self.sensor.with_signal(evidence, self.response / self.strength)


class Bias(Mechanism):
    """The signal leans one way, even when the stimulus is missed: x ← x + offset."""

    offset: float = Field(0.0, description="In the stimulus's units; right is positive")

    sensor: GaussianSensor = Link()

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        if self.offset == 0:
            return evidence
        return self.sensor.with_signal(evidence, self.sensor.noiseless + self.offset)


class Gain(Mechanism):
    """The signal is stronger or weaker than the belief assumes: x ← factor x."""

    factor: float = Field(1.0, ge=0, description="Scales the signal, but not the noise")

    sensor: GaussianSensor = Link()

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        if self.factor == 1:
            return evidence
        return self.sensor.with_signal(evidence, self.factor * self.sensor.noiseless)
