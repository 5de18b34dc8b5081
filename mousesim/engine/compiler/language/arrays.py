"""Rules that make arrays, copy them and change their shape."""

import functools
from typing import Any

import numpy as np
from numba import types

from mousesim.engine.compiler.language import views
from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import Known, kinds_of, numpy_kind
from mousesim.engine.compiler.language.scalars import checked, convert, index
from mousesim.engine.compiler.language.views import MISMATCH, is_array, is_row_major


def _kind(dtype: Value | None) -> type | None:
    if dtype is None or dtype.type == types.none:
        return None
    if isinstance(dtype.type, types.StringLiteral):
        return numpy_kind(dtype.type.literal_value)
    only(isinstance(dtype.type, Known) and isinstance(dtype.type.value, type | np.dtype))
    return numpy_kind(dtype.type.value)


def _lengths(e: Emitter, shape: Value) -> list[Value]:
    return e.items(shape) if isinstance(shape.type, types.BaseTuple) else [shape]


def _length(e: Emitter, value: Value) -> Any:
    length = index(e, value)
    e.require(e.builder.icmp_signed(">=", length, WORD(0)), "a length is negative")
    return length


def _filled(e: Emitter, shape: list[Any], value: Value, kind: type) -> Value:
    return views.array_of(e, views.spread(e, views.numbers(e, value, kind), shape), kind)


@rule(np.full)
def _full(e: Emitter, shape: Value, fill_value: Value, dtype: Value | None = None) -> Value:
    only(kinds_of(fill_value.type))
    lengths = [_length(e, length) for length in _lengths(e, shape)]
    return _filled(e, lengths, fill_value, _kind(dtype) or views.natural_kind(e, fill_value))


@rule(np.full_like)
def _full_like(e: Emitter, a: Value, fill_value: Value, dtype: Value | None = None) -> Value:
    only(is_array(a) and is_row_major(a) and kinds_of(fill_value.type))
    like = views.view(e, a)
    return _filled(e, like.shape, fill_value, _kind(dtype) or like.kind)


def _uniform(value: float, e: Emitter, shape: Value, dtype: Value | None = None) -> Value:
    return _full(e, shape, e.constant(value), dtype)


def _uniform_like(value: float, e: Emitter, a: Value, dtype: Value | None = None) -> Value:
    return _full_like(e, a, e.constant(value), dtype)


for _name, _value in (("zeros", 0.0), ("ones", 1.0), ("empty", 0.0)):
    rule(getattr(np, _name))(functools.partial(_uniform, _value))
    rule(getattr(np, f"{_name}_like"))(functools.partial(_uniform_like, _value))


@rule(np.array)
def _array(e: Emitter, a: Value, /, dtype: Value | None = None) -> Value:
    only(is_row_major(a))
    kind = _kind(dtype) or views.natural_kind(e, a)
    return views.array_of(e, views.numbers(e, a, kind), kind)


rule(np.copy)(lambda e, a, /: _array(e, a))
rule(np.ndarray.astype)(lambda e, a, dtype: _array(e, a, dtype))


@rule(np.asarray)
def _as_array(e: Emitter, a: Value, /, dtype: Value | None = None) -> Value:
    same = is_array(a) and _kind(dtype) in (None, numpy_kind(a.type))
    return a if same else _array(e, a, dtype)


@rule(np.ndarray.copy)
def _copy(e: Emitter, a: Value) -> Value:
    return views.array_of(e, views.view(e, a), numpy_kind(a.type))


@rule(np.ndarray.fill)
def _fill(e: Emitter, a: Value, value: Value, /) -> Value:
    only(a.type.mutable and kinds_of(value.type))
    target = views.view(e, a)
    views.copy(e, views.numbers(e, value, target.kind), target)
    return e.constant(None)


@rule(np.ndarray.reshape)
def _reshape(e: Emitter, a: Value, first: Value, /, *others: Value) -> Value:
    only(is_array(a) and a.type.layout == "C")
    given = [first, *others] if others else _lengths(e, first)
    shape = [None if v.type == types.literal(-1) else _length(e, v) for v in given]
    known = [length for length in shape if length is not None]
    only(len(known) >= len(shape) - 1)
    total = views.size(e, views.view(e, a))
    product = functools.reduce(functools.partial(checked, e, "smul"), known, WORD(1))
    if len(known) < len(shape):
        e.require(e.builder.icmp_signed(">", product, WORD(0)), MISMATCH)
        rest = e.builder.sdiv(total, product)
        shape = [rest if length is None else length for length in shape]
        product = e.builder.mul(product, rest)
    e.require(e.builder.icmp_signed("==", product, total), MISMATCH)
    return views.reshaped(e, a, shape)


rule(np.reshape)(lambda e, a, shape, /: _reshape(e, a, shape))
rule(np.ravel, np.ndarray.ravel)(lambda e, a, /: _reshape(e, a, e.constant(-1)))
rule(np.ndarray.flatten)(lambda e, a: _reshape(e, _copy(e, a), e.constant(-1)))


@rule(np.where)
def _where(e: Emitter, condition: Value, x: Value, y: Value, /) -> Value:
    only(all(map(is_row_major, (condition, x, y))))
    weak_or_strong = [
        kinds_of(v.type)[0](0) if kinds_of(v.type) else views.natural_kind(e, v) for v in (x, y)
    ]
    kind = numpy_kind(np.result_type(*weak_or_strong))
    sources = [views.numbers(e, *pair) for pair in ((condition, np.bool_), (x, kind), (y, kind))]
    sources = views.together(e, sources)
    target = views.view(e, result := views.new(e, kind, sources[0].shape))
    with views.places(e, target.shape) as place:
        test, then, otherwise = (views.load(e, source, place) for source in sources)
        chosen = e.builder.select(test.ir, then.ir, otherwise.ir)
        views.store(e, target, place, Value(then.type, chosen))
    return result


@rule(bool)
def _truth(e: Emitter, a: Value) -> Value:
    only(is_array(a))
    source = views.view(e, a)
    single = e.builder.icmp_signed("==", views.size(e, source), WORD(1))
    e.require(single, "an array is used as one truth value")
    return convert(e, views.load(e, source, []), bool)


def _limits(function: Any, e: Emitter, dtype: Value) -> Value:
    only(kind := _kind(dtype))
    return Value(Known(function(kind)), e.context.get_dummy_value())


rule(np.finfo)(functools.partial(_limits, np.finfo))
