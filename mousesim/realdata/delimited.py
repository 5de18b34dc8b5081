"""Reads a table saved as text, whichever separator, decimal mark or heading it came with."""

import csv
import io
import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_LINES_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"
_MISSING = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]
_TRUTH = {"true": "1", "false": "0"}


def normal(name: str) -> str:
    """A column's name, without the differences that typing it brings."""
    return "".join(character for character in name.lower() if character.isalnum())


@dataclass
class TextTable:
    """Cells as text, under normalised names, indexed by line number."""

    path: Path
    cells: pd.DataFrame

    def __contains__(self, column: str) -> bool:
        return normal(column) in self.cells

    def text(self, column: str) -> pd.Series:
        cells = self.cells[normal(column)]
        if isinstance(cells, pd.DataFrame):
            raise InputError(f"{self.path}: there are two columns named {column}")
        return cells.str.strip()

    def numbers(self, column: str) -> pd.Series:
        """The column as floats, with NaN where a cell is empty."""
        typed = self.text(column)
        text = typed.str.lower().replace(_TRUTH).str.replace("\N{MINUS SIGN}", "-")
        percent = text.str.endswith("%")
        text = text.str.rstrip("% \N{NO-BREAK SPACE}").mask(text.isin(_MISSING), "nan")
        if text.str.contains(",", regex=False).any():
            self.require(column, ~text.str.contains(".", regex=False), "mixes decimal marks")
            grouped = text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
            if grouped[text.str.contains(",", regex=False)].all():
                self.require(column, ~grouped, "could be thousands or a decimal; use a point")
            text = text.str.replace(",", ".")
        self.require(
            column,
            pd.to_numeric(text, errors="coerce").notna() | (text == "nan"),
            "is not a number",
        )
        return text.astype(float) / np.where(percent, 100, 1)

    def require(self, column: str, valid: pd.Series, complaint: str) -> None:
        """Stop at the first row that is not `valid`."""
        if not valid.all():
            line = valid.index[~valid.to_numpy(bool)][0]
            raise InputError(
                f"{self.path}, line {line}: {column} {self.text(column)[line]!r} {complaint}"
            )


def read_table(path: Path, is_header: Callable[[Collection[str]], bool], wanted: str) -> TextTable:
    """The table under the first line whose normalised names satisfy `is_header`."""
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
                    return TextTable(path, _rows(path, reader, names))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    raise InputError(f"{path}: found no header with {wanted}")


def _rows(path: Path, reader: "csv._reader", names: list[str]) -> pd.DataFrame:  # type: ignore[name-defined]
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
