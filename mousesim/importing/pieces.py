"""Reads each source into a store, a sheet at a time, and decides what is skipped and what stops."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mousesim.components.needs import Need
from mousesim.importing import dates, draft, extras, labels, patterns, rows
from mousesim.importing.cells import NeedsMapping, NoTrials, Sheet, Words, normal
from mousesim.importing.checking import Checker
from mousesim.importing.filling import fill
from mousesim.importing.mapping import ONSET
from mousesim.importing.naming import Namer
from mousesim.importing.plan import Layout, Plan
from mousesim.importing.sources import Search, Source
from mousesim.importing.store import Store
from mousesim.importing.times import Clock
from mousesim.support.errors import InputError

LABEL, EXTRA = ":", "+"
"""Begin the names, in a piece, of what is not the task's."""

_MOST_NAMED = 5


class Origin(NamedTuple):
    """A file, or one of its sheets."""

    source: Source
    label: str
    part: str
    unit: str


def _with_fields(sheet: Sheet, fields: dict[str, str]) -> Sheet:
    """What a path or a sheet's name says goes before a column of the same name."""
    taken = {*map(normal, fields)}
    names = [extras.PREFIX * (normal(name) in taken) + name for name in sheet.names]
    table = sheet.table.rename_columns(names)
    for name, word in fields.items():
        table = table.append_column(name, pa.repeat(word, len(sheet)))
    return dataclasses.replace(sheet, table=table) if fields else sheet


def _stored(values: Any, need: Need | None) -> Any:
    kind = {"whole": pa.int64(), "flag": pa.bool_()}.get(need.kind if need else "")
    return pa.array(values, from_pandas=True).cast(kind) if kind else pa.array(values)


class Pieces:
    """All the sources' trials, in files of `folder`."""

    def __init__(self, plan: Plan, search: Search, folder: Path) -> None:
        self.plan, self.search, self.store = plan, search, Store(folder)
        self.skipped = list(search.skipped)
        self.origins: list[Origin] = []
        self.spellings: dict[str, str] = {}  # of the lab's other columns
        self.read_as: dict[str, None] = {}
        self.calendar = dates.Calendar(plan.mapping.date_order)
        self._clock, self._namer = Clock(), Namer()
        self._uncontrolled: dict[str, set[str]] = {}

    def read(self, progress: Callable[[float, int], None]) -> None:
        """If nothing can be read, the error is that of the table with the most trials."""
        worst: tuple[int, Callable[[], InputError]] | None = None
        places: dict[Path, str] = {}
        for done, source in enumerate(self.search.sources):
            progress(done, len(self.search.sources))
            if source.place in places:
                self.skipped.append(f"{source.label}: it is {places[source.place]} again")
                continue
            before, own = self.store.pieces, None
            for size, reason, error in self._read_source(source):
                self.skipped.append(reason)
                own = (size, error) if own is None or size > own[0] else own
            if self.store.pieces > before and source.place:
                places[source.place] = source.label
            elif self.store.pieces == before and own and not source.found:
                raise own[1]()
            worst = own if own and (worst is None or own[0] > worst[0]) else worst
        if not self.store.mice:
            raise worst[1]() if worst else InputError("found no trials")
        for name, seen in self._uncontrolled.items():
            if seen:
                raise InputError(
                    f"{name} has the values {', '.join(sorted(seen))}. Say in the mapping which is "
                    f"the control, as in 'conditions: {{{name}: {min(seen)}}}'"
                )

    def _read_source(self, source: Source) -> Iterator[tuple[int, str, Callable[[], InputError]]]:
        """For each table that is skipped: its size, the reason, and the error that it would be."""
        before, skipped = self.store.pieces, False
        try:
            for sheet in source.read(self.plan):
                if problem := self._read_sheet(source, sheet):
                    skipped = True
                    yield len(sheet), problem, self._drafting(problem, source, sheet)
                    if not sheet.part:
                        break
            if self.store.pieces == before and not skipped:
                raise NoTrials(f"{source.label}: there are no trials")
        except InputError as error:
            if not (isinstance(error, NoTrials) or source.session) or self.store.pieces > before:
                raise
            failure = error
            yield 0, str(error).partition("\n")[0], lambda: failure

    def _drafting(self, problem: str, source: Source, sheet: Sheet) -> Callable[[], InputError]:
        def error() -> InputError:
            if not len(sheet) or source.datasets:
                return NeedsMapping(problem)
            return NeedsMapping(problem + draft.mapping_for(sheet, self.plan, source.path))

        return error

    def _read_sheet(self, source: Source, sheet: Sheet) -> str | None:
        """Gives the reason why it is no table of trials, if it is none."""
        plan, fields = self.plan, dict(source.fields)
        if sheet.part and (pattern := plan.mapping.sheet):
            if (found := patterns.match(pattern, [sheet.part])) is None:
                return f"{sheet.label}: it does not fit the mapping's sheet, {pattern}"
            fields |= found
        sheet = _with_fields(sheet, fields)
        if source.datasets and plan.missing(sheet.names):
            plan = plan.unmapped
        if missing := plan.missing(sheet.names):
            return f"{sheet.label}: it has no column {', '.join(missing)}"
        layout = plan.layout(sheet)
        sheet, remarks = rows.trials_only(sheet, layout, plan, len(fields))
        if not len(sheet):
            return f"{sheet.label}: there are no trials under the header" if sheet.part else None
        sheet.given = {**source.given, **sheet.given}
        try:
            self._add(source, sheet, layout, plan)
        except NeedsMapping as error:
            raise self._drafting(str(error), source, sheet)() from None
        self.skipped += remarks
        return None

    def _add(self, source: Source, sheet: Sheet, layout: Layout, plan: Plan) -> None:
        words = labels.read(sheet, layout)
        if not (mice := words.pop("mouse", None)):
            labels.require_one_mouse(sheet, layout)
            told = "date" in words or plan.mapping.sheet is not None
            mice = Words.same(self._namer.name(source, sheet, told), len(sheet))
        sessions = mice
        for key in ("session", "date"):
            if key in words:
                sessions = sessions.join(words[key], " ")
        fill(trials := Checker(sheet, layout, mice, sessions.codes), plan, self._clock)
        if sheet.unread:
            some = ", ".join(sheet.unread[:_MOST_NAMED]) + ", …" * (len(sheet.unread) > _MOST_NAMED)
            trials.note(f"these have not one value a trial, so they are no columns: {some}")
        kept = np.ones(len(sheet), bool)
        for why, among in trials.left_out.items():
            if among.all():
                raise NoTrials(f"{sheet.label}: {why}")
            kept &= ~among
            for row in np.flatnonzero(among)[
                np.unique(sessions.codes[among], return_index=True)[1]
            ]:
                self.skipped.append(f"{sheet.at(row)}, to its session's end: {why}")
        columns = {name: _stored(own, plan.needs.get(name)) for name, own in trials.items()}
        columns |= self._others(source, trials, words)
        for key in {"session", "date"} & words.keys():
            self.calendar.learn(map(dates.find, words[key].values[:2000]))
        for name, seen in labels.controls_seen(sheet, layout).items():
            earlier = self._uncontrolled.get(name, seen)
            self._uncontrolled[name] = earlier | seen if earlier and seen else set()
        self.read_as[_describe(sheet, layout, plan)] = None
        self.store.add(pa.table(columns), kept, trials, words.get("group"))

    def _others(self, source: Source, trials: Checker, words: dict[str, Words]) -> dict[str, Any]:
        """The columns of a piece that are not the task's."""
        sheet, layout = trials.sheet, trials.layout
        origin = Origin(source, sheet.label, sheet.part, sheet.unit)
        if origin not in self.origins[-1:]:
            self.origins.append(origin)
        own = {key: one.array() for key, one in words.items() if key != "group"}
        own |= {"origin": np.full(len(sheet), len(self.origins) - 1), "row": sheet.rows}
        if "trial" in layout.columns:
            column = layout.columns["trial"][0]
            own["trial"] = numbers = sheet.numbers(column)
            whole = (numbers == numbers.round()) & (np.abs(numbers) < 1e15)
            sheet.require(column, whole, "is not a whole number ('trial: null' ignores it)")
        elif sheet.unit == "trial" and not {"session", "date", "mouse"} & layout.columns.keys():
            own["step"] = np.diff(sheet.rows, prepend=0)
        else:
            own["step"] = rows.steps(sheet)
        kept = {"date", ONSET} | ({"group"} if "group" in layout.mapping.columns else set())
        kept |= {"reward"} - trials.keys()  # it holds no amounts
        used = {i for key, columns in layout.columns.items() if key not in kept for i in columns}
        if "n_ticks" in sheet.names:  # it is one of our own tables
            ticks = sheet.numbers(place := sheet.names.index("n_ticks"))
            own["n_ticks"] = ticks if np.isnan(ticks).any() else ticks.astype(int)
            used.add(place)
        found = {LABEL + key: pa.array(one) for key, one in own.items()}
        for name, column in extras.read(sheet, used):
            found[EXTRA + self.spellings.setdefault(normal(name), name)] = column
        return found


def _describe(sheet: Sheet, layout: Layout, plan: Plan) -> str:
    """Which column was read as what, where that is not plain from its name or its format."""
    known = layout.format.columns.keys() - plan.named.keys() if layout.format else ()
    pairs = {
        key: " and ".join(sheet.names[i] for i in own)
        for key, own in layout.columns.items()
        if key not in known
    }
    said = [f"{key} from {name}" for key, name in pairs.items() if normal(key) != normal(name)]
    if "mouse" not in pairs:
        said.insert(0, "mouse from the " + ("subject" if "mouse" in sheet.given else "file's name"))
    return "; ".join(([layout.format.name] if layout.format else []) + [", ".join(said)]).strip(
        "; "
    )
