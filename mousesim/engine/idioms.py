# mypy: allow-untyped-defs
"""Compiled forms of everyday calls that Numba lacks. Each gives NumPy's or Python's result."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, overload_method

from mousesim.engine.transfer import compiled_as

_SCALAR = (types.Number, types.Boolean)
_GENERATOR = types.NumPyRandomGeneratorType


def _scalars(*kinds: Any) -> bool:
    return all(isinstance(kind, _SCALAR) for kind in kinds)


def _absent(kind: Any) -> bool:
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


@overload(float)
def _float(x):
    return (lambda x: 1.0 if x else 0.0) if isinstance(x, types.Boolean) else None


@overload(math.log)
def _log(x, base):
    return (lambda x, base: math.log(x) / math.log(base)) if _scalars(x, base) else None


@overload(np.clip)
def _clip(a, a_min, a_max):
    if _scalars(a, a_min, a_max):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)


def _for_sequences(reduce: Any) -> None:
    @overload(reduce)
    def choose(a):
        return (
            (lambda a: reduce(np.array(a))) if isinstance(a, types.List | types.BaseTuple) else None
        )


for _reduce in (np.sum, np.mean, np.max, np.min, np.std, np.argmax, np.argmin):
    _for_sequences(_reduce)


def _compiled_where(condition, x=None, y=None):
    if _absent(x):
        return lambda condition, x=None, y=None: np.where(condition)
    if _scalars(condition, x, y):  # Numba's gives an array without axes, which is no number
        return lambda condition, x=None, y=None: x if condition else y
    return lambda condition, x=None, y=None: np.where(condition, x, y)


@compiled_as(_compiled_where)
def where(*arguments):
    return np.where(*arguments)


@overload_method(_GENERATOR, "any_integers")
def _integers(rng, low, high=None, size=None, endpoint=False):
    """Stands for `integers`, since Numba's needs `high`."""
    if _absent(high):
        return lambda rng, low, high=None, size=None, endpoint=False: rng.integers(
            0, low, size, np.int64, endpoint
        )
    return lambda rng, low, high=None, size=None, endpoint=False: rng.integers(
        low, high, size, np.int64, endpoint
    )


@overload_method(_GENERATOR, "choice")
def _choice(rng, a, size=None, replace=True, p=None):
    def by_weight(rng, a, size=None, replace=True, p=None):
        cumulative = np.cumsum(np.asarray(p).astype(np.float64))
        if len(cumulative) != a or not abs(cumulative[-1] - 1) < 1e-6 or np.asarray(p).min() < 0:
            raise ValueError("p must hold a probability for each option, and sum to 1")
        return np.searchsorted(cumulative / cumulative[-1], rng.random(), side="right")

    if not _absent(size):
        return None
    if not isinstance(a, types.Integer):
        return lambda rng, a, size=None, replace=True, p=None: a[rng.choice(len(a), p=p)]
    if _absent(p):
        return lambda rng, a, size=None, replace=True, p=None: rng.integers(0, a)
    return by_weight
