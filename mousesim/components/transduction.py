"""Mechanisms that reshape x, the signal in the evidence, and leave its noise as it is.

They act on what the sensor has detected, so none changes how often it misses a stimulus.
"""

import math

from pydantic import Field

from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.mechanism import Mechanism
from mousesim.components.sensor import GaussianSensor


class Saturation(Mechanism):
    """Strong signals level off: x ← tanh(strength x) / strength."""

    strength: float = Field(4.5, ge=0, description="1 / the largest signal; 0 is linear")

    sensor: GaussianSensor = Link()

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        if self.strength == 0:
            return evidence
        signal = math.tanh(self.strength * self.sensor.noiseless) / self.strength
        return self.sensor.with_signal(evidence, signal)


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


class Discouragement(Mechanism):
    """Errors on clear trials weaken the signal for a while: x ← x exp(-strength × level).

    level ← level + (clarity × expected × [1 after no reward] - level) / lifetime

    A trial's clarity is tanh(|stimulus| / `clear`), so a lost guess discourages little. Nor is a
    naive mouse discouraged: `expected` slowly follows rewards less errors a trial, which is 0 at
    chance, and counts only above 0.
    """

    strength: float = Field(5.5, description="How much a level of 1 weakens the signal (log units)")
    lifetime: float = Field(25.0, ge=1, description="Time constant of the level (trials)")
    clear: float = Field(0.25, gt=0, description="The stimulus that has a clarity of 0.76")
    memory: float = Field(2000.0, ge=1, description="Time constant of `expected` (trials)")

    level: float = State(0.0, "The fading mean of errors in this session, each weighted")
    expected: float = State(0.0, "How much more often it expects a reward than none")
    shown: float = Scratch(0.0)
    factor: float = Scratch(1.0)

    sensor: GaussianSensor = Link()

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.level = 0.0

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.factor = math.exp(-self.strength * self.level)

    def on_stimulus(self, stimulus: float, rng: Rng) -> float:
        self.shown = stimulus
        return float(super().on_stimulus(stimulus, rng))

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        return self.sensor.with_signal(evidence, self.factor * self.sensor.noiseless)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        error = 0.0 if outcome.rewarded else math.tanh(abs(self.shown) / self.clear)
        self.level += (error * max(self.expected, 0.0) - self.level) / self.lifetime
        self.expected += (2 * outcome.rewarded - 1 - self.expected) / self.memory
