"""What a network's layers do on a subject's stimuli. torch is imported when it is needed."""

import contextlib
import copy
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mousesim.simulation.mouse import Mouse
from mousesim.support.errors import InputError, suggest

OUTPUT = "output"


def _module(network: Any) -> Any:
    network = Mouse.load(network) if isinstance(network, str | Path) else network
    network = network.policy if isinstance(network, Mouse) else network
    if hasattr(network, "to_torch"):
        return network.to_torch()
    module = network if hasattr(network, "named_modules") else getattr(network, "network", None)
    if not hasattr(module, "named_modules"):
        raise InputError(f"a {type(network).__name__} is no torch module, and has none")
    return module


def _chosen(module: Any, names: Sequence[str] | None) -> dict[str, Any]:
    """By default the nonlinearities, or else the layers that have weights."""
    known = {name: part for name, part in module.named_modules() if name}
    for name in (name for name in names or () if name not in (*known, OUTPUT)):
        raise InputError(f"there is no layer {name!r}; {suggest(name, [*known, OUTPUT])}")
    if names is None:
        names = [k for k, part in known.items() if type(part).__module__.endswith(".activation")]
        names = names or [k for k, part in known.items() if list(part.parameters(False))]
        names = [*names, OUTPUT]
    return {name: known.get(name, module) for name in names}


@contextlib.contextmanager
def _listening(module: Any, layers: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Gives a dict that each call fills. A layer's second use in a call is "name#2"."""
    heard: dict[str, Any] = {}

    def hear(name: str, part: Any, inputs: Any, output: Any) -> None:
        uses = sum(key.partition("#")[0] == name for key in heard)
        first = output[0] if isinstance(output, tuple | list) else output
        heard[f"{name}#{uses + 1}" if uses else name] = first.clone()  # it may be changed in place

    with contextlib.ExitStack() as undo:
        for part in module.modules():
            undo.callback(setattr, part, "training", part.training)
        module.eval()
        for name, part in layers.items():
            undo.callback(part.register_forward_hook(functools.partial(hear, name)).remove)
        yield heard


def _tensor(module: Any, values: Any) -> Any:
    import torch

    like = next(module.parameters(), torch.zeros(0))
    if not np.isfinite(values := np.array(values)).all():
        raise InputError("the stimuli hold NaN or infinity")
    return torch.as_tensor(values).to(like.device, like.dtype)


@functools.lru_cache(maxsize=16)
def _sketch(width: int, columns: int) -> Any:
    """Adds each unit, with a random sign, to one column. Distances are kept on average."""
    rng = np.random.default_rng(0)
    signs = rng.choice(np.array([-1, 1], np.float32), width)
    return sparse.csr_array((signs, (np.arange(width), rng.permutation(width) % columns)))


def layer_activations(
    network: Any,
    stimuli: Any,
    layers: Sequence[str] | None = None,
    *,
    most: int | None = 1000,
    batch: int = 128,
) -> dict[str, np.ndarray]:
    """Each layer's activations, with a row for each stimulus.

    `network` is a torch module, a mouse, its policy or its saved file. `stimuli` is anything that
    can be sliced, such as a memory-mapped array, and is read a `batch` at a time. A layer of more
    than `most` units is projected onto that many random columns, which needs no fitting; so memory
    does not depend on its width. With `most=None`, every layer keeps its shape.
    """
    import torch

    module, found = _module(network), dict[str, np.ndarray]()
    if not len(stimuli) or batch < 1 or (most is not None and most < 1):
        raise InputError("there must be stimuli, and batch and most must be at least 1")
    with _listening(module, _chosen(module, layers)) as heard, torch.no_grad():
        for start in range(0, len(stimuli), batch):
            heard.clear()
            inputs = _tensor(module, stimuli[start : start + batch])
            try:
                module(inputs)
            except RuntimeError as error:
                shape = tuple(inputs.shape[1:])
                raise InputError(
                    f"the network fails on stimuli of shape {shape}: {error}"
                ) from error
            for name, output in heard.items():
                values = output.float().cpu().numpy()
                if values.shape[:1] != inputs.shape[:1]:
                    raise InputError(f"layer {name!r} does not give a row for each stimulus")
                if most is not None and values[0].size > most:
                    values = values.reshape(len(values), -1) @ _sketch(values[0].size, most)
                if name not in found:
                    found[name] = np.empty((len(stimuli), *values.shape[1:]), np.float32)
                found[name][start : start + batch] = values
    return found


def pixel_features(stimuli: Any, most: int | None = 1000) -> np.ndarray:
    """The stimuli themselves as a control, projected as a layer is."""
    from torch import nn

    return layer_activations(nn.Flatten(), stimuli, most=most)[OUTPUT]


def untrained(network: Any, seed: int = 0) -> Any:
    """A copy with new random weights, as each of its layers first draws them."""
    import torch

    module = copy.deepcopy(_module(network)).cpu()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        for name, part in module.named_modules():
            reset = getattr(part, "reset_parameters", getattr(part, "_reset_parameters", None))
            if reset:
                reset()
            elif list(part.parameters(False)):
                raise InputError(f"{name or 'the network'} has weights, but no reset_parameters")
    return module


def filter_pictures(
    network: Any, stimuli: Any, layer: str, number: int, count: int = 3
) -> tuple[np.ndarray, np.ndarray]:
    """The stimuli that drive one filter most, and its strongest unit's gradient by their pixels."""
    module, peaks = _module(network), []
    for start in range(0, len(stimuli), 256):
        maps = layer_activations(module, stimuli[start : start + 256], [layer], most=None)[layer]
        if not 0 <= number < maps.shape[1]:
            raise InputError(f"{layer} has the filters 0 to {maps.shape[1] - 1}, not {number}")
        peaks.append(maps[:, number].reshape(len(maps), -1).max(axis=1))
    best = np.stack([stimuli[i : i + 1][0] for i in np.argsort(-np.concatenate(peaks))[:count]])
    import torch

    with _listening(module, _chosen(module, [layer])) as heard, torch.enable_grad():
        module(inputs := _tensor(module, best).requires_grad_())
        peak = heard[layer][:, number].reshape(len(best), -1).amax(1).sum()
        return best, torch.autograd.grad(peak, inputs)[0].cpu().numpy()
