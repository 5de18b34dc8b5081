"""Two small networks that give a trial's chances: one of each choice, one of each bin of time."""

import copy
import dataclasses
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mousesim.fitting.simulator import BINS
from mousesim.fitting.survey import Survey

FLOORS = 0.0015, 0.02
"""The shares of choices and of times that are taken as random, so that none is impossible."""

_WIDE, _NARROW = 64, 32
_MOST_VALUES = 150_000_000  # of all the examples' inputs, which bounds the memory
_BATCH, _PIECE = 1024, 2048
_RATES = 0.008, 0.025
_FARTHEST = 8.0  # SDs; an input beyond what was simulated is cut there


class Examples(NamedTuple):
    """`inputs` are the parameters' shares, levels, state and history. A bin may be -1."""

    inputs: np.ndarray
    choices: np.ndarray
    bins: np.ndarray

    def of_rows(self, rows: np.ndarray) -> "Examples":
        return self if rows.all() else Examples(*(own[rows] for own in self))

    def pieces(self) -> Iterator[tuple[torch.Tensor, ...]]:
        """As tensors that are small enough for the processor's cache."""
        for start in range(0, len(self.choices), _PIECE):
            yield tuple(torch.from_numpy(own[start : start + _PIECE]) for own in self)


def _linear(inputs: int, outputs: int, rng: np.random.Generator, scale: float = 1.0) -> nn.Linear:
    layer = nn.utils.skip_init(nn.Linear, inputs, outputs)
    weights = rng.normal(0, scale / math.sqrt(inputs), (outputs, inputs))
    layer.load_state_dict({"weight": torch.from_numpy(weights), "bias": torch.zeros(outputs)})
    return layer


class Head(nn.Module):
    """Its second layer multiplies, since a parameter mostly scales the effect of something."""

    def __init__(self, inputs: int, classes: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.first, self.direct = (
            _linear(inputs, _WIDE, rng, 0.5),
            _linear(inputs, _NARROW, rng, 0.5),
        )
        self.second = _linear(_WIDE, 2 * _NARROW, rng, 0.5)
        self.last = _linear(_NARROW, classes, rng, 0.1)

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits, and the units that they are read from."""
        plain, gain = self.second(functional.silu(self.first(inputs))).chunk(2, 1)
        units = torch.addcmul(functional.silu(plain), gain, self.direct(inputs))
        return self.last(units), units

    def learn(
        self, batch: Callable[[Any], Any], rows: Any, steps: int, rate: float, rng: Any
    ) -> None:
        """`batch` gives the inputs and the classes of some of the `rows`."""
        optimiser = torch.optim.AdamW(
            self.parameters(), rate, (0.9, 0.99), weight_decay=0.01, fused=True
        )
        for step in range(steps if len(rows) else 0):
            share = (step + 1) / steps
            optimiser.param_groups[0]["lr"] = rate * min(20 * share, 1.001 - share)
            inputs, classes = batch(torch.from_numpy(rows[rng.integers(len(rows), size=_BATCH)]))
            optimiser.zero_grad()
            functional.cross_entropy(self(inputs)[0], classes).backward()
            optimiser.step()


class StandIn(nn.Module):
    """The chances of left, none and right; and, given the choice, of each bin of time."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, survey: Survey, inputs: int, bins: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.survey = survey
        self.heads = nn.ModuleList([Head(inputs, 3, rng), Head(inputs + 1, bins, rng)])
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def given(self, head: int, inputs: torch.Tensor, choices: torch.Tensor) -> torch.Tensor:
        scaled = ((inputs - self.mean) * self.scale).clamp(-_FARTHEST, _FARTHEST)
        return torch.cat([scaled, choices[:, None].float()], 1) if head else scaled

    def forward(self, head: int, inputs: torch.Tensor, choices: torch.Tensor) -> Any:
        """Each trial's chances, and the units that they are read from."""
        logits, units = self.heads[head](self.given(head, inputs, choices))
        return logits.softmax(1), units

    def log_chances(self, head: int, ended: Examples, slopes: slice | None = None) -> np.ndarray:
        """Of what happened on each trial, or their `slopes` by some inputs. 0 for no time."""
        found = []
        for inputs, choices, bins in ended.pieces():
            chances = self(head, inputs.requires_grad_(bool(slopes)), choices)[0]
            own = chances.gather(1, (bins.clamp(0) if head else choices + 1)[:, None])[:, 0]
            floor = FLOORS[head] * min(BINS / chances.shape[1], 1)
            logs = (own * (1 - floor) + floor / chances.shape[1]).log()
            logs = logs * (bins >= 0) if head else logs
            found.append(
                torch.autograd.grad(logs.sum(), inputs)[0][:, slopes].clone() if slopes else logs
            )
        return torch.cat(found).numpy()

    def raw_chances(self, head: int, ended: Examples) -> list[np.ndarray]:
        """What `forward` gives, for any number of trials."""
        pieces = (self(head, inputs, choices) for inputs, choices, _ in ended.pieces())
        return [torch.cat(own).numpy() for own in zip(*pieces, strict=True)]

    def chances(self, head: int, ended: Examples) -> tuple[np.ndarray, np.ndarray]:
        """The same, with times in the filter's bins."""
        chances, units = self.raw_chances(head, ended)
        places = np.linspace(0, BINS - 1, chances.shape[1])[:, None]
        return chances @ (1 - np.abs(places - np.arange(BINS))).clip(0) if head else chances, units

    def taught(
        self, examples: Examples, steps: int, rate: float, rngs: Any, each: Any
    ) -> "StandIn":
        """A copy that has learned. `each` is a `map`, which may work on both heads at once."""
        new, (inputs, choices, bins) = copy.deepcopy(self), map(torch.from_numpy, examples)

        def teach(head: int) -> None:
            def batch(rows: torch.Tensor) -> Any:
                own = choices[rows].long()
                classes = bins[rows].long() if head else own + 1
                return new.given(head, inputs.index_select(0, rows), own), classes

            rows = np.flatnonzero((examples.bins >= 0) | (not head))
            own: Any = new.heads[head]
            own.learn(batch, rows, steps, rate * _RATES[head], rngs[head])

        new.requires_grad_(True)
        list(each(teach, (0, 1)))
        new.zero_grad()
        return new.requires_grad_(False)

    def scale_to(self, inputs: np.ndarray) -> None:
        sample = inputs[:: len(inputs) // 200_000 + 1].astype(float)
        spread = sample.std(0)
        self.mean[:] = torch.from_numpy(sample.mean(0))
        self.scale[:] = torch.from_numpy(np.divide(1, spread, 0 * spread, where=spread > 1e-12))

    def as_bytes(self) -> bytes:
        arrays: Any = {name: values.numpy() for name, values in self.state_dict().items()}
        np.savez(file := io.BytesIO(), survey=json.dumps(dataclasses.asdict(self.survey)), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "StandIn":
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        survey = Survey.read(json.loads(str(arrays.pop("survey"))))
        sizes = len(arrays["mean"]), len(arrays["heads.1.last.bias"])
        found = cls(survey, *sizes, np.random.default_rng(0))
        found.load_state_dict({name: torch.from_numpy(x) for name, x in arrays.items()})
        return found.requires_grad_(False)


def joined(parts: Iterable[Examples], most: int) -> Examples:
    """Up to `most` rows. It holds only one part at a time beside the whole."""
    whole, at = None, 0
    for part in parts:
        most = min(most, _MOST_VALUES // part.inputs.shape[1])
        whole = whole or Examples(*(np.empty((most, *x.shape[1:]), x.dtype) for x in part))
        count = min(len(part.choices), most - at)
        for target, source in zip(whole, part, strict=True):
            target[at : at + count] = source[:count]
        at += count
    assert whole
    return Examples(*(own[:at] for own in whole))
