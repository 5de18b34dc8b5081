"""A policy with any number of hidden layers, and an estimate of value."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from mousesim import numerics
from mousesim.components.base import Rng, Scratch, State, aligned_zeros, with_rows
from mousesim.components.policy import NetworkPolicy, disturb, sequential

if TYPE_CHECKING:
    from torch import nn

MAX_WEIGHTS = 20_000_000
_ROWS = 64  # of a batch, at least


class DeepPolicy(NetworkPolicy):
    """A stack of equal hidden layers, read out as logits and as the state's value, V.

    The value is read from the same stack (`shared`), or from a second one (`separate`).
    Weights start as in `torch.nn.Linear`, except that the value's read-out starts at zero.
    """

    layers: int = Field(2, ge=0, le=16, description="Number of hidden layers; 0 is linear")
    units: int = Field(64, ge=1, le=4096, description="Units in each")
    activation: Literal["tanh", "relu"] = Field("tanh", description="The nonlinearity")
    value_head: Literal["shared", "separate", "none"] = Field(
        "shared", description="Where the value comes from"
    )

    hidden: np.ndarray = State(description="Activity, layer by layer; a separate stack's is last")
    value: float = State(0.0, "The value of this tick's inputs")
    depth: int = Scratch(0, fixed=True)
    width: int = Scratch(0, fixed=True)
    stacks: int = Scratch(1, fixed=True)
    perturbed: bool = Scratch(False, "Whether the next two apply; interventions set all three")
    unit_gain: np.ndarray = Scratch(description="0 for a silenced unit, and otherwise 1")
    unit_noise: np.ndarray = Scratch(description="SD of the noise added to each unit")
    ticks_seen: int = Scratch(0)
    past_inputs: np.ndarray = Scratch(fixed=True)
    now: np.ndarray = Scratch(description="This tick's logits and value", fixed=True)
    outputs: np.ndarray = Scratch(description="The same for each row of a batch", fixed=True)
    errors: np.ndarray = Scratch(description="The objective's derivative by each", fixed=True)
    head_errors: np.ndarray = Scratch()
    activity: np.ndarray = Scratch(description="Layers × rows × units")
    flow: np.ndarray = Scratch(description="Errors on their way down, in two alternating sheets")

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.depth, self.stacks = self.layers, 2 if self.value_head == "separate" else 1
        self.width = self.units if self.layers else self.n_inputs
        size = self.start(self.stacks - 1, self.depth)
        size += (self.width + 1) * self.heads(self.stacks - 1)
        if size > MAX_WEIGHTS:
            raise ValueError(f"the network has {size:,} weights, and may have {MAX_WEIGHTS:,}")
        self.allocate(size)
        for stack in range(self.stacks):
            for matrix, bias in self.matrices(stack):
                for part in (matrix, bias):
                    part[...] = rng.uniform(-1, 1, part.shape) / np.sqrt(matrix.shape[1])
        if self.value_head != "none":
            matrix[-1], bias[-1] = 0, 0
        count = self.stacks * self.layers * self.units
        self.hidden, self.now = aligned_zeros(count), np.zeros(self.n_actions + 1)
        self.unit_gain, self.unit_noise = np.ones(count), np.zeros(count)

    def reserve(self, max_ticks: int) -> None:
        super().reserve(max_ticks)
        self.past_inputs = with_rows(self.past_inputs, max_ticks, self.n_inputs)
        self.reserve_batch(_ROWS)

    def reserve_batch(self, rows: int) -> None:
        """Make room to `replay` this many rows. For a learning rule's `reserve`."""
        if self.outputs is None or len(self.outputs) < rows:
            self.outputs = np.zeros((rows, self.n_actions + 1))
            self.errors = aligned_zeros(self.outputs.shape)
            self.head_errors = aligned_zeros(self.outputs.size)
            self.activity = aligned_zeros((self.stacks * self.depth, rows, self.width))
            self.flow = aligned_zeros((2, rows, self.width))

    def heads(self, stack: int) -> int:
        """The number of outputs of a stack."""
        return 1 if stack else self.n_actions + (1 if self.value_head == "shared" else 0)

    def start(self, stack: int, layer: int) -> int:
        """The position in `weights` of a hidden layer, or of the read-out after the last."""
        first, later = (self.n_inputs + 1) * self.width, (self.width + 1) * self.width
        hidden = first + (self.depth - 1) * later if self.depth else 0
        before = hidden + (self.width + 1) * self.heads(0) if stack else 0
        return before + (first + (layer - 1) * later if layer else 0)

    def nonlinearity(self) -> int:
        return numerics.RELU if self.activation == "relu" else numerics.TANH

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.ticks_seen = 0

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        seen = self.past_inputs[self.ticks_seen]
        for i in range(self.n_inputs):
            seen[i] = inputs[i]
        self.ticks_seen += 1
        for stack in range(self.stacks):
            below = seen
            for layer in range(self.depth):
                first = (stack * self.depth + layer) * self.width
                here = self.hidden[first : first + self.width]
                numerics.dense(
                    self.weights, self.start(stack, layer), below, self.nonlinearity(), here
                )
                if self.perturbed:
                    disturb(here, self.unit_gain[first:], self.unit_noise[first:], rng)
                below = here
            self.read_out(self.weights, stack, below, self.now)
        for k in range(self.n_actions):
            self.logits[k] = self.now[k]
        self.value = float(self.now[self.n_actions])

    def read_out(self, weights: np.ndarray, stack: int, top: np.ndarray, row: np.ndarray) -> None:
        first = stack * self.n_actions
        numerics.readout(
            weights, self.start(stack, self.depth), top, row[first : first + self.heads(stack)]
        )

    def replay(self, weights: np.ndarray, inputs: np.ndarray) -> None:
        """Write `outputs` for each row of `inputs`. Silenced units stay so; noise is left out."""
        for stack in range(self.stacks):
            for row in range(len(inputs)):
                below = inputs[row]
                for layer in range(self.depth):
                    level = stack * self.depth + layer
                    here = self.activity[level, row]
                    numerics.dense(
                        weights, self.start(stack, layer), below, self.nonlinearity(), here
                    )
                    if self.perturbed:
                        for j in range(self.width):
                            here[j] *= self.unit_gain[level * self.width + j]
                    below = here
                self.read_out(weights, stack, below, self.outputs[row])

    def propagate(self, inputs: np.ndarray) -> None:
        """Write `gradient`, once these `inputs` have been replayed and `errors` filled in."""
        rows, kind = len(inputs), self.nonlinearity()
        for stack in range(self.stacks):
            heads, base = self.heads(stack), stack * self.depth
            errors = self.head_errors[: rows * heads].reshape(rows, heads)
            for row in range(rows):
                for k in range(heads):
                    errors[row, k] = self.errors[row, stack * self.n_actions + k]
            here = self.activity[base + self.depth - 1][:rows] if self.depth else inputs
            flow, spare = self.flow[0][:rows], self.flow[1][:rows]
            numerics.readout_backward(
                self.weights, self.start(stack, self.depth), here, errors, self.gradient, flow
            )
            for layer in range(self.depth - 1, -1, -1):
                if self.perturbed:
                    for row in range(rows):
                        for j in range(self.width):
                            flow[row, j] *= self.unit_gain[(base + layer) * self.width + j]
                start = self.start(stack, layer)
                below = self.activity[base + layer - 1][:rows] if layer else inputs
                numerics.dense_backward(start, below, kind, here, flow, self.gradient)
                if layer:
                    numerics.dense_input_errors(self.weights, start, kind, here, flow, spare)
                here, flow, spare = below, spare, flow

    def backward(self, errors: np.ndarray) -> None:
        """For `Reinforce`, a batch of rows at a time."""
        total = np.zeros(self.weights.size, np.float32)
        for first in range(0, len(errors), len(self.outputs)):
            inputs = self.past_inputs[first : min(first + len(self.outputs), len(errors))]
            self.replay(self.weights, inputs)
            for row in range(len(inputs)):
                self.errors[row, self.n_actions] = 0
                for k in range(self.n_actions):
                    self.errors[row, k] = errors[first + row, k]
            self.propagate(inputs)
            numerics.add_scaled(total, 1.0, self.gradient, 1.0)
        numerics.add_scaled(self.gradient, 0.0, total, 1.0)

    def matrices(self, stack: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's weights (outputs × inputs) and biases, as views of `weights`."""
        found = []
        for layer in range(self.depth):
            inputs = self.width if layer else self.n_inputs
            block = self.weights[self.start(stack, layer) :][: (inputs + 1) * self.width]
            found.append((block[: -self.width].reshape(inputs, -1).T, block[-self.width :]))
        heads = self.heads(stack)
        block = self.weights[self.start(stack, self.depth) :][: (self.width + 1) * heads]
        return [*found, (block[:-heads].reshape(heads, -1), block[-heads:])]

    def to_torch(self, stack: int = 0) -> "nn.Sequential":
        """A copy of a stack. A shared value is the last of its outputs."""
        return sequential(self.matrices(stack), self.activation)
