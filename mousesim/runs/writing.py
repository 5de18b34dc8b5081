"""Writes a run folder's files."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import json
import platform
from pathlib import Path
from typing import Any

from mousesim.runs.claims import Draft
from mousesim.simulation import log
from mousesim.support import files, layout
from mousesim.support.lazy import pa, pq

_BYTES_PER_WRITE = 2_000_000


@functools.cache
def versions() -> dict[str, str]:
    """Those of Python and of the packages that a result depends on."""
    packages = "mousesim-neuro", "mesa", "numba", "numpy", "pandas", "pydantic", "scipy", "torch"
    found = {"python": platform.python_version()}
    for name in packages:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def write_record(draft: Draft, record: dict[str, Any]) -> None:
    """Publish `run.json`, after all that was written before it."""
    draft.publish()
    earlier = files.read_record(draft.path) if draft.resuming else {}
    entries = earlier | {"format_version": layout.FORMAT, **record, "versions": versions()}
    files.write(draft.inbox / layout.RECORD, json.dumps(entries, indent=2) + "\n")
    draft.publish()


class FileLog(log.Log):
    """Streams one mouse's rows to its files, which appear only if the `with` block succeeds."""

    def __init__(self, out: Path, position: int) -> None:
        super().__init__()
        self.out, self.name = out, layout.file_name(position)
        self.writers: dict[str, pq.ParquetWriter] = {}
        self.held: dict[str, int] = {}
        self.stack = contextlib.ExitStack()

    def __enter__(self) -> FileLog:
        # First in, so last to appear: a mouse with a trials file has all its other files.
        self.partial = self.stack.enter_context(
            files.replacing(self.out / layout.TRIALS / self.name)
        )
        return self

    def add(self, table: str, rows: log.Rows) -> None:
        super().add(table, rows)
        size = 1000 + sum(values.nbytes for values in rows.columns.values())
        self.held[table] = self.held.get(table, 0) + size
        if self.held[table] > _BYTES_PER_WRITE:
            self._flush(table)

    def _flush(self, table: str) -> None:
        data = log.to_arrow(self.rows.pop(table))
        del self.held[table]
        if table not in self.writers:
            path = self.partial
            if table != log.TRIALS:
                final = self.out / layout.RECORDINGS / table / self.name
                path = self.stack.enter_context(files.replacing(final))
            plain = [field.name for field in data.schema if not pa.types.is_nested(field.type)]
            writer = pq.ParquetWriter(
                path, data.schema, write_statistics=False, use_dictionary=plain
            )
            self.writers[table] = self.stack.enter_context(writer)
        self.writers[table].write_table(data)

    def __exit__(self, *error: Any) -> None:
        if error[0] is not None:
            self.stack.__exit__(*error)
            return
        with self.stack:
            for table in list(self.held):
                self._flush(table)
