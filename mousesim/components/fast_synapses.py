"""Synapses with two time scales, which let the weights follow a changing task."""

from typing import Literal

import numpy as np
from pydantic import Field, PrivateAttr

from mousesim import numerics
from mousesim.components.base import Link, Outcome, Rng, State, aligned_zeros
from mousesim.components.learning import Reinforce
from mousesim.components.policy import MLPPolicy


class FastSlowReinforce(Reinforce):
    """Each weight is a slow part, learned as in `Reinforce`, plus a fast part that fades.

    After each trial, with the same gradient g:

        fast ← (1 - 1 / fast_lifetime) fast + fast_rate g
    """

    fast_rate: float = Field(0.02, ge=0, description="Step size of the fast part")
    fast_lifetime: float = Field(5.0, ge=1, description="Time constant of the fast part (trials)")
    fast_layers: Literal["readout", "both"] = Field(
        "readout", description="Which layers have a fast part"
    )

    fast_weights: np.ndarray = State(description="The fast part of `policy.weights`")

    policy: MLPPolicy = Link()
    _fast_in_use: np.ndarray = PrivateAttr()  # what `policy.weights` includes just now

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.fast_weights = aligned_zeros(self.policy.weights.size)
        self._fast_in_use = aligned_zeros(self.policy.weights.size)

    def include(self, share: float) -> None:
        """Make the policy's weights the slow part plus this share of the fast part."""
        numerics.add_scaled(self._fast_in_use, -1.0, self.fast_weights, share)
        numerics.add_scaled(self.policy.weights, 1.0, self._fast_in_use, 1.0)
        numerics.add_scaled(self._fast_in_use, 0.0, self.fast_weights, share)

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.include(1.0)  # changes nothing, unless the fast part has been reset

    def before_step(self) -> None:
        super().before_step()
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
        self.include(1.0)
