"""Rules that train a deep network on batches of steps."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from mousesim import numerics
from mousesim.components.base import Link, Rng, Scratch, State, aligned_zeros
from mousesim.components.deep_policy import DeepPolicy
from mousesim.components.greedy import QNetwork
from mousesim.components.policy import carry_back
from mousesim.components.temporal_difference import ValueLearning

_RULED_OUT = 1e6  # stands for the infinity by which a mechanism may lower a logit


class BatchLearning(ValueLearning):
    """Keeps its latest steps, and moves the weights by Adam."""

    max_gradient: float | None = Field(
        None, gt=0, description="A longer gradient is cut to this length"
    )

    steps: int = State(0, "Steps so far")
    updates: int = State(0, "Updates so far")
    kept_inputs: np.ndarray = State(description="Each kept step's inputs", fixed=True)
    kept: np.ndarray = State(description="Its action, reward, discount and engagement")
    mean_gradient: np.ndarray = State(description="Adam's running mean of the gradient")
    mean_square: np.ndarray = State(description="Adam's running mean of its square")
    policy: DeepPolicy = Link()

    def allocate(self, steps: int) -> None:
        """Make room for this many steps. For use in `setup`."""
        self.kept_inputs = aligned_zeros((steps, self.policy.n_inputs))
        self.kept = np.zeros((steps, 4))
        self.mean_gradient = aligned_zeros(self.policy.weights.size)
        self.mean_square = aligned_zeros(self.policy.weights.size)

    def keep(self, last: bool) -> None:
        """Keep the step, in place of the oldest."""
        row = self.steps % len(self.kept)
        for i in range(self.before.size):
            self.kept_inputs[row, i] = self.before[i]
        self.kept[row, 0], self.kept[row, 1] = self.action, self.reward
        self.kept[row, 2], self.kept[row, 3] = 0.0 if last else self.discount, self.engaged
        self.steps += 1

    def climb(self) -> None:
        """One step up `policy.gradient`."""
        weights, gradient = self.policy.weights, self.policy.gradient
        if self.max_gradient is not None:
            length = numerics.norm(gradient)
            if length > self.max_gradient:
                numerics.add_scaled(gradient, self.max_gradient / length, gradient, 0.0)
        self.updates += 1
        mean, square = self.mean_gradient, self.mean_square
        numerics.adam_step(weights, gradient, mean, square, self.updates, self.learning_rate)


class ActorCritic(BatchLearning):
    """Advantage actor-critic (A2C). After every `steps_per_update` ticks it climbs the mean of

        α [A log π(a | s) + `entropy_bonus` H] - `value_weight` (R - V(s))²

    over those ticks. The advantage is A = δ + γ λ A′, the return is R = A + V(s), and neither is
    differentiated. With λ = 1, R is the rewards to the batch's or the trial's end, plus the value
    there. α is 0 on a disengaged tick.
    """

    learning_rate: float = Field(0.0003, ge=0, description="Step size")
    steps_per_update: int = Field(32, ge=1, le=100_000, description="Ticks in a batch")
    trace_decay: float = Field(1.0, ge=0, le=1, description="λ")
    value_weight: float = Field(0.5, ge=0, description="Weight of the critic's squared error")
    entropy_bonus: float = Field(0.1, ge=0, description="Keeps the softmax from saturating")

    kept_changes: np.ndarray = State(description="What mechanisms added to each kept step's logits")
    kept_slopes: np.ndarray = State(np.zeros((0, 0, 0)), "How that depended on them, if it did")

    chances: np.ndarray = Scratch(fixed=True)

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.allocate(self.steps_per_update)
        self.chances = np.zeros(self.policy.n_actions)
        self.kept_changes = np.zeros((self.steps_per_update, self.policy.n_actions))

    def reserve(self, max_ticks: int) -> None:
        super().reserve(max_ticks)
        self.policy.reserve_batch(len(self.kept))
        if len(self.policy.mechanisms.slopes) and not len(self.kept_slopes):
            self.kept_slopes = np.tile(np.eye(self.policy.n_actions), (len(self.kept), 1, 1))

    def observe(self, action: int, reward: float, engaged: bool, rng: Rng) -> None:
        super().observe(action, reward, engaged, rng)
        policy, row = self.policy, self.steps % len(self.kept)  # where this step will be kept
        for j in range(policy.n_actions):
            self.kept_changes[row, j] = max(policy.logits[j] - policy.now[j], -_RULED_OUT)
            for k in range(policy.n_actions if len(policy.mechanisms.slopes) else 0):
                self.kept_slopes[row, j, k] = policy.mechanisms.slopes[self.ticks_seen - 1, j, k]

    def learn(self, future: float, last: bool, rng: Rng) -> float:
        self.keep(last)
        if self.steps % len(self.kept) == 0:
            self.find_gradient(future)
            self.climb()
        return self.error(future)

    def find_gradient(self, future: float) -> None:
        """Leave it in `policy.gradient`. `future` is the value after the batch's last step."""
        policy, rows, n = self.policy, len(self.kept), self.policy.n_actions
        policy.replay(policy.weights, self.kept_inputs)
        advantage = 0.0
        for row in range(rows - 1, -1, -1):
            discount, value = self.kept[row, 2], policy.outputs[row, n]
            advantage *= discount * self.trace_decay
            advantage += self.kept[row, 1] + discount * future - value
            future = value
            policy.errors[row, n] = 2 * self.value_weight * advantage / rows
            logits, mean = policy.outputs[row, :n], 0.0
            for k in range(n):
                logits[k] += self.kept_changes[row, k]
            numerics.softmax(logits, self.chances)
            for k in range(n):
                mean += self.chances[k] * logits[k]
            for k in range(n):  # ∂ H / ∂ logit_k = π(k) (mean logit - logit_k)
                slope = advantage * ((1.0 if k == self.kept[row, 0] else 0.0) - self.chances[k])
                slope += self.entropy_bonus * self.chances[k] * (mean - logits[k])
                policy.errors[row, k] = self.kept[row, 3] * slope / rows
            if len(policy.mechanisms.slopes):
                carry_back(policy.errors[row], self.kept_slopes[row])
        policy.propagate(self.kept_inputs)


class DQN(BatchLearning):
    """Deep Q-learning. It draws steps from a replay buffer, and lowers the mean of

        (r + γ max Q⁻(s′, ·) - Q(s, a))²

    Q⁻, the target network, is a copy of the weights that is renewed now and then.
    """

    learns_actions: ClassVar[bool] = True

    discount: float = Field(
        0.97, ge=0, le=1, description="Discount per tick, γ. Nearer 1, the mouse tends to dither"
    )
    buffer_steps: int = Field(20_000, ge=2, le=2_000_000, description="Size of the replay buffer")
    batch: int = Field(32, ge=1, le=10_000, description="Steps drawn for an update")
    steps_per_update: int = Field(4, ge=1, description="Ticks between updates")
    updates_per_target: int = Field(250, ge=1, description="Updates between copies to Q⁻")

    target_weights: np.ndarray = State(description="The weights of Q⁻")
    drawn: np.ndarray = State(description="The steps of the last batch")
    targets: np.ndarray = Scratch()
    batch_inputs: np.ndarray = Scratch(fixed=True)
    policy: QNetwork = Link()

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.allocate(self.buffer_steps)
        self.target_weights = self.policy.weights.copy()
        self.drawn, self.targets = np.zeros(self.batch, np.int64), np.zeros(self.batch)

    def reserve(self, max_ticks: int) -> None:
        super().reserve(max_ticks)
        self.policy.reserve_batch(self.batch)
        self.batch_inputs = aligned_zeros((self.batch, self.policy.n_inputs))

    def expectation(self, action: int) -> float:
        return float(self.policy.action_values[action])

    def learn(self, future: float, last: bool, rng: Rng) -> float:
        self.keep(last)
        if self.steps % self.steps_per_update == 0 and self.steps > len(self.drawn):
            held = min(self.steps, len(self.kept))
            for i in range(len(self.drawn)):  # any but the newest, whose next step is not kept yet
                self.drawn[i] = self.steps - 2 - math.floor(rng.random() * (held - 1))
            self.find_gradient()
            self.climb()
            if self.updates % self.updates_per_target == 0:
                numerics.add_scaled(self.target_weights, 0.0, self.policy.weights, 1.0)
        return self.error(future)

    def gather(self, ahead: int) -> None:
        for i in range(len(self.drawn)):
            row = (self.drawn[i] + ahead) % len(self.kept)
            for j in range(self.before.size):
                self.batch_inputs[i, j] = self.kept_inputs[row, j]

    def find_gradient(self) -> None:
        """Leave in `policy.gradient` the way down the loss on the `drawn` steps."""
        policy, rows = self.policy, len(self.drawn)
        self.gather(1)
        policy.replay(self.target_weights, self.batch_inputs)
        for i in range(rows):
            step = self.kept[self.drawn[i] % len(self.kept)]
            self.targets[i] = step[1] + step[2] * policy.outputs[i, : policy.n_actions].max()
        self.gather(0)
        policy.replay(policy.weights, self.batch_inputs)
        for i in range(rows):
            action = int(self.kept[self.drawn[i] % len(self.kept), 0])
            policy.errors[i, :] = 0
            policy.errors[i, action] = 2 * (self.targets[i] - policy.outputs[i, action]) / rows
        policy.propagate(self.batch_inputs)
