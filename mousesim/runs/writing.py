"""Claims a run folder, and writes its files."""

import contextlib
import functools
import importlib.metadata
import json
import platform
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa
import pyarrow.parquet as pq

from mousesim import files, layout, log
from mousesim.errors import InputError
from mousesim.runs import folder

_LOCK = ".lock"
_LITTER = {_LOCK, ".DS_Store", "Thumbs.db"}
_BYTES_PER_WRITE = 2_000_000


def holds_run(out: Path, overwrite: bool, resume: bool) -> bool:
    """Whether `out` holds a run. Raises `InputError` if it may not be written to."""
    if overwrite and resume:
        raise InputError("--overwrite and --resume cannot be used together")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, not a folder")
    if (out / layout.RECORD).exists():
        if not (overwrite or resume):
            raise InputError(
                f"{out} already holds a run. Choose another folder, or pass --overwrite to "
                "replace it or --resume to finish it"
            )
        folder.Run(out, partial=True)  # another program's run.json is not ours to delete
        return True
    if any(p.name not in _LITTER and not p.match(files.PARTIAL) for p in out.glob("*")):
        raise InputError(f"{out} holds other files; choose a new or empty folder")
    return False


@contextlib.contextmanager
def claim(out: Path, overwrite: bool = False, resume: bool = False) -> Iterator[bool]:
    """Hold `out` against other processes. Gives whether there is a run in it to go on with."""
    holds_run(out, overwrite, resume)
    out.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(out / _LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another process is writing to {out}") from None
    try:
        existing = holds_run(out, overwrite, resume)
        if existing and overwrite:
            own = layout.OTHER_KINDS.get(folder.Run(out, partial=True).info.get("kind", ""), ())
            for path in (out / name for name in (*own, *layout.CONTENTS)):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
        yield existing and resume
    finally:
        for partial in list(out.rglob(files.PARTIAL)):
            partial.unlink(missing_ok=True)
        lock.release()


@functools.cache
def versions() -> dict[str, str]:
    """Those of Python and of the packages that a result depends on."""
    packages = "mousesim-neuro", "mesa", "numba", "numpy", "pandas", "pydantic", "scipy", "torch"
    found = {"python": platform.python_version()}
    for name in packages:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def write_record(out: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format_version": folder.FORMAT, **record}, indent=2)
    files.write(out / layout.RECORD, text + "\n")


class FileLog(log.Log):
    """Streams one mouse's rows to its files, which appear only if the `with` block succeeds."""

    def __init__(self, out: Path, position: int) -> None:
        super().__init__()
        self.out, self.name = out, layout.file_name(position)
        self.writers: dict[str, pq.ParquetWriter] = {}
        self.held: dict[str, int] = {}
        self.stack = contextlib.ExitStack()

    def __enter__(self) -> "FileLog":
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
