# mypy: allow-untyped-defs
"""Rules for SciPy's special functions and for its normal distribution.

Those that SciPy writes in Python are written again here. SciPy has changed their last digits
before, so each is used only if it agrees with the SciPy that is installed.
"""

import functools
import math
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from mousesim.engine.compiler.language import pipeline, ufuncs, views
from mousesim.engine.compiler.language.emitter import Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import Unsupported, kinds_of
from mousesim.engine.compiler.language.recipes import is_sequence

_ROOT = float(np.sqrt(2 * np.pi))
_LOG_ROOT = float(np.log(_ROOT))
_DOUBLES = {int, float, np.int64, np.float64}
special: Any = None  # SciPy's module, once a hook has shown that it is imported


def _logsumexp(a):
    top = a.max()
    if not math.isfinite(top):
        raise ValueError
    rest, ties = np.exp(a - top), 0.0
    for i in range(len(a)):
        if a[i] == top:
            rest[i], ties = 0.0, ties + 1
    return np.log1p(rest.sum() / ties) + np.log(ties) + top


def _softmax(x):
    weights = np.exp(x - x.max())
    return weights / weights.sum()


def _log_softmax(x):
    top = x.max()
    shifted = x - (top if math.isfinite(top) else 0.0)
    return shifted - np.log(np.exp(shifted).sum())


def _pdf(x, loc, scale):
    z = (x - loc) / scale
    return np.exp(-(z * z) / 2.0) / _ROOT / scale


def _logpdf(x, loc, scale):
    z = (x - loc) / scale
    return -(z * z) / 2.0 - _LOG_ROOT - np.log(scale)


_OF_ROWS = {"logsumexp": _logsumexp, "softmax": _softmax, "log_softmax": _log_softmax}
_NORMAL = {
    "pdf": _pdf,
    "logpdf": _logpdf,
    "cdf": lambda x, loc, scale: special.ndtr((x - loc) / scale),
    "logcdf": lambda x, loc, scale: special.log_ndtr((x - loc) / scale),
    "sf": lambda x, loc, scale: special.ndtr(-((x - loc) / scale)),
    "ppf": lambda x, loc, scale: special.ndtri(x) * scale + loc,
}


@functools.cache
def _trusted(theirs: Callable[..., Any], ours: Any) -> Any:
    """Ours, compiled, if it gives SciPy's every digit."""
    rng = np.random.default_rng(0)
    rows = [[rng.normal(0, 3, size).round(size % 5)] for size in range(1, 40)]
    points = [[rng.random(), rng.normal(), rng.lognormal()] for _ in range(40)]
    for given in rows if ours in _OF_ROWS.values() else points:
        if not np.array_equal(theirs(*given), ours(*given)):
            raise Unsupported(f"this SciPy's {theirs.__name__} is not the one that compiles")
    ours.__qualname__ = f"scipy_{theirs.__name__}"  # the linker tells functions apart by name
    return pipeline.fragment(ours)


def _as_doubles(e: Emitter, value: Value) -> Value:
    only(set(views.item_kinds(value)) <= _DOUBLES)
    if kinds_of(value.type):
        return e.call(np.float64, value)
    return e.call(np.asarray, value, e.constant(float))


def _of_row(theirs: Any, e: Emitter, a: Value, /) -> Value:
    only(is_sequence(a))
    return e.compiled(_trusted(theirs, _OF_ROWS[theirs.__name__]), _as_doubles(e, a))


def _normal(theirs: Any, e: Emitter, x: Value, /, loc: Any = None, scale: Any = None) -> Value:
    x, loc, scale = (_as_doubles(e, v) for v in (x, loc or e.constant(0), scale or e.constant(1)))
    positive = e.call(np.greater, scale, e.constant(0))
    positive = positive if kinds_of(scale.type) else e.call(np.all, positive)
    e.require(e.call(bool, positive).ir, "a normal distribution's scale is not above 0")
    return e.compiled(_trusted(theirs, _NORMAL[theirs.__name__]), x, loc, scale)


@functools.cache
def _with_rule(function: Any, method: Any) -> Any:
    rule(function)(functools.partial(method, function))
    return function


def known(value: Any) -> tuple[Any, str] | None:
    """If it is one of these, or `scipy.stats.norm`: what compiled code sees, and a key for it."""
    global special
    if (special := sys.modules.get("scipy.special")) is None:
        return None
    name = getattr(value, "__name__", "") if callable(value) else ""
    key, norm = f"scipy {sys.modules['scipy'].__version__} {name}", _norm()
    if isinstance(value, np.ufunc) and getattr(special, name, None) is value:
        ufuncs.add_rule(value)
        return value, key
    if name in _OF_ROWS and getattr(special, name) is value:
        return _with_rule(value, _of_row), key
    if norm is None or not (value is norm or (name in _NORMAL and getattr(norm, name) == value)):
        return None
    for ufunc in (special.ndtr, special.log_ndtr, special.ndtri):
        ufuncs.add_rule(ufunc)
    methods = types.ModuleType("norm")
    vars(methods).update({own: _with_rule(getattr(norm, own), _normal) for own in _NORMAL})
    return methods if value is norm else value, key


def _norm() -> Any:
    return getattr(sys.modules.get("scipy.stats"), "norm", None)
