"""Hidden quantities that drift from trial to trial, whatever the mouse does."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.mechanism import Mechanism
from mousesim.components.sensor import GaussianSensor


class Wander(Mechanism):
    """Base of the mechanisms whose `level` drifts. A fit tracks it along a real mouse's trials.

        level ← k level + size × scale × √(1 - k²) ξ

    ξ is standard normal. k is 1 - 1 / `lifetime` after a trial, and `overnight` before a session.
    The scale is lognormal, with a mean square of 1, and is drawn for each session.
    """

    timed: ClassVar[bool] = True
    """Whether a fit takes response times as evidence about the level, beside choices."""

    centred: ClassVar[bool] = True
    """Whether a fit holds the level's mean over a mouse's trials at 0."""

    size: float = Field(1.0, ge=0, description="SD of the level")
    lifetime: float = Field(300.0, ge=1, description="Its time constant (trials)")
    overnight: float = Field(0.0, ge=0, lt=1, description="Its correlation across a night")
    uneven: float = Field(0.0, ge=0, le=2, description="SD of the log scale: a few days drift far")

    level: float = State(0.0, "What has drifted; 0 on average")
    scale: float = State(1.0, "This session's factor on the size")

    def drift(self, kept: float, rng: Rng) -> None:
        fresh = self.size * self.scale * math.sqrt(1 - kept * kept)
        self.level = kept * self.level + fresh * rng.standard_normal()

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.scale = math.exp(self.uneven * (rng.standard_normal() - self.uneven))
        self.drift(self.overnight, rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.drift(1 - 1 / self.lifetime, rng)


class WanderingBias(Wander):
    """The signal x leans to a side that drifts (Roy et al. 2021): x ← x + level."""

    timed: ClassVar[bool] = False

    sensor: GaussianSensor = Link()

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        return self.sensor.with_signal(evidence, self.sensor.noiseless + self.level)


class WanderingGain(Wander):
    """Sensitivity drifts (Roy et al. 2021), and falls further than it rises.

    x ← x (1 + exp(-margin)) / (1 + exp(-margin - level))
    """

    timed: ClassVar[bool] = False

    margin: float = Field(0.0, ge=0, description="The larger, the nearer a mouse is to its best")

    factor: float = Scratch(1.0)
    sensor: GaussianSensor = Link()

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.factor = 1 + math.tanh((self.margin + self.level) / 2)
        self.factor /= 1 + math.tanh(self.margin / 2)

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        return self.sensor.with_signal(evidence, self.factor * self.sensor.noiseless)


class WanderingHabit(Wander):
    """The pull of the fading mean m of earlier choices drifts (Roy et al. 2021).

    level × m is added to the last logit (right), and taken from the first (left).
    """

    timed: ClassVar[bool] = False
    plastic: ClassVar[bool] = True

    memory: float = Field(3.0, ge=1, description="Time constant of m (trials)")

    lean: float = State(0.0, "m, from -1 (left) to +1 (right)")

    def on_logits(self, logits: np.ndarray, rng: Rng) -> None:
        super().on_logits(logits, rng)
        logits[-1] += self.level * self.lean
        logits[0] -= self.level * self.lean

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.lean += (outcome.choice - self.lean) / self.memory
