"""torch's usual activations, each with its slope, to about the precision of a float32."""

from typing import Any

import numpy as np

from mousesim.numerics.kernels import inlined
from mousesim.numerics.lanes import WIDTH, fill, fma, if_less, load, magnitude, shifted, store
from mousesim.numerics.layers import LINEAR, RELU, TANH, activate

SIGMOID, LEAKY_RELU, ELU, SOFTPLUS, SILU, GELU, GELU_TANH, LOG_SOFTMAX = range(3, 11)
_ROUNDER = 1.5 * 2**23 + 127


@inlined
def _decay(x: Any) -> Any:
    """exp(-|x|), as 2^n exp(r) with r near 0."""
    x = if_less(magnitude(x), 60, 0 - magnitude(x), -60)
    rounded = fma(x, 1.4426950408889634, _ROUNDER)
    r = fma(rounded - _ROUNDER, 2.12194440e-4, fma(rounded - _ROUNDER, -0.693359375, x))
    series = fma(fma(fma(fma(1 / 720, r, 1 / 120), r, 1 / 24), r, 1 / 6), r, 1 / 2)
    return fma(fma(series, r, 1), r, 1) * shifted(rounded)


@inlined
def _sigmoid(x: Any) -> Any:
    small = _decay(x)
    return if_less(x, 0, small, 1) / (1 + small)


@inlined
def _log1p(x: Any) -> Any:
    """For x from 0 to 1, as 2 atanh(x / (2 + x))."""
    u = x / (2 + x)
    z = u * u
    series = fma(fma(fma(fma(1 / 13, z, 1 / 11), z, 1 / 9), z, 1 / 7), z, 1 / 5)
    return 2 * u * fma(fma(series, z, 1 / 3), z, 1)


@inlined
def _gelu(x: Any) -> Any:
    """x Φ(x), with Abramowitz and Stegun's formula 26.2.17."""
    t, density = 1 / fma(magnitude(x), 0.2316419, 1), 0.3989422804 * _decay(0.5 * x * x)
    series = fma(fma(fma(1.330274429, t, -1.821255978), t, 1.781477937), t, -0.356563782)
    tail = density * t * fma(series, t, 0.319381530)
    share = if_less(x, 0, tail, 1 - tail)
    return x * share, fma(x, density, share)


@inlined
def _with_slope(x: Any, kind: int, setting: float) -> Any:
    if kind in (LINEAR, LOG_SOFTMAX):
        return x, fill(1)
    if kind == RELU:
        return activate(x, RELU), if_less(0, x, 1, 0)
    if kind == TANH:
        y = activate(x, TANH)
        return y, 1 - y * y
    if kind == LEAKY_RELU:
        return if_less(0, x, x, setting * x), if_less(0, x, 1, setting)
    if kind == ELU:
        small = setting * _decay(x)
        return if_less(0, x, x, small - setting), if_less(0, x, 1, small)
    if kind == SOFTPLUS:
        return activate(x, RELU) + _log1p(_decay(x)), _sigmoid(x)
    if kind == GELU:
        return _gelu(x)
    if kind == GELU_TANH:
        share = _sigmoid(1.5957691216 * x * fma(0.044715 * x, x, 1))
        inner = 1.5957691216 * fma(0.134145 * x, x, 1)
        return x * share, fma(x * inner, share * (1 - share), share)
    share = _sigmoid(x)
    if kind == SIGMOID:
        return fma(0, x, share), share * (1 - share)  # a NaN stays one
    return x * share, share * fma(x, 1 - share, 1)


@inlined
def bend(values: np.ndarray, slopes: np.ndarray, kind: int, setting: float) -> None:
    """Apply an activation in place. For `LOG_SOFTMAX`, the `slopes` are the softmax."""
    for at in range(0, values.size, WIDTH):
        left = values.size - at
        bent, slope = _with_slope(load(values, at, left), kind, setting)
        store(values, at, left, bent)
        store(slopes, at, left, slope)
    if kind == LOG_SOFTMAX:
        top, total = values[0], 0.0
        for value in values:
            top = max(top, value)
        for value in values:
            total += np.exp(value - top)
        for k in range(values.size):
            values[k] -= top + np.log(total)
            slopes[k] = np.exp(values[k])
