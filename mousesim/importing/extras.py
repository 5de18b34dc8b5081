"""The lab's other columns, which are kept with one type for all mice."""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from mousesim.importing.cells import MISSING, NUMBER, Sheet, normal, plain
from mousesim.support.errors import InputError

PREFIX = "lab."
"""Begins the name of a column that would otherwise be taken for one of ours."""


def is_index(name: str) -> bool:
    """Whether a first column of this name only counts rows, as pandas and R write one."""
    return normal(name) in ("", "unnamed0")


def _typed(sheet: Sheet, column: int) -> Any:
    """Numbers, if all the text is numbers and none is a code such as 007."""
    cells = sheet.table[column]
    if cells.null_count == len(cells):
        return pa.nulls(len(cells))
    if not sheet.is_text(column):
        return cells
    values = sheet.exact(column)
    if values is not None and not np.array_equal(values, values.round(), equal_nan=True):
        return pa.array(values, from_pandas=True)
    words = sheet.words(column)
    worded = any(re.search(r"[:/].*\d", word) for word in words.values[:5])  # as dates are
    filled = [] if worded else [word for word in words.values if plain(word) not in MISSING]
    if filled and {word.lower() for word in filled} <= {"true", "false"}:
        return pa.array(sheet.numbers(column), from_pandas=True).cast(pa.bool_())
    if filled and all(
        NUMBER.fullmatch(plain(w)) and not re.match(r"0\d|\d{16}", w) for w in filled
    ):
        with contextlib.suppress(InputError):
            numbers = pa.array(sheet.numbers(column), from_pandas=True)
            with contextlib.suppress(pa.ArrowInvalid):
                return numbers.cast(pa.int64())
            return numbers
    return pa.array([word or None for word in words.values], pa.string()).take(words.codes)


def read(sheet: Sheet, used: Collection[int]) -> Iterator[tuple[str, Any]]:
    names: set[str] = set()
    for column, name in enumerate(sheet.names):
        empty = sheet.table[column].null_count == len(sheet)
        if column not in used and not (is_index(name) if column == 0 else empty and not name):
            name = name or f"column {column + 1}"
            name = f"{name} {column + 1}" if normal(name) in names else name
            names.add(normal(name))
            yield name, _typed(sheet, column)


def common_type(one: Any, other: Any) -> Any:
    if one == other or pa.types.is_null(other):
        return one
    if pa.types.is_null(one):
        return other
    numeric = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    if all(any(test(kind) for test in numeric) for kind in (one, other)):
        return pa.float64() if any(map(pa.types.is_floating, (one, other))) else pa.int64()
    return pa.string()
