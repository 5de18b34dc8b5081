# mypy: allow-untyped-defs
"""Recipes for NumPy's common functions of arrays. Each takes NumPy's steps, in NumPy's order."""

import math
import operator

import numpy as np
from numba import types

from mousesim.engine.compiler.language import pipeline, views
from mousesim.engine.compiler.language.emitter import Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import kinds_of
from mousesim.engine.compiler.language.recipes import are_rows, is_sequence, recipe
from mousesim.engine.compiler.language.views import is_array

_WIDE = {int, float, np.int64, np.float64}


def _row_of_doubles(a: Value, *rest: Value) -> bool:
    return are_rows(a) and a.type.dtype == types.float64


def _as_doubles(a: Value) -> bool:
    return is_sequence(a) and set(views.item_kinds(a)) <= {float, np.float64}


def _are_doubles(*values: Value) -> bool:
    return all(kinds_of(value.type) and set(kinds_of(value.type)) <= _WIDE for value in values)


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


@pipeline.fragment
def _in_order(a):
    row = np.sort(np.asarray(a, float))
    if row[-1] != row[-1]:
        raise ValueError
    return row


@recipe(np.median, when=lambda a, *rest: _as_doubles(a))
def _median(a, /):
    row = _in_order(a)
    return row[(len(row) - 1) // 2 : len(row) // 2 + 1].mean()


def _is_quantile(a: Value, *rest: Value) -> bool:
    return _as_doubles(a) and len(rest) == 1 and _are_doubles(*rest)


@recipe(
    np.quantile,
    when=lambda a, *q: _is_quantile(a, *q) and kinds_of(q[0].type) in ((float,), (np.float64,)),
)
def _quantile(a, q):
    row = _in_order(a)
    if not 0 <= q <= 1:
        raise ValueError
    place = (len(row) - 1) * q
    below = math.floor(place)
    low, high, share = row[below], row[min(below + 1, len(row) - 1)], place - below
    found = high - (high - low) * (1 - share) if share >= 0.5 else low + (high - low) * share
    plain = found != 0 and math.isfinite(found)  # NumPy's own steps settle the sign of a zero
    return found if plain else np.quantile(np.asarray(a, float), q, axis=None)


@recipe(np.percentile, when=_is_quantile)
def _percentile(a, q):
    return np.quantile(a, q / 100)


@recipe(np.interp, when=lambda x, *rows: _are_doubles(x) and all(map(is_sequence, rows)))
def _between(x, xp, fp):
    knots, values, at = np.asarray(xp, float), np.asarray(fp, float), 0
    regular = len(knots) == len(values) and 1 < len(knots) <= 32 and math.isfinite(x)
    for i in range(1, len(knots) if regular else 0):
        regular &= bool(knots[i - 1] < knots[i])
        at = i if knots[i] <= x else at
    if regular and (x <= knots[at] or at == len(knots) - 1):
        return values[at]
    if regular:
        slope = (values[at + 1] - values[at]) / (knots[at + 1] - knots[at])
        if math.isfinite(found := slope * (x - knots[at]) + values[at]):
            return found
    return np.interp(x, knots, values, None)


@rule(np.mean, np.ndarray.mean)
def _mean_along(e: Emitter, a: Value, /, axis: Value) -> Value:
    sums = _sum_along(e, a, axis)
    count = Value(types.int64, views.view(e, a).shape[axis.type.literal_value])
    return e.call(operator.truediv, sums, count)


@rule(np.dot)
def _product_of_sequences(e: Emitter, a: Value, b: Value, /) -> Value:
    only(not (is_array(a) and is_array(b)) and all(is_array(v) or is_sequence(v) for v in (a, b)))
    return e.call(np.dot, e.call(np.asarray, a), e.call(np.asarray, b))


@rule(np.array, np.asarray)
def _grid_of_rows(e: Emitter, a: Value, /) -> Value:
    only(
        isinstance(a.type, types.BaseTuple)
        and len({getattr(row, "count", 0) for row in a.type}) == 1
    )
    only(all(isinstance(row, types.BaseTuple) for row in a.type))
    flat = e.call(np.array, e.pack([item for row in e.items(a) for item in e.items(row)]))
    return e.call(np.reshape, flat, e.pack([e.constant(len(a.type)), e.constant(len(a.type[0]))]))
