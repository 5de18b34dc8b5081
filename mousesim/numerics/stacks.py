"""A stack of layers of any widths and activations, over all the ticks of a trial.

A row of `plan` gives a layer's start in the weights, its inputs, its outputs and its activation.
The last layer is a read-out. `sheets` has three rows, for activities, slopes and errors. Each holds
a block of ticks × values for the inputs, and then one for each layer.
"""

from typing import Any

import numpy as np

from mousesim.numerics.activations import LOG_SOFTMAX, bend
from mousesim.numerics.kernels import inlined, kernel
from mousesim.numerics.lanes import WIDTH, fill, if_less, load, magnitude, store, total
from mousesim.numerics.layers import (
    LINEAR,
    dense,
    dense_backward,
    dense_input_errors,
    readout,
    readout_backward,
)


@kernel
def differ(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two float32 arrays do, or hold what is not finite."""
    if one.size != other.size:
        raise IndexError("the arrays' sizes do not match")
    found = fill(0)
    for at in range(0, one.size, WIDTH):
        gap = magnitude(load(one, at, one.size - at) - load(other, at, one.size - at))
        found = if_less(gap, 1e-38, found, 1)
    return bool(total(found) != 0)


@kernel
def spread(weights: np.ndarray, places: np.ndarray, copy: np.ndarray, own: np.ndarray) -> None:
    """Copy the weights, as they are and to their places among the stack's `own`."""
    if not weights.size == places.size == copy.size:
        raise IndexError("the arrays' sizes do not match")
    for i in range(weights.size):
        copy[i] = own[places[i]] = weights[i]


@kernel
def gather(gradient: np.ndarray, places: np.ndarray, own: np.ndarray) -> None:
    if gradient.size != places.size:
        raise IndexError("the arrays' sizes do not match")
    for i in range(gradient.size):
        gradient[i] = own[places[i]]


@kernel
def stack_forward(
    weights: np.ndarray,
    plan: np.ndarray,
    settings: np.ndarray,
    sheets: np.ndarray,
    ticks: int,
    tick: int,
    inputs: np.ndarray,
    logits: np.ndarray,
) -> None:
    """One of up to `ticks` ticks."""
    if not 0 <= tick < ticks or inputs.size != plan[0, 1] or logits.size != plan[-1, 2]:
        raise IndexError("the arrays' sizes do not match")
    below, block = sheets[0][tick * inputs.size :][: inputs.size], ticks * inputs.size
    for i in range(inputs.size):
        below[i] = inputs[i]
    for layer in range(len(plan)):
        start, width = plan[layer, 0], plan[layer, 2]
        at = block + tick * width
        here = sheets[0][at : at + width]
        if layer + 1 < len(plan):
            dense(weights, start, below, LINEAR, here)
        else:
            readout(weights, start, below, here)
        if plan[layer, 3] != LINEAR:
            bend(here, sheets[1][at : at + width], plan[layer, 3], settings[layer])
        below, block = here, block + ticks * width
    for k in range(logits.size):
        logits[k] = below[k]


@inlined
def _block(sheet: np.ndarray, start: int, rows: int, width: int) -> Any:
    return sheet[start : start + rows * width].reshape(rows, width)


@inlined
def _through(errors: np.ndarray, slopes: np.ndarray, kind: int) -> None:
    if kind == LOG_SOFTMAX:
        for t in range(len(errors)):
            whole = errors[t].sum()
            for k in range(errors.shape[1]):
                errors[t, k] -= whole * slopes[t, k]
    elif kind != LINEAR:
        for at in range(0, errors.size, WIDTH):
            left = errors.size - at
            store(errors, at, left, load(errors, at, left) * load(slopes, at, left))


@kernel
def stack_backward(
    weights: np.ndarray,
    plan: np.ndarray,
    sheets: np.ndarray,
    ticks: int,
    errors: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """From the `errors` of the logits on the first ticks, write the `gradient`."""
    rows, block = len(errors), 0
    if rows > ticks or errors.shape[1] != plan[-1, 2]:
        raise IndexError("the arrays' shapes do not match")
    for layer in range(len(plan)):
        block += ticks * plan[layer, 1]
    flow = _block(sheets[2], block, rows, plan[-1, 2])
    for t in range(rows):
        for k in range(flow.shape[1]):
            flow[t, k] = errors[t, k]
    for layer in range(len(plan) - 1, -1, -1):
        start, n, width = plan[layer, 0], plan[layer, 1], plan[layer, 2]
        _through(flow, _block(sheets[1], block, rows, width), plan[layer, 3])
        block -= ticks * n
        below, onward = _block(sheets[0], block, rows, n), _block(sheets[2], block, rows, n)
        if layer + 1 == len(plan):
            readout_backward(weights, start, below, flow, gradient, onward)
        else:
            dense_backward(start, below, LINEAR, flow, flow, gradient)
            if layer:
                dense_input_errors(weights, start, LINEAR, flow, flow, onward)
        flow = onward
