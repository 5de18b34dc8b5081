"""The copies that the trial loop makes, most with a Python form and a compiled form."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import overload

from mousesim.components.base import Declared
from mousesim.components.numbers import number_types
from mousesim.engine import texts
from mousesim.engine.mementos import Memento
from mousesim.engine.streams import pointer
from mousesim.numerics.cache import inlined

Function = TypeVar("Function", bound=Callable[..., Any])

TAP_DTYPES = tuple(map(np.dtype, ("float64", "int64", "bool", "float32", "int32")))


def compiled_as(choose: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a function the compiled form that `choose` returns for the arguments' types."""

    def decorate(function: Function) -> Function:
        overload(function, jit_options={"forceinline": True}, strict=False)(choose)
        function.has_compiled_form = True  # type: ignore[attr-defined]
        return function

    return decorate


class Taps(list[tuple[Declared, str, int]]):
    """Variables to read, each as (owner, name, number of values).

    Compiled code sees a table with a row for each: the address of the variable, the position of
    its type in `TAP_DTYPES`, the number of values, and whether it is an array. A text is copied as
    its address, which a float holds exactly.
    """


@inlined
def _place(taps: Any, tap: int) -> Any:
    """Where a variable's values are now. A hook may have replaced an array."""
    if not taps[tap, 3]:
        return pointer(taps[tap, 0])
    header = numba.carray(pointer(taps[tap, 0]), 2, np.int64)
    if header[1] != taps[tap, 2]:
        raise ValueError
    return pointer(header[0])


def _compiled_copy_taps(taps: Any, first: Any, last: Any, buffer: Any, at: Any) -> Any:
    def copy(taps: Any, first: int, last: int, buffer: Any, at: int) -> int:
        for tap in range(first, last):
            source, kind, count = _place(taps, tap), taps[tap, 1], taps[tap, 2]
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
            buffer[at] = texts.address(value) if isinstance(value, str) else value
        elif value.size == count:
            buffer[at : at + count] = value.ravel()
        else:
            raise ValueError("a recorded array changed its size")
        at += count
    return at


class Targets(Taps):
    """Taps that are written to, so compiled code must not take their variables for constants."""


def _compiled_paste_taps(taps: Any, tap: Any, buffer: Any, at: Any) -> Any:
    def paste(taps: Any, tap: int, buffer: Any, at: int) -> int:
        target, kind, count = _place(taps, tap), taps[tap, 1], taps[tap, 2]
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
        return int(at + count)

    return paste


@compiled_as(_compiled_paste_taps)
def paste_taps(taps: Targets, tap: int, buffer: np.ndarray, at: int) -> int:
    """Give one variable the values at `buffer[at:]`, and return where they end."""
    owner, name, count = taps[tap]
    if isinstance(value := getattr(owner, name), np.ndarray):
        value[...] = buffer[at : at + count].reshape(value.shape)
    else:
        kind: Any = number_types(type(owner)).get(name, [type(value)])[0]
        setattr(owner, name, kind(buffer[at]))
    return at + count


class Variables(list[tuple[Declared, str]]):
    """Variables to save and put back whole, each as (owner, name).

    Compiled code sees a table. Its first row says whether any variable stays Python's. The others
    have the address of a variable's words, their number, and for an array the bytes in an item.
    """

    def __init__(self) -> None:
        self.left_out: list[tuple[Declared, set[str]]] = []  # an owner may gain other attributes
        self.not_kept: list[tuple[Declared, set[str]]] = []  # those, and all that have words
        self.saved: dict[int, Memento] = {}  # by Python, in each slot
