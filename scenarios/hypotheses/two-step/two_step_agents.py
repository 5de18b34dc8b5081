"""A mixture of agents for the two-step task, after Miller et al. (2017).

Each adds weight × its `preference` to the log-odds of going right. c is the choice and s the second
port (-1 left, +1 right), and r is +1 for a reward and -1 for none.

Every agent starts a session afresh, as in Brody-Lab/MixtureAgentsModels. Miller's own code carries
them over from the session before. His agents are told the transitions, and these count them.
"""

from pydantic import Field

from mousesim import Mechanism, SoftmaxPolicy, State


class Indifferent(SoftmaxPolicy):
    """Leaves the choice to the mechanisms."""

    def forward(self, inputs, rng):
        self.logits[0] = self.logits[1] = 0.0


class PortBias(Mechanism):
    """Always prefers one side."""

    weight: float = Field(0.0, description="Toward the right (logits)")

    def on_logits(self, logits, rng):
        super().on_logits(logits, rng)
        logits[-1] += self.weight


class _Agent(Mechanism):
    weight: float = Field(1.0, description="Of its preference (logits)")

    preference: float = State(0.0, "From -1 (left) to 1 (right)")

    def start_session(self, rng):
        super().start_session(rng)
        self.preference = 0.0

    def on_logits(self, logits, rng):
        super().on_logits(logits, rng)
        logits[-1] += self.weight * self.preference


class Repetition(_Agent):
    """Perseverates: preference ← preference + rate (c - preference). Miller's has a rate of 1."""

    rate: float = Field(1.0, ge=0, le=1, description="At 1, only the last choice counts")

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            self.preference += self.rate * (outcome.choice - self.preference)


class ModelFree(_Agent):
    """Repeats what paid, wherever it led: preference ← preference + rate (c r - preference).

    This is the agent of Miller et al. (2022). That of 2017 also values the second ports.
    """

    rate: float = Field(0.5, ge=0, le=1, description="Learning rate")

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        if outcome.choice != 0:
            target = outcome.choice if outcome.rewarded else -outcome.choice
            self.preference += self.rate * (target - self.preference)


class _KnowsTransitions(_Agent):
    transitions: float = State(0.0, "How many it has met, in all its sessions")
    straight: float = State(0.0, "T, the mean of c s: 0.6 if 80% keep their side, -0.6 if 20% do")

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        if outcome.reached != 0:  # as if it had begun with one of each kind
            self.transitions += 1
            surprise = outcome.choice * outcome.reached - self.straight
            self.straight += surprise / (self.transitions + 2)


class Planning(_KnowsTransitions):
    """Values the second ports, and makes the choice that leads to the better one.

    V ← V + rate (s r - V)      preference = T V
    """

    rate: float = Field(0.5, ge=0, le=1, description="Learning rate")

    value: float = State(0.0, "V, of the right second port over the left")
    prediction_error: float = State(0.0, "r - s V; 0 if it reached no port")

    def start_session(self, rng):
        super().start_session(rng)
        self.value = self.prediction_error = 0.0

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        self.prediction_error = 0.0
        if outcome.reached != 0:
            self.prediction_error = (1 if outcome.rewarded else -1) - outcome.reached * self.value
            self.value += self.rate * outcome.reached * self.prediction_error
            self.preference = self.straight * self.value


class Novelty(_KnowsTransitions):
    """Repeats a choice whose transition was common, and leaves one whose transition was rare.

    This is the sign of Miller's novelty preference.
    """

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        if outcome.reached != 0:
            rare = outcome.choice * outcome.reached * self.straight < -1e-9
            self.preference = -outcome.choice if rare else outcome.choice
