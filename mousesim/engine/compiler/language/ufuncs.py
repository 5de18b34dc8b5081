"""Rules for NumPy's arithmetic. They call NumPy's own inner loops, so every digit agrees."""

import ctypes
import functools
import operator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from mousesim.engine.compiler.language import python_calls, views
from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import (
    PYTHON,
    Scalar,
    Unsupported,
    kinds_of,
    numpy_kind,
    scalar,
)
from mousesim.engine.compiler.language.scalars import apply, c_power, compare, convert, family
from mousesim.engine.compiler.language.views import MISMATCH, View, is_array, is_row_major
from mousesim.engine.streams import pointer_in
from mousesim.support.lazy import special

_CLIP = np._core.umath.clip  # type: ignore[attr-defined]
_OPERATORS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "and_": np.bitwise_and,
    "or_": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
    "invert": np.invert,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_SYMBOLS = {
    np.less: "<",
    np.less_equal: "<=",
    np.equal: "==",
    np.not_equal: "!=",
    np.greater: ">",
    np.greater_equal: ">=",
}
_INSTRUCTIONS: dict[Any, dict[str, str]] = {  # where one instruction is all that the loop does
    np.add: {"f": "fadd", "i": "add", "b": "or_"},
    np.subtract: {"f": "fsub", "i": "sub"},
    np.multiply: {"f": "fmul", "i": "mul", "b": "and_"},
    np.divide: {"f": "fdiv"},
    np.absolute: {"f": "llvm.fabs"},
    np.sqrt: {"f": "llvm.sqrt"},
    np.negative: {"f": "fneg", "i": "neg"},
    np.bitwise_and: {"i": "and_", "b": "and_"},
    np.bitwise_or: {"i": "or_", "b": "or_"},
    np.invert: {"i": "not_", "b": "not_"},
}
_BUFFER = 8192  # some versions of NumPy add up a longer array in pieces
_SHORT = 24  # a row of fewer numbers is done before NumPy's loop would have begun
_WORDS = ((int,), (np.int64,))
_BYTES = cgutils.voidptr_t


@functools.cache
def _loop(name: str) -> Any:
    """The capsule for a name such as "add d d d". `numpy.ufunc._get_strided_loop` describes it."""
    title, *codes = name.split()
    ufunc = getattr(np._core.umath, title, None) or getattr(special, title)  # type: ignore[attr-defined]
    _, capsule = ufunc._resolve_dtypes_and_context(tuple(map(np.dtype, codes)))
    ufunc._get_strided_loop(capsule)
    return capsule


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
def _find_loop(name: bytes) -> Any:
    return pointer_in(_loop(name.decode()), b"numpy_1.24_ufunc_call_info")


binding.add_symbol("mousesim_find_loop", ctypes.cast(_find_loop, ctypes.c_void_p).value)


def _run(
    e: Emitter, ufunc: Any, operands: list[View], lengths: list[Any], steps: list[Any]
) -> None:
    """Call an inner loop. Its address differs between processes, so it is found on first use."""
    name = " ".join([ufunc.__name__, *(np.dtype(operand.kind).char for operand in operands)])
    try:
        _loop(name)
    except (TypeError, AttributeError):
        raise Unsupported("") from None
    builder, module = e.builder, e.builder.module
    known = cgutils.add_global_variable(module, _BYTES, "loop")
    known.linkage, known.initializer = "internal", _BYTES(None)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(known))):
        shape = ir.FunctionType(_BYTES, [_BYTES])
        find = cgutils.get_or_insert_function(module, shape, "mousesim_find_loop")
        builder.store(builder.call(find, [e.context.insert_const_string(module, name)]), known)
    info = builder.bitcast(builder.load(known), _BYTES.as_pointer())
    function, context, extra = (builder.load(builder.gep(info, [WORD(i)])) for i in range(3))
    tables = [
        builder.bitcast(
            cgutils.alloca_once_value(builder, cgutils.pack_array(builder, row)), _BYTES
        )
        for row in ([operand.data for operand in operands], lengths, steps)
    ]
    loop = builder.bitcast(function, ir.FunctionType(ir.IntType(32), [_BYTES] * 5).as_pointer())
    builder.call(loop, [context, *tables, extra])


def _loop_kinds(e: Emitter, ufunc: Any, values: tuple[Value, ...]) -> list[type]:
    """The kinds of the loop's inputs and output. A Python number gives way to the others."""
    weak = [kinds_of(value.type) in ((int,), (float,)) for value in values]
    kinds = [views.natural_kind(e, value) for value in values]
    common = np.result_type(*(k(0).item() if w else k for k, w in zip(kinds, weak, strict=True)))
    given = [common if w else np.dtype(k) for k, w in zip(kinds, weak, strict=True)]
    try:
        return [numpy_kind(dtype) for dtype in ufunc.resolve_dtypes((*given, None))]
    except TypeError:
        raise Unsupported("") from None


def _elementwise(ufunc: Any, e: Emitter, *values: Value, in_place: bool = False) -> Value:
    only(len(values) == ufunc.nin and (in_place or all(map(is_row_major, values))))
    *inputs, output = _loop_kinds(e, ufunc, values)
    only(ufunc is not np.power or family(output) == "f")  # the integers' loop may raise
    instruction = _INSTRUCTIONS.get(ufunc, {}).get(family(inputs[0]))
    is_simple = len(set(inputs)) == 1 and (instruction or ufunc in _SYMBOLS)

    def simply(*numbers: Value) -> Value:
        bits = [convert(e, value, inputs[0]).ir for value in numbers]
        if instruction:
            return Value(scalar(output), apply(e, instruction, *bits))
        return Value(scalar(output), compare(e, _SYMBOLS[ufunc], inputs[0], *bits))

    if is_simple and all(kinds_of(value.type) for value in values):
        return simply(*values)
    sources = views.together(e, [views.numbers(e, *p) for p in zip(values, inputs, strict=True)])
    if not (shape := sources[0].shape):
        operands = [*sources, views.cells(e, output)]
        _run(e, ufunc, operands, [WORD(1)], [WORD(0)] * len(operands))
        return views.load(e, operands[-1], [])
    operands = [*sources, views.view(e, result := views.new(e, output, shape))]
    short = e.builder.icmp_signed("<", shape[-1], WORD(_SHORT)) if is_simple else cgutils.false_bit
    with e.builder.if_else(short) as (by_hand, by_numpy):
        with by_hand, views.places(e, shape) as place:
            if is_simple:
                numbers = (views.load(e, source, place) for source in sources)
                views.store(e, operands[-1], place, simply(*numbers))
        with by_numpy, views.places(e, shape[:-1]) as place:
            rows = [row._replace(data=views.address(e, row, place)) for row in operands]
            _run(e, ufunc, rows, shape[-1:], [row.strides[-1] for row in rows])
    return result


def _operator(ufunc: Any, e: Emitter, *values: Value, in_place: bool = False) -> Value:
    if not any(map(is_array, values)):
        only(all(kinds_of(value.type) for value in values))
        only(any(isinstance(value.type, Scalar) for value in values))
    general = functools.partial(_elementwise, ufunc, e, *values, in_place=in_place)
    if ufunc is not np.remainder or any(kinds_of(v.type) not in _WORDS for v in values):
        return general()
    a, b = (convert(e, value, int) for value in values)  # as a ring buffer's index is

    def as_python() -> Value:
        return convert(e, e.numba(operator.mod, a, b, result=types.int64), np.int64)

    return e.choose([(e.builder.icmp_signed(">", b.ir, WORD(0)), as_python), (None, general)])


def _power(e: Emitter, a: Value, b: Value, in_place: bool = False) -> Value:
    """`**` is not always `np.power`: numbers use the C library, and arrays have short cuts."""
    if kinds_of(a.type) and kinds_of(b.type):
        only(any(isinstance(value.type, Scalar) for value in (a, b)))
        kind = _loop_kinds(e, np.power, (a, b))[-1]
        only(family(kind) == "f" and scalar(kind) in (a.type, b.type))
        only(np.bool_ not in kinds_of(a.type))
        return Value(scalar(kind), c_power(e, convert(e, a, kind).ir, convert(e, b, kind).ir))
    only(is_array(a) or is_array(b))
    arms: list[Any] = []
    if is_array(a) and kinds_of(b.type):
        only(kinds_of(b.type)[0] in PYTHON and family(numpy_kind(a.type)) == "f")
        exponent = convert(e, b, float).ir
        for value, ufunc in ((2.0, np.square), (0.5, np.sqrt), (-1.0, np.reciprocal)):
            if getattr(b.type, "literal_value", value) == value:
                matches = e.builder.fcmp_ordered("==", exponent, exponent.type(value))
                arms.append((matches, functools.partial(_elementwise, ufunc, e, a)))
    only(in_place or is_row_major(a))
    return e.choose([*arms, (None, lambda: _elementwise(np.power, e, a, b))])


def _in_place(binary: Any, method: Any, e: Emitter, a: Value, b: Value) -> Value:
    """The result is made whole before it is stored, so the operands may overlap."""
    if not isinstance(a.type, types.Array | types.List):
        only(kinds_of(a.type) or isinstance(a.type, types.BaseTuple))
        return e.call(binary, a, b)
    only(is_array(a) and a.type.mutable and a.type.ndim)
    result, target = views.view(e, method(e, a, b, in_place=True)), views.view(e, a)
    only(np.can_cast(result.kind, target.kind, "same_kind"))
    only(len(result.shape) == len(target.shape))
    for lengths in zip(result.shape, target.shape, strict=True):
        e.require(e.builder.icmp_signed("==", *lengths), MISMATCH)
    views.copy(e, result._replace(shape=target.shape), target)
    return a


@functools.cache
def add_rule(ufunc: np.ufunc) -> None:
    if ufunc.nout == 1 and ufunc.signature is None:
        rule(ufunc)(lambda e, *values: _elementwise(ufunc, e, *values))


for _ufunc in {u for u in vars(np).values() if isinstance(u, np.ufunc)}:
    add_rule(_ufunc)
_methods: dict[str, Any] = {
    name: functools.partial(_operator, ufunc) for name, ufunc in _OPERATORS.items()
}
for _name, _method in (_methods | {"pow": _power}).items():
    rule(getattr(operator, _name))(_method)
    if _update := getattr(operator, f"i{_name.rstrip('_')}", None):
        rule(_update)(functools.partial(_in_place, getattr(operator, _name), _method))


@rule(np.clip, np.ndarray.clip)
def _clip(e: Emitter, a: Value, low: Value, high: Value, /) -> Value:
    if kinds_of(a.type):
        a = convert(e, a, views.natural_kind(e, a))
    return _elementwise(_CLIP, e, a, low, high)


def _flat(e: Emitter, a: Value, kind: type) -> View:
    only(not kinds_of(a.type) and is_row_major(a))
    source = views.numbers(e, a, kind)
    only(source.shape)
    return source._replace(shape=[views.size(e, source)], strides=source.strides[-1:])


def _reduce(e: Emitter, ufunc: Any, source: View) -> Value:
    total, (count,), (step,) = views.cells(e, source.kind), source.shape, source.strides
    if ufunc.identity is None:
        e.require(e.builder.icmp_signed(">", count, WORD(0)), "an array is empty")
        views.store(e, total, [], views.load(e, source, [WORD(0)]))
        source = source._replace(data=views.address(e, source, [WORD(1)]))
        count = e.builder.sub(count, WORD(1))
    else:
        views.store(e, total, [], e.constant(ufunc.identity))
    with e.builder.if_then(e.builder.icmp_signed(">", count, WORD(0))):
        _run(e, ufunc, [total, source, total], [count], [WORD(0), step, WORD(0)])
    return views.load(e, total, [])


def _unless_long(e: Emitter, function: Any, a: Value, source: View, work: Any) -> Value:
    short = e.builder.icmp_signed("<=", source.shape[0], WORD(_BUFFER))
    return e.choose(
        [(short, work), (None, lambda: e.own(Value(*python_calls.write(e, function, [a], ()))))]
    )


def _extreme(e: Emitter, ufunc: Any, source: View) -> Value:
    """A scan is quicker for a few floats. NumPy's loop settles a NaN, or the sign of a zero."""
    builder, (count,), symbol = e.builder, source.shape, ">" if ufunc is np.maximum else "<"
    e.require(builder.icmp_signed(">", count, WORD(0)), "an array is empty")
    first = views.load(e, source, [WORD(0)])
    best = cgutils.alloca_once_value(builder, first.ir)
    ordered = cgutils.alloca_once_value(builder, cgutils.true_bit)
    with views.places(e, [count]) as place:
        item, so_far = views.load(e, source, place).ir, builder.load(best)
        builder.store(
            builder.select(builder.fcmp_ordered(symbol, item, so_far), item, so_far), best
        )
        real = builder.fcmp_ordered("ord", item, item)
        builder.store(builder.and_(builder.load(ordered), real), ordered)
    found = first._replace(ir=builder.load(best))
    settled = builder.and_(builder.load(ordered), convert(e, found, bool).ir)
    return e.choose([(settled, lambda: found), (None, lambda: _reduce(e, ufunc, source))])


def _reduction(ufunc: Any, e: Emitter, a: Value, /) -> Value:
    kind = numpy_kind(ufunc.reduce(np.ones(1, views.natural_kind(e, a))).dtype)
    source = _flat(e, a, kind)
    if ufunc.identity is None and family(kind) == "f":
        return _extreme(e, ufunc, source)
    work = functools.partial(_reduce, e, ufunc, source)
    return _unless_long(e, np.sum, a, source, work) if ufunc is np.add else work()


for _name, _ufunc in {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
    "any": np.logical_or,
    "all": np.logical_and,
}.items():
    rule(getattr(np, _name), getattr(np.ndarray, _name))(functools.partial(_reduction, _ufunc))


@rule(np.mean, np.ndarray.mean)
def _mean(e: Emitter, a: Value, /) -> Value:
    narrow = np.float32 in views.item_kinds(a) and views.natural_kind(e, a) is np.float32
    kind = np.float32 if narrow else np.float64
    source = _flat(e, a, kind)
    count = Value(scalar(np.int64), source.shape[0])

    def mean() -> Value:
        return convert(e, e.call(operator.truediv, _reduce(e, np.add, source), count), kind)

    return _unless_long(e, np.mean, a, source, mean)


def _matrix_product(e: Emitter, a: Value, b: Value) -> Value:
    """For contiguous floats, where `dot` and `matmul` both go to BLAS."""
    only(all(is_array(v) and v.type.layout == "C" and 1 <= v.type.ndim <= 2 for v in (a, b)))
    kind = numpy_kind(np.result_type(numpy_kind(a.type), numpy_kind(b.type)))
    only(family(kind) == "f" and (a.type.dtype == b.type.dtype or a.type.ndim == b.type.ndim == 1))
    left, right = views.numbers(e, a, kind), views.numbers(e, b, kind)
    e.require(e.builder.icmp_signed("==", left.shape[-1], right.shape[0]), MISMATCH)
    shape = [*left.shape[:-1], *right.shape[1:]]
    result = views.new(e, left.kind, shape) if shape else None
    out = views.view(e, result) if result else views.cells(e, left.kind)
    rows, columns = len(left.shape) == 2, len(right.shape) == 2
    one, none = WORD(1), WORD(0)
    lengths = [
        one,
        left.shape[0] if rows else one,
        right.shape[0],
        right.shape[1] if columns else one,
    ]
    steps = [none, none, none, left.strides[0] if rows else none, left.strides[-1]]
    steps += [right.strides[0], right.strides[1] if columns else none]
    steps += [out.strides[0] if rows else none, out.strides[-1] if columns else none]
    _run(e, np.matmul, [left, right, out], lengths, steps)
    return result or views.load(e, out, [])


rule(operator.matmul, np.matmul, np.dot, np.ndarray.dot)(
    lambda e, a, b, /: _matrix_product(e, a, b)
)
