"""Synapses with two time scales, which let the weights follow the blocks."""

from typing import Literal

import numpy as np
from pydantic import Field, PrivateAttr

from mousesim import numerics
from mousesim.components.base import Link, Outcome, Rng, State, aligned_zeros
from mousesim.components.learning import Reinforce
from mousesim.components.policy import MLPPolicy


class FastSlowReinforce(Reinforce):
    """Each weight is a slow part, learned as in `Reinforce`, plus a fast part that fades.

    After each trial, with the same gradient g and the mouse's choice c (-1, 0 or +1):

        fast ← (1 - 1 / fast_lifetime) fast + fast_rate g
        habit ← (1 - 1 / habit_lifetime) habit + habit_rate c × (error_share, after an error)
        rut ← (1 - 1 / rut_lifetime) rut + rut_rate c × (0, after a reward)

    `habit` and `rut` are added to the bias of the last action (right) and taken from that of the
    first (left). A rate of 0 switches its part off.
    """

    fast_rate: float = Field(0.02, ge=0, description="Step size of the fast part")
    fast_lifetime: float = Field(5.0, ge=1, description="Time constant of the fast part (trials)")
    fast_layers: Literal["readout", "both"] = Field(
        "readout", description="Which layers have a fast part"
    )
    habit_rate: float = Field(0.0, description="Push toward the chosen side (logits)")
    habit_lifetime: float = Field(3.0, ge=1, description="Time constant of that push (trials)")
    error_share: float = Field(1.0, description="Share of that push that an error gives")
    rut_rate: float = Field(0.0, description="Push toward the side of an error (logits)")
    rut_lifetime: float = Field(30.0, ge=1, description="Time constant of that push (trials)")

    fast_weights: np.ndarray = State(description="The fast part of `policy.weights`")
    habit: float = State(0.0, "The push toward the right (logits)")
    rut: float = State(0.0, "The push toward the right from errors (logits)")
    policy: MLPPolicy = Link()
    _fast_in_use: np.ndarray = PrivateAttr()  # what `policy.weights` includes just now
    _habit_in_use: float = PrivateAttr(0.0)

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.fast_weights = aligned_zeros(self.policy.weights.size)
        self._fast_in_use = aligned_zeros(self.policy.weights.size)
        self._habit_in_use = 0.0

    def include(self, share: float) -> None:
        """Make the policy's weights the slow part plus this share of the fast part and habit."""
        weights, left = self.policy.weights, -self.policy.n_actions
        numerics.add_scaled(self._fast_in_use, -1.0, self.fast_weights, share)
        numerics.add_scaled(weights, 1.0, self._fast_in_use, 1.0)
        numerics.add_scaled(self._fast_in_use, 0.0, self.fast_weights, share)
        push = share * (self.habit + self.rut) - self._habit_in_use
        weights[-1], weights[left] = float(weights[-1]) + push, float(weights[left]) - push
        self._habit_in_use = share * (self.habit + self.rut)

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.include(1.0)  # changes nothing, unless the fast part has been reset

    def _before_step(self) -> None:
        super()._before_step()
        self.include(0.0)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        first = self.policy.readout_start() if self.fast_layers == "readout" else 0
        numerics.add_scaled(
            self.fast_weights[first:],
            1 - 1 / self.fast_lifetime,
            self.policy.gradient[first:],
            self.fast_rate,
        )
        error = 0 if outcome.rewarded else outcome.choice
        push = outcome.choice if outcome.rewarded else self.error_share * error
        self.habit = (1 - 1 / self.habit_lifetime) * self.habit + self.habit_rate * push
        self.rut = (1 - 1 / self.rut_lifetime) * self.rut + self.rut_rate * error
        self.include(1.0)
