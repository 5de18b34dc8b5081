"""Reading files with plain errors, and writing them so that a crash never leaves half of one."""

from __future__ import annotations

import contextlib
import contextvars
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mousesim.support import cache, layout, swap
from mousesim.support.errors import InputError
from mousesim.support.lazy import pd, pq

PARTIAL = ".*.partial"
"""The pattern of files being written. Parquet readers skip names that start with a dot."""

_PARTIAL = re.compile(r"(.*/)?\.[0-9a-f]{32}\.partial")
_diversion = contextvars.ContextVar[tuple[Path, Path] | None]("diversion", default=None)


def is_partial(name: str) -> bool:
    return bool(_PARTIAL.fullmatch(name))


@contextlib.contextmanager
def diverted(folder: Path, draft: Path) -> Iterator[None]:
    """Within the block, what is written to `folder` goes to `draft`."""
    token = _diversion.set((folder.absolute(), draft))
    try:
        yield
    finally:
        _diversion.reset(token)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds."""
    if (diversion := _diversion.get()) and path.absolute().is_relative_to(diversion[0]):
        path = diversion[1] / path.absolute().relative_to(diversion[0])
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


def read_record(folder: Path) -> dict[str, Any]:
    """A result's `run.json`."""
    swap.settle(folder)
    try:
        record: dict[str, Any] = json.loads((folder / layout.RECORD).read_bytes())
        version, _ = int(record["format_version"]), int(record["mice"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} is not a run folder: it has no readable {layout.RECORD}"
        ) from None
    if version > layout.FORMAT:
        raise InputError(f"{folder} was written by a newer mousesim (format {version})")
    return record


def has_record(folder: Path) -> bool:
    swap.settle(folder)
    return (folder / layout.RECORD).is_file()


def numbered(holder: Path, count: int, suffix: str = ".parquet") -> list[Path]:
    """The files there of the first `count` mice, in order. Any other is no part of the result."""
    names = os.listdir(holder) if holder.is_dir() else ()
    places = {name: layout.position(name) for name in names if name.endswith(suffix)}
    return [holder / n for n in sorted(n for n, i in places.items() if i is not None and i < count)]


def contents(path: Path) -> list[Path]:
    """Every file in a folder, but for mousesim's ledgers and drafts."""
    found = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [file for file in found if layout.OWN not in file.relative_to(path).parts]


def fingerprint(path: Path) -> str:
    """The SHA-256 of a file's bytes, or of a folder's files (a run folder's trials alone)."""
    if path.is_dir():
        inside = _tables(path, layout.TRIALS) if has_record(path) else contents(path)
        return cache.checksum("".join(map(fingerprint, inside)).encode())
    try:
        return cache.sha256(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _tables(folder: Path, holder: str) -> list[Path]:
    return numbered(folder / holder, layout.count(read_record(folder)))


def read_parquet(path: Path, **options: Any) -> pd.DataFrame:
    """A file, or a folder of a result that has a file for each mouse."""
    source: Any = path
    if path.is_dir():
        folder = path.parent if has_record(path.parent) else path.parent.parent
        source = [*map(str, _tables(folder, path.relative_to(folder).as_posix()))]
    with reading(path):
        return pd.read_parquet(source, **options) if source else pd.DataFrame()


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Within the block, a table that is missing or damaged is the user's to mend."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def columns(path: Path) -> list[str]:
    """Those of a Parquet file; none if it cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        return list(pq.read_schema(path).names)
    return []


COPIES: dict[Path, Path] = {}
"""On a cluster's worker: where the copies of the coordinator's data files are."""


def nearby(path: Path) -> Path:
    """The place to read a scenario's data file from, on this machine."""
    return COPIES.get(path, path)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write(path, as_csv(table))


def _looks_like_formula(text: str) -> bool:
    return text.lstrip("'").startswith(tuple("=+-@\t\r"))


def as_written(cell: str) -> str:
    """A text from a CSV file, without the apostrophe that `as_csv` gave it."""
    return cell.removeprefix("'") if _looks_like_formula(cell) else cell


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _looks_like_formula(cell) else cell

    return str(table.map(as_text).rename(columns=as_text).to_csv(index=False))


def require_replaceable(path: Path, overwrite: bool, is_ours: Callable[[Path], bool]) -> None:
    """For a single file outside any claim, which `is_ours` tells by its content."""
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file() or (path.stat().st_size and not is_ours(path)):
        raise InputError(f"{path} exists, and mousesim did not write it; choose another name")
    if not overwrite:
        raise InputError(f"{path} exists; pass overwrite=True to replace it")
