"""Learning from prediction errors, one tick at a time."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from mousesim import numerics
from mousesim.components.base import Link, Rng, Scratch, State, aligned_zeros
from mousesim.components.deep_policy import DeepPolicy
from mousesim.components.greedy import QTable
from mousesim.components.learning import LearningRule
from mousesim.components.policy import Policy

_OPENING_TRIALS = 100


class ValueLearning(LearningRule):
    """Base of the rules that learn from δ = r + γ V(s′) - (what was expected of s).

    `prediction_error` is the model's dopamine signal. A tick's is the δ of the step that led to
    it. On a trial's first tick, V is set against its running mean on first ticks; on the last, the
    δ of the final reward is added, as nothing follows it.
    """

    learns_actions: ClassVar[bool] = False

    learning_rate: float = Field(0.001, ge=0, description="Step size")
    discount: float = Field(0.99, ge=0, le=1, description="Discount per tick, γ")

    prediction_error: float = State(0.0, "δ on this tick")
    opening_value: float = State(0.0, "Running mean of V on first ticks")
    ticks_seen: int = Scratch(0)
    before: np.ndarray = Scratch(description="The inputs of the step to learn from", fixed=True)
    action: int = Scratch(0, "Its action")
    reward: float = Scratch(0.0, "Its reward")
    engaged: bool = Scratch(True, "Whether it was engaged")
    expected: float = Scratch(0.0, "The value that it was expected to have")
    policy: Policy = Link()

    @abstractmethod
    def learn(self, future: float, last: bool, rng: Rng) -> float:
        """Learn from the step, given the value of what came next, and return its δ."""

    def expectation(self, action: int) -> float:
        """What is expected of this tick, once its action is taken."""
        return float(self.policy.value)  # type: ignore[attr-defined]

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.before = np.zeros(self.policy.n_inputs)
        if getattr(self.policy, "value_head", "") == "none" and not self.learns_actions:
            raise ValueError("it needs a policy whose value_head is shared or separate")

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.ticks_seen = 0
        self.prediction_error = 0.0

    def observe(self, action: int, reward: float, engaged: bool, rng: Rng) -> None:
        super().observe(action, reward, engaged, rng)
        value, expected = self.policy.value, self.expectation(action)  # type: ignore[attr-defined]
        if self.ticks_seen:
            self.prediction_error = self.learn(value, False, rng)
        else:
            self.prediction_error = value - self.opening_value
            self.opening_value += self.prediction_error / _OPENING_TRIALS
        self._note(action, reward, engaged, expected)

    def observe_frozen(self, action: int, reward: float, engaged: bool, last: bool) -> None:
        """What `observe` and `last_tick` make of δ, without their learning."""
        value = self.policy.value  # type: ignore[attr-defined]
        if self.ticks_seen:
            self._recall()
            self.prediction_error = self.error(value)
        else:
            self.prediction_error = value - self.opening_value
        self._note(action, reward, engaged, self.expectation(action))
        if last:
            self._recall()
            self.prediction_error += self.error(0.0)

    def _recall(self) -> None:
        """Set `expected`, if the rule judges a step by the values that it holds now."""

    def _note(self, action: int, reward: float, engaged: bool, expected: float) -> None:
        for i in range(self.before.size):
            self.before[i] = self.policy_inputs[i]
        self.action, self.reward, self.engaged, self.expected = action, reward, engaged, expected
        self.ticks_seen += 1

    def last_tick(self, rng: Rng) -> None:
        super().last_tick(rng)
        self.prediction_error += self.learn(0.0, True, rng)

    def error(self, future: float) -> float:
        return self.reward + self.discount * future - self.expected


class TDLambda(ValueLearning):
    """TD(λ): learns the value of the policy's own behaviour, and does not try to improve it.

        e ← γ λ e + ∇V(s)          w ← w + `learning_rate` δ e

    The trace e starts each trial at zero. The rate is cut to 1 / (|e| |∇V|) where that is less,
    since a step that moved V(s) by more than δ could make it diverge. With a shared value head,
    the changes to the hidden layers reach the actions too.
    """

    trace_decay: float = Field(0.9, ge=0, le=1, description="λ")

    trace: np.ndarray = Scratch()
    row: np.ndarray = Scratch()
    policy: DeepPolicy = Link()

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.trace = aligned_zeros(self.policy.weights.size)
        self.row = aligned_zeros((1, self.policy.n_inputs))

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.trace[:] = 0

    def _recall(self) -> None:
        for i in range(self.before.size):
            self.row[0, i] = self.before[i]
        self.policy.replay(self.policy.weights, self.row)
        self.expected = float(self.policy.outputs[0, -1])  # the weights have moved since

    def learn(self, future: float, last: bool, rng: Rng) -> float:
        policy = self.policy
        self._recall()
        policy.errors[0, :] = 0
        policy.errors[0, -1] = 1
        policy.propagate(self.row)
        numerics.add_scaled(self.trace, self.discount * self.trace_decay, policy.gradient, 1.0)
        error = self.error(future)
        reach = numerics.norm(self.trace) * numerics.norm(policy.gradient)
        rate = self.learning_rate / max(1.0, self.learning_rate * reach)
        numerics.add_scaled(policy.weights, 1.0, self.trace, rate * error)
        return error


class QLearning(ValueLearning):
    """Watkins's rule: Q(s, a) ← Q(s, a) + `learning_rate` [r + γ max Q(s′, ·) - Q(s, a)]."""

    learning_rate: float = Field(0.1, ge=0, le=1, description="Step size")

    table_row: int = Scratch(0, "The row of the step to learn from")
    policy: QTable = Link()

    def _recall(self) -> None:
        self.table_row = self.policy.cell(self.before)
        self.expected = float(self.policy.table[self.table_row, self.action])

    def learn(self, future: float, last: bool, rng: Rng) -> float:
        self._recall()
        error = self.error(future)
        self.policy.table[self.table_row, self.action] += self.learning_rate * error
        return error
