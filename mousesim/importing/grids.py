"""Reads text tables and workbooks, in which the header has to be found."""

import csv
import datetime
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mousesim.importing.cells import NUMBER, NoTrials, Sheet, require_width
from mousesim.support.errors import InputError

MAX_LINES_ABOVE_HEADER = 50
MAX_LINE = 1_000_000
BLOCK = 4_000_000
"""A text table is read this many characters at a time."""

_SEPARATORS = ",;\t|"
_SPACES = " "

IsHeader = Callable[[Sequence[str]], bool]
Numbered = Iterable[tuple[int, Sequence[str]]]


def _likeliest(rows: Sequence[Sequence[str]]) -> int:
    """The place of the row that looks most like a header, for a draft mapping."""

    def names(row: Sequence[str]) -> int:
        return len({cell for cell in row if cell.strip() and not NUMBER.fullmatch(cell.strip())})

    return max(range(len(rows)), key=lambda i: names(rows[i]))


def _sheet(label: str, names: Sequence[str], rows: Numbered, strict: bool, **more: Any) -> Sheet:
    """Short rows are filled. Unless it is `strict`, long ones are cut."""
    numbers, widths, kept, width = [], [], [], len(names)
    require_width(label, width)
    for number, row in rows:
        if strict and "".join(row[width:]).strip():
            raise InputError(f"{label}, line {number}: {len(row)} cells, under a header of {width}")
        numbers.append(number)
        widths.append(len(row))
        kept.append(row)
    cells = itertools.islice(itertools.zip_longest(names, *kept), width)
    columns = [pa.array([cell or None for cell in column[1:]], pa.string()) for column in cells]
    table = pa.table(columns, names=list(names))
    return Sheet(label, table, np.array(numbers, int), widths=np.array(widths, int), **more)


def _split(label: str, lines: Iterable[str], separator: str, first: int) -> Numbered:
    """Each row, with the number of its first line."""
    if separator == _SPACES:
        lines = (line.expandtabs().strip().lstrip("#% ") for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), first
    try:
        for row in reader:
            broken = (cell.partition("\n")[2] for cell in row if "\n" in cell)
            if any(rest.count(separator) >= max(len(row) - 1, 1) for rest in broken):
                raise csv.Error("a quotation mark opens a cell that runs on over further rows")
            yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(f"{label}, line {line}: {error}") from None


def _header(label: str, head: list[str], is_header: IsHeader) -> tuple[int, str, Sequence[str]]:
    """How many lines it takes to pass the header, its separator, and its names."""
    tried = []
    for separators in (_SEPARATORS, _SPACES):
        for (number, line), separator in itertools.product(enumerate(head, 1), separators):
            last = number + (line.count('"') % 2 and number < len(head))  # a name on two lines
            for end in dict.fromkeys([last, number]):
                text = " ".join(own.rstrip("\n") for own in head[number - 1 : end])
                for _, names in _split(label, [text], separator, number):
                    if is_header(names):
                        return end, separator, names
                    tried.append((end, separator, names))
    parted = [one for one in tried if one[1] != _SPACES and len(one[2]) > 1] or tried
    if not parted:
        raise NoTrials(f"{label}: it is empty")
    return parted[_likeliest([names for _, _, names in parted])]


def _blocks(label: str, file: IO[str], start: str) -> Iterator[str]:
    """Whole rows. The last block is never small, so each shows how its columns are written."""
    block = start + file.read(BLOCK)
    while block:
        following = file.read(BLOCK)
        if len(following) < BLOCK:
            yield block + following
            return
        quotes, end = block.count('"'), 0
        for found in itertools.islice(re.finditer("\n", following), 1000):
            end = end or found.end()
            if (quotes + following.count('"', 0, found.end())) % 2 == 0:
                end = found.end()
                break
        if not end:
            raise InputError(f"{label}: a line may have at most {MAX_LINE:,} characters")
        yield block + following[:end]
        block = following[end:]


def _regular(block: str, names: Sequence[str], separator: str, lines: int) -> Any:
    """The block as Arrow reads it, which is ten times as fast, if each line is one full row."""
    if separator == _SPACES or ('"' in block and f'{separator} "' in block):
        return None
    places, data = [str(i) for i in range(len(names))], block.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=places
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table.rename_columns(list(names)) if len(table) == lines else None


def read_text(path: Path, label: str, is_header: IsHeader, encoding: str) -> Iterator[Sheet]:
    """The table under the first line that `is_header`, or else under the likeliest one."""
    try:
        with path.open(encoding=encoding) as file:
            head = [file.readline(MAX_LINE) for _ in range(MAX_LINES_ABOVE_HEADER + 1)]
            if any("\0" in line for line in head):
                raise UnicodeError
            if MAX_LINE in map(len, head):
                raise NoTrials(f"{label}: a line may have at most {MAX_LINE:,} characters")
            head[0] = head[0].removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
            line, separator, names = _header(label, head, is_header)
            require_width(label, len(names))
            found = is_header(names)
            if re.match(r'"\d+"', below := "".join(head[line : line + 1])):  # R's names of rows
                cells = next(iter(_split(label, [below], separator, line + 1)))[1]
                names = [*[""] * (len(cells) == len(names) + 1 and bool(cells[-1])), *names]
            for block in _blocks(label, file, "".join(head[line:])):
                lines = block.count("\n") + (not block.endswith("\n"))
                if (table := _regular(block, names, separator, lines)) is not None:
                    yield Sheet(label, table, np.arange(lines) + line + 1)
                else:
                    rows = _split(label, io.StringIO(block), separator, line + 1)
                    if not found:
                        rows = itertools.islice(rows, 1000)
                    sheet = _sheet(label, names, rows, found)
                    if separator == _SPACES and sheet.widths is not None:
                        sheet.widths[sheet.widths < len(names)] = 0  # any cell may be the lost one
                    yield sheet
                line += lines
    except UnicodeError:
        raise InputError(
            f"{label} is not {encoding} text. Save it as 'CSV UTF-8', or give the mapping its "
            "encoding: 'encoding: utf-16' for Excel's Unicode text, and 'encoding: cp1252' for "
            "Windows in western languages"
        ) from None


def _text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def read_workbook(path: Path, label: str, is_header: IsHeader) -> Iterator[Sheet]:
    """A table for each sheet that has any cells. A merged cell holds for all its rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    merges = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                page = book.get_sheet_by_name(name, load_merged_cells=merges)
                rows = [[*map(_text, row)] for row in page.to_python(skip_empty_area=False)]
                for (first, column), (last, _) in page.merged_cell_ranges if merges else ():
                    for row in rows[first + 1 : last + 1]:
                        row[column : column + 1] = rows[first][column : column + 1]
                if head := rows[: MAX_LINES_ABOVE_HEADER + 1]:
                    top = next((i for i, row in enumerate(head) if is_header(row)), None)
                    top = _likeliest(head) if top is None else top
                    below, own = enumerate(rows[top + 1 :], top + 2), f"{label}, sheet {name}"
                    yield _sheet(own, rows[top], below, False, unit="row", part=name)
    except CalamineError as error:
        raise InputError(f"{label} cannot be read as a workbook: {error}") from None
