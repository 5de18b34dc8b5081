"""Rules for the lists, deques, dicts and sets that are kept between hooks.

They stay Python's own objects and Python's own methods change them, so all their corners hold.
"""

import collections
import functools
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import lower_builtin

from mousesim.engine.compiler.language import boxes, observed_types, sequences
from mousesim.engine.compiler.language.boxes import (
    INT,
    OBJECT,
    boxed,
    c_call,
    released,
    spent,
    sure,
)
from mousesim.engine.compiler.language.emitter import (
    WORD,
    Emitter,
    Value,
    only,
    result_type,
    rule,
    stand_ins,
)
from mousesim.engine.compiler.language.kinds import (
    ITEM,
    KEY,
    Fields,
    Held,
    Place,
    Unsupported,
    Walk,
    describe,
    unify,
)
from mousesim.engine.compiler.language.observed_types import MAPPINGS

_STORES = {"append": 0, "appendleft": 0, "add": 0, "insert": 1, "__setitem__": 1, "setdefault": 1}
"""The methods that keep an argument, and its position."""

_EXTENDING = "extend", "extendleft"
_RESULTS = {
    **dict.fromkeys(["clear", "remove", "discard", "reverse", "rotate", "sort"], types.none),
    **dict.fromkeys(["count", "index"], types.int64),
}
_READING = sum, min, max, any, all, list, sorted
_ITERATED = list, collections.deque


def _is_held(value: Value, *classes: type) -> bool:
    held = isinstance(value.type, Held)
    return held and (not classes or (value.type.cls in classes and not value.type.view))


def _at(kind: Held, step: str) -> list[Place]:
    return [(root, (*steps, step)) for root, steps in kind.places]


def _slot(kind: Held, key: Any = None) -> tuple[Any, list[Place]]:
    """The type of the item under a key of this type, and its places. Unknown ones are floats."""
    if not isinstance(kind.items, Fields):
        return types.float64 if kind.items == types.undefined else kind.items, _at(kind, ITEM)
    name = repr(getattr(key, "literal_value", None))
    if name not in kind.items.fields:
        raise Unsupported("a dict that holds unlike things needs its keys written out")
    return kind.items.fields[name], _at(kind, name)


def _keys(kind: Held) -> tuple[Any, list[Place]]:
    return types.float64 if kind.keys == types.undefined else kind.keys, _at(kind, KEY)


def _loop_slots(kind: Held) -> list[tuple[Any, list[Place]]]:
    if kind.view == "items":
        return [_keys(kind), _slot(kind)]
    return [_keys(kind) if kind.cls in MAPPINGS and kind.view != "values" else _slot(kind)]


def _item_type(kind: Held) -> Any:
    kinds = [item for item, _ in _loop_slots(kind)]
    return types.Tuple(kinds) if kind.view == "items" else kinds[0]


def _additions(name: str, kind: Held, arguments: tuple[Any, ...]) -> Held:
    """What a call of this method puts into a container."""
    if name in _EXTENDING and arguments:
        if isinstance(arguments[0], Held) and arguments[0].cls in _ITERATED:
            return Held(None, items=arguments[0].items)
        source = result_type(list, arguments[:1]).dtype
        return Held(None, items=observed_types.of_compiled(source))
    if len(arguments) <= _STORES.get(name, len(arguments)):
        return Held(None)
    for place in kind.places if isinstance(arguments[_STORES[name]], types.BaseNamedTuple) else ():
        observed_types.note(place, None)  # so that the hooks that read it give the same reason
    item = observed_types.of_compiled(arguments[_STORES[name]])
    if kind.cls not in MAPPINGS:
        only(not isinstance(arguments[0], types.SliceType))
        return Held(None, items=item)
    if isinstance(kind.items, Fields):
        only(isinstance(arguments[0], types.StringLiteral))
        item = Fields({repr(arguments[0].literal_value): item})
    return Held(None, observed_types.of_compiled(arguments[0]), item)


def with_room(name: str, kind: Held, arguments: tuple[Any, ...]) -> Held:
    """The type that a container needs for this call of its method."""
    added = _additions(name, kind, arguments)
    for place in kind.places:
        observed_types.note(place, added)
    if (wider := unify(kind, added)) is None:
        raise Unsupported(f"a {describe(kind)} would hold values of unlike types")
    return wider


def keepable(e: Emitter, value: Value) -> Any:
    """A new reference to a value that Python is to keep. A local list goes as a copy."""
    observed_types.of_compiled(value.type)
    inner = value.type.type if isinstance(value.type, types.Optional) else value.type
    if isinstance(inner, types.List) and not e.lists_end_here():
        raise Unsupported("a local list is used after it has been stored; store it last")
    return boxed(e, value)


def _send(e: Emitter, a: Value, name: str, *given: Any) -> Any:
    label = boxes.literal(e.context, e.builder, name)
    shape = ir.FunctionType(OBJECT, [OBJECT, OBJECT], var_arg=True)
    method = boxes.api(e)._get_function(shape, "PyObject_CallMethodObjArgs")
    return released(e, e.builder.call(method, [a.ir, label, *given, OBJECT(None)]), *given)


def _fresh(e: Emitter, made: Any, kind: Any) -> Value:
    boxes.api(e).decref(boxes.pooled(e, made))
    return Value(kind, made)


def _for_python(e: Emitter, iterable: Value) -> Value:
    return iterable if _is_held(iterable) else e.call(list, iterable)


def _method(name: str, e: Emitter, a: Value, /, *values: Value) -> Value:
    only(not a.type.view)
    kind = with_room(name, a.type, tuple(value.type for value in values))
    if name in _EXTENDING:
        given = [boxed(e, _for_python(e, value)) for value in values]
    else:
        given = [keepable(e, value) for value in values]
    if name == "__setitem__" and len(given) == 2:
        released(e, c_call(e, "PyObject_SetItem", INT, a.ir, *given), *given)
        return e.constant(None)
    made = _send(e, a, name, *given)
    if name == "copy" or name in ("keys", "values", "items"):
        return _fresh(e, made, kind.but(view=name * (name != "copy")))
    if name not in ("pop", "popleft", "get", "setdefault"):
        return spent(e, made, _RESULTS.get(name, types.none))
    item, places = _slot(kind, values[0].type if values else None)
    if kind.cls in MAPPINGS and (name == "get" or len(values) == 2):
        item = unify(item, observed_types.of_compiled(values[1].type) if values[1:] else types.none)
        only(item is not None)
    return spent(e, made, item, places)


METHODS = {*_STORES, *_EXTENDING, *_RESULTS, "pop", "popleft", "get", "copy"}
METHODS |= {"keys", "values", "items"}
for _name in METHODS:
    rule(f"held.{_name}", whole=True)(functools.partial(_method, _name))


@rule("held.maxlen")
def _bound(e: Emitter, a: Value) -> Value:
    label = boxes.literal(e.context, e.builder, "maxlen")
    made = sure(e, c_call(e, "PyObject_GetAttr", OBJECT, a.ir, label))
    return spent(e, made, types.Optional(types.int64))


@rule(len)
def _length(e: Emitter, a: Value, /) -> Value:
    only(_is_held(a))
    return Value(types.int64, sure(e, c_call(e, "PyObject_Size", WORD, a.ir)))


rule(bool)(lambda e, a, /: e.call(bool, _length(e, a)))


@rule(operator.contains)
def _contains(e: Emitter, a: Value, item: Value) -> Value:
    """Python finds a NaN if it is the very same object, which a compiled number never is."""
    only(_is_held(a) and not isinstance(item.type, types.Array | types.List))
    e.require(e.call(bool, e.call(operator.eq, item, item)).ir, "a NaN is looked for")
    key = boxed(e, item)
    found = released(e, c_call(e, "PySequence_Contains", INT, a.ir, key), key)
    return Value(types.boolean, cgutils.is_not_null(e.builder, found))


def _key(e: Emitter, key: Value) -> Any:
    only(not isinstance(key.type, types.Array | types.List))
    if not isinstance(key.type, types.SliceType):
        return boxed(e, key)
    parts = e.context.make_helper(e.builder, key.type, key.ir)  # an open end is a huge number
    ends = [boxes.api(e).long_from_longlong(end) for end in (parts.start, parts.stop, parts.step)]
    return released(e, c_call(e, "PySlice_New", OBJECT, *ends), *ends)


@rule(operator.getitem)
def _get(e: Emitter, a: Value, key: Value) -> Value:
    only(_is_held(a) and not a.type.view)
    place = _key(e, key)
    made = released(e, c_call(e, "PyObject_GetItem", OBJECT, a.ir, place), place)
    if isinstance(key.type, types.SliceType):
        only(a.type.cls is list)
        return _fresh(e, made, a.type)
    return spent(e, made, *_slot(a.type, key.type))


@rule(operator.delitem)
def _delete(e: Emitter, a: Value, key: Value) -> Value:
    only(_is_held(a))
    place = _key(e, key)
    released(e, c_call(e, "PyObject_DelItem", INT, a.ir, place), place)
    return e.constant(None)


@rule(operator.iadd)
def _grow(e: Emitter, a: Value, more: Value) -> Value:
    only(_is_held(a, *_ITERATED) and isinstance(more.type, (Held, *sequences.SEQUENCES)))
    _method("extend", e, a, more)
    return Value(with_room("extend", a.type, (more.type,)), a.ir)


@rule("empty")
def _empty(e: Emitter) -> Value:
    return _fresh(e, sure(e, boxes.api(e).list_new(WORD(0))), Held(list))


@rule("dict", whole=True)
def _dict(e: Emitter, *flat: Value) -> Value:
    """From keys and values in turn."""
    keys, items = ([observed_types.of_compiled(v.type) for v in flat[i::2]] for i in (0, 1))
    names = [key.type.literal_value for key in flat[::2] if type(key.type) is types.StringLiteral]
    if (kind := observed_types.mapping(dict, keys, items, names)) is None:
        raise Unsupported("a dict would hold values of unlike types")
    made = _fresh(e, sure(e, c_call(e, "PyDict_New", OBJECT)), kind)
    for pair in zip(flat[::2], flat[1::2], strict=True):
        given = [keepable(e, value) for value in pair]
        released(e, c_call(e, "PyDict_SetItem", INT, made.ir, *given), *given)
    return made


@rule(dict, whole=True)
def _dict_of_keywords(e: Emitter, /, **items: Value) -> Value:
    return _dict(e, *(part for key, item in items.items() for part in (e.constant(key), item)))


@rule(collections.deque, whole=True)
def _deque(e: Emitter, iterable: Value | None = None, maxlen: Value | None = None) -> Value:
    source = iterable if iterable and iterable.type != types.Tuple(()) else None
    kind = Held(collections.deque)
    kind = with_room("extend", kind, (source.type,)) if source else kind
    given = boxed(e, _for_python(e, source) if source else e.pack([]))
    bound = boxed(e, maxlen or e.constant(None))
    return _fresh(e, boxes.called(e, boxes.named(e, collections.deque), given, bound), kind)


@rule("iterable")
def _walk(e: Emitter, a: Value) -> Value:
    only(_is_held(a))
    made = sure(e, c_call(e, "PyObject_GetIter", OBJECT, a.ir))
    return _fresh(e, made, Walk(a.type, _item_type(a.type)))


@rule(reversed)
def _walk_back(e: Emitter, a: Value, /) -> Value:
    only(_is_held(a))
    return _fresh(e, _send(e, a, "__reversed__"), Walk(a.type, _item_type(a.type)))


def _met(e: Emitter, kind: Held, made: Any) -> Value:
    """What an iterator gave."""
    if kind.view != "items":
        return spent(e, made, *_loop_slots(kind)[0])
    python, slots = boxes.api(e), enumerate(_loop_slots(kind))
    pair = e.pack([boxes.taken(e, python.tuple_getitem(made, i), *slot) for i, slot in slots])
    python.decref(made)
    return pair


@lower_builtin("iternext", Walk)
@imputils.iternext_impl(imputils.RefType.NEW)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    e, kind = Emitter(context, builder, "A loop"), signature.args[0]
    made = c_call(e, "PyIter_Next", OBJECT, values[0])
    result.set_valid(more := cgutils.is_not_null(builder, made))
    with builder.if_else(more) as (going, ended):
        with going:
            result.yield_(e.scoped(lambda: e.cast(_met(e, kind.source, made), kind.yield_type)).ir)
        with ended:
            boxes.unless(e, boxes.api(e).c_api_error())


def as_list(e: Emitter, a: Value) -> Value:
    """What a loop over it would meet, as a compiled list."""
    walk = _walk(e, a)

    def item(place: Any) -> Value:
        return _met(e, a.type, sure(e, c_call(e, "PyIter_Next", OBJECT, walk.ir)))

    return sequences.new_list(e, walk.type.yield_type, _length(e, a).ir, item)


@stand_ins.append
def _for_reading(e: Emitter, function: Any, values: list[Value]) -> list[Value] | None:
    """A list serves a function that only reads its numbers, and that keeps nothing of it."""
    name = getattr(function, "__name__", "")
    if function in _READING or function is list.extend:
        classes: tuple[type, ...] = ()
    elif getattr(operator, name, None) is function:
        with_array = any(isinstance(value.type, types.Array) for value in values)
        reads = function in (operator.add, operator.mul) or with_array
        if not reads or (_is_held(values[0]) and name.startswith("i")):
            return None
        classes = _ITERATED if with_array else (list,)
    elif _is_numerical(function) and name not in ("shuffle", "copyto", "put", "place"):
        classes = _ITERATED
    else:
        return None
    if not any(_is_held(value, *classes) for value in values):
        return None
    return [as_list(e, value) if _is_held(value, *classes) else value for value in values]


def _is_numerical(function: Any) -> bool:
    owner = getattr(function, "__objclass__", None) or function
    module = getattr(owner, "__module__", None) or type(owner).__module__
    return str(module).partition(".")[0] in ("numpy", "scipy", "math")
