"""The door to any torch network."""

import contextlib
import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, field_validator

from mousesim.components.base import GLOBAL_GENERATORS, Outcome, Rng, Scratch, State
from mousesim.components.policy import NetworkPolicy

if TYPE_CHECKING:
    from torch import nn


class TorchPolicy(NetworkPolicy):
    """Any `nn.Module` as the policy, trained through autograd. It runs on the Python engine.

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
    live_memory: Any = Scratch()
    past_logits: Any = Scratch()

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

    def trained(self) -> list["nn.Parameter"]:
        """The parameters that learn."""
        return [parameter for parameter in self.network.parameters() if parameter.requires_grad]

    def start_trial(self, rng: Rng) -> None:
        import torch

        super().start_trial(rng)
        self.past_logits = []
        kept = self.memory if self.keep_memory else None
        self.live_memory = _each(kept, torch.tensor)

    def forward(self, inputs: np.ndarray, rng: Rng) -> None:
        import torch

        x = torch.tensor(inputs, dtype=torch.float32)[None]
        with _torch_stream(rng), torch.enable_grad():
            if self.recurrent:
                logits, self.live_memory = self.network(x, self.live_memory)
            else:
                logits = self.network(x)
            if not isinstance(logits, torch.Tensor) or logits.numel() != self.n_actions:
                raise ValueError(
                    f"the module must return {self.n_actions} logits "
                    "(and, with recurrent=True, its memory)"
                )
            self.past_logits.append(logits.reshape(-1))
        self.logits[:] = self.past_logits[-1].detach().numpy()

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        self.memory = _each(self.live_memory, lambda tensor: tensor.detach().numpy().copy())
        self.live_memory = None

    def backward(self, errors: np.ndarray) -> None:
        import torch

        if self.weights.size:
            parts = torch.autograd.grad(
                self.past_logits, self.trained(), list(torch.tensor(errors)), materialize_grads=True
            )
            self.gradient[:] = torch.cat([part.reshape(-1) for part in parts]).numpy()
        self.past_logits = []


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
