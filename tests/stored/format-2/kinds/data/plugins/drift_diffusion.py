"""The drift-diffusion model: add up the evidence, and commit at a threshold."""

from pydantic import Field

from mousesim import Belief, Policy, State


class Accumulator(Belief):
    """The running sum of the evidence."""

    total: float = State(0.0, "Summed evidence (contrast × ticks)")

    def start_trial(self, rng):
        super().start_trial(rng)
        self.total = 0.0

    def update(self, evidence, engaged, rng):
        super().update(evidence, engaged, rng)
        self.total += evidence if engaged else 0.0

    def inputs(self, engaged):
        return (self.total,)


class ThresholdPolicy(Policy):
    """Keeps still until its first input reaches ±threshold, and then turns that way for good."""

    threshold: float = Field(3.0, gt=0, description="Evidence needed, in the input's units")

    decision: int = State(0, "-1 left, +1 right, 0 not yet")

    def start_trial(self, rng):
        super().start_trial(rng)
        self.decision = 0

    def act(self, inputs, rng):
        if self.decision == 0 and abs(inputs[0]) >= self.threshold:
            self.decision = 1 if inputs[0] > 0 else -1
        return 1 + self.decision
