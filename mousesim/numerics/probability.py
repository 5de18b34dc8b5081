"""From a network's outputs to an action."""

from typing import Any

import numpy as np

from mousesim.numerics.kernels import inlined, kernel
from mousesim.numerics.lanes import scalar_fma

_ROUNDER = 1.5 * 2**52 + 1023


@inlined
def _exp(x: float) -> Any:
    """exp on [-30, 0], to 1e-8 of its value. Calling the C library's costs a tenth of a tick."""
    shifted = scalar_fma(x, 1.4426950408889634, _ROUNDER)  # x / ln 2, rounded, in the low bits
    r = scalar_fma(shifted - _ROUNDER, -0.6931471805599453, x)
    r2 = r * r
    low = scalar_fma(scalar_fma(r, 1 / 6, 1 / 2), r2, 1 + r)
    high = scalar_fma(scalar_fma(r, 1 / 5040, 1 / 720), r2, scalar_fma(r, 1 / 120, 1 / 24))
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return scalar_fma(high, r2 * r2, low) * power


@kernel
def softmax(logits: np.ndarray, probabilities: np.ndarray) -> None:
    """Write the softmax of `logits`. No action falls below 1e-13 of the likeliest."""
    (n,), (room,) = logits.shape, probabilities.shape
    if n == 0 or room != n:
        raise IndexError("the arrays' sizes do not match")
    highest = logits[0]
    for k in range(1, n):
        highest = logits[k] if logits[k] > highest else highest
    weight = 0.0
    for k in range(n):
        gap = logits[k] - highest
        probabilities[k] = _exp(-30.0 if gap < -30 else gap)
        weight += probabilities[k]
    scale = 1 / weight
    for k in range(n):
        probabilities[k] *= scale


@kernel
def sample(probabilities: np.ndarray, uniform: float) -> int:
    """The index that a `uniform` draw from [0, 1) selects."""
    index, cumulative = 0, 0.0
    for k in range(len(probabilities)):
        cumulative += probabilities[k]
        index += cumulative <= uniform
    if not abs(cumulative - 1) < 1e-6:
        raise ValueError("the action probabilities are NaN or do not sum to 1")
    return min(index, probabilities.size - 1)
