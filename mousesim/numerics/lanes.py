"""A row of float32 values as one value, for use inside compiled functions.

Writing the vectors out, where `fastmath` would leave them to the compiler, fixes the order of
every sum. A result therefore does not depend on the processor's vector width, or on whether
a helper is called from Python or inlined in the trial loop.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

SPAN = 64
"""A long sum is taken in so many lanes, which are then added up by halving."""


def _has_wide_registers() -> bool:
    try:
        return bool(binding.get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM cannot tell on some processors
        return False


WIDTH = SPAN if _has_wide_registers() else SPAN // 4
"""With narrower registers a quarter of them is taken at a time, since more would not fit."""

_INDEX = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(_INDEX, WIDTH)


class LanesType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"lanes{width}")
        self.width, self.vector = width, ir.VectorType(ir.FloatType(), width)


LANES = LanesType(WIDTH)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


def _broadcast(builder: Any, value: Any, width: int = WIDTH) -> Any:
    empty, first = ir.VectorType(value.type, width)(None), ir.VectorType(_INDEX, width)(None)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INDEX(0)), empty, first)


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors: a number fills every lane."""
    lanes = signature.return_type
    return [
        value
        if kind == lanes
        else _broadcast(builder, context.cast(builder, value, kind, types.float32), lanes.width)
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any, Any]:
    """The address of the lanes, whether all are in use, and which are."""
    address, count = _address(context, builder, signature, values, _VECTOR), values[2]
    whole = builder.icmp_signed(">=", count, count.type(WIDTH))
    limit = _broadcast(builder, builder.trunc(count, _INDEX))
    return address, whole, builder.icmp_signed("<", _INDICES(list(range(WIDTH))), limit)


def _holds_lanes(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic
def load(typing: Any, array: Any, start: Any, count: Any) -> Any:
    """Up to `count` values from the flat position `start`; the other lanes are zero."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, whole, mask = _locate(context, builder, signature, values)
        with builder.goto_entry_block():
            result = builder.alloca(_VECTOR)
        with builder.if_else(whole, likely=True) as (all_lanes, some_lanes):
            with all_lanes:
                builder.store(builder.load(address, align=4), result)
            with some_lanes:
                arguments = address, _INDEX(4), mask, _VECTOR(None)
                part = _call(builder, f"llvm.masked.load.v{WIDTH}f32.p0", _VECTOR, *arguments)
                builder.store(part, result)
        return builder.load(result)

    return (LANES(array, types.intp, types.intp), build) if _holds_lanes(array) else None


@intrinsic
def store(typing: Any, array: Any, start: Any, count: Any, value: Any) -> Any:
    """Write up to `count` lanes at the flat position `start`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, whole, mask = _locate(context, builder, signature, values)
        with builder.if_else(whole, likely=True) as (all_lanes, some_lanes):
            with all_lanes:
                builder.store(values[3], address, align=4)
            with some_lanes:
                arguments = values[3], address, _INDEX(4), mask
                _call(builder, f"llvm.masked.store.v{WIDTH}f32.p0", ir.VoidType(), *arguments)

    signature = types.none(array, types.intp, types.intp, LANES)
    return (signature, build) if _holds_lanes(array) and array.mutable else None


@intrinsic(prefer_literal=True)
def load_row(typing: Any, array: Any, start: Any, width: Any) -> Any:
    """Just `width` values from the flat position `start`. `width` is a constant power of two."""
    if not (_holds_lanes(array) and isinstance(width, types.IntegerLiteral)):
        return None
    lanes = LanesType(width.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes.vector), align=4)

    return lanes(array, types.intp, width), build


@intrinsic
def store_row(typing: Any, array: Any, start: Any, row: Any) -> Any:
    """Write every lane, at the flat position `start`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, row.vector), align=4)

    signature = types.none(array, types.intp, row)
    return (signature, build) if _holds_lanes(array) and array.mutable else None


@intrinsic
def nonzero(typing: Any, row: Any) -> Any:
    """A whole number with a bit set for each lane that is not zero."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.fcmp_unordered("!=", values[0], row.vector(None))
        return builder.zext(builder.bitcast(bits, ir.IntType(row.width)), ir.IntType(64))

    return types.int64(row), build


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return bits(bits), build


def _lanewise(operation: Callable[..., Any], *kinds: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return operation(builder, *_vectors(context, builder, signature, values))

    return next((kind for kind in kinds if isinstance(kind, LanesType)), LANES)(*kinds), build


@intrinsic
def fill(typing: Any, value: Any) -> Any:
    """The same number in every lane."""
    return _lanewise(lambda builder, x: x, value)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, rounded once."""

    def fuse(builder: Any, *x: Any) -> Any:
        return _call(builder, f"llvm.fma.v{x[0].type.count}f32", x[0].type, *x)

    return _lanewise(fuse, a, b, c)


@intrinsic
def scalar_fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c for three float64 numbers, rounded once."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fma(*values)

    return types.float64(types.float64, types.float64, types.float64), build


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, f"llvm.sqrt.v{WIDTH}f32", _VECTOR, x), value)


@intrinsic
def magnitude(typing: Any, value: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, f"llvm.fabs.v{WIDTH}f32", _VECTOR, x), value)


@intrinsic
def shifted(typing: Any, value: Any) -> Any:
    """The lowest bits of each lane, moved up to be the exponent of a power of two."""

    def shift(builder: Any, x: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(x, _INDICES), _INDICES(23)), _VECTOR)

    return _lanewise(shift, value)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a < b, and `otherwise` elsewhere, which includes where either is NaN."""

    def choose(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanewise(choose, a, b, then, otherwise)


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes, by halving."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, size = values[0], value.width
        while size > 1:
            size //= 2
            halves = [
                ir.VectorType(_INDEX, size)(list(range(first, first + size))) for first in (0, size)
            ]
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, h) for h in halves))
        return builder.extract_element(vector, _INDEX(0))

    return types.float32(value), build


def _arithmetic(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y), a, b)

    @overload(symbol, inline="always")
    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        wanted = isinstance(a, LanesType) or isinstance(b, LanesType)
        return (lambda a, b: apply(a, b)) if wanted else None


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
