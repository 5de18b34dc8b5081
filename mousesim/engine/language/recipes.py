# mypy: allow-untyped-defs
"""Rules that are written in the language itself, for common calls that must be quick.

A `raise` hands the trial back to Python, like any other.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from mousesim.engine.language import pipeline, views
from mousesim.engine.language.emitter import Emitter, Value, only, rule
from mousesim.engine.language.kinds import kinds_of
from mousesim.engine.language.sequences import SEQUENCES
from mousesim.engine.language.views import is_array


def recipe(*functions: Any, when: Callable[..., object]) -> Callable[[Any], Any]:
    """Offer a function as the rule for calls whose arguments satisfy `when`."""

    def register(function: Any) -> Any:
        dispatcher = pipeline.fragment(function)

        @rule(*functions)
        def call(e: Emitter, *arguments: Value, **keywords: Value) -> Value:
            only(arguments and when(*arguments, *keywords.values()))
            return e.compiled(dispatcher, *arguments, **keywords)

        return dispatcher

    return register


def is_sequence(a: Value, *rest: Value) -> bool:
    return isinstance(a.type, SEQUENCES) or (is_array(a) and a.type.ndim == 1)


def _loopable(a: Value, *rest: Value) -> bool:
    return is_sequence(a) or isinstance(a.type, types.RangeType | types.IteratorType)


def are_rows(*values: Value) -> bool:
    return all(is_array(value) and value.type.ndim == 1 for value in values)


def _row_of_doubles(a: Value, *rest: Value) -> bool:
    return are_rows(a) and a.type.dtype == types.float64


def _plainly_summed(a: Value, *rest: Value) -> bool:
    """From Python 3.12, `sum` makes up for the rounding of Python floats."""
    if isinstance(a.type, types.RangeType):
        return not rest
    kinds = [kind for value in (a, *rest) for kind in views.item_kinds(value)]
    return is_sequence(a) and (sys.version_info < (3, 12) or float not in kinds)


@recipe(sum, when=_plainly_summed)
def _sum(items, /, start=0):
    for item in items:
        start = start + item
    return start


@recipe(min, when=is_sequence)
def _min(items, /):
    best = items[0]
    for item in items:
        best = min(best, item)
    return best


@recipe(max, when=is_sequence)
def _max(items, /):
    best = items[0]
    for item in items:
        best = max(best, item)
    return best


@recipe(any, when=_loopable)
def _any(items, /):
    found = False
    for item in items:
        found |= bool(item)
    return found


@recipe(all, when=_loopable)
def _all(items, /):
    found = True
    for item in items:
        found &= bool(item)
    return found


@recipe(operator.contains, when=lambda a, item: _loopable(a) and kinds_of(item.type))
def _contains(items, wanted):
    if wanted != wanted:
        raise ValueError
    found = False
    for item in items:
        found |= bool(item == wanted)
    return found


@recipe(list, when=_loopable)
def _list(items, /):
    return [item for item in items]  # noqa: C416


@recipe(np.argmax, np.ndarray.argmax, when=are_rows)
def _argmax(a, /):
    best, at = a[0], 0
    for i in range(len(a)):
        if best == best and not a[i] <= best:
            best, at = a[i], i
    return np.int64(at)


@recipe(np.argmin, np.ndarray.argmin, when=are_rows)
def _argmin(a, /):
    best, at = a[0], 0
    for i in range(len(a)):
        if best == best and not a[i] >= best:
            best, at = a[i], i
    return np.int64(at)


@recipe(np.cumsum, np.ndarray.cumsum, when=_row_of_doubles)
def _cumsum(a, /):
    sums = a.copy()
    for i in range(1, len(a)):
        sums[i] += sums[i - 1]
    return sums


@recipe(np.var, np.ndarray.var, when=_row_of_doubles)
def _variance(a, /):
    gaps = a - a.mean()
    return (gaps * gaps).mean()


@recipe(np.std, np.ndarray.std, when=_row_of_doubles)
def _deviation(a, /):
    return np.sqrt(np.var(a))


@recipe(np.linalg.norm, when=_row_of_doubles)
def _norm(a, /):
    row = a.copy()
    return np.sqrt(row @ row)


@recipe(np.outer, when=are_rows)
def _outer(a, b, /):
    return a.copy().reshape(-1, 1) * b


@recipe(np.roll, when=lambda a, *rest: are_rows(a))
def _roll(a, /, shift):
    rolled = a.copy()
    for i in range(len(a)):
        rolled[(i + shift) % len(a)] = a[i]
    return rolled


@recipe(np.diff, when=lambda a, *rest: are_rows(a) and a.type.dtype != types.boolean)
def _difference(a, /):
    return a[1:] - a[:-1]


@recipe(np.arange, when=lambda *values: all(kinds_of(v.type) == (int,) for v in values))
def _counting(stop, /):
    numbers = np.zeros(max(stop, 0), np.int64)
    for i in range(stop):
        numbers[i] = i
    return numbers


@recipe(np.eye, np.identity, when=lambda *values: all(kinds_of(v.type) == (int,) for v in values))
def _identity(size, /):
    matrix = np.zeros((size, size))
    for i in range(size):
        matrix[i, i] = 1.0
    return matrix


def _is_grid(a: Value) -> bool:
    return is_array(a) and a.type.ndim == 2


@recipe(np.diag, when=lambda a, *rest: are_rows(a))
def _with_diagonal(row, /):
    matrix = np.zeros((len(row), len(row)), row.dtype)
    for i in range(len(row)):
        matrix[i, i] = row[i]
    return matrix


@rule(np.diag, np.diagonal, np.ndarray.diagonal)
def _diagonal(e: Emitter, a: Value, /) -> Value:
    """A view that cannot be written to."""
    only(_is_grid(a))
    grid, kind = views.view(e, a), a.type.copy(ndim=1, layout="A", readonly=True)
    length = e.call(min, *(Value(types.int64, length) for length in grid.shape))
    return views.reshaped(e, a, [length.ir], kind, [e.builder.add(*grid.strides)])


@pipeline.fragment
def _sums_of_rows(grid):
    sums = np.zeros(len(grid))
    for i in range(len(grid)):
        sums[i] = grid[i].sum()
    return sums


@pipeline.fragment
def _sums_of_columns(grid):
    if grid.shape[1] == 1:  # which NumPy adds up as it does a row
        return _sums_of_rows(grid.reshape(1, -1))
    sums = np.zeros(grid.shape[1])
    for i in range(len(grid)):
        for k in range(len(sums)):
            sums[k] += grid[i, k]
    return sums


@rule(np.sum, np.ndarray.sum)
def _sum_along(e: Emitter, a: Value, /, axis: Value) -> Value:
    only(_is_grid(a) and a.type.layout == "C" and a.type.dtype == types.float64)
    only(type(axis.type) is types.IntegerLiteral and -2 <= axis.type.literal_value < 2)
    return e.compiled((_sums_of_columns, _sums_of_rows)[axis.type.literal_value], a)


@rule(operator.getitem)
def _joined(e: Emitter, joiner: Value, parts: Value) -> Value:
    """`np.r_`, for numbers and rows of doubles."""
    only(getattr(joiner.type, "value", None) is np.r_ and isinstance(parts.type, types.BaseTuple))
    rows = [part for part in e.items(parts) if not kinds_of(part.type)]
    only(rows and all(map(_row_of_doubles, rows)))
    as_rows = (e.pack([part]) if kinds_of(part.type) else part for part in e.items(parts))
    return e.call(
        np.concatenate, e.pack([e.call(np.asarray, r, e.constant(float)) for r in as_rows])
    )


def _like_rows(a: Value, *rest: Value) -> bool:
    rows = [Value(kind, None) for kind in a.type] if isinstance(a.type, types.BaseTuple) else []
    return are_rows(*rows) and len({row.type.dtype for row in rows}) == 1


@recipe(np.concatenate, np.hstack, when=_like_rows)
def _concatenate(rows, /):
    length = 0
    for row in rows:
        length += len(row)
    joined, at = np.zeros(length, rows[0].dtype), 0
    for row in rows:
        for item in row:
            joined[at] = item
            at += 1
    return joined
