"""Policies that hold a value for each action, and mostly take the best."""

import math
from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from mousesim import numerics
from mousesim.components.base import Outcome, Rng, State
from mousesim.components.deep_policy import MAX_WEIGHTS, DeepPolicy
from mousesim.components.policy import LogitPolicy


class GreedyPolicy(LogitPolicy):
    """Takes an action of the highest value or, with probability ε, any action.

    ε falls in a straight line from 1 to `epsilon` over the first `exploration_trials`.
    Mechanisms act on a copy of the values, `logits`, which decides the choice and nothing else.
    """

    epsilon: float = Field(0.1, ge=0, le=1, description="Final probability of a random action")
    exploration_trials: int = Field(500, ge=0, description="Trials over which ε falls")

    action_values: np.ndarray = State(description="Q of each action", fixed=True)
    value: float = State(0.0, "The highest of the action values")
    trials: int = State(0, "Trials so far")

    @abstractmethod
    def evaluate(self, inputs: np.ndarray, rng: Rng) -> None:
        """Write `action_values`."""

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.action_values = np.zeros(self.n_actions)

    def act(self, inputs: np.ndarray, rng: Rng) -> int:
        self.evaluate(inputs, rng)
        self.value = float(self.action_values.max())
        if not math.isfinite(self.value):
            raise ValueError("the action values are not finite; try a lower learning rate")
        for k in range(self.n_actions):
            self.logits[k] = self.action_values[k]
        self.mechanisms.apply(self.logits)
        epsilon, ties, highest = self.epsilon, 0, float(self.logits.max())
        if self.trials < self.exploration_trials:
            epsilon += (1 - epsilon) * (1 - self.trials / self.exploration_trials)
        for k in range(self.n_actions):
            ties += 1 if self.logits[k] == highest else 0
        for k in range(self.n_actions):
            best = (1 - epsilon) / ties if self.logits[k] == highest else 0.0
            self.probabilities[k] = best + epsilon / self.n_actions
        return numerics.sample(self.probabilities, rng.random())

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.trials += 1


class QTable(GreedyPolicy):
    """A table of action values, with a row for each cell of a grid over the inputs.

    Each of the three lists has an entry for each input, or one for all. Inputs beyond the grid
    fall in its outer cells.
    """

    bins: list[int] = Field([11], min_length=1, description="Cells along each input")
    low: list[float] = Field([-1.0], min_length=1, description="Where the grid begins")
    high: list[float] = Field([1.0], min_length=1, description="Where it ends")

    table: np.ndarray = State(description="Cells × actions; the last input varies fastest")
    grid: np.ndarray = State(description="For each input: cells, low, and cells a unit")

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        if {len(self.bins), len(self.low), len(self.high)} - {1, self.n_inputs}:
            raise ValueError(f"bins, low and high take 1 or {self.n_inputs} entries, one an input")
        given = self.bins, self.low, self.high
        bins, low, high = (np.broadcast_to(np.array(v, float), self.n_inputs) for v in given)
        if (bins < 1).any() or (low >= high).any():
            raise ValueError("bins must be at least 1, and low below high")
        if bins.prod() * self.n_actions > MAX_WEIGHTS:
            raise ValueError(f"the table may have {MAX_WEIGHTS:,} entries; use fewer bins")
        self.grid = np.column_stack([bins, low, bins / (high - low)])
        self.table = np.zeros((int(bins.prod()), self.n_actions))

    def cell(self, inputs: np.ndarray) -> int:
        """The row of `table` for these inputs."""
        row = 0
        for i in range(self.n_inputs):
            place = (inputs[i] - self.grid[i, 1]) * self.grid[i, 2]
            row = row * int(self.grid[i, 0]) + int(min(max(place, 0.0), self.grid[i, 0] - 1))
        return row

    def evaluate(self, inputs: np.ndarray, rng: Rng) -> None:
        row = self.cell(inputs)
        for k in range(self.n_actions):
            self.action_values[k] = self.table[row, k]


class QNetwork(GreedyPolicy, DeepPolicy):
    """A `DeepPolicy` whose outputs are action values."""

    value_head: Literal["none"] = Field("none", description="The value is the best action's")

    def evaluate(self, inputs: np.ndarray, rng: Rng) -> None:
        self.forward(inputs, rng)
        for k in range(self.n_actions):
            self.action_values[k] = self.logits[k]
