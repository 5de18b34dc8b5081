"""A lab's own table, read through a mapping of its columns and values."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, ValidationError, model_validator

from mousesim.paradigms.wheel.formats.standard import Source
from mousesim.runs.reading import Columns
from mousesim.scenario import document
from mousesim.scenario.fields import describe
from mousesim.scenario.model import report
from mousesim.scenario.selection import Section
from mousesim.support.errors import InputError

Words = Annotated[
    list[str],
    BeforeValidator(
        lambda v: ["" if x is None else str(x) for x in (v if isinstance(v, list) else [v])]
    ),
]


class Names(Section):
    """The lab's name for each column. One that is not given is looked for under ours."""

    mouse: str = "mouse"
    session: str = "session"
    trial: str = "trial"
    contrast: str = "contrast"
    side: str = "side"
    choice: str = "choice"
    correct: str = "correct"
    response_time: str = "response_time"
    p_right: str = "p_right"
    p_left: str = "p_left"


class Codes(Section):
    """The values that mean each side."""

    left: Words = ["left", "l", "-1"]  # noqa: RUF012
    right: Words = ["right", "r", "1"]  # noqa: RUF012
    none: Words = ["none", "0", "", "nan", "na", "miss", "nogo", "no-go", "timeout"]  # noqa: RUF012

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if {*map(str.lower, self.left)} & {*map(str.lower, self.right)}:
            raise ValueError("left and right share a value; give both")
        return self

    def read(self, table: Columns, column: str) -> pd.Series:
        def plain(words: pd.Series) -> pd.Series:
            words = words.str.lower().str.replace("\N{MINUS SIGN}", "-")
            return words.str.replace(r"^\+|(?<=\d)[.,]0+$", "", regex=True)

        meanings = [(self.none, 0), (self.left, -1), (self.right, 1)]
        codes = {w: side for words, side in meanings for w in plain(pd.Series(words, dtype=str))}
        words = plain(table.text(column))
        sides = words.map(codes)
        table.require(column, sides.notna(), "is not listed as left, right or none in the mapping")
        if not self.model_fields_set and (words == "0").any() and not (sides == -1).any():
            table.require(column, words != "0", "could mean left or no choice; say in the mapping")
        return sides.astype(int)


class ColumnMapping(Section):
    """How to read a lab's table."""

    columns: Names = Names()
    choices: Codes = Codes()
    sides: Codes = Codes()
    contrast_unit: Literal["fraction", "percent"] = "fraction"
    time_unit: Literal["s", "ms"] = "s"

    @classmethod
    def load(cls, source: str | Path | Mapping[str, Any] | None) -> "ColumnMapping":
        if isinstance(source, str | Path):
            written = document.read(Path(source), str(source), example="columns: {choice: Resp}")
        else:
            written = document.adopt(source or {}, document.Place("the mapping", Path.cwd()))
        try:
            return cls.model_validate(written)
        except ValidationError as error:
            raise report(describe(error, cls), written, "the mapping") from None

    def required(self) -> list[str]:
        """The columns that the table must have."""
        given = sorted({"contrast", "choice", *self.columns.model_fields_set})
        return [getattr(self.columns, name) for name in given]

    def read(self, table: Columns, default_mouse: str) -> list[Source]:
        names = self.columns
        mouse = pd.Series(default_mouse, table.cells.index)
        if names.mouse in table:
            mouse = table.text(names.mouse)
        table.require(names.mouse, mouse != "", "is empty")
        trials = self._stimuli(table).assign(choice=self.choices.read(table, names.choice))
        if names.correct in table:
            rewarded = table.numbers(names.correct)
            known = rewarded.isin([-1, 0, 1]) | (rewarded.isna() & (trials.choice == 0))
            table.require(names.correct, known, "is not 1, 0 or -1")
            trials["correct"] = rewarded == 1
        else:
            unknown = (trials.side == 0) & (trials.choice != 0)
            table.require(names.contrast, ~unknown, "needs a side or a correct column")
            trials["correct"] = (trials.choice == trials.side) & (trials.choice != 0)
        trials["response_time"] = self._times(table)
        sources = []
        for name, own in trials.groupby(mouse, sort=False):
            part = Columns(table.path, table.cells.loc[own.index], table.unit)
            own = own.assign(session=_sessions(part, names.session) if names.session in part else 1)
            own["trial"] = own.groupby("session").cumcount() + 1
            if names.trial in part:
                own["trial"] = part.whole(names.trial)
            source = Source(str(name), table.path, own, from_ibl=False)
            if names.correct not in table:
                source.notes.append("there is no correct column, so the choices' sign is unchecked")
            sources.append(source)
        return sources

    def _stimuli(self, table: Columns) -> pd.DataFrame:
        names = self.columns
        contrast = table.numbers(names.contrast)
        if self.contrast_unit == "percent":
            contrast /= np.where(table.text(names.contrast).str.endswith("%"), 1, 100)
        hint = "is not a fraction from -1 to 1 (for percentages, set contrast_unit: percent)"
        table.require(names.contrast, contrast.abs() <= 1, hint)
        side = np.sign(contrast).astype(int)
        if names.side in table:
            named = self.sides.read(table, names.side)
            signed = (contrast < 0).any()
            agrees = (contrast == 0) | ((named == side) if signed else (named != 0))
            table.require(names.side, agrees, f"does not agree with {names.contrast}")
            side = named
        elif not (contrast < 0).any():
            raise InputError(f"{table.path}: {names.contrast} has no sign, so map a side column")
        p_right = table.fraction(names.p_right, optional=True) if names.p_right in table else 0.5
        if names.p_right not in table and names.p_left in table:
            p_right = 1 - table.fraction(names.p_left, optional=True)
        return pd.DataFrame({"side": side, "strength": contrast.abs(), "p_right": p_right})

    def _times(self, table: Columns) -> Any:
        if self.columns.response_time not in table:
            return np.nan
        times = table.numbers(self.columns.response_time)
        if "time_unit" not in self.model_fields_set and times.median() > 60:
            raise InputError(
                f"{table.path}: the median of {self.columns.response_time} is {times.median():g}; "
                "set time_unit to s or ms in the mapping"
            )
        return times / (1000 if self.time_unit == "ms" else 1)


def _sessions(table: Columns, column: str) -> pd.Series:
    """Whole numbers as they are; dates in the calendar's order; other labels as they come."""
    labels = table.text(column)
    table.require(column, labels != "", "is empty")
    if labels.str.fullmatch(r"\d{1,5}([.,]0+)?").all():
        numbers = table.whole(column)  # those of five digits are a spreadsheet's dates
        return numbers if numbers.min() < 10_000 else numbers.rank(method="dense").astype(int)
    listed, orders = labels.unique(), set()
    year_first = labels.str.match(r"\d{4}").all()
    for day_first in (False,) if year_first else (False, True):
        with warnings.catch_warnings(action="ignore"):  # about formats that it could not infer
            dates = pd.to_datetime(listed, dayfirst=day_first, errors="coerce", utc=True)
        if dates.notna().all() and labels.str.contains(r"\d.*\d.*\d").all():
            orders.add(tuple(listed[np.argsort(dates, kind="stable")]))
    if len(orders) > 1 and tuple(listed) not in orders:
        raise InputError(f"{table.path}: {column} could be day or month first; write 2024-03-31")
    order = orders.pop() if len(orders) == 1 else listed
    return labels.map({label: number for number, label in enumerate(order, 1)})
