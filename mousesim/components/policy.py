"""Policies map the belief to an action."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from mousesim import numerics
from mousesim.components.base import (
    Component,
    Declared,
    Rng,
    Scratch,
    State,
    aligned_zeros,
    with_rows,
)

if TYPE_CHECKING:
    from torch import nn


def disturb(activity: np.ndarray, gains: np.ndarray, noises: np.ndarray, rng: Rng) -> None:
    """Add noise to the chosen units, and silence the chosen units."""
    for j in range(activity.size):
        noise = noises[j] * rng.standard_normal() if noises[j] > 0 else 0.0
        activity[j] = (float(activity[j]) + noise) * gains[j]


def sequential(layers: Sequence[tuple[np.ndarray, np.ndarray]], activation: str) -> "nn.Sequential":
    """A torch network with copies of these weights (outputs × inputs) and biases."""
    import torch
    from torch import nn

    modules: list[nn.Module] = []
    for matrix, bias in layers:
        linear = nn.utils.skip_init(nn.Linear, *matrix.shape[::-1])
        linear.load_state_dict({"weight": torch.from_numpy(matrix), "bias": torch.from_numpy(bias)})
        modules += [linear, nn.ReLU() if activation == "relu" else nn.Tanh()]
    return nn.Sequential(*modules[:-1])


def carry_back(errors: np.ndarray, slopes: np.ndarray) -> None:
    """The chain rule, in place. `slopes[j, k]` is how changed logit k follows the network's j."""
    changed = errors.copy()
    for j in range(len(slopes)):
        total = 0.0
        for k in range(len(slopes)):
            total += float(slopes[j, k]) * float(changed[k])
        errors[j] = total


class LogitMechanisms(Declared):
    """A policy's way to the `on_logits` of its mouse's mechanisms. This one has none."""

    slopes: np.ndarray = Scratch(np.zeros((0, 0, 0)), "For each tick; none if they only add", True)

    def apply(self, logits: np.ndarray) -> None:
        """Let each change the logits."""

    def undo(self, logits: np.ndarray) -> None:
        """Give the policy its own back, if it may build on them."""

    def carry_back(self, errors: np.ndarray) -> None:
        """Turn each tick's derivatives by the changed logits into those by the network's own."""


class Policy(Component):
    """Chooses an action on every tick."""

    n_inputs: int = State(0, "Number of inputs, from the belief; known by `setup`", fixed=True)
    n_actions: int = State(0, "Number of actions, from the plant; known by `setup`", fixed=True)

    def rest(self, inputs: np.ndarray, rng: Rng) -> None:
        """Called before the stimulus appears, with the belief's inputs at that moment."""

    def _after_tick(self) -> None:
        """Called once the tick has been recorded."""

    def _idle(self, rng: Rng) -> bool:
        """Do no more of `act` than keeps later ticks as they would be. False if it cannot."""
        return False

    @abstractmethod
    def act(self, inputs: np.ndarray, rng: Rng) -> int:
        """The action for this tick, from 0 to `n_actions` - 1."""


class LogitPolicy(Policy):
    """Base of the policies that choose by a number for each action, which mechanisms can change."""

    logits: np.ndarray = State(description="What it chose by, mechanisms included", fixed=True)
    probabilities: np.ndarray = State(description="The probability of each action", fixed=True)

    mechanisms: LogitMechanisms = Scratch(LogitMechanisms())

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.logits, self.probabilities = np.zeros(self.n_actions), np.zeros(self.n_actions)

    def _after_tick(self) -> None:
        super()._after_tick()
        self.mechanisms.undo(self.logits)


class SoftmaxPolicy(LogitPolicy):
    """Draws an action from the softmax of the logits that `forward` writes."""

    @abstractmethod
    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        """Write `logits`."""

    def act(self, inputs: np.ndarray, rng: Rng) -> int:
        self.forward(inputs, rng)
        self.mechanisms.apply(self.logits)
        numerics.softmax(self.logits, self.probabilities)
        return numerics.sample(self.probabilities, rng.random())


class NetworkPolicy(SoftmaxPolicy):
    """A softmax over logits that are differentiable in one flat array of weights."""

    weights: np.ndarray = State(description="Every weight and bias, end to end (float32)")
    gradient: np.ndarray = State(description="The last gradient, in the order of `weights`")

    def allocate(self, n_weights: int) -> None:
        """Create the arrays above, with weights of zero. For use in `setup`."""
        self.weights, self.gradient = aligned_zeros(n_weights), aligned_zeros(n_weights)
        self.logits, self.probabilities = np.zeros(self.n_actions), np.zeros(self.n_actions)

    @abstractmethod
    def backward(self, errors: np.ndarray) -> None:
        """Write `gradient`, given the objective's derivative by each logit on each tick."""


class MLPPolicy(NetworkPolicy):
    """One hidden layer: h = f(W₁ s + b₁), π = softmax(W₂ h + b₂).

    Weights start uniform within ±1/√(inputs to the layer), as in `torch.nn.Linear`.
    """

    units: int = Field(64, ge=1, le=4096, description="Number of hidden units")
    activation: Literal["tanh", "relu"] = Field("tanh", description="The nonlinearity, f")

    hidden: np.ndarray = State(description="Activity of the hidden units")
    resting: np.ndarray = State(description="Their activity before this trial's stimulus")
    perturbed: bool = Scratch(False, "Whether the next two apply; interventions set all three")
    unit_gain: np.ndarray = Scratch(description="0 for a silenced unit, and otherwise 1")
    unit_noise: np.ndarray = Scratch(description="SD of the noise added to each unit")
    ticks_seen: int = Scratch(0)
    ticks_idle: int = Scratch(0)
    past_ticks: np.ndarray = Scratch(description="The tick of each row below")
    past_clean: np.ndarray = Scratch(description="The activity before it was perturbed")
    past_inputs: np.ndarray = Scratch(fixed=True)
    past_hidden: np.ndarray = Scratch()
    hidden_errors: np.ndarray = Scratch()

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        split = self.readout_start()
        self.allocate(split + (self.units + 1) * self.n_actions)
        self.weights[:] = rng.uniform(-1, 1, self.weights.size)
        self.weights[:split] /= np.sqrt(self.n_inputs)
        self.weights[split:] /= np.sqrt(self.units)
        self.hidden, self.resting = aligned_zeros(self.units), aligned_zeros(self.units)
        self.unit_gain, self.unit_noise = np.ones(self.units), np.zeros(self.units)

    def reserve(self, max_ticks: int) -> None:
        super().reserve(max_ticks)
        self.past_ticks = with_rows(self.past_ticks, max_ticks, dtype=np.int64)
        self.past_inputs = with_rows(self.past_inputs, max_ticks, self.n_inputs)
        self.past_hidden = with_rows(self.past_hidden, max_ticks, self.units)
        self.past_clean = with_rows(self.past_clean, max_ticks, self.units)
        self.hidden_errors = with_rows(self.hidden_errors, max_ticks, self.units)

    def readout_start(self) -> int:
        """The position in `weights` where W₂ begins."""
        return (self.n_inputs + 1) * self.units

    def nonlinearity(self) -> int:
        """`activation`, as `mousesim.numerics` names it."""
        return numerics.RELU if self.activation == "relu" else numerics.TANH

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.ticks_seen = self.ticks_idle = 0

    def _idle(self, rng: Rng) -> bool:
        if self.perturbed:
            return False
        for k in range(self.n_actions):
            self.logits[k] = 0.0
        self.mechanisms.apply(self.logits)
        rng.random()
        self.ticks_idle += 1
        return True

    def encode(self, inputs: np.ndarray, rng: Rng) -> None:
        """Write `hidden`."""
        numerics.dense(self.weights, 0, inputs, self.nonlinearity(), self.hidden)

    def perturb(self, rng: Rng) -> None:
        numerics.remember(self.hidden, self.past_clean, self.ticks_seen)
        disturb(self.hidden, self.unit_gain, self.unit_noise, rng)

    def rest(self, inputs: np.ndarray, rng: Rng) -> None:
        super().rest(inputs, rng)
        self.encode(inputs, rng)
        if self.perturbed:
            self.perturb(rng)
        numerics.add_scaled(self.resting, 0.0, self.hidden, 1.0)

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        self.encode(inputs, rng)
        if self.perturbed:
            self.perturb(rng)
        numerics.readout(self.weights, self.readout_start(), self.hidden, self.logits)
        numerics.remember(self.hidden, self.past_hidden, self.ticks_seen)
        for i in range(inputs.size):
            self.past_inputs[self.ticks_seen, i] = inputs[i]
        self.past_ticks[self.ticks_seen] = self.ticks_seen + self.ticks_idle
        self.ticks_seen += 1

    def backward(self, errors: np.ndarray) -> None:
        if self.ticks_idle:  # they have no error, and no row of activity
            for t in range(self.ticks_seen):
                for k in range(self.n_actions):
                    errors[t, k] = errors[self.past_ticks[t], k]
            errors = errors[: self.ticks_seen]
        hidden, hidden_errors = self.past_hidden[: len(errors)], self.hidden_errors[: len(errors)]
        numerics.readout_backward(
            self.weights, self.readout_start(), hidden, errors, self.gradient, hidden_errors
        )
        if self.perturbed:
            hidden = self.past_clean[: len(errors)]
            for t in range(len(errors)):
                for j in range(self.units):
                    hidden_errors[t, j] *= self.unit_gain[j]
        numerics.dense_backward(
            0, self.past_inputs, self.nonlinearity(), hidden, hidden_errors, self.gradient
        )

    def layers(self) -> list[np.ndarray]:
        """W₁, b₁, W₂ and b₂ as views of `weights`, shaped as in torch (outputs × inputs)."""
        first, second = np.split(self.weights, [self.readout_start()])
        first = first.reshape(-1, self.units)
        rows, biases = np.split(second, [-self.n_actions])
        return [first[:-1].T, first[-1], rows.reshape(-1, self.units), biases]

    def to_torch(self) -> "nn.Sequential":
        """A copy of the network, from inputs to logits."""
        layers = self.layers()
        return sequential([(layers[0], layers[1]), (layers[2], layers[3])], self.activation)

    def load_torch(self, network: "nn.Sequential") -> None:
        """Take the weights of a network with the same layers as `to_torch` gives."""
        ours = self.to_torch()
        if [repr(layer) for layer in network] != [repr(layer) for layer in ours]:
            raise ValueError(f"{type(self).__name__}.load_torch: expected {ours}, got {network}")
        for parameter, values in zip(network.parameters(), self.layers(), strict=True):
            values[...] = parameter.detach().cpu().numpy()
