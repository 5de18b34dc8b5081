"""Updates of flat float32 arrays, in place."""

from typing import Any

import numpy as np

from mousesim.numerics.kernels import inlined, kernel
from mousesim.numerics.lanes import (
    SPAN,
    WIDTH,
    fill,
    fma,
    if_less,
    load,
    magnitude,
    sqrt,
    store,
    total,
)


@inlined
def _flush(x: Any) -> Any:
    """Zero what is about to decay into denormal numbers, on which processors are slow."""
    return if_less(magnitude(x), 1e-30, 0, x)


@kernel
def add_scaled(target: np.ndarray, keep: float, source: np.ndarray, scale: float) -> None:
    """target = keep × target + scale × source."""
    if source.size != target.size:
        raise IndexError("the arrays' sizes do not match")
    for i in range(0, target.size, WIDTH):
        left = target.size - i
        mixed = fma(scale, load(source, i, left), keep * load(target, i, left))
        store(target, i, left, _flush(mixed))


@inlined
def _some_squares(values: np.ndarray, lane: int) -> Any:
    squares = fill(0)
    for i in range(lane, values.size, SPAN):
        part = load(values, i, values.size - i)
        part = if_less(magnitude(part), 1e-15, 0, part)
        squares = fma(part, part, squares)
    return squares


@kernel
def norm(values: np.ndarray) -> float:
    """The Euclidean length."""
    squares = _some_squares(values, 0)
    if WIDTH < SPAN:
        squares = squares + _some_squares(values, 2 * WIDTH)
        squares = squares + (_some_squares(values, WIDTH) + _some_squares(values, 3 * WIDTH))
    return float(np.sqrt(np.float64(total(squares))))


@kernel
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    step: int,
    rate: float,
) -> None:
    """Adam's `step`-th move up the gradient (β₁ 0.9, β₂ 0.999, ε 1e-8; Kingma and Ba 2015).

    `mean` and `square` are its running moments of the gradient.
    """
    if not weights.size == gradient.size == mean.size == square.size:
        raise IndexError("the arrays' sizes do not match")
    # Both powers are below float64's precision by this step; past it they would turn denormal.
    age = float(min(step, 40_000))
    size = rate / (1 - 0.9 ** min(age, 400.0))
    unbias = 1 / np.sqrt(1 - 0.999**age)
    for i in range(0, weights.size, WIDTH):
        left = weights.size - i
        g = load(gradient, i, left)
        g = if_less(magnitude(g), 1e-15, 0, g)
        m = _flush(fma(0.1, g, 0.9 * load(mean, i, left)))
        v = _flush(fma(0.001 * g, g, 0.999 * load(square, i, left)))
        store(mean, i, left, m)
        store(square, i, left, v)
        store(weights, i, left, fma(size, m / fma(sqrt(v), unbias, 1e-8), load(weights, i, left)))
