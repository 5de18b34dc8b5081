"""Reading files with plain errors, and writing them so that a crash never leaves half of one."""

import contextlib
import hashlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from mousesim import layout
from mousesim.errors import InputError

PARTIAL = ".*.partial"
"""The pattern of files being written. Parquet readers skip names that start with a dot."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(PARTIAL.replace("*", uuid.uuid4().hex))
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def fingerprint(path: Path) -> str:
    """The SHA-256 of a file's bytes, or of a folder's files (a run folder's trials alone)."""
    if path.is_dir():
        inside = sorted(
            (path / layout.TRIALS if (path / layout.RECORD).exists() else path).rglob("*")
        )
        return hashlib.sha256(
            "".join(fingerprint(f) for f in inside if f.is_file()).encode()
        ).hexdigest()
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_parquet(path: Path, **options: Any) -> pd.DataFrame:
    try:
        return pd.read_parquet(path, **options)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


COPIES: dict[Path, Path] = {}
"""On a cluster's worker: where the copies of the coordinator's data files are."""


def nearby(path: Path) -> Path:
    """The place to read a scenario's data file from, on this machine."""
    return COPIES.get(path, path)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    write(path, table.map(as_text).rename(columns=as_text).to_csv(index=False))
