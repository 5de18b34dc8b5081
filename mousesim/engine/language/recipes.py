# mypy: allow-untyped-defs
"""Rules that are written in the language itself, for common calls that must be quick.

A `raise` hands the trial back to Python, like any other.
"""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.np.random import distributions, generator_core

from mousesim.engine.language import pipeline, python_calls, views
from mousesim.engine.language.emitter import Emitter, Value, only, rule
from mousesim.engine.language.kinds import kinds_of
from mousesim.engine.language.scalars import checked, convert, family, index
from mousesim.engine.language.sequences import SEQUENCES
from mousesim.engine.language.views import is_array

Generator = np.random.Generator


def recipe(*functions: Any, when: Callable[..., object]) -> Callable[[Any], Any]:
    """Offer a function as the rule for calls whose arguments satisfy `when`."""

    def register(function: Any) -> Any:
        dispatcher = pipeline.fragment(function)

        @rule(*functions)
        def call(e: Emitter, *arguments: Value, **keywords: Value) -> Value:
            only(arguments and when(*arguments, *keywords.values()))
            return e.compiled(dispatcher, *arguments, **keywords)

        return dispatcher

    return register


def _sequence(a: Value, *rest: Value) -> bool:
    return isinstance(a.type, SEQUENCES) or (is_array(a) and a.type.ndim == 1)


def _loopable(a: Value, *rest: Value) -> bool:
    return _sequence(a) or isinstance(a.type, types.RangeType | types.IteratorType)


def _rows(*values: Value) -> bool:
    return all(is_array(value) and value.type.ndim == 1 for value in values)


def _row_of_doubles(a: Value, *rest: Value) -> bool:
    return _rows(a) and a.type.dtype == types.float64


def _numbers(_: Value, *values: Value) -> bool:
    return all(kinds_of(value.type) for value in values)


def _plainly_summed(a: Value, *rest: Value) -> bool:
    """From Python 3.12, `sum` makes up for the rounding of Python floats."""
    if isinstance(a.type, types.RangeType):
        return not rest
    kinds = [kind for value in (a, *rest) for kind in views.item_kinds(value)]
    return _sequence(a) and (sys.version_info < (3, 12) or float not in kinds)


@recipe(sum, when=_plainly_summed)
def _sum(items, /, start=0):
    for item in items:
        start = start + item
    return start


@recipe(min, when=_sequence)
def _min(items, /):
    best = items[0]
    for item in items:
        best = min(best, item)
    return best


@recipe(max, when=_sequence)
def _max(items, /):
    best = items[0]
    for item in items:
        best = max(best, item)
    return best


@recipe(any, when=_loopable)
def _any(items, /):
    found = False
    for item in items:
        found |= bool(item)
    return found


@recipe(all, when=_loopable)
def _all(items, /):
    found = True
    for item in items:
        found &= bool(item)
    return found


@recipe(operator.contains, when=lambda a, item: _loopable(a) and _numbers(a, item))
def _contains(items, wanted):
    if wanted != wanted:
        raise ValueError
    found = False
    for item in items:
        found |= bool(item == wanted)
    return found


@recipe(list, when=_loopable)
def _list(items, /):
    return [item for item in items]  # noqa: C416


@recipe(np.argmax, np.ndarray.argmax, when=_rows)
def _argmax(a, /):
    best, at = a[0], 0
    for i in range(len(a)):
        if best == best and not a[i] <= best:
            best, at = a[i], i
    return np.int64(at)


@recipe(np.argmin, np.ndarray.argmin, when=_rows)
def _argmin(a, /):
    best, at = a[0], 0
    for i in range(len(a)):
        if best == best and not a[i] >= best:
            best, at = a[i], i
    return np.int64(at)


@recipe(np.cumsum, np.ndarray.cumsum, when=_row_of_doubles)
def _cumsum(a, /):
    sums = a.copy()
    for i in range(1, len(a)):
        sums[i] += sums[i - 1]
    return sums


@recipe(np.var, np.ndarray.var, when=_row_of_doubles)
def _variance(a, /):
    gaps = a - a.mean()
    return (gaps * gaps).mean()


@recipe(np.std, np.ndarray.std, when=_row_of_doubles)
def _deviation(a, /):
    return np.sqrt(np.var(a))


@recipe(np.linalg.norm, when=_row_of_doubles)
def _norm(a, /):
    row = a.copy()
    return np.sqrt(row @ row)


@recipe(np.outer, when=_rows)
def _outer(a, b, /):
    return a.copy().reshape(-1, 1) * b


@recipe(np.roll, when=lambda a, *rest: _rows(a))
def _roll(a, /, shift):
    rolled = a.copy()
    for i in range(len(a)):
        rolled[(i + shift) % len(a)] = a[i]
    return rolled


@recipe(np.diff, when=lambda a, *rest: _rows(a) and a.type.dtype != types.boolean)
def _difference(a, /):
    return a[1:] - a[:-1]


@pipeline.numba_fragment
def _uniform_draw(rng):
    return generator_core.next_double(rng.bit_generator)


@pipeline.numba_fragment
def _normal_draw(rng):
    return distributions.random_standard_normal(rng.bit_generator)


@pipeline.numba_fragment
def _exponential_draw(rng):
    return distributions.random_standard_exponential(rng.bit_generator)


@pipeline.numba_fragment
def _integer_draw(rng, low, high):
    return rng.integers(low, high)


rule(Generator.random)(lambda e, rng: e.compiled(_uniform_draw, rng))
rule(Generator.standard_normal)(lambda e, rng: e.compiled(_normal_draw, rng))
rule(Generator.standard_exponential)(lambda e, rng: e.compiled(_exponential_draw, rng))


@rule(Generator.integers)
def _integers(e: Emitter, rng: Value, low: Value, high: Value | None = None) -> Value:
    first, last = (index(e, bound) for bound in ((low, high) if high else (e.constant(0), low)))
    width = checked(e, "ssub", last, first)
    e.require(e.builder.icmp_signed(">", width, width.type(0)), "there are no integers to draw")
    drawn = e.compiled(_integer_draw, rng, Value(types.int64, first), Value(types.int64, last))
    return convert(e, drawn, np.int64)


@pipeline.fragment
def _scale(value):
    if math.copysign(1.0, value) < 0:
        raise ValueError
    return float(value)


@recipe(Generator.normal, when=_numbers)
def _normal(rng, loc=0.0, scale=1.0):
    return float(loc) + _scale(scale) * rng.standard_normal()


@recipe(Generator.exponential, when=_numbers)
def _exponential(rng, scale=1.0):
    return _scale(scale) * rng.standard_exponential()


@recipe(Generator.uniform, when=_numbers)
def _uniform(rng, low=0.0, high=1.0):
    width = _scale(float(high) - float(low))
    if not math.isfinite(width):
        raise ValueError
    return float(low) + width * rng.random()


@pipeline.fragment
def _weighted_draw(rng, count, p):
    cumulative = np.cumsum(p)
    if len(p) != count or not abs(cumulative[-1] - 1) < 1e-8 or p.min() < 0:
        raise ValueError
    luck, passed = rng.random(), 0
    for share in cumulative:
        passed += 1 if share / cumulative[-1] <= luck else 0
    return passed


@rule(Generator.choice)
def _choice(e: Emitter, rng: Value, a: Value, *, p: Value | None = None) -> Value:
    counted = bool(kinds_of(a.type))
    only(family(kinds_of(a.type)[0]) == "i" if counted else _sequence(a))
    options = a if counted else e.call(np.asarray, a)
    only(counted or _rows(options))
    count = options if counted else e.call(len, options)
    if p:
        only(_sequence(p) and np.float32 not in views.item_kinds(p))
        drawn = e.compiled(_weighted_draw, rng, count, e.call(np.asarray, p, e.constant(float)))
    else:
        drawn = _integers(e, rng, count)
    if not counted:
        return e.call(operator.getitem, options, drawn)
    kinds = [rng.type, types.literal(2), *([types.float64[::1]] if p else [])]
    (kind,) = kinds_of(python_calls.predict(Generator.choice, kinds, ("p",) if p else ()))
    return convert(e, drawn, kind)
