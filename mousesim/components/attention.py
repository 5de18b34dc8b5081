"""Attention decides, tick by tick, whether the mouse takes in evidence and moves."""

import math
from abc import abstractmethod

from pydantic import Field

from mousesim.components.base import Component, Link, Rng, State
from mousesim.components.mechanism import Mechanism


def _exponential(rng: Rng) -> float:
    return -math.log(1 - rng.random())


class Attention(Component):
    """Gates the belief, the plant and learning."""

    @abstractmethod
    def step(self, rng: Rng) -> bool:
        """Whether the mouse is engaged on this tick."""


class AlwaysEngaged(Attention):
    """A mouse that is never distracted."""

    def step(self, rng: Rng) -> bool:
        return True


class MarkovAttention(Attention):
    """A two-state Markov chain, engaged (α = 1) or disengaged (α = 0).

    Each tick the state flips with probability tick / (its mean dwell time), so dwell times
    are geometric with that mean, and never shorter than a tick.
    """

    engaged_time: float = Field(2.0, gt=0, description="Mean length of an engaged spell (s)")
    disengaged_time: float = Field(0.2, gt=0, description="Mean length of a disengaged spell (s)")
    start_engaged: float = Field(
        1.0, ge=0, le=1, description="Probability that a trial's first tick is engaged"
    )

    engaged: bool = State(True, "Whether the mouse is engaged")
    first_tick: bool = State(True, "Whether the trial's first tick is still to come")

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.engaged = rng.random() < self.start_engaged
        self.first_tick = True

    def step(self, rng: Rng) -> bool:
        dwell = self.engaged_time if self.engaged else self.disengaged_time
        if self.first_tick:
            self.first_tick = False
        elif rng.random() * dwell < self.tick:
            self.engaged = not self.engaged
        return self.engaged


class DrowsyAttention(MarkovAttention):
    """Engagement that persists across trials, so that slow trials come in runs.

    A second Markov chain, which steps once a trial, makes the mouse alert or drowsy. Each state
    has its own probability that a trial opens with a doze: a disengaged spell whose length is
    exponential. After any doze the trial goes on as in `MarkovAttention`.
    """

    alert_trials: float = Field(30.0, ge=1, description="Mean length of an alert spell (trials)")
    drowsy_trials: float = Field(10.0, ge=1, description="Mean length of a drowsy spell (trials)")
    alert_doze: float = Field(0.05, ge=0, le=1, description="Probability of a doze when alert")
    drowsy_doze: float = Field(0.6, ge=0, le=1, description="Probability of a doze when drowsy")
    doze_time: float = Field(5.0, gt=0, description="Mean length of a doze (s)")

    drowsy: bool = State(False, "Whether the mouse is drowsy on this trial")
    doze_left: float = State(0.0, "Time until this trial's doze ends (s)")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.drowsy = False

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        if rng.random() * (self.drowsy_trials if self.drowsy else self.alert_trials) < 1:
            self.drowsy = not self.drowsy
        self.doze_left = 0.0
        if rng.random() < (self.drowsy_doze if self.drowsy else self.alert_doze):
            self.doze(rng)

    def doze(self, rng: Rng) -> None:
        """Begin a doze."""
        self.doze_left = self.doze_time * _exponential(rng)

    def step(self, rng: Rng) -> bool:
        if self.doze_left <= 0:
            return super().step(rng)
        self.doze_left -= self.tick
        return False


class Patience(Mechanism):
    """A mouse that has not answered by some time dozes off, once a trial.

    That time leaves out an opening doze. It is over t with probability exp(-(t / `time`)³).
    """

    time: float | None = Field(1.2, gt=0, description="Scale of that time (s); null for never")

    left: float = State(0.0, "Time until the mouse loses patience; 0 if it will not (s)")

    attention: DrowsyAttention = Link()

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.left = 0.0 if self.time is None else self.time * _exponential(rng) ** (1 / 3)

    def on_attention(self, engaged: bool, rng: Rng) -> bool:
        if self.left > 0 and self.attention.doze_left <= 0:
            self.left = max(self.left - self.tick, 0.0)
            if self.left == 0:
                self.attention.doze(rng)
        return super().on_attention(engaged, rng)
