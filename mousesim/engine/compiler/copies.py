"""The compiled forms of the functions that copy variables, in `transfer` and `snapshots`."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, overload

from mousesim.engine import snapshots, transfer
from mousesim.numerics.kernels import Function, inlined, pointer


def _in_place_of(original: Any) -> Callable[[Function], Function]:
    """Have compiled code call the decorated function wherever it calls the `original`."""

    def register(compiled: Function) -> Function:
        options = {"forceinline": True}
        overload(original, jit_options=options, strict=False)(lambda *types: compiled)
        original.has_compiled_form = True
        return compiled

    return register


@inlined
def _place(taps: Any, tap: int) -> Any:
    """Where a variable's values are now. A hook may have replaced an array."""
    if not taps[tap, 3]:
        return pointer(taps[tap, 0])
    header = numba.carray(pointer(taps[tap, 0]), 2, np.int64)
    if header[1] != taps[tap, 2]:
        raise ValueError
    return pointer(header[0])


@_in_place_of(transfer.copy_taps)
def _copy(taps: Any, first: int, last: int, buffer: Any, at: int) -> int:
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


@_in_place_of(transfer.paste_taps)
def _paste(taps: Any, tap: int, buffer: Any, at: int) -> int:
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


@intrinsic
def _count(typing: Any, allocation: Any, up: Any) -> Any:
    """Add or drop a reference to the memory of an array that compiled code made."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = numba.types.MemInfoPointer(numba.types.voidptr)
        owner = builder.inttoptr(values[0], context.get_value_type(kind))
        with builder.if_else(values[1]) as (adding, dropping):
            with adding:
                context.nrt.incref(builder, kind, owner)
            with dropping:
                context.nrt.decref(builder, kind, owner)

    return numba.types.none(numba.types.int64, numba.types.boolean), build


@intrinsic
def _move(typing: Any, target: Any, source: Any, size: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        ends = [builder.inttoptr(end, cgutils.voidptr_t) for end in values[:2]]
        cgutils.raw_memcpy(builder, *ends, values[2], 1)

    return numba.types.none(*[numba.types.int64] * 3), build


@inlined
def _words(table: Any, row: int) -> Any:
    return numba.carray(pointer(table[row, 0]), table[row, 1], np.int64)


@inlined
def _room(words: Any, itemsize: int) -> int:
    """The words that an array's values take up; see `memory` for what its own words mean."""
    return int((words[1] * itemsize + 7) // 8) if itemsize else 0


@_in_place_of(snapshots.words_needed)
def _needed(variables: Any) -> int:
    total = 0
    for row in range(1, len(variables)):
        total += variables[row, 1] + _room(_words(variables, row), variables[row, 2])
    return total


@_in_place_of(snapshots.save_variables)
def _save(variables: Any, buffer: Any, slot: int) -> None:
    at = 0
    for row in range(1, len(variables)):
        words, itemsize = _words(variables, row), variables[row, 2]
        for i in range(len(words)):
            buffer[at + i] = words[i]
        at += len(words)
        if itemsize:
            _count(words[2], True)
            _move(buffer.ctypes.data + 8 * at, words[0], words[1] * itemsize)
            at += _room(words, itemsize)


@_in_place_of(snapshots.restore_variables)
def _restore(variables: Any, buffer: Any, slot: int, again: bool) -> None:
    at = 0
    for row in range(1, len(variables)):
        words, itemsize = _words(variables, row), variables[row, 2]
        if itemsize:
            if again:
                _count(buffer[at + 2], True)
            _count(words[2], False)
        for i in range(len(words)):
            words[i] = buffer[at + i]
        at += len(words)
        if itemsize:
            _move(words[0], buffer.ctypes.data + 8 * at, words[1] * itemsize)
            at += _room(words, itemsize)


@_in_place_of(snapshots.release_arrays)
def _release(variables: Any, buffer: Any) -> None:
    at = 0
    for row in range(1, len(variables)):
        if variables[row, 2]:
            _count(buffer[at + 2], False)
        at += variables[row, 1] + _room(buffer[at:], variables[row, 2])


@_in_place_of(snapshots.needs_python)
def _needs_python(variables: Any) -> Any:
    return variables[0, 0] != 0
