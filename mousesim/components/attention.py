"""Attention decides, tick by tick, whether the mouse takes in evidence and moves."""

from abc import abstractmethod

from pydantic import Field

from mousesim.components.base import Component, Rng, State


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
        self.engaged = rng.random() < self.start_engaged
        self.first_tick = True

    def step(self, rng: Rng) -> bool:
        dwell = self.engaged_time if self.engaged else self.disengaged_time
        if self.first_tick:
            self.first_tick = False
        elif rng.random() * dwell < self.tick:
            self.engaged = not self.engaged
        return self.engaged
