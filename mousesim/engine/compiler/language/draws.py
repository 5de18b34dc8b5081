# mypy: allow-untyped-defs
"""Rules for the common methods of `rng`. Each takes the same random bits as NumPy's does."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.np.random import distributions, generator_core

from mousesim.engine.compiler.language import pipeline, python_calls, views
from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import kinds_of
from mousesim.engine.compiler.language.recipes import are_rows, is_sequence, recipe
from mousesim.engine.compiler.language.scalars import checked, convert, family, index
from mousesim.numerics.lanes import scalar_fma

Generator = np.random.Generator


def _numpy_fuses() -> bool:
    """Whether NumPy rounds `loc + scale * draw` once and not twice, as it does on an Arm Mac."""
    scaled = np.random.default_rng(0).normal(0.25, 0.3, 100)
    standard = np.random.default_rng(0).standard_normal(100)
    return not np.array_equal(scaled, 0.25 + 0.3 * standard)


FUSED = _numpy_fuses()


def _numbers(rng: Value, *values: Value) -> bool:
    return all(kinds_of(value.type) for value in values)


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


@pipeline.numba_fragment
def _shifted(loc, scale, draw):
    return scalar_fma(scale, draw, loc) if FUSED else loc + scale * draw


@recipe(Generator.normal, when=_numbers)
def _normal(rng, loc=0.0, scale=1.0):
    return _shifted(float(loc), _scale(scale), rng.standard_normal())


@recipe(Generator.exponential, when=_numbers)
def _exponential(rng, scale=1.0):
    return _scale(scale) * rng.standard_exponential()


@recipe(Generator.uniform, when=_numbers)
def _uniform(rng, low=0.0, high=1.0):
    width = _scale(float(high) - float(low))
    if not math.isfinite(width):
        raise ValueError
    return _shifted(float(low), width, rng.random())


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
    only(family(kinds_of(a.type)[0]) == "i" if counted else is_sequence(a))
    options = a if counted else e.call(np.asarray, a)
    only(counted or are_rows(options))
    count = options if counted else e.call(len, options)
    if p:
        only(is_sequence(p) and np.float32 not in views.item_kinds(p))
        drawn = e.compiled(_weighted_draw, rng, count, e.call(np.asarray, p, e.constant(float)))
    else:
        drawn = _integers(e, rng, count)
    if not counted:
        return e.call(operator.getitem, options, drawn)
    kinds = [rng.type, types.literal(2), *([types.float64[::1]] if p else [])]
    (kind,) = kinds_of(python_calls.predict(Generator.choice, kinds, ("p",) if p else ()))
    return convert(e, drawn, kind)


@pipeline.numba_fragment
def _poisson_draw(rng, mean):
    return distributions.random_poisson(rng.bit_generator, mean)


@pipeline.numba_fragment
def _binomial_draw(rng, n, p):
    return distributions.random_binomial(rng.bit_generator, n, p)


@recipe(Generator.poisson, when=_numbers)
def _poisson(rng, lam=1.0):
    """With `size` given, the call is NumPy's own, as the method for large means should be."""
    return _poisson_draw(rng, float(lam)) if 0 <= lam < 10 else rng.poisson(lam, size=None)


@recipe(Generator.binomial, when=lambda *v: _numbers(*v) and kinds_of(v[1].type) == (int,))
def _binomial(rng, n, p, /):
    small = 0 < n <= 30 and 0 < p < 1
    return _binomial_draw(rng, n, float(p)) if small else rng.binomial(n, p, size=None)


@pipeline.numba_fragment
def _gamma_draw(rng, shape):
    return distributions.random_standard_gamma(rng.bit_generator, shape)


@recipe(Generator.gamma, when=_numbers)
def _gamma(rng, shape, scale=1.0):
    if FUSED or not shape > 1:  # Numba's steps for the others round differently
        return rng.gamma(shape, scale, size=None)
    return _scale(scale) * _gamma_draw(rng, float(shape))


@recipe(Generator.lognormal, when=_numbers)
def _lognormal(rng, mean=0.0, sigma=1.0):
    return math.exp(rng.normal(mean, sigma))


def _each(method: Any, e: Emitter, rng: Value, *given: Value, **named: Value) -> Value:
    """A draw for each of a row of parameters is the same as that many single ones."""
    values = [*given, *named.values()]
    only(len(given) <= _PARAMETERS[method.__name__] and "size" not in named)
    only(any(map(are_rows, values)) and all(are_rows(v) or kinds_of(v.type) for v in values))
    rows = views.together(e, [views.numbers(e, value, np.float64) for value in values])
    e.require(e.builder.icmp_signed(">", rows[0].shape[0], WORD(0)), "no numbers are drawn")
    result = views.new(e, np.int64 if method is Generator.poisson else np.float64, rows[0].shape)
    with views.places(e, rows[0].shape) as place:
        own = [views.load(e, row, place) for row in rows]
        keywords = dict(zip(named, own[len(given) :], strict=True))
        drawn = e.scoped(lambda: e.call(method, rng, *own[: len(given)], **keywords))
        views.store(e, views.view(e, result), place, drawn)
    return result


def _many(
    method: Any, parameters: int, e: Emitter, rng: Value, *given: Value, **named: Any
) -> Value:
    """A row of draws is the same as that many single ones."""
    size: Any = given[parameters] if len(given) > parameters else named.pop("size", None)
    only(size and len(given) <= parameters + 1 and _numbers(rng, size, *given, *named.values()))
    length = index(e, size)
    e.require(e.builder.icmp_signed(">", length, WORD(0)), "no numbers are drawn")
    row = views.view(e, result := views.new(e, np.float64, [length]))
    with views.places(e, [length]) as place:
        views.store(
            e, row, place, e.scoped(lambda: e.call(method, rng, *given[:parameters], **named))
        )
    return result


_PARAMETERS = {"random": 0, "standard_normal": 0, "normal": 2, "uniform": 2, "poisson": 1}
for _name, _parameters in _PARAMETERS.items():
    _method = getattr(Generator, _name)
    if _name != "poisson":
        rule(_method)(functools.partial(_many, _method, _parameters))
    rule(_method)(functools.partial(_each, _method))
