"""Turns compiled values into Python's and back, through Python's C interface.

Such code needs Python's lock, so it marks its program with `PYTHON`. Containers are not counted as
they pass between variables: each is kept alive in `pool` until the hook returns.
"""

import ast
import ctypes
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, imputils
from numba.cpython.listobj import ListInstance
from numba.extending import box, lower_cast

from mousesim.engine import texts
from mousesim.engine.compiler.language import observed_types
from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value
from mousesim.engine.compiler.language.kinds import (
    KINDS,
    TEXT,
    Held,
    Place,
    Text,
    Unsupported,
    describe,
    is_text,
    kinds_of,
    numpy_kind,
    plain,
    scalar,
)
from mousesim.engine.compiler.language.python_calls import lend
from mousesim.engine.compiler.language.scalars import number

PYTHON = "needs Python's lock"
OBJECT, INT = cgutils.voidptr_t, ir.IntType(32)

SPARE = 64  # a list that is emptied would give up its memory each time
pool: list[Any] = [None] * SPARE

_HEAD = object.__basicsize__  # an object's own fields follow, and its class comes just before
_constants: dict[bytes, Any] = {}
_NAMED: dict[str, Any] = {
    "pool": pool,
    "texts": texts.known,
    "surprised": observed_types.surprised,
    "lend": lend,
    "true": np.True_,
    "false": np.False_,
    **{f"{c.__module__}_{c.__name__}": c for c in (*KINDS, *observed_types.CONTAINERS)},
    **{f"{c.__module__}_{c.__name__}": c for c in (str, tuple, np.ndarray)},
    **{f"dtype_{np.dtype(kind)}": np.dtype(kind) for kind in KINDS},
}


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
def _find_constant(written: bytes) -> int:
    value = ast.literal_eval(written.decode())
    if isinstance(value, str):
        return texts.address(value)
    return id(_constants.setdefault(written, value))


binding.add_symbol("mousesim_find_constant", ctypes.cast(_find_constant, ctypes.c_void_p).value)
for _name, _value in _NAMED.items():
    binding.add_symbol(f"mousesim_{_name}", id(_value))


def c_call(e: Emitter, name: str, returns: Any, *arguments: Any) -> Any:
    """Call a function of Python's."""
    e.context.active_code_library.notes.add(PYTHON)
    shape = ir.FunctionType(returns, [argument.type for argument in arguments])
    return e.builder.call(cgutils.get_or_insert_function(e.builder.module, shape, name), arguments)


def api(e: Emitter) -> Any:
    e.context.active_code_library.notes.add(PYTHON)
    return e.context.get_python_api(e.builder)


def named(e: Emitter, name: str | type) -> Any:
    """One of `_NAMED`, or a class among them."""
    name = name if isinstance(name, str) else f"{name.__module__}_{name.__name__}"
    return api(e).get_c_object(f"mousesim_{name}")


def literal(context: Any, builder: Any, value: Any) -> Any:
    """A Python object that lasts. Its address differs between processes, so it is found on use."""
    known = cgutils.add_global_variable(builder.module, OBJECT, "constant")
    known.linkage, known.initializer = "internal", OBJECT(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(known))):
        shape = ir.FunctionType(OBJECT, [OBJECT])
        find = cgutils.get_or_insert_function(builder.module, shape, "mousesim_find_constant")
        written = context.insert_const_string(builder.module, ascii(value))
        builder.store(builder.call(find, [written]), known)
    return builder.load(known)


@lower_cast(types.StringLiteral, Text)
def _as_text(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return literal(context, builder, source.literal_value)


imputils.lower_constant(Text)(
    lambda context, builder, kind, value: literal(context, builder, value)
)


@box(Text)
@box(Held)
def _box(kind: Any, value: Any, c: Any) -> Any:
    c.pyapi.incref(value)
    return value


def unless(e: Emitter, failed: Any) -> None:
    """Pass on the exception that Python has raised, if it `failed`."""
    with cgutils.if_unlikely(e.builder, failed):
        e.context.call_conv.return_exc(e.builder)


def sure(e: Emitter, made: Any) -> Any:
    """The result of a call, which is null or negative if the call raised."""
    if made.type == OBJECT:
        unless(e, cgutils.is_null(e.builder, made))
    else:
        unless(e, e.builder.icmp_signed("<", made, made.type(0)))
    return made


def _field(e: Emitter, owner: Any, offset: int, kind: Any = OBJECT) -> Any:
    return e.builder.bitcast(e.builder.gep(owner, [WORD(offset)]), kind.as_pointer())


def _is(e: Emitter, one: Any, other: Any) -> Any:
    return e.builder.icmp_unsigned("==", one, other)


def _is_a(e: Emitter, value: Any, cls: type) -> Any:
    return _is(e, e.builder.load(_field(e, value, _HEAD - 8)), named(e, cls))


def pooled(e: Emitter, value: Any) -> Any:
    sure(e, c_call(e, "PyList_Append", INT, named(e, "pool"), value))
    return value


def drain(e: Emitter) -> None:
    """For the end of a hook."""
    size = e.builder.load(_field(e, named(e, "pool"), _HEAD, WORD))
    c_call(e, "PyList_SetSlice", INT, named(e, "pool"), WORD(SPARE), size, OBJECT(None))


def _again(e: Emitter, value: Any) -> Any:
    api(e).incref(value)
    return value


def _number(e: Emitter, value: Value) -> Any:
    (kind, bits), python = number(e, value), api(e)
    if kind in (bool, int, float):
        makers = {bool: python.bool_from_bool, int: python.long_from_longlong}
        return makers.get(kind, python.float_from_double)(bits)
    if kind is np.bool_:
        return _again(e, e.builder.select(bits, named(e, "true"), named(e, "false")))
    made = sure(e, c_call(e, "PyType_GenericAlloc", OBJECT, named(e, kind), WORD(0)))
    e.builder.store(bits, _field(e, made, _HEAD, bits.type))
    return made


def _by_numba(e: Emitter, value: Value) -> Any:
    if e.dry:
        return OBJECT(None)
    e.context.nrt.incref(e.builder, *value)  # boxing takes a reference
    return sure(e, api(e).from_native_value(*value, e.context.get_env_manager(e.builder)))


def _array(e: Emitter, value: Value) -> Any:
    """One whose memory is NumPy's must keep its owner alive."""
    array = e.context.make_array(value.type)(e.context, e.builder, value.ir)
    result = cgutils.alloca_once_value(e.builder, made := _by_numba(e, value))
    with e.builder.if_then(cgutils.is_null(e.builder, array.meminfo)):
        address = api(e).long_from_longlong(e.builder.ptrtoint(array.data, WORD))
        e.builder.store(called(e, named(e, "lend"), made, address), result)
    return e.builder.load(result)


def boxed(e: Emitter, value: Value) -> Any:
    """A new reference to the value as Python's."""

    def one(value: Value) -> Value:
        kind, python = value.type, api(e)
        if kinds_of(kind):
            made = _number(e, value)
        elif kind == types.none:
            made = python.make_none()
        elif is_text(kind) or isinstance(kind, Held):
            made = _again(e, e.cast(value, TEXT).ir if is_text(kind) else value.ir)
        elif isinstance(kind, types.Array):
            made = _array(e, value)
        elif isinstance(kind, types.BaseAnonymousTuple):
            made = sure(e, python.tuple_new(len(kind)))
            for i, item in enumerate(e.items(value)):
                python.tuple_setitem(made, i, boxed(e, item))
        elif isinstance(kind, types.List) and not e.dry:
            items = ListInstance(e.context, e.builder, *value)
            made = sure(e, python.list_new(items.size))
            with cgutils.for_range(e.builder, items.size) as loop:
                item = boxed(e, Value(kind.dtype, items.getitem(loop.index)))
                python.list_setitem(made, loop.index, item)
        else:
            made = _by_numba(e, value)
        return Value(types.voidptr, made)

    return e.each_case(value, one).ir


def released(e: Emitter, result: Any, *given: Any) -> Any:
    """`sure(result)`, once the references that its call was `given` are dropped."""
    for argument in given:
        api(e).decref(argument)
    return sure(e, result)


def called(e: Emitter, function: Any, *given: Any) -> Any:
    """A new reference to a call's result. It uses up the references that it is given."""
    return released(e, api(e).call_function_objargs(function, given), *given)


def _taken(e: Emitter, value: Any, kind: Any, require: Callable[[Any], None]) -> Value:
    builder, python = e.builder, api(e)
    if isinstance(kind, types.Optional):
        absent = _is(e, value, python.borrow_none()), lambda: e.constant(None)
        return e.choose([absent, (None, lambda: _taken(e, value, kind.type, require))])
    if len(kinds := kinds_of(kind)) > 1:
        tests = [*(_is_a(e, value, one) for one in kinds[:-1]), None]
        arms = [lambda one=one: _taken(e, value, scalar(one), require) for one in kinds]
        return e.choose(zip(tests, arms, strict=True))
    if kind == types.none:
        require(_is(e, value, python.borrow_none()))
        return e.constant(None)
    if kinds:
        require(_is_a(e, value, kinds[0]))
        if kinds[0] is bool:
            return Value(kind, _is(e, value, python.get_c_object("_Py_TrueStruct")))
        if kinds[0] is int:
            over = cgutils.alloca_once(builder, INT)
            whole = c_call(e, "PyLong_AsLongLongAndOverflow", WORD, value, over)
            require(cgutils.is_null(builder, builder.load(over)))
            return Value(kind, whole)
        place = _field(e, value, _HEAD, e.context.get_data_type(plain(kinds[0])))
        return Value(kind, e.context.unpack_value(builder, plain(kinds[0]), place))
    if kind == TEXT:
        require(_is_a(e, value, str))
        same = c_call(e, "PyDict_SetDefault", OBJECT, named(e, "texts"), value, value)
        return Value(kind, sure(e, same))
    if isinstance(kind, Held):
        require(_is_a(e, value, kind.cls))
        return Value(kind, pooled(e, value))
    if isinstance(kind, types.BaseAnonymousTuple):
        require(_is_a(e, value, tuple))
        require(_is(e, builder.load(_field(e, value, _HEAD, WORD)), WORD(len(kind))))
        items = enumerate(kind)
        return e.pack([_taken(e, python.tuple_getitem(value, i), k, require) for i, k in items])
    if not isinstance(kind, types.Array):
        raise Unsupported(f"compiled code cannot take {describe(kind)} from Python")
    require(_is_a(e, value, np.ndarray))
    axes, dtype, flags = (  # of NumPy's PyArrayObject
        builder.load(_field(e, value, _HEAD + at, of))
        for at, of in [(8, INT), (40, OBJECT), (48, INT)]
    )
    wanted = INT(0x100 | 0x400 * kind.mutable | (kind.layout == "C"))  # aligned, writable, by rows
    require(_is(e, axes, INT(kind.ndim)))
    require(_is(e, dtype, named(e, f"dtype_{np.dtype(numpy_kind(kind))}")))
    require(_is(e, builder.and_(flags, wanted), wanted))
    return (
        e.undefined(kind)
        if e.dry
        else e.own(Value(kind, python.to_native_value(kind, value).value))
    )


def taken(e: Emitter, value: Any, kind: Any, places: Iterable[Place]) -> Value:
    """Python's value, which is expected to be of this type, as it was found at these places."""
    builder, odd, places = e.builder, e.builder.append_basic_block(), tuple(places)
    with builder.goto_block(odd):
        if places:
            where = literal(e.context, builder, places)
            api(e).call_function_objargs(named(e, "surprised"), [where, value])
            e.context.call_conv.return_exc(builder)
        else:
            e.stop(f"a container holds something other than {describe(kind)}")

    def require(condition: Any) -> None:
        builder.cbranch(condition, fine := builder.append_basic_block(), odd).set_weights([99, 1])
        builder.position_at_end(fine)

    return _taken(e, value, kind, require)


def spent(e: Emitter, value: Any, kind: Any, places: Iterable[Place] = ()) -> Value:
    """The same, using up a reference."""
    result = taken(e, value, kind, places)
    api(e).decref(value)
    return result
