"""Rules for reading and writing parts of arrays. Every position and shape is checked."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.arraydecl import get_array_index_type

from mousesim.engine.compiler.language import views
from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import Frozen, kinds_of
from mousesim.engine.compiler.language.scalars import family, index
from mousesim.engine.compiler.language.views import MISMATCH, View, is_array


def position(e: Emitter, value: Value, length: Any) -> Any:
    """An index, counted from the start."""
    builder, given = e.builder, index(e, value)
    before = builder.block
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", given, length)):
        wrapped = builder.add(given, length)
        e.require(builder.icmp_unsigned("<", wrapped, length), "an index is out of range")
        after = builder.block
    place = builder.phi(WORD)
    place.add_incoming(given, before)
    place.add_incoming(wrapped, after)
    return place


@rule(slice)
def _slice(e: Emitter, *parts: Value) -> Value:
    only(1 <= len(parts) <= 3)
    bounds = [p if p.type == types.none else Value(types.int64, index(e, p)) for p in parts]
    if len(parts) == 3 and parts[2].type != types.none:  # or counting its steps could overflow
        moderate = e.builder.icmp_unsigned(
            "<", e.builder.add(bounds[2].ir, WORD(2**31)), WORD(2**32)
        )
        e.require(moderate, "a slice's step is huge")
    kind = types.slice3_type if len(parts) == 3 else types.slice2_type
    made = e.numba(slice, *bounds, result=kind)
    if all(isinstance(part.type, types.IntegerLiteral | types.NoneType) for part in parts):
        written = slice(*(getattr(part.type, "literal_value", None) for part in parts))
        return made._replace(type=types.SliceLiteral(written))  # which a tuple's slice needs
    return made


def _plain(part: Value) -> Value:
    if isinstance(part.type, types.SliceType):
        return part._replace(type=types.slice3_type if part.type.has_step else types.slice2_type)
    return part


def _parts(e: Emitter, key: Value) -> list[Value]:
    return e.items(key) if isinstance(key.type, types.BaseTuple) else [key]


def _element(e: Emitter, a: Value, key: Value) -> tuple[View, list[Any]]:
    parts = _parts(e, key)
    only(is_array(a) and len(parts) == a.type.ndim and all(kinds_of(p.type) for p in parts))
    whole = views.view(e, a)
    return whole, [position(e, *pair) for pair in zip(parts, whole.shape, strict=True)]


@rule(operator.getitem)
def _get_element(e: Emitter, a: Value, key: Value) -> Value:
    return views.load(e, *_element(e, a, key))


@rule(np.ndarray.__setitem__)
def _set_element(e: Emitter, a: Value, key: Value, value: Value) -> Value:
    only(a.type.mutable)
    views.store(e, *_element(e, a, key), value)
    return e.constant(None)


@rule(operator.getitem)
def _get_view(e: Emitter, a: Value, key: Value) -> Value:
    only(is_array(a))
    parts, shape = _parts(e, key), views.view(e, a).shape
    taking = [p for p in parts if not isinstance(p.type, types.NoneType | types.EllipsisType)]
    only(all(kinds_of(p.type) or isinstance(p.type, types.SliceType) for p in taking))
    only(len(taking) <= len(shape) and sum(p.type == types.ellipsis for p in parts) <= 1)
    axis, checked = 0, []
    for part in parts:
        if kinds_of(part.type):
            part = Value(types.intp, position(e, part, shape[axis]))
        axis += len(shape) - len(taking) if part.type == types.ellipsis else part.type != types.none
        checked.append(_plain(part))
    key = e.pack(checked)
    kind = get_array_index_type(a.type, key.type).result
    only(isinstance(kind, types.Array) and kind.ndim)
    if any(part.type == types.none for part in parts) and kind.layout == "F":
        kind = kind.copy(layout="A")
    return e.numba(operator.getitem, a, key, result=kind)


@rule(np.ndarray.__setitem__)
def _set_view(e: Emitter, a: Value, key: Value, value: Value) -> Value:
    only(a.type.mutable)
    target = views.view(e, _get_view(e, a, key))
    if isinstance(value.type, types.BaseTuple) and len(value.type) > 1 and len(target.shape) == 1:
        e.require(e.builder.icmp_signed("==", target.shape[0], WORD(len(value.type))), MISMATCH)
        for i, item in enumerate(e.items(value)):  # the trial loop does this on every tick
            views.store(e, target, [WORD(i)], item)
    else:
        views.copy(e, views.numbers(e, value, target.kind, fresh=True), target)
    return e.constant(None)


def _selected(e: Emitter, a: Value, key: Value) -> View:
    """The positions that a mask, or a list or array of indices, selects in a row."""
    only(
        is_array(a) and a.type.ndim == 1 and isinstance(key.type, types.Array | types.List | Frozen)
    )
    only(getattr(key.type, "container", list) is list and getattr(key.type, "ndim", 1) == 1)
    builder, (length,) = e.builder, views.view(e, a).shape
    families = {family(kind) for kind in views.item_kinds(key)}
    if families <= {"i", "u"}:
        chosen = views.numbers(e, key, np.int64, fresh=True)
        with views.places(e, chosen.shape) as place:
            forward = position(e, views.load(e, chosen, place), length)
            views.store(e, chosen, place, Value(types.int64, forward))
        return chosen
    only(families == {"b"})
    mask = views.numbers(e, key, np.bool_)
    e.require(builder.icmp_signed("==", mask.shape[0], length), "a mask has the wrong length")
    chosen = views.view(e, views.new(e, np.int64, [length]))
    count = cgutils.alloca_once_value(builder, WORD(0))
    with views.places(e, [length]) as place, builder.if_then(views.load(e, mask, place).ir):
        views.store(e, chosen, [builder.load(count)], Value(types.int64, place[0]))
        builder.store(builder.add(builder.load(count), WORD(1)), count)
    return chosen._replace(shape=[builder.load(count)])


@rule(operator.getitem)
def _get_selection(e: Emitter, a: Value, key: Value) -> Value:
    chosen, source = _selected(e, a, key), views.view(e, a)
    target = views.view(e, result := views.new(e, source.kind, chosen.shape))
    with views.places(e, chosen.shape) as place:
        views.store(e, target, place, views.load(e, source, [views.load(e, chosen, place).ir]))
    return result


@rule(np.ndarray.__setitem__)
def _set_selection(e: Emitter, a: Value, key: Value, value: Value) -> Value:
    only(a.type.mutable)
    chosen, target = _selected(e, a, key), views.view(e, a)
    source = views.spread(e, views.numbers(e, value, target.kind, fresh=True), chosen.shape)
    with views.places(e, chosen.shape) as place:
        views.store(e, target, [views.load(e, chosen, place).ir], views.load(e, source, place))
    return e.constant(None)
