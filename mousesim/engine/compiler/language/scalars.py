"""Rules for single numbers: conversions, Python's operators and `math`."""

import ctypes
import ctypes.util
import functools
import math
import operator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from mousesim.engine.compiler.language.emitter import WORD, Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import (
    KINDS,
    PYTHON,
    TEXT,
    Unsupported,
    is_text,
    kinds_of,
    machine,
    numpy_kind,
    plain,
    scalar,
)

COMPARISONS = {
    operator.lt: "<",
    operator.le: "<=",
    operator.eq: "==",
    operator.ne: "!=",
    operator.gt: ">",
    operator.ge: ">=",
}
_CHECKED = {operator.add: "sadd", operator.sub: "ssub", operator.mul: "smul"}
_FLOATING = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}
_BITWISE = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
_TOO_BIG = "an integer needs more than 64 bits"
_EXACT = 2**53  # every integer up to this is a float too

_libm = ctypes.CDLL(ctypes.util.find_library("m") or "ucrtbase")
for _name in ("pow", "powf"):  # under other names, or x ** 2 would become x * x, which differs
    binding.add_symbol(f"mousesim_{_name}", ctypes.cast(_libm[_name], ctypes.c_void_p).value)


def is_number(value: Value) -> bool:
    return bool(kinds_of(value.type)) or (
        isinstance(value.type, types.Array) and value.type.ndim == 0
    )


def number(e: Emitter, value: Value) -> tuple[type, Any]:
    """The kind and the bits of a number of one kind, or of an array without axes."""
    only(is_number(value))
    if isinstance(value.type, types.Array):
        data = e.context.make_array(value.type)(e.context, e.builder, value.ir).data
        return numpy_kind(value.type), e.context.unpack_value(e.builder, value.type.dtype, data)
    (kind,) = kinds_of(value.type)
    return kind, e.context.cast(e.builder, value.ir, machine(value.type), plain(kind))


def family(kind: type) -> str:
    """b, i, u or f."""
    return np.dtype(kind).kind


def convert(e: Emitter, value: Value, target: type) -> Value:
    """A number as another kind. It must lie in that kind's range."""

    def one(value: Value) -> Value:
        kind, bits = number(e, value)
        if family(target) in "iu" and not np.can_cast(kind, target):
            limits, builder = np.iinfo(target), e.builder
            if family(kind) == "f":
                wide = e.context.cast(builder, bits, plain(kind), types.float64)
                low = builder.fcmp_ordered(">", wide, wide.type(float(limits.min - 1)))
                high = builder.fcmp_ordered("<", wide, wide.type(float(limits.max + 1)))
            else:
                own = np.iinfo(kind)
                low = compare(e, ">=", kind, bits, bits.type(max(limits.min, own.min)))
                high = compare(e, "<=", kind, bits, bits.type(min(limits.max, own.max)))
            e.require(builder.and_(low, high), f"a number does not fit in {np.dtype(target)}")
        if kind is int and target is np.float32:  # NumPy rounds twice
            kind, bits = float, e.context.cast(e.builder, bits, types.int64, types.float64)
        return Value(scalar(target), e.context.cast(e.builder, bits, plain(kind), plain(target)))

    return e.each_case(value, one)


def index(e: Emitter, value: Value) -> Any:
    """An integer's bits, for use as a position or a length."""

    def one(value: Value) -> Value:
        only(kinds_of(value.type) and family(number(e, value)[0]) in "iu")
        return convert(e, value, int)

    return e.each_case(value, one).ir


def compare(e: Emitter, symbol: str, kind: type, a: Any, b: Any) -> Any:
    builder = e.builder
    if family(kind) == "f":
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    return (builder.icmp_signed if family(kind) == "i" else builder.icmp_unsigned)(symbol, a, b)


def apply(e: Emitter, instruction: str, *bits: Any) -> Any:
    """One of LLVM's instructions, or of its intrinsics for floats."""
    if instruction.startswith("llvm."):
        return e.builder.call(e.builder.module.declare_intrinsic(instruction, [bits[0].type]), bits)
    return getattr(e.builder, instruction)(*bits)


def checked(e: Emitter, instruction: str, a: Any, b: Any) -> Any:
    """`sadd`, `ssub` or `smul`, which must not overflow."""
    pair = getattr(e.builder, f"{instruction}_with_overflow")(a, b)
    e.require(e.builder.not_(e.builder.extract_value(pair, 1)), _TOO_BIG)
    return e.builder.extract_value(pair, 0)


def c_power(e: Emitter, a: Any, b: Any) -> Any:
    name = "mousesim_pow" if a.type == ir.DoubleType() else "mousesim_powf"
    shape = ir.FunctionType(a.type, [a.type, a.type])
    function = cgutils.get_or_insert_function(e.builder.module, shape, name)
    function.attributes.add("readnone")
    function.attributes.add("nounwind")
    return e.builder.call(function, [a, b])


def _python_kinds(*values: Value) -> set[type]:
    kinds = [kinds_of(value.type) for value in values]
    only(all(kind and kind[0] in PYTHON for kind in kinds))
    return {kind[0] for kind in kinds}


def _exactly_float(e: Emitter, value: Value) -> Value:
    if kinds_of(value.type) == (int,):
        shifted = e.builder.add(number(e, value)[1], WORD(_EXACT))
        within = e.builder.icmp_unsigned("<=", shifted, WORD(2 * _EXACT))
        e.require(within, "an integer is too large to be a float exactly")
    return convert(e, value, float)


def _test(e: Emitter, function: Any, value: Value) -> Any:
    return e.numba(function, value, result=types.boolean).ir


def _comparison(function: Any, e: Emitter, a: Value, b: Value) -> Value:
    kind = float if float in _python_kinds(a, b) else int
    x, y = (_exactly_float(e, v) if kind is float else convert(e, v, int) for v in (a, b))
    return Value(types.boolean, compare(e, COMPARISONS[function], kind, x.ir, y.ir))


def _arithmetic(function: Any, e: Emitter, a: Value, b: Value) -> Value:
    if float in _python_kinds(a, b):
        x, y = (convert(e, value, float).ir for value in (a, b))
        return Value(types.float64, getattr(e.builder, _FLOATING[function])(x, y))
    x, y = (convert(e, value, int).ir for value in (a, b))
    return Value(types.int64, checked(e, _CHECKED[function], x, y))


def _bitwise(function: Any, e: Emitter, a: Value, b: Value) -> Value:
    only(float not in (kinds := _python_kinds(a, b)))
    kind = int if int in kinds else bool
    x, y = (convert(e, value, kind).ir for value in (a, b))
    return Value(plain(kind), getattr(e.builder, _BITWISE[function])(x, y))


def _division(function: Any, e: Emitter, a: Value, b: Value) -> Value:
    """Numba's versions are ports of Python's, and raise on a zero."""
    if float in _python_kinds(a, b):
        x, y = (convert(e, value, float) for value in (a, b))
    elif function is operator.truediv:
        x, y = (_exactly_float(e, value) for value in (a, b))
    else:
        x, y = (convert(e, value, int) for value in (a, b))
        e.require(e.builder.icmp_signed("!=", x.ir, WORD(-(2**63))), _TOO_BIG)
    return e.numba(function, x, y, result=x.type)


for _functions, _method in (
    (COMPARISONS, _comparison),
    (_CHECKED, _arithmetic),
    (_BITWISE, _bitwise),
    ((operator.truediv, operator.floordiv, operator.mod), _division),
):
    for _function in _functions:
        rule(_function)(functools.partial(_method, _function))


@rule(operator.lshift)
def _shift_left(e: Emitter, a: Value, b: Value) -> Value:
    only(float not in _python_kinds(a, b))
    x, y = (convert(e, value, int).ir for value in (a, b))
    e.require(e.builder.icmp_unsigned("<", y, WORD(63)), _TOO_BIG)
    return Value(types.int64, checked(e, "smul", x, e.builder.shl(WORD(1), y)))


@rule(operator.rshift)
def _shift_right(e: Emitter, a: Value, b: Value) -> Value:
    only(float not in _python_kinds(a, b))
    x, y = (convert(e, value, int).ir for value in (a, b))
    e.require(e.builder.icmp_unsigned("<", y, WORD(64)), "a shift is of more than 63 bits")
    return Value(types.int64, e.builder.ashr(x, y))


@rule(math.pow)
def _float_power(e: Emitter, a: Value, b: Value) -> Value:
    x, y = (convert(e, value, float) for value in (a, b))
    result = Value(types.float64, c_power(e, x.ir, y.ir))
    with cgutils.if_unlikely(e.builder, e.builder.not_(_test(e, math.isfinite, result))):
        unusual = e.builder.not_(e.builder.and_(*(_test(e, math.isfinite, v) for v in (x, y))))
        e.require(unusual, "a power is not a real number")
    return result


@rule(operator.pow)
def _power(e: Emitter, a: Value, b: Value) -> Value:
    if float in _python_kinds(a, b):
        return _float_power(e, a, b)

    def whole() -> Value:
        size = e.numba(math.fabs, _float_power(e, a, b), result=types.float64).ir
        e.require(e.builder.fcmp_ordered("<", size, size.type(9e18)), _TOO_BIG)
        x, y = convert(e, a, int), convert(e, b, int)
        e.require(e.builder.icmp_signed("<=", y.ir, WORD(2**16)), _TOO_BIG)
        return e.numba(operator.pow, x, y, result=types.int64)

    if isinstance(b.type, types.Literal):
        return whole() if b.type.literal_value >= 0 else _float_power(e, a, b)
    positive = e.builder.icmp_signed(">=", convert(e, b, int).ir, WORD(0))
    return e.choose([(positive, whole), (None, lambda: _float_power(e, a, b))])


@rule(operator.pos)
def _positive(e: Emitter, a: Value) -> Value:
    return convert(e, a, float if float in _python_kinds(a) else int)


@rule(operator.neg)
def _negative(e: Emitter, a: Value) -> Value:
    kind, bits = _positive(e, a)
    return Value(kind, e.builder.fneg(bits) if kind == types.float64 else _minus(e, bits))


def _minus(e: Emitter, bits: Any) -> Any:
    return checked(e, "ssub", WORD(0), bits)


@rule(operator.abs)
def _magnitude(e: Emitter, a: Value) -> Value:
    a = _positive(e, a)
    if a.type == types.float64:
        return e.numba(math.fabs, a, result=a.type)
    negative = e.builder.icmp_signed("<", a.ir, WORD(0))
    return Value(a.type, e.builder.select(negative, _minus(e, a.ir), a.ir))


@rule(operator.invert)
def _invert(e: Emitter, a: Value) -> Value:
    only(float not in _python_kinds(a))
    return Value(types.int64, e.builder.not_(convert(e, a, int).ir))


rule(abs)(lambda e, a: e.call(operator.abs, a))
rule(pow)(lambda e, a, b: e.call(operator.pow, a, b))
rule(operator.not_)(lambda e, a: Value(types.boolean, e.builder.not_(e.call(bool, a).ir)))
for _kind in KINDS:
    rule(_kind)(functools.partial(lambda kind, e, a: convert(e, a, kind), _kind))


@rule(float)
def _written_number(e: Emitter, a: Value, /) -> Value:
    only(isinstance(a.type, types.StringLiteral))
    try:
        return e.constant(float(a.type.literal_value))
    except ValueError as error:
        raise Unsupported(str(error)) from None


@rule(bool)
def _none_is_false(e: Emitter, a: Value) -> Value:
    only(a.type == types.none)
    return Value(types.boolean, cgutils.false_bit)


def _identity(same: bool, e: Emitter, a: Value, b: Value) -> Value:
    """`is`, where Python promises the answer: against None, True, False or an enum's member."""
    if types.none in (a.type, b.type):
        return e.cast(e.constant((a.type == b.type) == same), types.boolean)
    truths = [kinds_of(value.type) == (bool,) for value in (a, b)]
    if truths[0] != truths[1]:
        return e.cast(e.constant(not same), types.boolean)
    only(all(truths) or isinstance(a.type, types.EnumMember))
    return e.call(operator.eq if same else operator.ne, a, b)


def _equality(same: bool, e: Emitter, a: Value, b: Value) -> Value:
    """`==` of what is no number."""
    both = a.type, b.type
    if all(isinstance(kind, types.StringLiteral) for kind in both):
        equal = a.type.literal_value == b.type.literal_value
        return e.cast(e.constant(equal == same), types.boolean)
    if all(map(is_text, both)):
        addresses = (e.cast(value, TEXT).ir for value in (a, b))
        return Value(types.boolean, e.builder.icmp_unsigned("==" if same else "!=", *addresses))
    if a.type == b.type and isinstance(a.type, types.EnumMember):
        return e.numba(operator.eq if same else operator.ne, a, b)
    only(types.none in both and all(k == types.none or kinds_of(k) or is_text(k) for k in both))
    return _identity(same, e, a, b)


for _same, _is, _equals in (
    (True, operator.is_, operator.eq),
    (False, operator.is_not, operator.ne),
):
    rule(_is)(functools.partial(_identity, _same))
    rule(_equals)(functools.partial(_equality, _same))


def _real_function(function: Any, e: Emitter, a: Value) -> Value:
    """Python raises where the C library makes a NaN or an infinity out of something else."""
    x, builder = convert(e, a, float), e.builder
    result = e.numba(function, x, result=types.float64)
    with cgutils.if_unlikely(builder, builder.not_(_test(e, math.isfinite, result))):
        kept = [builder.and_(_test(e, f, x), _test(e, f, result)) for f in (math.isnan, math.isinf)]
        e.require(builder.or_(*kept), f"math.{function.__name__} has no value there")
    return result


def _rounding(function: Any, e: Emitter, a: Value) -> Value:
    only(kinds_of(a.type) not in ((), (np.bool_,)))
    if family(number(e, a)[0]) != "f":
        return convert(e, a if function is round else _exactly_float(e, a), int)
    name = "rint" if function is round else function.__name__
    whole = apply(e, f"llvm.{name}", convert(e, a, float).ir)
    return convert(e, Value(types.float64, whole), int)


def _classification(function: Any, e: Emitter, a: Value) -> Value:
    return Value(types.boolean, _test(e, function, convert(e, a, float)))


for _names, _unary in (
    ("exp expm1 log log2 log10 log1p sqrt fabs erf erfc", _real_function),
    ("sin cos tan asin acos atan sinh cosh tanh", _real_function),
    ("floor ceil", _rounding),
    ("isnan isinf isfinite", _classification),
):
    for _name in _names.split():
        rule(getattr(math, _name))(functools.partial(_unary, getattr(math, _name)))
rule(round)(functools.partial(_rounding, round))


@rule(math.log)
def _logarithm(e: Emitter, a: Value, base: Value, /) -> Value:
    return e.call(operator.truediv, e.call(math.log, a), e.call(math.log, base))


@rule(math.copysign)
def _copy_sign(e: Emitter, a: Value, b: Value, /) -> Value:
    x, y = (convert(e, value, float) for value in (a, b))
    return e.numba(math.copysign, x, y, result=types.float64)


def _extreme(beats: Any, e: Emitter, best: Value, second: Value, /, *others: Value) -> Value:
    """Python's `min` and `max` return one of their arguments, of whatever kind."""
    for value in (second, *others):
        only(kinds_of(best.type) and kinds_of(value.type))
        wins = e.call(bool, e.call(beats, value, best)).ir
        kind = scalar(*kinds_of(best.type), *kinds_of(value.type))
        best = Value(kind, e.builder.select(wins, e.cast(value, kind).ir, e.cast(best, kind).ir))
    return best


rule(min)(functools.partial(_extreme, operator.lt))
rule(max)(functools.partial(_extreme, operator.gt))
