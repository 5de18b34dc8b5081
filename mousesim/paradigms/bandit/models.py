"""The standard trial-level models. c is the choice (-1 left, +1 right), and r the reward.

r is the amount in `DeltaRule` and its subclasses, and 0 or 1 in the others. Each model starts a
session afresh, and an ignored trial leaves it as it was.
"""

import math

import numpy as np
from pydantic import Field

from mousesim.components.base import Outcome, Rng, State
from mousesim.components.policy import SoftmaxPolicy


class _Biased(SoftmaxPolicy):
    bias: float = Field(0.0, description="Toward the right (logits)")

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        self.logits[0], self.logits[1] = 0.0, self.bias


class WinStayLoseShift(_Biased):
    """Goes by the last choice c and its reward r alone.

    log-odds of right = bias + c (win_stay r - lose_shift (1 - r))
    """

    win_stay: float = Field(2.0, description="Log-odds of staying after a reward")
    lose_shift: float = Field(1.0, description="Log-odds of shifting after none")

    push: float = State(0.0, "Toward the right, from the last trial (logits)")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.push = 0.0

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        super().forward(inputs, rng)
        self.logits[1] += self.push

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            self.push = outcome.choice * (self.win_stay if outcome.rewarded else -self.lose_shift)


class DeltaRule(_Biased):
    """Plain Q-learning: the chosen port's value moves toward its reward.

    δ = r - Q_c      Q_c ← Q_c + rate δ      log-odds of right = bias + beta (Q_right - Q_left)
    """

    rate: float = Field(0.4, ge=0, le=1, description="Learning rate, α")
    beta: float = Field(5.0, ge=0, description="Inverse temperature, β")

    left: float = State(0.0, "The left port's value")
    right: float = State(0.0, "The right port's value")
    prediction_error: float = State(0.0, "δ; 0 on an ignored trial")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.left = self.right = self.prediction_error = 0.0

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        super().forward(inputs, rng)
        self.logits[1] += self.beta * (self.right - self.left)

    def rate_after(self, rewarded: bool) -> float:
        """The learning rate for this outcome."""
        return self.rate

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.prediction_error = 0.0
        if outcome.choice == 1:
            self.prediction_error = outcome.reward - self.right
            self.right += self.rate_after(outcome.rewarded) * self.prediction_error
        elif outcome.choice == -1:
            self.prediction_error = outcome.reward - self.left
            self.left += self.rate_after(outcome.rewarded) * self.prediction_error


class _Forgetting(DeltaRule):
    forgetting: float = Field(0.2, ge=0, le=1, description="Share of the unchosen value lost")

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice == 1:
            self.left *= 1 - self.forgetting
        elif outcome.choice == -1:
            self.right *= 1 - self.forgetting


class Hattori2019(_Forgetting):
    """Q-learning with two rates and forgetting (Hattori et al. 2019, Cell 177:1858).

    Q_c ← Q_c + (rate if rewarded, else unrewarded_rate) δ      Q_other ← (1 - forgetting) Q_other

    This is the Allen Institute's model of that name, whose bias is toward the left.
    """

    unrewarded_rate: float = Field(0.2, ge=0, le=1, description="Learning rate after no reward")

    def rate_after(self, rewarded: bool) -> float:
        return super().rate_after(rewarded) if rewarded else self.unrewarded_rate


class Bari2019(_Forgetting):
    """Q-learning with forgetting and a choice kernel, after Bari et al. (2019, Neuron 103:922).

    Q_other ← (1 - forgetting) Q_other      K ← K + kernel_rate (c - K)
    log-odds of right = bias + beta (Q_right - Q_left) + stickiness K

    This is the Allen Institute's model of that name, whose kernel's weight is stickiness / beta.
    In the authors' form the chosen value fades too: Q_c ← ζ Q_c + α δ and Q_other ← ζ Q_other.
    That makes the same choices as rate = α + 1 - ζ, forgetting = 1 - ζ and beta = β α / rate.
    """

    stickiness: float = Field(0.5, description="Weight of the kernel (logits)")
    kernel_rate: float = Field(1.0, ge=0, le=1, description="At 1, K is the last choice")

    kernel: float = State(0.0, "K, from -1 (left) to 1 (right)")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.kernel = 0.0

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        super().forward(inputs, rng)
        self.logits[1] += self.stickiness * self.kernel

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            self.kernel += self.kernel_rate * (outcome.choice - self.kernel)


class _Sticky(_Biased):
    stickiness: float = Field(1.0, description="Toward the last choice (logits)")

    last_choice: float = State(0.0, "-1 left, +1 right, 0 before the first")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.last_choice = 0.0

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        super().forward(inputs, rng)
        self.logits[1] += self.stickiness * self.last_choice

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            self.last_choice = outcome.choice


class RecursiveLogistic(_Sticky):
    """The recursive logistic regression (RFLR) of Beron et al. (2022, PNAS 119:e2113961119).

    φ ← exp(-1 / tau) φ + beta c r      log-odds of right = bias + stickiness c + φ
    """

    beta: float = Field(2.0, description="Weight of a rewarded choice (logits)")
    tau: float = Field(1.5, gt=0, description="Time constant of the evidence (trials)")

    evidence: float = State(0.0, "φ, toward the right (logits)")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.evidence = 0.0

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        super().forward(inputs, rng)
        self.logits[1] += self.evidence

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            self.evidence *= math.exp(-1 / self.tau)
            self.evidence += self.beta * outcome.choice * outcome.rewarded


class IdealObserver(_Sticky):
    """Infers which port is better, in a hidden Markov model, after Beron et al. (2022).

    It takes one port to pay with chance `p_high`, and the other with 1 - `p_high`. Its belief b
    that the right one is better follows Bayes' rule, and then allows for a reversal:

        b ← b (1 - hazard) + (1 - b) hazard
        log-odds of right = bias + stickiness c + beta log(b / (1 - b))

    In their sticky model beta is 1, and earlier choices pull too, ever less with time. That pull
    is a `ChoiceTrace`, which the scenario `ideal-observer` adds.
    """

    p_high: float = Field(0.8, ge=0.5, lt=1, description="The better port's supposed chance")
    hazard: float = Field(0.02, ge=1e-9, le=0.5, description="The supposed chance of a reversal")
    beta: float = Field(1.0, ge=0, description="At 1, it matches its choices to its belief")

    belief: float = State(0.5, "b, the probability that the right port is better")
    prediction_error: float = State(0.0, "r less its expected value; 0 on an ignored trial")

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.belief, self.prediction_error = 0.5, 0.0

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        super().forward(inputs, rng)
        self.logits[1] += self.beta * math.log(self.belief / (1 - self.belief))

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.prediction_error = 0.0
        if outcome.choice != 0:
            pays = self.p_high if outcome.choice == 1 else 1 - self.p_high  # if right is better
            expected = self.belief * pays + (1 - self.belief) * (1 - pays)
            self.prediction_error = outcome.rewarded - expected
            after = self.belief * (
                pays / expected if outcome.rewarded else (1 - pays) / (1 - expected)
            )
            self.belief = after * (1 - self.hazard) + (1 - after) * self.hazard
