"""The door to any torch network."""

import contextlib
import copy
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field, field_validator

from mousesim.components.base import (
    GLOBAL_GENERATORS,
    Declared,
    Outcome,
    Rng,
    Scratch,
    State,
    aligned_zeros,
)
from mousesim.components.policy import NetworkPolicy
from mousesim.components.torch_stacks import Layer, layers_of
from mousesim.numerics import stacks

if TYPE_CHECKING:
    from torch import nn


class TorchPolicy(NetworkPolicy):
    """Any `nn.Module` as the policy, trained by its gradient.

    A plain stack of linear layers and usual activations runs compiled, and any other module runs in
    torch. Either way `network` is this mouse's module, and holds the weights that it has learned.

    Subclass it and override `build`, or pass `module=` in Python. The module gets a float32
    tensor of shape (1, inputs) and returns the logits. A recurrent one is called as
    `module(inputs, memory)` and returns `(logits, memory)`; `memory` is a tensor or a tuple of
    tensors, and None at first. Gradients flow back to the start of the trial.
    """

    module: Any = Field(None, description="The network; each mouse gets a copy (Python only)")
    recurrent: bool = Field(False, description="Whether the module takes and returns a memory")
    keep_memory: bool = Field(False, description="Whether memory lasts from trial to trial")

    memory: Any = State(None, "The recurrent state at the end of the last trial")
    buffers: Any = State(None, "The module's buffers, such as running means")
    network: Any = Scratch()
    runner: Any = Scratch()

    @field_validator("module")
    @classmethod
    def _is_module(cls, module: Any) -> Any:
        if module is not None and not hasattr(module, "named_parameters"):
            raise ValueError("must be a torch.nn.Module; in YAML, name a subclass that has `build`")
        return module

    def build(self, n_inputs: int, n_actions: int) -> "nn.Module":
        """A new network. torch's random numbers come from this mouse's own stream."""
        from torch import nn

        if self.module is not None:
            return copy.deepcopy(self.module)
        return nn.Sequential(nn.Linear(n_inputs, 64), nn.Tanh(), nn.Linear(64, n_actions))

    def setup(self, rng: Rng) -> None:
        import torch

        super().setup(rng)
        with _torch_stream(rng):
            self.network = self.build(self.n_inputs, self.n_actions).float()
        if self.module is not None and type(self).build is TorchPolicy.build:
            self.module = self.network
        self.allocate(sum(parameter.numel() for parameter in self.trained()))
        flat = [parameter.detach().reshape(-1) for parameter in self.trained()]
        self.weights[:] = torch.cat([torch.empty(0), *flat]).numpy()
        self.buffers = tuple(buffer.numpy() for buffer in self.network.buffers())
        self.reserve(0)

    def reserve(self, max_ticks: int) -> None:
        """Make the module read `weights` and `buffers` themselves, even in a copy of the mouse."""
        import torch

        super().reserve(max_ticks)
        start = 0
        for parameter in self.trained():
            view = torch.from_numpy(self.weights[start : start + parameter.numel()])
            parameter.data = view.view_as(parameter)
            start += parameter.numel()
        for buffer, values in zip(self.network.buffers(), self.buffers, strict=True):
            buffer.data = torch.from_numpy(values)
        layers = None if self.recurrent or not max_ticks else layers_of(self.network)
        widths = [(layer.linear.in_features, layer.linear.out_features) for layer in layers or ()]
        if layers and [self.n_inputs, *(n for _, n in widths)] == [
            *(n for n, _ in widths),
            self.n_actions,
        ]:
            self.runner = _Stack.of(layers, self.trained(), max_ticks)
        else:
            self.runner = _Autograd(own=types.SimpleNamespace(policy=self, memory=None, logits=[]))

    def trained(self) -> list["nn.Parameter"]:
        """The parameters that learn."""
        return [parameter for parameter in self.network.parameters() if parameter.requires_grad]

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.runner.begin(self.weights)

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        self.runner.think(self.weights, inputs, self.logits, rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.runner.finish()

    def backward(self, errors: np.ndarray) -> None:
        self.runner.differentiate(errors, self.gradient)


class _Stack(Declared):
    """Runs a plain stack without torch, on a copy of the weights in the order that suits it."""

    plan: np.ndarray
    settings: np.ndarray
    places: np.ndarray  # of the policy's weights among its own
    own: np.ndarray = Scratch()
    own_gradient: np.ndarray = Scratch()
    copied: np.ndarray = Scratch()  # the policy's weights, as they were then
    sheets: np.ndarray = Scratch()
    ticks: int = Scratch(0)
    tick: int = Scratch(0)

    @classmethod
    def of(cls, layers: list[Layer], trained: list[Any], ticks: int) -> "_Stack":
        plan, places, start = [], {}, 0
        own = aligned_zeros(sum((one.in_features + 1) * one.out_features for one, *_ in layers) + 1)
        for i, (linear, activation, _) in enumerate(layers, 1):
            width, n = linear.weight.shape
            flat = start + np.arange(n * width)
            matrix = flat.reshape(width, n) if i == len(layers) else flat.reshape(n, width).T
            for tensor, at in [
                (linear.weight, matrix),
                (linear.bias, matrix.max() + 1 + np.arange(width)),
            ]:
                if tensor is not None:
                    own[at], places[id(tensor)] = tensor.detach().numpy(), at.ravel()
            plan.append((start, n, width, activation))
            start += (n + 1) * width
        spots = [places.get(id(one), np.full(one.numel(), start)) for one in trained]  # or a spare
        return cls(
            plan=np.array(plan),
            settings=np.array([layer.setting for layer in layers]),
            places=np.concatenate([np.zeros(0, int), *spots]),
            own=own,
            own_gradient=aligned_zeros(own.size),
            copied=aligned_zeros(sum(map(len, spots))),
            sheets=aligned_zeros((3, ticks * (plan[0][1] + sum(row[2] for row in plan)))),
            ticks=ticks,
        )

    def begin(self, weights: np.ndarray) -> None:
        self.tick = 0
        stacks.spread(weights, self.places, self.copied, self.own)

    def think(self, weights: np.ndarray, inputs: np.ndarray, logits: np.ndarray, rng: Rng) -> None:
        rng.random()  # as torch's seed takes one, so that the actions are drawn alike
        if stacks.differ(weights, self.copied):
            stacks.spread(weights, self.places, self.copied, self.own)
        stacks.stack_forward(
            self.own, self.plan, self.settings, self.sheets, self.ticks, self.tick, inputs, logits
        )
        self.tick += 1

    def finish(self) -> None: ...

    def differentiate(self, errors: np.ndarray, gradient: np.ndarray) -> None:
        stacks.stack_backward(
            self.own, self.plan, self.sheets, self.ticks, errors, self.own_gradient
        )
        stacks.gather(gradient, self.places, self.own_gradient)


class _Autograd(Declared):
    """Runs any module, in torch."""

    in_python: ClassVar[str] = (
        "TorchPolicy cannot be compiled: its module is no plain stack of linear layers and usual "
        "activations"
    )

    own: Any  # the policy, the memory as it is now, and each tick's logits

    def begin(self, weights: np.ndarray) -> None:
        import torch

        policy = self.own.policy
        self.own.logits = []
        self.own.memory = _each(policy.memory if policy.keep_memory else None, torch.tensor)

    def think(self, weights: np.ndarray, inputs: np.ndarray, logits: np.ndarray, rng: Rng) -> None:
        import torch

        own, x = self.own, torch.tensor(inputs, dtype=torch.float32)[None]
        with _torch_stream(rng), torch.enable_grad():
            if own.policy.recurrent:
                found, own.memory = own.policy.network(x, own.memory)
            else:
                found = own.policy.network(x)
            if not isinstance(found, torch.Tensor) or found.numel() != len(logits):
                raise ValueError(
                    f"the module must return {len(logits)} logits "
                    "(and, with recurrent=True, its memory)"
                )
            own.logits.append(found.reshape(-1))
        logits[:] = own.logits[-1].detach().numpy()

    def finish(self) -> None:
        own = self.own
        own.policy.memory = _each(own.memory, lambda tensor: tensor.detach().numpy().copy())
        own.memory = None

    def differentiate(self, errors: np.ndarray, gradient: np.ndarray) -> None:
        import torch

        if gradient.size:
            parts = torch.autograd.grad(
                self.own.logits,
                self.own.policy.trained(),
                list(torch.tensor(errors)),
                materialize_grads=True,
            )
            gradient[:] = torch.cat([part.reshape(-1) for part in parts]).numpy()
        self.own.logits = []


def _each(memory: Any, convert: Any) -> Any:
    if isinstance(memory, tuple | list):
        return tuple(_each(part, convert) for part in memory)
    return None if memory is None else convert(memory)


@contextlib.contextmanager
def _torch_stream(rng: Rng) -> Iterator[None]:
    """Seed torch from `rng`, for initial weights and dropout, and restore it afterwards."""
    import torch

    with GLOBAL_GENERATORS:
        before = torch.default_generator.get_state()
        torch.default_generator.manual_seed(rng.bit_generator.random_raw())
        try:
            yield
        finally:
            torch.default_generator.set_state(before)
