"""Matches a table's columns to the task's needs, by the mapping, a format or their names."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mousesim.components.needs import GENERAL_NEEDS, Format
from mousesim.components.task import Task
from mousesim.importing import dates, mapping, patterns
from mousesim.importing.cells import MISSING, NUMBER, TRUTH, Sheet, normal, plain
from mousesim.importing.mapping import LABELS, ONSET, TableMapping


@dataclass
class Layout:
    """Where a sheet has each of our columns, and the mapping with its format's entries."""

    columns: dict[str, list[int]]
    mapping: TableMapping
    format: Format | None


class Plan:
    def __init__(self, task: type[Task], written: Any) -> None:
        self.task, self.written, self.needs = task, written, mapping.all_needs(task)
        self.general = {
            name: need for name, need in GENERAL_NEEDS.items() if need is self.needs[name]
        }
        # The flags that amounts of reward can stand in for:
        outcomes = task.columns_with("outcome") if "reward" in self.general else []
        self.outcomes = [n for n in outcomes if n in self.needs and self.needs[n].kind == "flag"]
        self.mapping = mapping.validated(written, task)
        self.named = {key: [*filter(None, own)] for key, own in self.mapping.columns.items()}
        self.formats: Sequence[Format] = task.formats
        if any(self._stands_for(name) in self._required() for name in self.named):
            self.formats = ()
        own = (self.mapping.path or "", self.mapping.sheet or "")
        self.from_names = [normal(name) for pattern in own for name in patterns.fields(pattern)]

    @functools.cached_property
    def unmapped(self) -> "Plan":
        """For a published format among tables that the mapping describes."""
        return self if self.formats else Plan(self.task, {})

    @functools.cached_property
    def known(self) -> set[str]:
        """The normalised names of all that might be read."""
        wanted = [self._wanted(one) for one in (None, *self.formats)]
        names = [name for one in wanted for own in one.values() for name in own]
        return {*map(normal, [*names, *self.mapping.conditions])}

    def _required(self) -> list[str]:
        return [name for name, need in self.needs.items() if need.required]

    def _stands_for(self, name: str) -> str:
        return (name in self.needs and self.needs[name].instead_of) or name

    def _wanted(self, known: Format | None) -> dict[str, Sequence[str]]:
        """The names to look for."""
        usual: dict[str, Sequence[str]]
        usual = {n: (n, *need.also) for n, need in self.needs.items() if not need.instead_of}
        replaced = {self._stands_for(name) for name in self.named if self.named[name]}
        if known:
            usual = {name: usual[name] for name in self.general} | dict(known.columns)
        own = {key: names for key, names in usual.items() if key not in replaced}
        return {key: names.split() for key, names in LABELS.items()} | own | self.named

    def format_of(self, header: Sequence[str]) -> Format | None:
        names = {*map(normal, header)}
        return next((f for f in self.formats if all(normal(n) in names for n in f.marks)), None)

    def missing(self, header: Sequence[str]) -> list[str]:
        """What a table with these names lacks."""
        names = {*map(normal, header), *self.from_names}
        asked = [name for own in self.named.values() for name in own] + [*self.mapping.conditions]
        if not self.format_of(header):
            unsaid = set(self._required()) - {
                self._stands_for(n) for n in self.named if self.named[n]
            }
            found = {n for n in unsaid for a in self.needs[n].also if normal(a) in names}
            if self.named.get("reward", "reward" in names):
                found.update(self.outcomes)
            asked += [name for name in self.needs if name in unsaid - found]
        lacking = [name for name in dict.fromkeys(asked) if normal(name) not in names]
        for known in self.formats if lacking else ():
            lost = [name for name in known.marks if normal(name) not in names]
            if 0 < 2 * len(lost) < len(known.marks) and len(lost) < 2:
                return lost
        return lacking

    def is_header(self, names: Sequence[str]) -> bool:
        return len(names) > 0 and not self.missing(names)

    def layout(self, sheet: Sheet) -> Layout:
        """A column is found by its name only if the mapping gives it no other meaning."""
        known = self.format_of(sheet.names)
        taken = {sheet.find(name) for own in self.named.values() for name in own}
        columns: dict[str, list[int]] = {}
        for key, names in sorted(self._wanted(known).items(), key=lambda item: item[0] in LABELS):
            found = [i for i in map(sheet.find, names) if i is not None]
            if key not in self.named:
                found = [i for i in found if i not in taken and _suits(sheet, key, i)]
                found = found if known and key not in LABELS else found[:1]
            if found:
                columns[key] = found
                taken.update(found)
        if known and ONSET in known.columns and ONSET not in columns:  # a clock, not a duration
            for name in set(self.task.columns_with("time")) - set(self.named):
                columns.pop(name, None)
        settings = self._settings(self.formats.index(known)) if known else self.mapping
        return Layout(columns, settings, known)

    @functools.cache  # noqa: B019
    def _settings(self, place: int) -> TableMapping:
        return mapping.validated({**self.formats[place].settings, **self.written}, self.task)


def _suits(sheet: Sheet, key: str, column: int) -> bool:
    """Whether a column that has one of our labels' names, or is `reward`, also has its meaning."""
    if key not in (*LABELS, "reward"):
        return True
    cells = sheet.table[column].drop_null().slice(0, 5).to_pylist()
    words = [word for cell in cells if plain(word := str(cell).strip()) not in MISSING]
    numbers = any(NUMBER.fullmatch(word) for word in words)
    if key == "reward":
        return not words or any(NUMBER.fullmatch(w) or w in TRUTH for w in map(plain, words))
    if key == "date" and normal(sheet.names[column]) in ("timestamp", "datetime"):
        return not numbers and any(map(dates.find, words))
    return key == "intervention" or (bool(words) and not (key == "phase" and numbers))
