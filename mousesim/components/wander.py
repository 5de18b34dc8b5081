"""Hidden quantities that drift from trial to trial, whatever the mouse does."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.attention import DrowsyAttention
from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.mechanism import Mechanism
from mousesim.components.sensor import GaussianSensor

_FOR_GOOD = 1e12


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


class _Absence(Wander):
    centred: ClassVar[bool] = False  # it shows only while it is high, so its mean is a guess

    lure: float = Field(1.0, description="What a clear stimulus takes from the log odds")
    clear: float = Field(0.15, gt=0, description="The stimulus that counts as 76% clear")
    unseen: float = Field(0.5, ge=0, le=1, description="Share of absent trials that go unseen")
    stretch: float = Field(1.0, gt=0, description="Factor on the length of their doze")
    gone: float = Field(0.0, ge=0, le=1, description="Share of them from which it never wakes")

    undecided: bool = Scratch(False)
    blind: bool = Scratch(False)
    attention: DrowsyAttention = Link()

    @abstractmethod
    def log_odds(self) -> float:
        """Of absence from this trial, if there were no stimulus."""

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.undecided, self.blind = True, False

    def on_stimulus(self, stimulus: float, rng: Rng) -> float:
        if self.undecided:
            self.undecided = False
            log_odds = self.log_odds() - self.lure * math.tanh(abs(stimulus) / self.clear)
            if 2 * rng.random() < 1 + math.tanh(log_odds / 2):
                self.blind = rng.random() < self.unseen
                self.attention.doze(rng)
                self.attention.doze_left *= _FOR_GOOD if rng.random() < self.gone else self.stretch
        return float(super().on_stimulus(0.0 if self.blind else stimulus, rng))


class Vigilance(_Absence):
    """Engagement comes and goes, and shows in both times and choices (Ashwood et al. 2022).

    On an absent trial the mouse dozes from the start, and may then guess without looking. A faint
    stimulus s holds it less:

        log odds of absence = log(odds) + level - lure × tanh(|s| / clear) - [roused, after a failure]
    """

    odds: float = Field(0.01, gt=0, description="Of absence, at a level of 0")
    roused: float = Field(0.0, description="What a failure takes from the next trial's log odds")

    failed: bool = State(False, "Whether the last trial went unrewarded")

    def log_odds(self) -> float:
        return math.log(self.odds) + self.level - (self.roused if self.failed else 0.0)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.failed = not outcome.rewarded


class Satiety(_Absence):
    """A mouse that has drunk its fill gives up: it is absent, as in `Vigilance`, ever more often.

        log odds of absence = min((rewards - fill) / onset + level, 0) - lure × tanh(|s| / clear)

    The level is how little thirst the mouse has that day.
    """

    fill: float = Field(800.0, gt=0, description="Rewards that bring the log odds to 0")
    onset: float = Field(100.0, gt=0, description="Rewards that multiply the odds by e")

    rewards: int = State(0, "Rewards in this session")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.rewards = 0

    def log_odds(self) -> float:
        return min((self.rewards - self.fill) / self.onset + self.level, 0.0)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.rewards += 1 if outcome.rewarded else 0
