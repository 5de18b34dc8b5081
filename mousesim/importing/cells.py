"""The table that every reader gives, and reading its cells as words or numbers."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mousesim.support.errors import InputError
from mousesim.support.lazy import pa, pc, pd

MAX_COLUMNS = 5000
MISSING = frozenset(["", "nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "none", "-", "--"])
NUMBER = re.compile(r"[-+]?(?=[.,]?\d)[\d.,'’ ]+(e[-+]?\d+)? ?%?")
TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}

_GROUPED = [(r"\.", "[, '’]"), (",", "[. '’]")]  # a decimal mark, and what may group digits


class NoTrials(InputError):
    """A file holds no table of trials. In a folder, it is skipped."""


class NeedsMapping(InputError):
    """A mapping would settle it, so the message gets a draft of one."""


@functools.lru_cache(maxsize=4096)
def normal(name: str) -> str:
    """A column's name, without the differences that typing it brings."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(character for character in letters if character.isalnum()) or name.strip()


def plain(word: str) -> str:
    """A cell, without the differences that typing it brings: "+1.0" is "1", and "['L']" is "l"."""
    word = unicodedata.normalize("NFKC", word).casefold().replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[-+]?\d(\.\d+)?e[-+]\d\d", word.strip()):
        word = repr(float(word))
    word = re.sub(r"^\+(?=\d)|(?<=\d)[.,]0+$", "", word.strip("[]' "))
    return "0" if word == "-0" else word


class Words(NamedTuple):
    """A column as its distinct `values`, and the place of each row's among them."""

    codes: np.ndarray
    values: list[str]

    @classmethod
    def of(cls, column: Any) -> Words:
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        if pa.types.is_null(column.type):
            return cls.same("", len(column))
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        texts = encoded.dictionary.cast(pa.large_string()).to_pylist()
        return cls(encoded.indices.to_numpy(), texts).map(lambda text: (text or "").strip())

    @classmethod
    def same(cls, word: str, rows: int) -> Words:
        return cls(np.zeros(rows, np.int32), [word])

    def map(self, change: Callable[[str], str]) -> Words:
        places: dict[str, int] = {}
        moved = [places.setdefault(change(word), len(places)) for word in self.values]
        return Words(np.array(moved, np.int32)[self.codes], list(places))

    def join(self, other: Words, between: str) -> Words:
        """Each row's two words as one. An empty one is left out."""
        codes, pairs = pd.factorize(self.codes.astype(int) * len(other.values) + other.codes)
        both = zip(*np.divmod(pairs, len(other.values)), strict=True)
        texts = [between.join(filter(None, (self.values[i], other.values[j]))) for i, j in both]
        return Words(codes, texts).map(str)

    def each(self, function: Callable[[str], Any], kind: type = bool) -> np.ndarray:
        """The function's value on each row."""
        return np.array([function(word) for word in self.values], kind)[self.codes]

    def array(self) -> Any:
        return pa.array(self.values, pa.string()).take(self.codes)


@dataclass
class Sheet:
    """Rows of one table, as they were written. Its columns go by their places.

    `rows` has the number of each line, row or trial, as `unit` says. `part` names one of a file's
    several tables. `given` is what the file says outside the table, such as the `mouse`. `widths`
    counts the cells of each row, if some are short, and `unread` lists what is no column.
    """

    label: str
    table: Any
    rows: np.ndarray
    unit: str = "line"
    part: str = ""
    given: Mapping[str, str] = field(default_factory=dict)
    widths: np.ndarray | None = None
    unread: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.names: list[str] = [name.strip() for name in self.table.column_names]
        self._cast: dict[int, np.ndarray | None] = {}
        require_width(self.label, len(self.names))

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> int | None:
        places = [i for i, own in enumerate(self.names) if normal(own) == normal(name)]
        exact = [i for i in places if self.names[i] == name] or places
        if any(not self.table[i].equals(self.table[exact[0]]) for i in exact[1:]):
            raise InputError(f"{self.label}: there are two columns named {name}")
        return exact[0] if exact else None

    def keep(self, kept: np.ndarray) -> Sheet:
        widths = None if self.widths is None else self.widths[kept]
        table, rows = self.table.filter(kept), self.rows[kept]
        return dataclasses.replace(self, table=table, rows=rows, widths=widths)

    def words(self, column: int) -> Words:
        return Words.of(self.table[column])

    def exact(self, column: int) -> np.ndarray | None:
        """The column's numbers, if all are written plainly."""
        if column not in self._cast:
            cells, self._cast[column] = self.table[column], None
            with contextlib.suppress(pa.ArrowException):
                cells.slice(0, 20).cast(pa.float64(), safe=False)  # a cast is slow to fail
                self._cast[column] = cells.cast(pa.float64(), safe=False).to_numpy()
        return self._cast[column]

    def numbers(self, column: int, instead: Mapping[str, str] = {}) -> np.ndarray:
        """With NaN where a cell is empty. "25%" is 0.25, and a word in `instead` is replaced."""
        values = None if instead else self.exact(column)
        if values is None or (self.is_text(column) and _may_be_thousands(values)):
            values = self._spelt(column, instead)
        self.require(column, ~np.isinf(values), "is not a number")
        return values

    def is_text(self, column: int) -> bool:
        return self.table[column].type in (pa.string(), pa.large_string())

    def _spelt(self, column: int, instead: Mapping[str, str]) -> np.ndarray:
        words = self.words(column)
        text = pd.Series([instead.get(plain(word), word) for word in words.values], dtype=str)
        text = text.str.normalize("NFKC").str.lower().str.strip("[]' ").replace(TRUTH)
        percent = text.str.endswith("%")
        text = text.str.replace("\N{MINUS SIGN}", "-").str.rstrip("% ")
        text = text.mask(text.isin(MISSING), "nan")

        def require(valid: pd.Series, complaint: str) -> None:
            self.require(column, valid.to_numpy(bool)[words.codes], complaint)

        for mark, grouping in _GROUPED:
            whole = rf"-?[1-9]\d{{0,2}}({grouping}\d{{3}})+"
            if text.str.fullmatch(rf"{whole}{mark}\d+").any():  # which settles 1,000 too
                grouped = text.str.fullmatch(rf"{whole}({mark}\d+)?")
                text = text.mask(grouped, text.str.replace(grouping, "", regex=True))
        spaced = text.str.fullmatch(r"-?[1-9]\d{0,2}([ '’]\d{3})+")
        text = text.mask(spaced, text.str.replace("[ '’]", "", regex=True))
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        require(values.notna() | (text == "nan"), "is not a number")
        commas, points = (text.str.contains(mark, regex=False) for mark in ",.")
        if commas.any():
            require(~points, "mixes decimal marks")
        doubtful = text.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}")
        if doubtful.equals(commas | points) and (commas.any() or _may_be_thousands(values)):
            require(~doubtful, "could be thousands or a decimal; write it plainly")
        exact = text.str.replace(",", ".").astype(float)  # `to_numeric` may miss the last digit
        return np.array(exact / np.where(percent, 100, 1))[words.codes]

    def at(self, row: int) -> str:
        return f"{self.label}, {self.unit} {self.rows[row]}"

    def require(
        self, column: int, valid: np.ndarray, complaint: str, error: type = InputError
    ) -> None:
        """Stop at the first row that is not `valid`."""
        if not valid.all():
            row = int(np.argmin(valid))
            value = self.table[column][row].as_py()
            shown = "" if value is None else str(value).strip()
            raise error(f"{self.at(row)}: {self.names[column]} {shown!r:.40} {complaint}")


def _may_be_thousands(values: Any) -> bool:
    """As in 850 and 1.234, where every other number is whole, and in the hundreds."""
    return bool(np.any(values >= 100) and not np.any((values > 0) & (values < 1))) and bool(
        np.any(values % 1 > 0)
    )


def require_width(label: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{label}: a table may have at most {MAX_COLUMNS:,} columns")
