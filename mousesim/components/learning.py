"""Learning rules change the policy's weights."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from mousesim import numerics
from mousesim.components.base import (
    Component,
    Link,
    Outcome,
    Rng,
    Scratch,
    State,
    aligned_zeros,
    with_rows,
)
from mousesim.components.policy import NetworkPolicy


class LearningRule(Component):
    """Sees every action and reward, and learns in `observe` or in `end_trial`."""

    policy_inputs: np.ndarray = Scratch(description="What the policy got on this tick", fixed=True)

    def observe(self, action: int, reward: float, engaged: bool, rng: Rng) -> None:
        """Called at the end of each tick, with the action taken and the reward that followed."""

    def last_tick(self, rng: Rng) -> None:
        """Called after `observe` on a trial's last tick, before that tick is recorded."""


class NoLearning(LearningRule):
    """Leaves the policy as it is."""


class Reinforce(LearningRule):
    """The policy gradient with discounted returns, applied once after each trial.

        G_t = Σ_{k ≥ t} γ^(k - t) r_k          g = Σ_t α_t [G_t ∇ log π(a_t | s_t) + b ∇ H_t]

    H is the entropy of π, and b is `entropy_bonus`.
    Plain ascent adds `learning_rate` × g to the weights; Adam rescales g first.
    Disengaged ticks (α = 0) count in the discounting, and earn no gradient.
    """

    learning_rate: float = Field(0.001, ge=0, description="Step size, η")
    discount: float = Field(0.99, ge=0, le=1, description="Discount per tick, γ")
    optimiser: Literal["adam", "ascent"] = Field("adam", description="Adam, or plain ascent")
    average: bool = Field(True, description="Whether g is divided by the number of engaged ticks")
    entropy_bonus: float = Field(0.0, ge=0, description="Keeps the softmax from saturating")
    weight_decay: float = Field(0.0, ge=0, le=1, description="Share of a weight lost each trial")
    settling_trials: float | None = Field(
        None, gt=0, description="After n trials, step and decay are divided by 1 + (n / this)²"
    )

    updates: int = State(0, "Number of steps so far")
    mean_gradient: np.ndarray = State(description="Adam's running mean of g")
    mean_square: np.ndarray = State(description="Adam's running mean of g²")
    ticks_seen: int = Scratch(0)
    ticks_engaged: int = Scratch(0)
    actions: np.ndarray = Scratch(description="Each tick's action; -1 where disengaged")
    rewards: np.ndarray = Scratch()
    probabilities: np.ndarray = Scratch(fixed=True)
    errors: np.ndarray = Scratch(fixed=True)
    policy: NetworkPolicy = Link()

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.mean_gradient = aligned_zeros(self.policy.weights.size)
        self.mean_square = aligned_zeros(self.policy.weights.size)

    def reserve(self, max_ticks: int) -> None:
        super().reserve(max_ticks)
        n_actions = self.policy.n_actions
        self.actions = with_rows(self.actions, max_ticks, dtype=np.int64)
        self.rewards = with_rows(self.rewards, max_ticks, dtype=np.float64)
        self.probabilities = with_rows(self.probabilities, max_ticks, n_actions, dtype=np.float64)
        self.errors = with_rows(self.errors, max_ticks, n_actions)

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.ticks_seen = 0
        self.ticks_engaged = 0

    def observe(self, action: int, reward: float, engaged: bool, rng: Rng) -> None:
        super().observe(action, reward, engaged, rng)
        t = self.ticks_seen
        self.actions[t] = action if engaged else -1
        self.rewards[t] = reward
        for k in range(self.policy.n_actions):
            self.probabilities[t, k] = self.policy.probabilities[k]
        self.ticks_seen += 1
        self.ticks_engaged += 1 if engaged else 0

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.find_gradient()
        self.before_step()
        self.apply_gradient()

    def before_step(self) -> None:
        """Called once g is known, while the weights are still those that gave it."""

    def find_gradient(self) -> None:
        """Leave g in `policy.gradient`."""
        scale = 1 / max(self.ticks_engaged, 1) if self.average else 1.0
        future = 0.0
        for t in range(self.ticks_seen - 1, -1, -1):
            future = self.rewards[t] + self.discount * future
            action = self.actions[t]
            weight = scale * future if action >= 0 and abs(future) > 1e-15 else 0.0
            for k in range(self.policy.n_actions):  # ∂ log π(a) / ∂ logit_k = [k = a] - π(k)
                taken = 1.0 if k == action else 0.0
                self.errors[t, k] = weight * (taken - self.probabilities[t, k])
            if self.entropy_bonus > 0 and action >= 0:
                self.add_entropy(t, scale * self.entropy_bonus)
        self.policy.mechanisms.carry_back(self.errors[: self.ticks_seen])
        self.policy.backward(self.errors[: self.ticks_seen])

    def add_entropy(self, t: int, weight: float) -> None:
        """∂ H / ∂ logit_k = -π(k) log π(k) - π(k) H."""
        entropy = 0.0
        for k in range(self.policy.n_actions):
            p = float(self.probabilities[t, k])
            share = -p * math.log(p) if p > 0 else 0.0
            entropy += share
            self.errors[t, k] = float(self.errors[t, k]) + weight * share
        for k in range(self.policy.n_actions):
            p = float(self.probabilities[t, k])
            self.errors[t, k] = float(self.errors[t, k]) - weight * p * entropy

    def apply_gradient(self) -> None:
        """Move the weights up `policy.gradient`, unless the whole trial was disengaged."""
        if self.ticks_engaged == 0:
            return
        weights, gradient = self.policy.weights, self.policy.gradient
        self.updates += 1
        plasticity = 1.0
        if self.settling_trials is not None:
            age = self.updates / self.settling_trials
            plasticity = 1 / (1 + age * age)
        rate = plasticity * self.learning_rate
        if self.weight_decay > 0:
            numerics.add_scaled(weights, 1.0, weights, -plasticity * self.weight_decay)
        if self.optimiser == "adam":
            mean, square = self.mean_gradient, self.mean_square
            numerics.adam_step(weights, gradient, mean, square, self.updates, rate)
        else:
            numerics.add_scaled(weights, 1.0, gradient, rate)
