"""Reads tables whose columns have types: DataFrames, dicts of arrays, Parquet, NWB and MATLAB."""

import contextlib
import math
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mousesim.importing.cells import NoTrials, Sheet, normal
from mousesim.support.errors import InputError

ROWS = 100_000
"""A long table is read about this many rows at a time."""

MAX_DEPTH = 8
_MAX_MATRIX = 50  # columns


def _column(values: Any) -> Any:
    """As numbers, truths, times or text. None if its cells hold several values."""
    series = pd.Series(values, copy=False)
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    with contextlib.suppress(pa.ArrowException, TypeError, OverflowError):
        array = pa.array(series, from_pandas=True)
        array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        if pa.types.is_nested(array.type):
            return None
        if pa.types.is_binary(array.type) or pa.types.is_large_string(array.type):
            return array.cast(pa.string())
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    if any(isinstance(cell, list | dict | np.ndarray) for cell in series):
        return None
    return pa.array([None if pd.isna(cell) else str(cell) for cell in series], pa.string())


def _sheet(label: str, pairs: Any, rows: np.ndarray, unit: str, **more: Any) -> Sheet:
    columns = [(str(name), _column(values)) for name, values in pairs]
    unread = [*more.pop("unread", ()), *(name for name, own in columns if own is None)]
    kept = [(name, own) for name, own in columns if own is not None]
    table = pa.table([own for _, own in kept], names=[name for name, _ in kept])
    return Sheet(label, table, rows, unit, unread=unread, **more)


def columns_of(frame: pd.DataFrame) -> list[tuple[Any, Any]]:
    """With its index first. That has no name if it only counts rows, as in pandas' CSV files."""
    names = ["" if name in (None, "trial_#") else name for name in frame.index.names]
    levels = [(name, frame.index.get_level_values(i)) for i, name in enumerate(names)]
    levels = [(name, own) for name, own in levels if name or own.dtype.kind in "iu"]
    return [(name, own) for name, own in levels if not name or name not in frame] + [*frame.items()]


def _size(rows: int) -> int:
    return math.ceil(rows / max(round(rows / ROWS), 1)) or 1


def read_frame(frame: pd.DataFrame, label: str, first: int = 1) -> Iterator[Sheet]:
    for start in range(0, len(frame), size := _size(len(frame))):
        part = frame.iloc[start : start + size]
        yield _sheet(label, columns_of(part), np.arange(len(part)) + first + start, "row")


def read_parquet(path: Path, label: str) -> Iterator[Sheet]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            first = 1
            for batch in file.iter_batches(_size(file.metadata.num_rows), use_threads=False):
                yield from read_frame(batch.to_pandas(use_threads=False), label, first)
                first += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{label} cannot be read as Parquet: {error}") from None


def _vector(value: Any) -> Any:
    """A list as an array. MATLAB's empty cells are missing values."""
    if isinstance(value, list | tuple):
        cells: Any = [None if isinstance(c, np.ndarray | list) and not len(c) else c for c in value]
        if all(isinstance(cell, np.ndarray) and cell.ndim == 1 for cell in cells):
            with contextlib.suppress(ValueError):
                return np.stack(cells)
        return np.fromiter(cells, object, len(cells))
    return np.asarray(value) if isinstance(value, pd.Series | np.ndarray) else value


def read_arrays(
    arrays: Mapping[str, Any], label: str, known: Collection[str], **more: Any
) -> Sheet:
    """One session's arrays. Those with `known` names set its length.

    A matrix gives the columns NAME_0, NAME_1 and so on. A single text, or a single number with a
    known name, holds for every trial.
    """
    columns, single, unread = {}, {}, list(more.pop("unread", ()))
    for name, value in ((str(name), _vector(value)) for name, value in arrays.items()):
        if not isinstance(value, np.ndarray) or not value.ndim:
            if isinstance(value, str) or (np.isscalar(value) and normal(name) in known):
                single[name] = value
        elif value.ndim == 1 or value.size == max(value.shape):
            columns[name] = value.ravel()
        elif value.ndim == 2 and value.shape[1] <= _MAX_MATRIX:
            columns |= {f"{name}_{i}": column for i, column in enumerate(value.T)}
        else:
            unread.append(name)
    needed = {name: len(own) for name, own in columns.items() if normal(name) in known}
    if len(set(needed.values())) > 1:
        lengths = ", ".join(f"{name} {length}" for name, length in needed.items())
        raise InputError(f"{label}: the columns differ in length ({lengths})")
    sizes = Counter(needed.values() or map(len, columns.values()))
    if not (size := max(sizes, key=lambda size: (sizes[size], size), default=0)):
        raise NoTrials(f"{label}: there are no trials")
    unread += [name for name, own in columns.items() if len(own) != size]
    pairs = [(name, own) for name, own in columns.items() if len(own) == size]
    pairs += [(name, np.full(size, value)) for name, value in single.items()]
    return _sheet(label, pairs, np.arange(size) + 1, "trial", unread=unread, **more)


def read_nwb(path: Path, label: str, known: Collection[str]) -> Iterator[Sheet]:
    """The trials table, with the subject, the protocol and the session's start."""
    import h5py

    def read(data: Any) -> Any:
        return (data.asstr() if h5py.check_string_dtype(data.dtype) else data)[()]

    try:
        with h5py.File(path, "r") as file:
            if (trials := file.get("intervals/trials")) is None:
                raise NoTrials(f"{label}: it has no table of trials")
            names = [n.decode() if isinstance(n, bytes) else n for n in trials.attrs["colnames"]]
            flat = [name for name in names if f"{name}_index" not in trials]
            flat = [name for name in flat if not h5py.check_ref_dtype(trials[name].dtype)]
            arrays = {name: read(trials[name]) for name in flat if not trials[name].dtype.names}
            subject = file.get("general/subject", {})
            about = {key: str(read(subject[key])) for key in ("genotype", "sex") if key in subject}
            if "general/protocol" in file:
                about["protocol"] = str(read(file["general/protocol"]))
            given = {"date": str(read(file["session_start_time"]))}
            given |= {"mouse": str(read(subject["subject_id"]))} if "subject_id" in subject else {}
    except (OSError, KeyError, TypeError, UnicodeError) as error:
        raise InputError(f"{label} cannot be read as NWB: {error}") from None
    unread = [name for name in names if name not in arrays]
    yield read_arrays(about | arrays, label, known, given=given, unread=unread)


def _flat(node: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[Any, Any]]:
    for name, value in node.items():
        if isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
            value = {key: [one.get(key) for one in value] for key in value[0]}  # a cell of structs
        if isinstance(value, dict) and len(above) < MAX_DEPTH:
            yield from _flat(value, (*above, name))
        elif not name.startswith("__"):
            yield (*above, name), value


def read_matlab(path: Path, label: str, known: Collection[str]) -> Iterator[Sheet]:
    """Variables and the fields of structs, each by its last name unless another has that too.

    An array of structs that each hold vectors gives a table for each.
    """
    from pymatreader import read_mat

    try:
        with warnings.catch_warnings(action="ignore"):  # about classes that it cannot read
            found = dict(_flat(read_mat(path)))
    except Exception as error:  # SciPy and h5py raise many kinds for a damaged file
        raise InputError(f"{label} cannot be read as a MATLAB file: {error}") from None
    last, arrays = Counter(keys[-1] for keys in found), {}
    for keys, value in found.items():
        short = last[keys[-1]] == 1 and normal(".".join(keys)) not in known
        arrays[keys[-1] if short else ".".join(keys)] = value
    lists = {name: own for name, own in arrays.items() if isinstance(own, list)}
    nested = [
        len(own)
        for name, own in lists.items()
        if normal(name) in known and any(np.size(one) > 1 for one in own)
    ]
    try:
        for i in range(nested[0]) if nested else ():
            own = arrays | {name: own[i] for name, own in lists.items() if len(own) == nested[0]}
            yield read_arrays(own, f"{label}, struct {i + 1}", known, part=str(i + 1))
        if not nested:
            yield read_arrays(arrays, label, known)
    except NoTrials:
        raise NoTrials(
            f"{label}: it has no vectors of trials. Only MATLAB can read its own tables: save "
            "table2struct(T, 'ToScalar', true), or use writetable"
        ) from None
