"""Reads a table from a file, whatever it is a table of."""

import csv
import datetime
import io
import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim.support.errors import InputError, require_extra

_MISSING = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}
MAX_BYTES = 1_000_000_000
MAX_LINES_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"


def normal(name: str) -> str:
    """A column's name, without the differences that typing it brings."""
    return "".join(character for character in name.lower() if character.isalnum())


@dataclass
class Columns:
    """Cells under normalised names, with errors that name the file, the row and the value.

    The index counts lines or rows, as `unit` says.
    """

    path: Path
    cells: pd.DataFrame
    unit: str = "line"

    @classmethod
    def of(cls, path: Path, table: pd.DataFrame) -> "Columns":
        if table.empty:
            raise InputError(f"{path}: there are no trials")
        renamed = table.rename(columns=lambda name: normal(str(name)))
        return cls(path, renamed.set_axis(np.arange(len(table)) + 1), "trial")

    def __contains__(self, column: str) -> bool:
        return normal(column) in self.cells

    def first_of(self, *columns: str) -> str | None:
        return next((column for column in columns if column in self), None)

    def _cells(self, column: str) -> pd.Series:
        if column not in self:
            raise InputError(f"{self.path}: there is no {column}")
        cells = self.cells[normal(column)]
        if isinstance(cells, pd.DataFrame):
            raise InputError(f"{self.path}: there are two columns named {column}")
        return cells

    def text(self, column: str) -> pd.Series:
        return self._cells(column).astype(str).fillna("").str.strip()

    def numbers(self, column: str) -> pd.Series:
        """The column as floats, with NaN where a cell is empty. "25%" is 0.25."""
        if pd.api.types.is_numeric_dtype(self._cells(column)):
            return self._cells(column).astype(float)
        written = self.text(column)
        text = (
            written.drop_duplicates().str.lower().replace(_TRUTH).str.replace("\N{MINUS SIGN}", "-")
        )
        percent = text.str.endswith("%")
        text = text.str.rstrip("% \N{NO-BREAK SPACE}").mask(text.isin(_MISSING), "nan")
        for mark, grouping in [(r"\.", "[, '\u00a0\u202f]"), (",", "[. '\u00a0\u202f]")]:  # 1,234.5
            grouped = text.str.fullmatch(rf"-?[1-9]\d{{0,2}}({grouping}\d{{3}})+{mark}\d+")
            text = text.mask(grouped, text.str.replace(grouping, "", regex=True))
        if (commas := text.str.contains(",", regex=False)).any():
            self.require(column, ~text.str.contains(".", regex=False), "mixes decimal marks")
            if text[commas].str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
                self.require(column, ~commas, "could be thousands or a decimal; write it plainly")
            text = text.str.replace(",", ".")
        readable = np.isfinite(pd.to_numeric(text, errors="coerce")) | (text == "nan")
        self.require(column, readable, "is not a number")
        values = np.array(text.astype(float) / np.where(percent, 100, 1))
        return pd.Series(values[pd.factorize(written)[0]], written.index)

    def among(self, column: str, *allowed: float) -> pd.Series:
        values = self.numbers(column)
        self.require(column, values.isin(allowed), f"is not one of {', '.join(map(str, allowed))}")
        return values.astype(int)

    def whole(self, column: str) -> pd.Series:
        values = self.numbers(column)
        self.require(column, (values % 1 == 0) & (values.abs() < 1e15), "is not a whole number")
        return values.astype(int)

    def fraction(self, column: str, scale: float = 1, optional: bool = False) -> pd.Series:
        values = self.numbers(column) / scale
        valid = values.between(0, 1) | (values.isna() & optional)
        self.require(column, valid, f"is not from 0 to {scale:g}")
        return values

    def require(self, column: str, valid: pd.Series, complaint: str) -> None:
        """Stop at the first row that is not `valid`."""
        if not valid.all():
            row = valid.index[~valid.to_numpy(bool)][0]
            value = self.text(column)[row]
            raise InputError(f"{self.path}, {self.unit} {row}: {column} {value!r:.40} {complaint}")


def read_table(path: Path, is_header: Callable[[Collection[str]], bool], wanted: str) -> Columns:
    """A text table, whichever separator, decimal mark or heading it came with.

    It is the one under the first line whose normalised names satisfy `is_header`.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a text table may have at most {MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    try:
        for separator in _SEPARATORS:
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for row in itertools.islice(reader, MAX_LINES_ABOVE_HEADER):
                if is_header(names := [normal(cell) for cell in row]):
                    return Columns(path, _rows(path, reader, names))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    raise InputError(f"{path}: found no header with {wanted}")


def _rows(path: Path, reader: Any, names: list[str]) -> pd.DataFrame:
    rows, lines, width = [], [], len(names)
    named = max(i for i, name in enumerate(names) if name) + 1
    for row in reader:
        if not "".join(row).strip() or (row[0][:1].isalpha() and [*map(normal, row)] == names):
            continue  # an empty row, or the header again where files were joined
        if len(row) < named or "".join(row[width:]).strip():
            raise InputError(
                f"{path}, line {reader.line_num}: {len(row)} cells, under a header of {named}"
            )
        rows.append(row[:named])
        lines.append(reader.line_num)
    if not rows:
        raise InputError(f"{path}: there are no trials under the header")
    return pd.DataFrame(rows, index=lines, columns=names[:named], dtype=str)


def read_nwb(path: Path) -> tuple[Columns, str, tuple[str, ...]]:
    """An NWB file's trials, its subject, and the session's start."""
    pynwb = require_extra("pynwb", "nwb")
    try:
        with pynwb.NWBHDF5IO(path, "r") as reader:
            file = reader.read()
            if file.trials is None:
                raise ValueError("it has no trials table")
            columns = {name: file.trials[name] for name in file.trials.colnames}
            flat = {
                name: column.data[:]
                for name, column in columns.items()
                if not hasattr(column, "target") and len(column.data.shape) == 1
            }
            subject = getattr(file.subject, "subject_id", None) or path.stem
            start = file.session_start_time.astimezone(datetime.UTC).isoformat()
    except Exception as error:  # h5py and hdmf raise many kinds for a damaged file
        raise InputError(f"{path} cannot be read as NWB trials: {error}") from None
    table = pd.DataFrame(flat).map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)
    return Columns.of(path, table), str(subject), (start,)
