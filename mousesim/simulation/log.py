"""Where a mouse's rows go: the trials table, and a table for each recording."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mousesim.support.columns import column, repeated
from mousesim.support.lazy import pa, pd

TRIALS = "/trials"
"""The trials table's name in a log. No recording can have it."""


class Rows(NamedTuple):
    """Consecutive rows from one phase."""

    mouse: str
    group: str
    phase: str
    columns: dict[str, np.ndarray]

    def count(self) -> int:  # type: ignore[override]
        return len(self.columns["trial"])


def to_arrow(parts: list[Rows]) -> pa.Table:
    """One table. A variable that is an array becomes a column of flat lists."""
    counts = [part.count() for part in parts]
    table = {
        label: repeated([getattr(part, label) for part in parts], counts)
        for label in ("mouse", "group", "phase")
    }
    for name in parts[0].columns:
        table[name] = column(np.concatenate([part.columns[name] for part in parts]))
    return pa.table(table)


class Log:
    """Keeps rows in memory."""

    def __init__(self) -> None:
        self.rows: dict[str, list[Rows]] = defaultdict(list)

    def add(self, table: str, rows: Rows) -> None:
        self.rows[table].append(rows)


def frame(logs: list[Log], table: str) -> pd.DataFrame:
    """One table from several logs."""
    parts = [to_arrow(log.rows[table]) for log in logs if log.rows[table]]
    return (
        pa.concat_tables(parts, promote_options="permissive").to_pandas()
        if parts
        else pd.DataFrame()
    )
