"""Reads a run a few mice at a time, since making a DataFrame takes longer than filling it."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mousesim.runs.folder import Run
from mousesim.stats.trials import MOUSE
from mousesim.support.files import reading

_TRIALS = 50_000


@dataclass
class Batch:
    """The trials of consecutive mice of one group, and how many are from each file."""

    trials: pd.DataFrame
    files: list[Path]
    sizes: list[int]

    def by_mouse(self) -> Iterator[tuple[Path, str, slice]]:
        """Each one's file, name and rows."""
        edges = [0, *itertools.accumulate(self.sizes)]
        names = self.trials["mouse"].iloc[edges[:-1]].tolist()
        return zip(self.files, names, map(slice, edges, edges[1:]), strict=True)

    @functools.cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: own.to_numpy() for name, own in self.trials.drop(columns=MOUSE).items()}

    def columns(self, rows: slice) -> dict[str, np.ndarray]:
        """Those of one mouse, without its name and group."""
        return {name: values[rows] for name, values in self._arrays.items()}


def _read(file: Path) -> pa.Table:
    with reading(file):
        content = pa.BufferReader(file.read_bytes())
        return pq.ParquetFile(content, pre_buffer=False).read(use_threads=False)


def _kind(table: pa.Table) -> Any:
    """What mice must share to be joined. A missing value changes a column's type in pandas."""
    return table["group"][0], table.schema, [column.null_count > 0 for column in table.columns]


def _joined(files: list[Path], tables: list[pa.Table]) -> Batch:
    trials = pa.concat_tables(tables).combine_chunks().to_pandas(use_threads=False)
    return Batch(trials, files, [*map(len, tables)])


def batches(run: Run) -> Iterator[Batch]:
    """All its mice, in order."""
    files, tables, count, kind = list[Path](), list[pa.Table](), 0, None
    for file in run.files():
        before, kind = kind, _kind(table := _read(file))
        if files and (kind != before or count + len(table) > _TRIALS):
            yield _joined(files, tables)
            files, tables, count = [], [], 0
        files.append(file)
        tables.append(table)
        count += len(table)
    if files:
        yield _joined(files, tables)
