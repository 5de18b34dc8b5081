"""The copies that the trial loop makes, each with a Python form and a compiled form."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from mousesim.components.base import Declared
from mousesim.engine.streams import pointer

Function = TypeVar("Function", bound=Callable[..., Any])

TAP_DTYPES = tuple(map(np.dtype, ("float64", "int64", "bool", "float32", "int32")))


def compiled_as(choose: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a function the compiled form that `choose` returns for the arguments' types."""

    def decorate(function: Function) -> Function:
        overload(function, jit_options={"forceinline": True}, strict=False)(choose)
        function.has_compiled_form = True  # type: ignore[attr-defined]
        return function

    return decorate


@intrinsic
def _as_floats(typing: Any, values: Any) -> Any:
    result = types.UniTuple(types.float64, len(values))

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = zip(cgutils.unpack_tuple(builder, arguments[0]), values, strict=True)
        floats = [context.cast(builder, item, kind, types.float64) for item, kind in items]
        return context.make_tuple(builder, result, floats)

    return result(values), build


def _compiled_copy_inputs(values: Any, inputs: Any) -> Any:
    def copy_each(values: Any, inputs: Any) -> bool:
        if len(values) != len(inputs):
            return False
        finite = True
        for i in range(len(values)):
            inputs[i] = values[i]
            finite &= math.isfinite(inputs[i])
        return finite

    if isinstance(values, types.Tuple):  # of mixed types, which a loop cannot index
        return lambda values, inputs: copy_inputs(_as_floats(values), inputs)
    return copy_each


@compiled_as(_compiled_copy_inputs)
def copy_inputs(values: Any, inputs: np.ndarray) -> bool:
    """Copy `values` into `inputs`. False if they are not that many finite numbers."""
    if len(values) != len(inputs):
        return False
    inputs[:] = values
    return all(map(math.isfinite, values))


class Taps(list[tuple[Declared, str, int]]):
    """Variables to read, each as (owner, name, number of values).

    Compiled code sees a table with a row for each: the address of the variable, the position of
    its type in `TAP_DTYPES`, the number of values, and whether it is an array.
    """


def _compiled_copy_taps(taps: Any, first: Any, last: Any, buffer: Any, at: Any) -> Any:
    def copy(taps: Any, first: int, last: int, buffer: Any, at: int) -> int:
        for tap in range(first, last):
            address, kind, count = taps[tap, 0], taps[tap, 1], taps[tap, 2]
            if taps[tap, 3]:
                header = numba.carray(pointer(address), 2, np.int64)
                address = header[0]
                if header[1] != count:
                    raise ValueError("a recorded array changed its size")
            source = pointer(address)
            for i in range(count):
                if kind == 0:
                    buffer[at + i] = numba.carray(source, count, np.float64)[i]
                elif kind == 1:
                    buffer[at + i] = numba.carray(source, count, np.int64)[i]
                elif kind == 2:
                    buffer[at + i] = numba.carray(source, count, np.uint8)[i]
                elif kind == 3:
                    buffer[at + i] = numba.carray(source, count, np.float32)[i]
                else:
                    buffer[at + i] = numba.carray(source, count, np.int32)[i]
            at += count
        return at

    return copy


@compiled_as(_compiled_copy_taps)
def copy_taps(taps: Taps, first: int, last: int, buffer: np.ndarray, at: int) -> int:
    """Copy the values of `taps[first:last]` to `buffer[at:]`, and return where they end."""
    for owner, name, count in taps[first:last]:
        value = getattr(owner, name)
        if not isinstance(value, np.ndarray):
            buffer[at] = value
        elif value.size == count:
            buffer[at : at + count] = value.ravel()
        else:
            raise ValueError("a recorded array changed its size")
        at += count
    return at


class Pokes(Taps):
    """Taps that are written to, so compiled code must not take their variables for constants."""


def _compiled_paste_taps(taps: Any, tap: Any, buffer: Any, at: Any) -> Any:
    def paste(taps: Any, tap: int, buffer: Any, at: int) -> None:
        address, kind, count = taps[tap, 0], taps[tap, 1], taps[tap, 2]
        if taps[tap, 3]:  # its size was checked when its old values were copied
            address = numba.carray(pointer(address), 2, np.int64)[0]
        target = pointer(address)
        for i in range(count):
            if kind == 0:
                numba.carray(target, count, np.float64)[i] = buffer[at + i]
            elif kind == 1:
                numba.carray(target, count, np.int64)[i] = buffer[at + i]
            elif kind == 2:
                numba.carray(target, count, np.uint8)[i] = buffer[at + i]
            elif kind == 3:
                numba.carray(target, count, np.float32)[i] = buffer[at + i]
            else:
                numba.carray(target, count, np.int32)[i] = buffer[at + i]

    return paste


@compiled_as(_compiled_paste_taps)
def paste_taps(taps: Pokes, tap: int, buffer: np.ndarray, at: int) -> None:
    """Give one variable the values at `buffer[at:]`."""
    owner, name, count = taps[tap]
    if isinstance(value := getattr(owner, name), np.ndarray):
        value[...] = buffer[at : at + count].reshape(value.shape)
    else:
        kind: Any = type(owner).model_fields[name].annotation
        setattr(owner, name, kind(buffer[at]))


class Variables(list[tuple[Declared, str]]):
    """Variables to save and put back whole, each as (owner, name).

    Compiled code sees a table with a row for each that it could change: the address of the
    variable's words, their number, and for an array the bytes in an item.
    """

    saved: list[Any]  # by the Python engine
