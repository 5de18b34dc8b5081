"""From a network's outputs to an action."""

import math

import numpy as np

from mousesim.numerics.cache import kernel


@kernel
def softmax(logits: np.ndarray, probabilities: np.ndarray) -> None:
    """Write the softmax of `logits`. An action below 1e-13 of the likeliest gets exactly 0."""
    n = logits.size
    if n == 0 or probabilities.size != n:
        raise IndexError("the arrays' sizes do not match")
    highest = logits[0]
    for k in range(1, n):
        highest = logits[k] if logits[k] > highest else highest
    weight = 0.0
    for k in range(n):
        gap = logits[k] - highest
        probabilities[k] = 0.0 if gap < -30 else math.exp(gap)
        weight += probabilities[k]
    scale = 1 / weight
    for k in range(n):
        probabilities[k] *= scale


@kernel
def sample(probabilities: np.ndarray, uniform: float) -> int:
    """The index that a `uniform` draw from [0, 1) selects."""
    index, cumulative = 0, 0.0
    for k in range(probabilities.size):
        cumulative += probabilities[k]
        index += cumulative <= uniform
    if not abs(cumulative - 1) < 1e-6:
        raise ValueError("the action probabilities are NaN or do not sum to 1")
    return min(index, probabilities.size - 1)
