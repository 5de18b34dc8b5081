"""The trial loop's copies of variables, in Python. `compiler.copies` has their compiled forms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mousesim.components.base import Declared
from mousesim.components.numbers import number_types
from mousesim.engine import texts

TAP_DTYPES = tuple(map(np.dtype, ("float64", "int64", "bool", "float32", "int32")))


class Taps(list[tuple[Declared, str, int]]):
    """Variables to read, each as (owner, name, number of values).

    Compiled code sees a table with a row for each: the address of the variable, the position of
    its type in `TAP_DTYPES`, the number of values, and whether it is an array. A text is copied as
    its address, which a float holds exactly.
    """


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
        self.saved: dict[int, Callable[[], None]] = {}  # for each slot, what puts them back
