"""Tells a table's trials from its other rows, and finds the gaps where rows were taken out."""

import numpy as np
import pyarrow as pa

from mousesim.importing import extras, values
from mousesim.importing.cells import MISSING, NUMBER, Sheet, Words, normal, plain
from mousesim.importing.plan import Layout, Plan
from mousesim.support.errors import InputError

_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average", "median", "sd", "sem"}
_LAST_ROWS = 6


def _silent(sheet: Sheet, layout: Layout, plan: Plan) -> np.ndarray:
    """The rows of totals, and those where none of the task's columns has a value it could have."""
    own = {name: need for name, need in plan.needs.items() if name in layout.columns}
    rows = np.arange(len(sheet))
    for name, need in sorted(own.items(), key=lambda item: item[1].kind in ("side", "choice")):
        column, words = layout.columns[name][0], values.vocabulary(name, need, layout.mapping)
        words -= {*map(plain, sheet.names)}
        if len(rows) and (exact := sheet.exact(column)) is not None:
            rows = rows[np.isnan(exact[rows])]
        elif len(rows) and (need.kind != "text" or {n.kind for n in own.values()} == {"text"}):
            cells = Words.of(sheet.table[column].take(rows)).map(plain)
            if need.kind == "text":
                words = set(cells.values) - MISSING - {plain(sheet.names[column])}
            numbers = cells.each(lambda word: bool(NUMBER.fullmatch(word)))
            rows = rows[~numbers & ~cells.each(words.__contains__)]
    ending = sheet.table[0][-_LAST_ROWS:].to_pylist()[::-1]
    totals = [len(sheet) - i for i, cell in enumerate(ending, 1) if normal(str(cell)) in _TOTALS]
    return np.union1d(rows, totals).astype(int)


def trials_only(sheet: Sheet, layout: Layout, plan: Plan, added: int) -> tuple[Sheet, list[str]]:
    """Without empty rows, the header where it comes again, and remarks, which it lists.

    The last `added` columns are not the file's own.
    """
    silent, remarks, worded = _silent(sheet, layout, plan), [], []
    header, read = [*map(normal, sheet.names)], [i for own in layout.columns.values() for i in own]
    width = len(header) - added
    needed = [
        own[0] for name, own in layout.columns.items() if name in plan.needs and own[0] < width
    ]
    cells = sheet.table.select(range(width)).take(silent)
    columns = (column.cast(pa.string()).to_pylist() for column in cells.columns)
    for row, *texts in zip(silent, *columns, strict=True):
        names = [normal(text or "") for text in texts]
        if not any(names) or all(names[i] == header[i] for i in needed):
            continue
        if plan.is_header(names):
            raise InputError(f"{sheet.at(row)}: a second header has its columns in another order")
        remarks.append(f"{sheet.at(row)}: {', '.join(filter(None, texts))!r:.60} is no trial")
        worded += [row] * any(plain(texts[i] or "") not in MISSING for i in needed)
    if len(worded) > max((len(sheet) - len(silent)) / 2, 3) or len(silent) == len(sheet):
        silent = np.setdiff1d(silent, worded)  # they are trials, in words that are not mapped
    if len(silent):
        sheet = sheet.keep(~np.isin(np.arange(len(sheet)), silent))
    if sheet.widths is not None:  # a row may stop before its time, or before the lab's own columns
        times = [i for name in plan.task.columns_with("time") for i in layout.columns.get(name, ())]
        last = max(i for i in read if i not in times and i < width)
        for row in np.flatnonzero(sheet.widths <= last)[:1]:
            raise InputError(f"{sheet.at(row)}: it has fewer cells than the header has names")
    return sheet, remarks


def steps(sheet: Sheet) -> np.ndarray:
    """How many trials on each row is from the one before, by an index that counts rows."""
    index = sheet.exact(0) if extras.is_index(sheet.names[0]) else None
    if index is None or not np.array_equal(index, index.round()):
        return np.ones(len(sheet), int)
    differences = np.diff(index, prepend=index[0])
    if (differences < 0).mean() > 0.1 and len(np.unique(index)) == len(index):
        return np.ones(len(sheet), int)  # it was sorted by something else
    return differences.clip(1, 1e9).astype(int)
