"""Rules for tuples, lists, constant mappings and loops."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils, imputils
from numba.cpython.listobj import ListInstance
from numba.extending import lower_builtin, models, register_model

from mousesim.engine.compiler.language import views
from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value, only, result_type, rule
from mousesim.engine.compiler.language.indexing import position
from mousesim.engine.compiler.language.kinds import (
    Frozen,
    Held,
    Items,
    Known,
    Unsupported,
    describe,
    general,
    kinds_of,
    machine,
    scalar,
    unify,
    unify_all,
)
from mousesim.engine.compiler.language.scalars import checked, convert, index
from mousesim.engine.compiler.language.views import is_array

SEQUENCES = (types.BaseTuple, types.List, Frozen)


def _is_tuple(*values: Value) -> bool:
    return all(isinstance(value.type, types.BaseTuple) for value in values)


def _is_list(value: Value) -> bool:
    return isinstance(value.type, types.List) or getattr(value.type, "container", None) is list


def _counted(e: Emitter, value: Value) -> Value:
    """Python, unlike NumPy, takes True for 1 as an index or a count."""
    as_int = kinds_of(value.type) == (bool,)
    return convert(e, value, int) if as_int else Value(types.int64, index(e, value))


@rule(len)
def _length(e: Emitter, a: Value, /) -> Value:
    if _is_tuple(a):
        return Value(types.int64, WORD(len(a.type)))
    if isinstance(a.type, types.List):
        return Value(types.int64, ListInstance(e.context, e.builder, *a).size)
    only(isinstance(a.type, Frozen) or (is_array(a) and a.type.ndim))
    return Value(types.int64, views.view(e, a).shape[0])


@rule(bool)
def _has_items(e: Emitter, a: Value) -> Value:
    only(isinstance(a.type, SEQUENCES))
    return convert(e, _length(e, a), bool)


@rule(operator.getitem)
def _get(e: Emitter, a: Value, key: Value) -> Value:
    only(isinstance(a.type, SEQUENCES))
    if isinstance(key.type, types.SliceType):
        if isinstance(a.type, types.List):
            return e.numba(operator.getitem, a, key, result=a.type)
        if _is_tuple(a):
            only(isinstance(key.type, types.SliceLiteral) and key.type.literal_value.step != 0)
            return e.pack(e.items(a)[key.type.literal_value])
        only(not key.type.has_step)
        return Value(a.type, e.call(operator.getitem, Value(machine(a.type), a.ir), key).ir)
    if _is_tuple(a) and isinstance(key.type, types.IntegerLiteral):
        only(-len(a.type) <= key.type.literal_value < len(a.type))
        return e.items(a)[key.type.literal_value]
    place = position(e, _counted(e, key), _length(e, a).ir)
    if isinstance(a.type, Frozen):
        return Value(scalar(a.type.kind), views.load(e, views.view(e, a), [place]).ir)
    if isinstance(a.type, types.List):
        return Value(a.type.dtype, ListInstance(e.context, e.builder, *a).getitem(place))
    only(len(a.type) and (kind := unify_all(map(general, a.type))) is not None)
    row = cgutils.pack_array(e.builder, [e.cast(item, kind).ir for item in e.items(a)])
    cell = e.builder.gep(cgutils.alloca_once_value(e.builder, row), [WORD(0), place])
    return Value(kind, e.builder.load(cell))


@rule(operator.add)
def _join_tuples(e: Emitter, a: Value, b: Value) -> Value:
    only(_is_tuple(a, b))
    return e.pack(e.items(a) + e.items(b))


@rule(tuple)
def _tuple(e: Emitter, a: Value, /) -> Value:
    only(_is_tuple(a))
    return e.pack(e.items(a))


def _any_equal(e: Emitter, pairs: Any, wanted: Any) -> Value:
    """Whether `wanted` (`==` or `!=`) holds for any pair. Python finds a NaN equal to itself."""
    found = cgutils.false_bit
    for one, other in pairs:
        only(not is_array(one) and not is_array(other))
        same = e.call(bool, e.call(operator.eq, one, one))
        e.require(same.ir, "a NaN is compared inside a tuple")
        found = e.builder.or_(found, e.call(bool, e.call(wanted, one, other)).ir)
    return Value(types.boolean, found)


@rule(operator.ne)
def _tuples_differ(e: Emitter, a: Value, b: Value) -> Value:
    only(_is_tuple(a, b) and len(a.type) == len(b.type))
    return _any_equal(e, zip(e.items(a), e.items(b), strict=True), operator.ne)


rule(operator.eq)(lambda e, a, b: e.call(operator.not_, _tuples_differ(e, a, b)))


@rule(operator.contains)
def _in_tuple(e: Emitter, a: Value, item: Value) -> Value:
    only(_is_tuple(a))
    return _any_equal(e, [(option, item) for option in e.items(a)], operator.eq)


def new_list(e: Emitter, kind: Any, length: Any, item: Callable[[Any], Value]) -> Value:
    """A list of `kind`, whose item at each position is `item(position)`."""
    only(kind is not None)
    if e.dry:
        return e.undefined(types.List(kind))
    made = ListInstance.allocate(e.context, e.builder, types.List(kind), length)
    made.size = length
    with cgutils.for_range(e.builder, length) as loop:
        owned = e.scoped(lambda: e.cast(item(loop.index), kind))
        made.inititem(loop.index, owned.ir, incref=False)
    return e.own(Value(types.List(kind), made.value))


def widened(e: Emitter, fresh: Value, kind: Any) -> Value:
    """A copy of a list that nothing else refers to, which can hold more kinds."""
    if fresh.type.dtype == kind.dtype:
        return fresh
    return new_list(e, kind.dtype, _length(e, fresh).ir, functools.partial(item_at, e, fresh))


def item_at(e: Emitter, a: Value, place: Any) -> Value:
    return e.call(operator.getitem, a, Value(types.int64, place))


def _item_type(a: Value) -> Any:
    return result_type(operator.getitem, (a.type, types.int64))


@rule(list, list.copy)
def _list(e: Emitter, a: Value, /) -> Value:
    only(not isinstance(a.type, Held))
    return new_list(e, _item_type(a), _length(e, a).ir, functools.partial(item_at, e, a))


@rule(operator.add)
def _join_lists(e: Emitter, a: Value, b: Value) -> Value:
    only(_is_list(a) and _is_list(b))
    first = _length(e, a).ir

    def item(place: Any) -> Value:
        early = e.builder.icmp_signed("<", place, first), lambda: item_at(e, a, place)
        return e.choose([early, (None, lambda: item_at(e, b, e.builder.sub(place, first)))])

    length = e.builder.add(first, _length(e, b).ir)
    return new_list(e, unify(_item_type(a), _item_type(b)), length, item)


@rule(operator.mul)
def _repeat(e: Emitter, a: Value, b: Value) -> Value:
    a, b = (a, b) if _is_list(a) else (b, a)
    only(_is_list(a))
    times, length = e.call(max, _counted(e, b), e.constant(0)).ir, _length(e, a).ir
    total = checked(e, "smul", times, length)
    return new_list(e, _item_type(a), total, lambda i: item_at(e, a, e.builder.srem(i, length)))


def _fitting(e: Emitter, a: Value, value: Value) -> Value:
    if unify(a.type.dtype, value.type) != a.type.dtype:
        raise Unsupported(f"a {describe(a.type)} cannot take {describe(value.type)}")
    return e.cast(value, a.type.dtype)


@rule(list.append, whole=True)
def _append(e: Emitter, a: Value, value: Value, /) -> Value:
    return e.numba("list.append", a, _fitting(e, a, value), result=types.none)


@rule(list.extend)
def _extend(e: Emitter, a: Value, more: Value, /) -> Value:
    items = e.call(list, more)
    with cgutils.for_range(e.builder, _length(e, items).ir) as loop:
        e.scoped(lambda: _append(e, a, item_at(e, items, loop.index)))
    return e.constant(None)


@rule(operator.iadd)
def _grow(e: Emitter, a: Value, more: Value) -> Value:
    only(isinstance(a.type, types.List) and isinstance(more.type, SEQUENCES))
    _extend(e, a, more)
    return a


def with_room(function: Any, this: Any, arguments: tuple[Any, ...]) -> Any:
    """The type that a list needs for this call of its method."""
    if function not in (list.append, list.__setitem__, list.extend) or not arguments:
        return this
    item = result_type(list, arguments[-1:]).dtype if function is list.extend else arguments[-1]
    wider = unify(this.dtype, general(item))
    return this if wider is None else types.List(wider)


@rule(list.__setitem__, whole=True)
def _set(e: Emitter, a: Value, key: Value, value: Value) -> Value:
    place = e.each_case(key, functools.partial(_counted, e))
    place = Value(types.int64, position(e, place, _length(e, a).ir))
    return e.numba(operator.setitem, a, place, _fitting(e, a, value), result=types.none)


@rule(list.pop)
def _pop(e: Emitter, a: Value, key: Value | None = None, /) -> Value:
    place = position(e, _counted(e, key or e.constant(-1)), _length(e, a).ir)
    only(kinds_of(a.type.dtype))
    return e.numba("list.pop", a, Value(types.int64, place), result=a.type.dtype)


@rule(range)
def _range(e: Emitter, *bounds: Value) -> Value:
    only(1 <= len(bounds) <= 3)
    counts = [_counted(e, bound) for bound in bounds]
    if len(counts) > 1:
        checked(e, "ssub", counts[1].ir, counts[0].ir)
    return e.numba(range, *counts, result=types.range_state64_type)


@register_model(Items)
class _ItemsModel(models.StructModel):
    def __init__(self, manager: Any, kind: Items) -> None:
        members = [("sequence", kind.sequence), ("place", types.EphemeralPointer(types.int64))]
        super().__init__(manager, kind, members)


@rule("iterable")
def _iterable(e: Emitter, a: Value) -> Value:
    if isinstance(a.type, types.RangeType | types.IteratorType):
        return a
    only(not isinstance(a.type, Held | Known))
    if not isinstance(a.type, (*SEQUENCES, types.Array)):
        raise Unsupported(f"compiled code cannot loop over {describe(a.type)}")
    kind = Items(a.type, _item_type(a))
    items = e.context.make_helper(e.builder, kind)
    items.sequence, items.place = a.ir, cgutils.alloca_once_value(e.builder, WORD(0))
    return Value(kind, items._getvalue())


rule("unpackable")(lambda e, a: a if _is_tuple(a) else e.call("iterable", a))


@lower_builtin("iternext", Items)
@imputils.iternext_impl(imputils.RefType.NEW)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    e, kind = Emitter(context, builder, "A loop"), signature.args[0]
    items = context.make_helper(builder, kind, values[0])
    sequence, place = Value(kind.sequence, items.sequence), builder.load(items.place)
    result.set_valid(more := builder.icmp_signed("<", place, _length(e, sequence).ir))
    with builder.if_then(more):
        result.yield_(e.scoped(lambda: item_at(e, sequence, place)).ir)
        builder.store(builder.add(place, WORD(1)), items.place)


@rule(reversed)
def _reversed(e: Emitter, a: Value, /) -> Value:
    only(
        not isinstance(a.type, types.List | types.IteratorType | Held)
    )  # a list may change meanwhile
    row = a if is_array(a) else e.call(list, a)
    backward = e.call(slice, *map(e.constant, (None, None, -1)))
    return _iterable(e, e.call(operator.getitem, row, backward))


@rule(enumerate)
def _enumerate(e: Emitter, a: Value, /, start: Value | None = None) -> Value:
    items, first = e.call("iterable", a), _counted(e, start or e.constant(0))
    e.require(e.builder.icmp_signed("<", first.ir, WORD(2**62)), "a count starts too high")
    return e.numba(enumerate, items, first, result=types.EnumerateType(items.type))


@rule(zip)
def _zip(e: Emitter, first: Value, /, *others: Value, strict: Value | None = None) -> Value:
    if strict and strict.type != types.literal(False):
        only(strict.type == types.literal(True))
        for other in others:
            same = e.builder.icmp_signed("==", e.call(len, first).ir, e.call(len, other).ir)
            e.require(same, "the sequences' lengths differ")
    items = [e.call("iterable", a) for a in (first, *others)]
    return e.numba(zip, *items, result=types.ZipType([each.type for each in items]))
