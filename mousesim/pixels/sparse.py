"""The network of `mousesim.pixels.network`, laid out to train by `numerics.differences`."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mousesim.components.base import aligned_zeros
from mousesim.numerics import differences
from mousesim.numerics.differences import NARROW, TILE, WIDE

_SIDE = 4  # of a tile, and the first layer's stride
_GROUPS = 512 // WIDE  # the dense layer's units count as so many places


def tiled(frames: np.ndarray) -> np.ndarray:
    """Square frames as places × `TILE` pixels."""
    count, side = len(frames), frames.shape[-1] // _SIDE
    return frames.reshape(count, side, _SIDE, side, _SIDE).swapaxes(2, 3).reshape(count, -1, TILE)


def untiled(frames: np.ndarray) -> np.ndarray:
    """Undo `tiled`, along the last two axes."""
    others, side = frames.shape[:-2], math.isqrt(frames.shape[-2])
    tiles = frames.reshape(*others, side, side, _SIDE, _SIDE)
    return tiles.swapaxes(-2, -3).reshape(*others, side * _SIDE, -1)


@dataclass
class _Layer:
    links: np.ndarray
    end: int
    places: int
    channels: int


class Layout:
    """Where each weight lies in one flat array, for stacks of `depth` frames of `size` × `size`.

    Pixels count from the brightness `centre`, which the first biases make up for. The function is
    the same, but a plain background no longer drowns a small object's gradient.
    """

    def __init__(self, depth: int, size: int, actions: int, centre: float) -> None:
        self.depth, self.actions, self.centre, self.size = depth, actions, centre, 0
        self.layers: list[_Layer] = []
        side = size // _SIDE
        self.places = side**2
        side, w1, b1 = self._convolution(side, depth * TILE, NARROW, 2, 1)
        side, w2, b2 = self._convolution(side, NARROW, WIDE, 4, 2)
        side, w3, b3 = self._convolution(side, WIDE, WIDE, 3, 1)
        w4, b4 = self._dense(side**2, _GROUPS, WIDE)
        w5, b5 = self._dense(_GROUPS, 1, NARROW)
        w1 = w1.reshape(-1, depth, _SIDE, _SIDE, 2, 2).transpose(0, 1, 4, 2, 5, 3)
        w1 = w1.reshape(-1, depth, 2 * _SIDE, 2 * _SIDE)
        w4 = w4.swapaxes(1, 2).reshape(len(w4), -1)
        self.positions = [w1, b1, w2, b2, w3, b3, w4, b4, w5.reshape(NARROW, -1)[:actions]]
        self.positions.append(b5[:actions])

    def _take(self, *shape: int) -> np.ndarray:
        start, self.size = self.size, self.size + math.prod(shape)
        return np.arange(start, self.size).reshape(shape)

    def _convolution(
        self, side: int, inputs: int, channels: int, span: int, stride: int
    ) -> tuple[int, np.ndarray, np.ndarray]:
        weights, biases = self._take(span, span, inputs, channels), self._take(channels)
        across = (side - span) // stride + 1
        targets = list(itertools.product(range(across), repeat=2))
        links = [
            (weights[i, j, 0, 0], (y * stride + i) * side + x * stride + j, y * across + x)
            for i, j in itertools.product(range(span), repeat=2)
            for y, x in targets
        ]
        links += [(biases[0], side**2, target) for target in range(across**2)]
        self.layers.append(_Layer(np.array(links), self.size, across**2, channels))
        return across, weights.transpose(3, 2, 0, 1), biases

    def _dense(self, sources: int, targets: int, channels: int) -> tuple[np.ndarray, np.ndarray]:
        weights = self._take(sources, targets, WIDE, channels)
        biases = self._take(targets, channels)
        links = [(weights[i, j, 0, 0], i, j) for i in range(sources) for j in range(targets)]
        links += [(biases[j, 0], sources, j) for j in range(targets)]
        self.layers.append(_Layer(np.array(links), self.size, targets, channels))
        return weights.transpose(1, 3, 0, 2).reshape(-1, sources, WIDE), biases.ravel()

    def pack(self, tensors: Sequence[np.ndarray]) -> np.ndarray:
        """Each layer's weights and then biases, shaped as in torch, as one flat array."""
        flat = aligned_zeros(self.size)
        for positions, tensor in zip(self.positions, tensors, strict=True):
            flat[positions] = tensor
        return flat

    def unpack(self, flat: np.ndarray) -> list[np.ndarray]:
        return [np.ascontiguousarray(flat[positions]) for positions in self.positions]

    def centred(self, tensors: Sequence[np.ndarray], sign: int = 1) -> list[np.ndarray]:
        """From weights for pixels that count from 0 to those for `centre`; or, with -1, back."""
        filters, biases, *others = tensors
        return [filters, biases + sign * self.centre / 255 * filters.sum((1, 2, 3)), *others]


class Pass:
    """Room to run the network on so many `pictures` at once, for one thread."""

    def __init__(self, layout: Layout, pictures: int) -> None:
        self.layout = layout
        shapes = [(layout.places, layout.depth * TILE)]
        shapes += [(layer.places, layer.channels) for layer in layout.layers]
        self.activity = [aligned_zeros((n + 1, pictures + 1, width)) for n, width in shapes]
        self.marks = [np.zeros(own.shape[:2], np.int64) for own in self.activity]
        self.slopes = [
            aligned_zeros((0, 0, 0)),
            *(aligned_zeros(a.shape) for a in self.activity[1:]),
        ]
        for activity, marks in zip(self.activity, self.marks, strict=True):
            activity[-1, 0, 0], marks[-1, 0] = 1, 1
        self.expect(np.zeros((layout.places, TILE), np.uint8))

    def expect(self, background: np.ndarray) -> None:
        """Take this tiled frame for the usual one. The nearer the pictures are, the faster."""
        self.background = background
        values = np.tile(background - float(self.layout.centre), self.layout.depth) / 255
        self.activity[0][:-1, 0] = values
        self.marks[0][:-1, 0] = ((values != 0) << np.arange(values.shape[1])).sum(axis=1)

    def values(self, weights: np.ndarray, frames: np.ndarray, stacks: np.ndarray) -> np.ndarray:
        """Pictures × actions. A row of `stacks` numbers one picture's `frames`, oldest first."""
        activity, marks = self.activity, self.marks
        differences.subtract(frames, stacks, self.background, activity[0], marks[0])
        for i, layer in enumerate(self.layout.layers):
            if i:
                differences.rectify(activity[i], marks[i])
            differences.forward(layer.links, weights, activity[i], marks[i], activity[i + 1])
        sums = activity[-1][0, :, : self.layout.actions]
        return np.asarray(sums[1:] + sums[0])

    def climb(
        self, weights: np.ndarray, moments: np.ndarray, slopes: np.ndarray, step: int, rate: float
    ) -> None:
        """Adam's `step`-th move up an objective that has these `slopes` by the last `values`."""
        top = self.slopes[-1][0, :, : self.layout.actions]
        top[0], top[1:] = slopes.sum(axis=0), slopes
        for i, layer in reversed(list(enumerate(self.layout.layers))):
            work = self.activity[i], self.marks[i], self.slopes[i + 1], self.slopes[i]
            differences.climb(layer.links, layer.end, weights, moments, *work, step, rate)
            if i:
                differences.rectify_backward(self.activity[i], self.slopes[i])
