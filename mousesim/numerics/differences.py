"""ReLU layers that work only on what differs from a background picture.

Activity is an array of places × pictures × channels. Picture 0 is the background, and each other
holds its difference from that. A layer's sums are linear in these, so it can skip every zero: each
pixel that shows the background, each unit that sees only such pixels, and each silent unit. The
results are those of the plain network, to rounding. `marks` (places × pictures) has a bit for each
channel that is not zero; the other channels are never read.

A layer is a table of `links`. A row (block, source, target) adds the channels at the place
`source`, times the matrix that starts at `block` in the weights, to those at `target`. Rows are
sorted by block, and blocks adjoin. A bias is a block of one row, fed by a constant 1 that the
background has at the last place.
"""

import numba
import numpy as np

from mousesim.numerics.kernels import inlined, long_kernel
from mousesim.numerics.lanes import (
    fma,
    if_less,
    load_row,
    nonzero,
    store_row,
    total,
    trailing_zeros,
)
from mousesim.numerics.optimisers import adam_step

NARROW, WIDE = 32, 64
"""The numbers of channels that a layer may give."""

TILE = 16
"""Pixels at one place of a frame."""


@long_kernel
def subtract(
    frames: np.ndarray,
    stacks: np.ndarray,
    background: np.ndarray,
    activity: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Show the `stacks` (pictures × numbers of `frames`). A frame is places × `TILE` bytes."""
    words, usual = frames.view(np.int64), background.view(np.int64)
    marks[:, 1:] = 0
    for picture in range(len(stacks)):
        for age, frame in enumerate(stacks[picture]):
            for place in range(len(background)):
                one, other = words[frame, place, 0], words[frame, place, 1]
                if (one ^ usual[place, 0]) | (other ^ usual[place, 1]):
                    bits = np.int64(0)
                    for i in range(TILE):
                        change = np.int32(frames[frame, place, i]) - np.int32(background[place, i])
                        activity[place, picture + 1, age * TILE + i] = change * np.float32(1 / 255)
                        bits |= np.int64(change != 0) << i
                    marks[place, picture + 1] |= bits << age * TILE


@inlined
def _forward(
    links: np.ndarray,
    weights: np.ndarray,
    inputs: np.ndarray,
    marks: np.ndarray,
    sums: np.ndarray,
    width: int,
) -> None:
    numba.literally(width)
    pictures, values = marks.shape[1], inputs.ravel()
    for i in range(len(links)):
        block, source, target = links[i, 0], links[i, 1], links[i, 2]
        for picture in range(pictures):
            bits = marks[source, picture]
            if bits:
                at, first = (target * pictures + picture) * width, (source * pictures + picture)
                row = load_row(sums, at, width)
                while bits:
                    channel, bits = trailing_zeros(bits), bits & (bits - 1)
                    value = values[np.uint64(first * inputs.shape[2] + channel)]
                    row = fma(value, load_row(weights, block + channel * width, width), row)
                store_row(sums, at, row)


@long_kernel
def forward(
    links: np.ndarray, weights: np.ndarray, inputs: np.ndarray, marks: np.ndarray, sums: np.ndarray
) -> None:
    """Write a layer's `sums`, at all places but the last, which is the constant's."""
    sums[:-1] = 0
    if sums.shape[2] == NARROW:
        _forward(links, weights, inputs, marks, sums, NARROW)
    else:
        _forward(links, weights, inputs, marks, sums, WIDE)


@long_kernel
def rectify(activity: np.ndarray, marks: np.ndarray) -> None:
    """Turn sums into what the ReLU makes of them, and mark it."""
    pictures, width = activity.shape[1:]
    marks[:-1] = 0
    for place in range(len(activity) - 1):
        for part in range(0, width, NARROW):
            first = place * pictures * width + part
            drive = load_row(activity, first, NARROW)
            usual = if_less(drive, 0, 0, drive)
            store_row(activity, first, usual)
            marks[place, 0] |= nonzero(usual) << part
            for picture in range(1, pictures):
                own = drive + load_row(activity, first + picture * width, NARROW)
                change = if_less(own, 0, 0, own) - usual
                store_row(activity, first + picture * width, change)
                marks[place, picture] |= nonzero(change) << part


@long_kernel
def rectify_backward(activity: np.ndarray, slopes: np.ndarray) -> None:
    """Turn an objective's `slopes` by the `activity` into its slopes by the sums."""
    pictures, width = activity.shape[1:]
    for place in range(len(activity) - 1):
        for part in range(0, width, NARROW):
            first = place * pictures * width + part
            usual = load_row(activity, first, NARROW)
            shared = if_less(0, usual, load_row(slopes, first, NARROW), 0)
            for at in range(first + width, first + pictures * width, width):
                slope = load_row(slopes, at, NARROW)
                own = if_less(0, usual + load_row(activity, at, NARROW), slope, 0)
                store_row(slopes, at, own)
                shared = shared + (own - if_less(0, usual, slope, 0))
            store_row(slopes, first, shared)


@inlined
def _backward(
    links: np.ndarray,
    weights: np.ndarray,
    inputs: np.ndarray,
    marks: np.ndarray,
    slopes: np.ndarray,
    below: np.ndarray,
    gradient: np.ndarray,
    width: int,
) -> None:
    numba.literally(width)
    pictures, values, onward = marks.shape[1], inputs.ravel(), below.ravel()
    for i in range(len(links)):
        block, source, target = links[i, 0], links[i, 1], links[i, 2]
        for picture in range(pictures):
            bits = marks[source, picture]
            if bits:
                slope = load_row(slopes, (target * pictures + picture) * width, width)
                first = (source * pictures + picture) * inputs.shape[2]
                while bits:
                    channel, bits = trailing_zeros(bits), bits & (bits - 1)
                    at, row = np.uint64(first + channel), channel * width
                    so_far = load_row(gradient, row, width)
                    store_row(gradient, row, fma(values[at], slope, so_far))
                    if len(onward):
                        onward[at] += total(slope * load_row(weights, block + row, width))


@long_kernel
def climb(
    links: np.ndarray,
    end: int,
    weights: np.ndarray,
    moments: np.ndarray,
    inputs: np.ndarray,
    marks: np.ndarray,
    slopes: np.ndarray,
    below: np.ndarray,
    step: int,
    rate: float,
) -> None:
    """Carry `slopes` by a layer's sums to its inputs, unless `below` is empty, and step by Adam.

    The layer's weights stop at `end`. Each block moves as soon as its gradient is whole, while it
    is still in the processor's cache.
    """
    below[:] = 0
    room = np.empty(WIDE * WIDE, np.float32)
    first = 0
    for last in range(1, len(links) + 1):
        start, stop = links[first, 0], links[last, 0] if last < len(links) else end
        if stop > start:
            own, gradient = links[first:last], room[: stop - start]
            gradient[:] = 0
            if slopes.shape[2] == NARROW:
                _backward(own, weights, inputs, marks, slopes, below, gradient, NARROW)
            else:
                _backward(own, weights, inputs, marks, slopes, below, gradient, WIDE)
            mean, square = moments[0, start:stop], moments[1, start:stop]
            adam_step(weights[start:stop], gradient, mean, square, step, rate)
            first = last
