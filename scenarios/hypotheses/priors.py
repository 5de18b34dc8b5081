"""The prior in activity: beliefs that carry an expectation from one trial to the next."""

import numpy as np
from pydantic import Field

from mousesim import KalmanBelief, State


class PriorBelief(KalmanBelief):
    """The policy sees μ + weight × expectation, where expectation is P(right) - P(left)."""

    weight: float = Field(0.15, description="Contrast that a sure expectation is worth")

    expectation: float = State(0.0, "From -1, surely left, to +1, surely right")

    def start_session(self, rng):
        super().start_session(rng)
        self.expectation = 0.0

    def inputs(self, engaged):
        inputs = super().inputs(engaged)
        return inputs[0] + self.weight * self.expectation, *inputs[1:]

    def rewarded_side(self, outcome):
        """What the mouse can work out from its choice and reward; 0 if it made no choice."""
        return outcome.choice if outcome.rewarded else -outcome.choice


class ActionKernelBelief(PriorBelief):
    """Expects the side that it has been choosing."""

    memory: float = Field(5.0, ge=1, description="Time constant (trials)")

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        self.expectation += (outcome.choice - self.expectation) / self.memory


class StimulusKernelBelief(PriorBelief):
    """Expects the side that has been rewarded."""

    memory: float = Field(5.0, ge=1, description="Time constant (trials)")

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        self.expectation += (self.rewarded_side(outcome) - self.expectation) / self.memory


class BayesianBelief(PriorBelief):
    """The ideal observer of IBL's blocks: it knows their law, and infers their side and age."""

    probability: float = Field(0.8, ge=0.5, lt=1, description="Probability of the favoured side")
    unbiased_trials: int = Field(90, ge=0, description="Trials at 50/50 that open each session")
    scale: float = Field(60.0, gt=0, description="Scale of the blocks' lengths (trials)")
    shortest: int = Field(20, ge=1, description="Lower limit (trials)")
    longest: int = Field(100, ge=2, le=10_000, description="Upper limit (trials)")

    trials: int = State(0, "Trials so far in this session")
    hazard: np.ndarray = State(description="Chance that a block ends with its n-th trial")
    blocks: np.ndarray = State(description="Posterior over side (left, right) and age")

    def setup(self, rng):
        super().setup(rng)
        lengths = np.arange(1, max(self.longest, self.shortest + 1))
        chances = np.exp((self.shortest - lengths.clip(self.shortest)) / self.scale)
        chances *= lengths >= self.shortest
        self.hazard = chances / np.maximum(chances[::-1].cumsum()[::-1], 1e-300)
        self.blocks = np.zeros((2, len(lengths)))

    def start_session(self, rng):
        super().start_session(rng)
        self.trials = 0
        self.blocks[:] = 0.0

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        self.trials += 1
        if self.trials <= self.unbiased_trials:
            return
        if self.blocks.sum() == 0:  # the first block, or the first since a reset
            self.blocks[:, 0] = 0.5
        lean = (2 * self.probability - 1) * self.rewarded_side(outcome)
        left, right = self.blocks[0] * (1 - lean), self.blocks[1] * (1 + lean)
        total = left.sum() + right.sum()
        self.blocks[0, 0] = (right * self.hazard).sum() / total
        self.blocks[1, 0] = (left * self.hazard).sum() / total
        self.blocks[0, 1:] = (left * (1 - self.hazard))[:-1] / total
        self.blocks[1, 1:] = (right * (1 - self.hazard))[:-1] / total
        favoured = self.blocks[1].sum() - self.blocks[0].sum()
        self.expectation = (2 * self.probability - 1) * favoured
