"""What real mice add to a simple learner, at two ports.

c is the choice (-1 left, +1 right), r the reward (0 or 1), and z the log-odds of right, as the
policy and the earlier mechanisms leave it. None of them learns from an ignored trial.
"""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.mechanism import Mechanism
from mousesim.components.policy import SoftmaxPolicy


class ChoiceTrace(Mechanism):
    """A pull toward the side of this session's recent choices.

    trace ← trace + rate (c - trace)      z ← z + weight trace
    """

    plastic: ClassVar[bool] = True

    weight: float = Field(1.0, description="Of the trace (logits); below 0 it pushes away")
    rate: float = Field(0.2, ge=0, le=1, description="At 1, only the last choice counts")

    trace: float = State(0.0, "From -1 (left) to 1 (right)")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.trace = 0.0

    def on_logits(self, logits: np.ndarray, rng: Rng) -> None:
        super().on_logits(logits, rng)
        logits[-1] += self.weight * self.trace

    def side(self, outcome: Outcome) -> float:
        """What the trace moves toward."""
        return float(outcome.choice)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            self.trace += self.rate * (self.side(outcome) - self.trace)


class RewardTrace(ChoiceTrace):
    """A pull toward the side of this session's recent rewards.

    trace ← trace + rate (c r - trace)      z ← z + weight trace
    """

    def side(self, outcome: Outcome) -> float:
        return super().side(outcome) if outcome.rewarded else 0.0


class WarmUp(Mechanism):
    """A session's first choices are less sure than its later ones.

    z ← z (1 - depth exp(-n / trials)), after n trials of the session, ignored ones included
    """

    depth: float = Field(0.5, le=1, description="Share of z that is lost on the first trial")
    trials: float = Field(30.0, gt=0, description="Time constant (trials)")

    cold: float = State(1.0, "exp(-n / trials)")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.cold = 1.0

    def on_logits(self, logits: np.ndarray, rng: Rng) -> None:
        super().on_logits(logits, rng)
        logits[-1] -= self.depth * self.cold * (logits[-1] - logits[0])

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.cold *= math.exp(-1 / self.trials)


class LostThread(Mechanism):
    """The choice that follows an ignored trial is less sure.

    z ← z (1 - depth), if the session's last trial had no choice
    """

    depth: float = Field(0.5, le=1, description="Share of z that is lost")

    paused: bool = State(False, "Whether the last trial was ignored")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.paused = False

    def on_logits(self, logits: np.ndarray, rng: Rng) -> None:
        super().on_logits(logits, rng)
        if self.paused:
            logits[-1] -= self.depth * (logits[-1] - logits[0])

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.paused = outcome.choice == 0


class _Drift(Mechanism):
    """A weight on some cue, which each choice moves by as much as that choice was unexpected.

    On average it does not move, so in a simulated mouse it wanders. Given a real mouse's choices,
    it follows that mouse's own drift. A forced trial surprises nobody, and leaves it alone.
    """

    plastic: ClassVar[bool] = True

    rate: float = Field(0.05, ge=0, description="Step from a wholly unexpected choice")
    fading: float = Field(0.002, ge=0, le=1, description="Share of the drift lost on each choice")
    overnight: float = Field(0.5, ge=0, le=1, description="Share kept for the next session")

    drift: float = State(0.0, "The cue's present weight")
    cue: float = Scratch(1.0)
    policy: SoftmaxPolicy = Link()

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.drift *= self.overnight

    def read_cue(self, logits: np.ndarray) -> float:
        """What the drift multiplies."""
        return 1.0

    def on_logits(self, logits: np.ndarray, rng: Rng) -> None:
        super().on_logits(logits, rng)
        self.cue = self.read_cue(logits)
        logits[-1] += self.drift * self.cue

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice != 0 and not outcome.forced:
            surprise = (outcome.choice + 1) / 2 - self.policy.probabilities[-1]
            self.drift += self.rate * surprise * self.cue - self.fading * self.drift


class DriftingBias(_Drift):
    """The side bias wanders. s is the surprise: 1 for right or 0 for left, less p(right).

    z ← z + drift      drift ← (1 - fading) drift + rate s
    """


class DriftingGain(_Drift):
    """How firmly the mouse follows z wanders. s is the surprise, as in `DriftingBias`.

    z ← z + drift z      drift ← (1 - fading) drift + rate s z
    """

    def read_cue(self, logits: np.ndarray) -> float:
        return float(logits[-1] - logits[0])


class DriftingStickiness(_Drift):
    """The pull of the last choice c wanders. s is the surprise, as in `DriftingBias`.

    z ← z + drift c      drift ← (1 - fading) drift + rate s c
    """

    last_choice: float = State(0.0, "-1 left, +1 right, 0 before the first")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.last_choice = 0.0

    def read_cue(self, logits: np.ndarray) -> float:
        return self.last_choice

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            self.last_choice = outcome.choice
