"""NumPy's arrays as Arrow's. `pyarrow.array` would import pandas, which takes longer than a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mousesim.support.lazy import pa, pq


def _bits(flags: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def repeated(texts: Sequence[str], counts: Any) -> pa.Array:
    """Each text, so many times in a row."""
    encoded = [text.encode() for text in texts]
    lengths = np.repeat(np.array([0, *map(len, encoded)], np.int32), [1, *counts])
    data = b"".join([text * count for text, count in zip(encoded, counts, strict=True)])
    buffers = [None, pa.py_buffer(lengths.cumsum(dtype=np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(lengths) - 1, buffers)


def column(values: np.ndarray) -> pa.Array:
    """Numbers or texts. Rows that are arrays become flat lists."""
    if values.ndim > 1:
        offsets = np.arange(len(values) + 1) * int(np.prod(values.shape[1:]))
        return pa.LargeListArray.from_arrays(column(offsets), column(values.ravel()))
    if values.dtype.kind == "U":
        starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        return repeated(values[starts].tolist(), np.diff(starts, append=len(values)).tolist())
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def as_parquet(table: Mapping[str, Sequence[Any]]) -> bytes:
    """The file for columns of numbers or texts, in which None is a missing value."""
    arrays = {}
    for name, cells in table.items():
        stand_in = next((cell for cell in cells if cell is not None), 0.0)
        full = column(np.array([stand_in if cell is None else cell for cell in cells]))
        present = _bits(np.array([cell is not None for cell in cells]))
        arrays[name] = pa.Array.from_buffers(full.type, len(cells), [present, *full.buffers()[1:]])
    pq.write_table(pa.table(arrays), file := pa.BufferOutputStream())
    return bytes(file.getvalue())
