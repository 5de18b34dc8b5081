"""Trials from which a mouse is absent: it dozes from the start, and may then guess unseeing."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import Field

from mousesim.components.attention import DrowsyAttention
from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.wander import Wander
from mousesim.numerics.stimuli import gated, measured

_FOR_GOOD = 1e12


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

    def on_stimulus(self, stimulus: Any, rng: Rng) -> Any:
        if self.undecided:
            self.undecided = False
            log_odds = self.log_odds() - self.lure * math.tanh(abs(measured(stimulus, self.clear)))
            if 2 * rng.random() < 1 + math.tanh(log_odds / 2):
                self.blind = rng.random() < self.unseen
                self.attention.doze(rng)
                self.attention.doze_left *= _FOR_GOOD if rng.random() < self.gone else self.stretch
        return super().on_stimulus(gated(stimulus, not self.blind), rng)


class Vigilance(_Absence):
    """Engagement comes and goes, and shows in both times and choices (Ashwood et al. 2022).

    On an absent trial the mouse dozes from the start, and may then guess without looking. A faint
    stimulus s holds it less:

        log odds of absence = log(odds) + level - lure × tanh(|s| / clear) - roused × [failed]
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
