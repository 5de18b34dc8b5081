"""Arrays as rules see them: an address, a shape and strides."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.cpython.listobj import ListInstance
from numba.np import arrayobj

from mousesim.engine.compiler import refcounts
from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value, only
from mousesim.engine.compiler.language.kinds import (
    Frozen,
    kinds_of,
    machine,
    numpy_kind,
    plain,
    scalar,
    unify_all,
)
from mousesim.engine.compiler.language.scalars import checked, convert

MISMATCH = "the arrays' shapes do not match"


class View(NamedTuple):
    kind: type
    data: Any
    shape: list[Any]
    strides: list[Any]


def is_array(value: Value) -> bool:
    return isinstance(value.type, types.Array)


def is_row_major(value: Value) -> bool:
    """Whether NumPy would work through it, and lay out what it makes from it, row by row."""
    return not is_array(value) or value.type.ndim < 2 or value.type.layout == "C"


def item_kinds(value: Value) -> tuple[type, ...]:
    """The kinds of the numbers in an array or a flat sequence, or of a number."""
    kind = value.type
    if isinstance(kind, types.Array | Frozen):
        return (kind.kind if isinstance(kind, Frozen) else numpy_kind(kind),)
    if isinstance(kind, types.BaseTuple | types.List):
        kind = kind.dtype if isinstance(kind, types.List) else unify_all(kind)
    only(kinds_of(kind))
    return kinds_of(kind)


def natural_kind(e: Emitter, value: Value) -> type:
    """The kind of the items of `np.asarray(value)`: that of the widest item, which is required."""
    kinds = item_kinds(value)
    widest = numpy_kind(np.result_type(*kinds))
    if is_array(value) or kinds_of(value.type):
        return widest
    only(any(np.dtype(kind) == widest for kind in kinds))
    seen = cgutils.alloca_once_value(e.builder, cgutils.false_bit)

    def note(item: Value) -> Value:
        if np.dtype(kinds_of(item.type)[0]) == widest:
            e.builder.store(cgutils.true_bit, seen)
        return e.constant(None)

    if isinstance(value.type, types.BaseTuple):
        for item in e.items(value):
            e.each_case(item, note)
    elif isinstance(value.type, Frozen):
        e.builder.store(e.builder.icmp_signed(">", view(e, value).shape[0], WORD(0)), seen)
    else:
        items = ListInstance(e.context, e.builder, *value)
        e.builder.store(e.builder.icmp_signed("==", items.size, WORD(0)), seen)
        if widest is not np.float64:  # as an empty list's is
            e.builder.store(cgutils.false_bit, seen)
        with cgutils.for_range(e.builder, items.size) as loop:
            e.each_case(Value(value.type.dtype, items.getitem(loop.index)), note)
    if not (isinstance(value.type, Frozen) and widest is np.float64):
        e.require(e.builder.load(seen), f"a sequence does not make an array of {np.dtype(widest)}")
    return widest


def view(e: Emitter, value: Value) -> View:
    """That of an array."""
    kind, builder = machine(value.type), e.builder
    array = e.context.make_array(kind)(e.context, builder, value.ir)
    shape, strides = (
        cgutils.unpack_tuple(builder, part, kind.ndim) for part in (array.shape, array.strides)
    )
    if kind.layout == "C":
        strides = _packed(e, numpy_kind(kind), shape)
    return View(numpy_kind(kind), builder.bitcast(array.data, cgutils.voidptr_t), shape, strides)


def _packed(e: Emitter, kind: type, shape: list[Any]) -> list[Any]:
    strides = [WORD(np.dtype(kind).itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, e.builder.mul(strides[0], length))
    return strides if shape else []


def size(e: Emitter, source: View) -> Any:
    return functools.reduce(e.builder.mul, source.shape, WORD(1))


def cells(e: Emitter, kind: type, count: int | None = None) -> View:
    """Room on the stack for one number, or for a row of them."""
    room = cgutils.alloca_once(e.builder, e.context.get_data_type(plain(kind)), (count or 1) + 1)
    shape = [] if count is None else [WORD(count)]
    return View(kind, e.builder.bitcast(room, cgutils.voidptr_t), shape, _packed(e, kind, shape))


def new(e: Emitter, kind: type, shape: list[Any]) -> Value:
    """An array, not yet filled."""
    array = types.Array(plain(kind), len(shape), "C")
    if e.dry:
        return e.undefined(array)
    item = WORD(np.dtype(kind).itemsize)
    room = functools.reduce(functools.partial(checked, e, "smul"), shape, item)
    block = refcounts.allocate(e.builder, room)
    e.require(cgutils.is_not_null(e.builder, block), "there is no memory for an array")
    made = e.context.make_array(array)(e.context, e.builder)
    data = e.builder.bitcast(refcounts.begin(e.builder, block, room), made.data.type)
    arrayobj.populate_array(made, data, shape, _packed(e, kind, shape), item, block)
    return e.own(Value(array, made._getvalue()))


def reshaped(
    e: Emitter, array: Value, shape: list[Any], kind: Any = None, strides: list[Any] | None = None
) -> Value:
    """A view of an array's memory. By default it has all a contiguous one's numbers, in order."""
    kind = kind or array.type.copy(ndim=len(shape))
    strides = strides or _packed(e, numpy_kind(array.type), shape)
    old = e.context.make_array(array.type)(e.context, e.builder, array.ir)
    made = e.context.make_array(kind)(e.context, e.builder)
    arrayobj.populate_array(made, old.data, shape, strides, old.itemsize, old.meminfo)
    return Value(kind, made._getvalue())


def numbers(e: Emitter, value: Value, kind: type, fresh: bool = False) -> View:
    """A number, a flat sequence or an array, as numbers of this kind; if `fresh`, as a copy."""
    item_kinds(value)
    if isinstance(value.type, types.Array | Frozen):
        source = view(e, value)
        if np.dtype(source.kind) == kind and not fresh:
            return source
        return copy(e, source, view(e, new(e, kind, source.shape)))
    if isinstance(value.type, types.List):
        items = ListInstance(e.context, e.builder, *value)
        target = view(e, new(e, kind, [items.size]))
        with cgutils.for_range(e.builder, items.size) as loop:
            store(e, target, [loop.index], Value(value.type.dtype, items.getitem(loop.index)))
        return target
    if isinstance(value.type, types.BaseTuple):
        target = cells(e, kind, len(value.type))
        for i, item in enumerate(e.items(value)):
            store(e, target, [WORD(i)], item)
        return target
    store(e, target := cells(e, kind), [], value)
    return target


def address(e: Emitter, source: View, place: list[Any]) -> Any:
    steps = [e.builder.mul(*pair) for pair in zip(place, source.strides, strict=False)]
    return e.builder.gep(source.data, [functools.reduce(e.builder.add, steps, WORD(0))])


def _pointer(e: Emitter, source: View, place: list[Any]) -> Any:
    kind = e.context.get_data_type(plain(source.kind)).as_pointer()
    return e.builder.bitcast(address(e, source, place), kind)


def load(e: Emitter, source: View, place: list[Any]) -> Value:
    bits = e.context.unpack_value(e.builder, plain(source.kind), _pointer(e, source, place))
    return Value(scalar(source.kind), bits)


def store(e: Emitter, target: View, place: list[Any], value: Value) -> None:
    bits = convert(e, value, target.kind).ir
    e.context.pack_value(e.builder, plain(target.kind), bits, _pointer(e, target, place))


@contextlib.contextmanager
def places(e: Emitter, shape: list[Any]) -> Iterator[list[Any]]:
    """A loop over every position in a shape."""
    with cgutils.loop_nest(e.builder, shape, WORD) as place:
        yield list(place)


def spread(e: Emitter, source: View, shape: list[Any]) -> View:
    """The view, broadcast to a shape."""
    only(len(source.shape) <= len(shape))
    builder, strides = e.builder, [WORD(0)] * (len(shape) - len(source.shape))
    for own, stride, length in zip(
        source.shape, source.strides, shape[len(strides) :], strict=True
    ):
        if own is not length:
            same = builder.icmp_signed("==", own, length)
            e.require(builder.or_(same, builder.icmp_signed("==", own, WORD(1))), MISMATCH)
            stride = builder.select(same, stride, WORD(0))
        strides.append(stride)
    return source._replace(shape=shape, strides=strides)


def together(e: Emitter, sources: list[View]) -> list[View]:
    """The views, broadcast to one shape."""
    shape: list[Any] = []
    for axis in range(-max(len(source.shape) for source in sources), 0):
        first, *others = (s.shape[axis] for s in sources if len(s.shape) >= -axis)
        for other in others:
            first = e.builder.select(e.builder.icmp_signed("==", first, WORD(1)), other, first)
        shape.append(first)
    return [spread(e, source, shape) for source in sources]


def copy(e: Emitter, source: View, target: View) -> View:
    """Fill the target from a source that does not overlap it."""
    source = spread(e, source, target.shape)
    with places(e, target.shape) as place:
        store(e, target, place, load(e, source, place))
    return target


def array_of(e: Emitter, source: View, kind: type) -> Value:
    """A new array of the view's numbers."""
    copy(e, source, view(e, made := new(e, kind, source.shape)))
    return made
