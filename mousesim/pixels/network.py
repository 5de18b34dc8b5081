"""The network of Mnih et al. (2015), from a file of weights."""

import io
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mousesim.support.errors import InputError
from mousesim.support.layout import STATE

MAX_BYTES = 1_000_000_000
LAYERS = ("conv1", "conv2", "conv3", "dense")
WEIGHTED = (*(f"{name}_drive" for name in LAYERS), "values")
_SHAPES = [(32, 8, 8), (64, 4, 4), (64, 3, 3)]  # filters, and their size
_STRIDES = (4, 2, 1)


class _Brightness(nn.Module):
    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return frames / 255


def read_state(path: Path) -> Any:
    """Tensors and numbers alone: a file that holds any other object is refused."""
    try:
        source: Any = path
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES:,} bytes")
            if "policy.pth" in archive.namelist():  # Stable-Baselines3's; the rest is pickled
                source = io.BytesIO(archive.read("policy.pth"))
        return torch.load(source, "cpu", weights_only=True)
    except (OSError, RuntimeError, zipfile.BadZipFile, pickle.UnpicklingError) as error:
        advice = "it is cut short or of another kind; save the state_dict alone, with torch.save"
        reason = getattr(error, "strerror", None) or advice
        raise InputError(f"{path} cannot be read as weights: {reason}") from None


def load_network(path: str | Path) -> nn.Sequential:
    """From a folder of `train_dqn`, a Stable-Baselines3 archive, or a state dict in layer order.

    It takes frames from 0 to 255. Its layers after each ReLU are `LAYERS`.
    """
    path = Path(path)
    state = read_state(path / STATE if path.is_dir() else path)
    state = state.get("network", state) if isinstance(state, dict) else {}
    tensors = [v for k, v in state.items() if torch.is_tensor(v) and "target" not in str(k)]
    weights = tensors[::2]
    if not (
        [t.ndim for t in tensors] == [4, 1] * 3 + [2, 1] * 2
        and [(len(w), *w.shape[2:]) for w in weights[:3]] == _SHAPES
        and [len(biases) for biases in tensors[1::2]] == [len(w) for w in weights]
    ):
        raise InputError(
            f"{path} does not hold this network: convolutions of 32 8×8, 64 4×4 and 64 3×3, and "
            "two dense layers, each with its weights and then its biases. If it is a checkpoint, "
            "save its state_dict alone"
        )
    if not all(t.isfinite().all() for t in tensors):
        raise InputError(f"{path} holds weights that are NaN or infinite")
    parts: dict[str, nn.Module] = OrderedDict(brightness=_Brightness())
    for name, w, stride in zip(LAYERS, weights, _STRIDES, strict=False):
        parts[f"{name}_drive"] = nn.Conv2d(w.shape[1], len(w), w.shape[-1], stride, device="meta")
        parts[name] = nn.ReLU()
    parts["flatten"] = nn.Flatten()
    parts["dense_drive"] = nn.Linear(weights[3].shape[1], len(weights[3]), device="meta")
    parts["dense"] = nn.ReLU()
    parts["values"] = nn.Linear(weights[4].shape[1], len(weights[4]), device="meta")
    network = nn.Sequential(OrderedDict(parts))
    values = zip(network.state_dict(), (t.float() for t in tensors), strict=True)
    network.load_state_dict(dict(values), assign=True)
    return network
