"""Hidden quantities that drift from trial to trial, whatever the mouse does."""

import math

from pydantic import Field

from mousesim.components.attention import DrowsyAttention
from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.mechanism import Mechanism
from mousesim.components.sensor import GaussianSensor


class Wander(Mechanism):
    """Base of the mechanisms whose `level` drifts. A fit tracks it along a real mouse's trials.

        level ← k level + size √(1 - k²) ξ

    ξ is standard normal. k is 1 - 1 / `lifetime` after a trial, and `overnight` before a session.
    """

    size: float = Field(1.0, ge=0, description="SD of the level")
    lifetime: float = Field(300.0, ge=1, description="Its time constant (trials)")
    overnight: float = Field(0.0, ge=0, lt=1, description="Its correlation across a night")

    level: float = State(0.0, "What has drifted; 0 on average")

    def drift(self, kept: float, rng: Rng) -> None:
        fresh = self.size * math.sqrt(1 - kept * kept)
        self.level = kept * self.level + fresh * rng.standard_normal()

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.drift(self.overnight, rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.drift(1 - 1 / self.lifetime, rng)


class WanderingBias(Wander):
    """The signal x leans to a side that drifts (Roy et al. 2021): x ← x + level."""

    sensor: GaussianSensor = Link()

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        return self.sensor.with_signal(evidence, self.sensor.noiseless + self.level)


class WanderingGain(Wander):
    """Sensitivity drifts (Roy et al. 2021), and falls further than it rises.

    x ← 2 x / (1 + exp(-level))
    """

    factor: float = Scratch(1.0)
    sensor: GaussianSensor = Link()

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.factor = 1 + math.tanh(self.level / 2)

    def on_evidence(self, evidence: float, rng: Rng) -> float:
        evidence = super().on_evidence(evidence, rng)
        return self.sensor.with_signal(evidence, self.factor * self.sensor.noiseless)


class _Absence(Wander):
    """On an absent trial the mouse opens with a doze, and may then guess without looking."""

    unseen: float = Field(0.6, ge=0, le=1, description="Share of absent trials that go unseen")
    stretch: float = Field(1.0, gt=0, description="Factor on the length of their doze")

    blind: bool = Scratch(False)
    attention: DrowsyAttention = Link()

    def risk(self, log_odds: float, rng: Rng) -> None:
        """Be absent from this trial, with these odds."""
        absent = 2 * rng.random() < 1 + math.tanh((log_odds + self.level) / 2)
        self.blind = absent and rng.random() < self.unseen
        if absent:
            self.attention.doze(rng)
            self.attention.doze_left *= self.stretch

    def on_stimulus(self, stimulus: float, rng: Rng) -> float:
        return float(super().on_stimulus(0.0 if self.blind else stimulus, rng))


class Vigilance(_Absence):
    """Engagement comes and goes, and shows in both times and choices (Ashwood et al. 2022).

    On an absent trial the mouse opens with a doze, and may then guess without looking.

        log odds of absence = log(odds) + level
    """

    odds: float = Field(0.01, gt=0, description="Of absence, at a level of 0")

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.risk(math.log(self.odds), rng)


class Satiety(_Absence):
    """A mouse that has drunk its fill gives up: it is absent, as in `Vigilance`, ever more often.

        log odds of absence = min(0, (rewards - fill) / onset + level)

    The level is how little thirst the mouse has that day.
    """

    fill: float = Field(800.0, gt=0, description="Rewards after which half the trials are absent")
    onset: float = Field(100.0, gt=0, description="Rewards that multiply the odds by e")

    rewards: int = State(0, "Rewards in this session")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.rewards = 0

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.risk(min((self.rewards - self.fill) / self.onset, -self.level), rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.rewards += 1 if outcome.rewarded else 0
