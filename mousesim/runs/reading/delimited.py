"""Reads a table saved as text, whichever separator, decimal mark or heading it came with."""

import csv
import io
import itertools
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import pandas as pd

from mousesim.runs.reading.columns import Columns, normal
from mousesim.support.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_LINES_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"


def read_table(path: Path, is_header: Callable[[Collection[str]], bool], wanted: str) -> Columns:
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
