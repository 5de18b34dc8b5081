"""Joins each mouse's pieces into its standard table."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mousesim.importing import alf, dates, extras
from mousesim.importing.cells import Words, normal
from mousesim.importing.mapping import ONSET
from mousesim.importing.pieces import EXTRA, LABEL, Pieces
from mousesim.importing.plan import Plan
from mousesim.importing.sessions import Diary, Session
from mousesim.importing.sources import Search
from mousesim.importing.store import Held
from mousesim.runs.tasks import ask
from mousesim.support.errors import InputError

GROUP = "real"
"""That of mice whose table and command give none."""

_LAST_COLUMNS = "reward", "n_ticks"
"""Every run folder has these after the task's own, even if they are empty."""


@dataclass
class RealMouse:
    """`trials` is an Arrow table, and `notes` count trials, or else are 0."""

    name: str
    group: str
    trials: Any
    sessions: list[dict[str, Any]]
    notes: Counter[str]
    recordings: dict[str, pd.DataFrame]


@contextlib.contextmanager
def reading(
    plan: Plan, search: Search, progress: Callable[[float, int], None] | None = None
) -> Iterator[Pieces]:
    with tempfile.TemporaryDirectory(prefix="mousesim-") as folder:
        pieces = Pieces(plan, search, Path(folder))
        pieces.read(progress or (lambda done, total: None))
        yield pieces


def each_mouse(pieces: Pieces, group: str | None, recorded: bool = True) -> Iterator[RealMouse]:
    """By group, as the groups first appear, and then by name."""
    places = {name: place for place, name in enumerate(pieces.store.groups.values())}
    ordered = []
    for held in pieces.store.mice.values():
        name, (own, *others) = min(held.names), [*held.groups] or [GROUP]
        if others and group is None:
            column = held.groups[own]
            raise InputError(
                f"{name} is in two groups, since its {column} is both {own!r} and {others[0]!r}. "
                f"If that changes within a mouse, set 'group: null' and 'conditions: [{column}]' "
                "in the mapping. If they are two mice, list that column too under 'mouse'"
            )
        ordered.append((0 if group else places.get(own, len(places)), name, group or own, held))
    for _, name, own, held in sorted(ordered, key=lambda one: one[:2]):
        yield _Joining(pieces, held, name).mouse(own, recorded)


def _constant(word: str, rows: int) -> Any:
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [word])


class _Joining:
    def __init__(self, pieces: Pieces, held: Held, name: str) -> None:
        self.pieces, self.name, self.task = pieces, name, pieces.plan.task
        self.table, self.notes = pieces.store.table(held), Counter(held.notes)
        if len(held.names) > 1:
            self.note(f"{' and '.join(sorted(held.names))} are taken for one mouse")

    def note(self, text: str, among: np.ndarray | None = None) -> None:
        if among is None or among.any():
            self.notes[text] += 0 if among is None else int(among.sum())

    def _numbers(self, key: str) -> np.ndarray:
        if LABEL + key not in self.table.column_names:
            return np.full(len(self.table), np.nan)
        return np.asarray(self.table[LABEL + key].to_numpy())

    def _words(self, key: str) -> Words:
        if LABEL + key not in self.table.column_names:
            return Words.same("", len(self.table))
        return Words.of(self.table[LABEL + key])

    def _origin(self, place: int) -> tuple[str, str]:
        source, label, part, _ = self.pieces.origins[place]
        path = source.path
        return label, part or ((path.name if source.datasets else path.stem) if path else label)

    def _content(self, rows: np.ndarray) -> bytes:
        own = self.table.select(self.task.columns_with("choice", "outcome") or self.task.columns)
        return repr(
            [Words.of(column.take(rows)).each(hash, int).tobytes() for column in own]
        ).encode()

    def _at(self, row: int) -> str:
        origin = self.pieces.origins[int(self._numbers("origin")[row])]
        return f"{origin.label}, {origin.unit} {self._numbers('row')[row]}"

    def _number_trials(self, session: Session, given: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Puts its rows in order, and gives their numbers."""
        numbers = given[session.rows]
        if np.isnan(numbers).any():
            own = np.nan_to_num(steps[session.rows], nan=1).astype(int)
            if self.pieces.origins[session.origin].unit != "trial":
                own[0] = 1
            return np.cumsum(own)
        order = np.argsort(numbers, kind="stable")
        session.rows, numbers = session.rows[order], numbers[order].astype(int)
        for place in np.flatnonzero(np.diff(numbers) == 0)[:1]:
            raise InputError(
                f"{self.name}'s session {session.written or session.number} has trial "
                f"{numbers[place]} twice: {self._at(session.rows[place])} and "
                f"{self._at(session.rows[place + 1])}. If those are two sessions or two mice, name "
                "their column in the mapping. If it does not count trials, set 'trial: null'"
            )
        return np.asarray(numbers)

    def mouse(self, group: str, recorded: bool) -> RealMouse:
        pieces, given = self.pieces, self._numbers("trial")
        about = self._origin, self._content, pieces.calendar, pieces.plan.mapping.sessions
        diary = Diary(self.name, self._numbers("origin"), given, *about)
        sessions = diary.sessions(self._words("session"), self._words("date"))
        pieces.skipped += diary.skipped
        for text in diary.notes:
            self.note(text)
        steps = self._numbers("step")
        numbers = [self._number_trials(session, given, steps) for session in sessions]
        if gaps := sum(int(own[-1] - own[0]) + 1 - len(own) for own in numbers):
            self.notes["trials are missing between others; lags go by trial number"] += gaps
        order = np.concatenate([session.rows for session in sessions])
        if not np.array_equal(order, np.arange(len(self.table))):
            self.table = self.table.take(order)
        own = [name for name in self.table.column_names if not name.startswith((LABEL, EXTRA))]
        read = {name: self.table[name].to_numpy() for name in own}
        lengths = [len(one) for one in numbers]
        trials = {"session": np.repeat([one.number for one in sessions], lengths)}
        trials |= {"trial": np.concatenate(numbers), **read}
        if "forced" in trials.keys() & pieces.plan.general:
            trials["forced"] = trials["forced"] == 1  # it is None where a file lacks the column
            self.note("trials are forced, with only one option open; see forced", trials["forced"])
        ask(self.task.complete_mouse, trials, self.note)
        for name in self.task.replayed_columns():
            if name not in self.task.columns and pd.isna(trials.get(name, [None])).any():
                raise InputError(
                    f"{self.name} has trials with no {name}, which {self.task.__name__} replays. "
                    "If its column has another name, give that in the mapping"
                )
        recordings = self._recordings(sessions, trials) if recorded else {}
        rows = [
            {
                "session": one.number,
                "date": dates.shown(one.when) if one.when is not None and diary.dated else "",
                "label": one.written,
                "source": self._origin(one.origin)[0],
            }
            for one in sessions
        ]
        table = self._standard(group, trials, read)
        return RealMouse(self.name, group, table, rows, self.notes, recordings)

    def _recordings(self, sessions: list[Session], trials: dict[str, Any]) -> dict[str, Any]:
        found: dict[str, list[pd.DataFrame]] = {}
        ends = np.cumsum([len(session.rows) for session in sessions])
        for session, end in zip(sessions, ends, strict=True):
            origin = self.pieces.origins[session.origin]
            if datasets := origin.source.datasets:
                own = {
                    name: values[end - len(session.rows) : end] for name, values in trials.items()
                }

                def load(name: str, datasets: Any = datasets) -> Any:
                    path = datasets.get(tuple(name.split(".")))
                    return alf.load(path) if path else None

                try:
                    for name, table in ask(self.task.read_recordings, own, load).items():
                        found.setdefault(name, []).append(table.assign(session=session.number))
                except InputError as error:
                    self.pieces.skipped.append(f"{origin.label}: {error}")
        return {name: pd.concat(tables, ignore_index=True) for name, tables in found.items()}

    def _standard(self, group: str, trials: dict[str, Any], read: dict[str, Any]) -> Any:
        rows, table = len(self.table), self.table
        trials.pop(ONSET, None)
        phases = trials.pop("phase", None)
        phases = Words.same("test", rows) if phases is None else Words.of(pa.array(phases))
        given = self._words("phase").map(lambda word: "test" if word.lower() == "test" else word)
        phases = given.join(phases, "\0").map(lambda both: both.partition("\0")[0])
        columns = {"mouse": _constant(self.name, rows), "group": _constant(group, rows)}
        columns["phase"] = pa.DictionaryArray.from_arrays(phases.codes, phases.values)
        trials |= {name: self._numbers(name) for name in _LAST_COLUMNS if name not in trials}
        for name in dict.fromkeys(
            ["session", "trial", *self.task.columns, *_LAST_COLUMNS, *trials]
        ):
            columns[name] = (
                table[name] if trials[name] is read.get(name) else pa.array(trials[name])
            )
        if LABEL + "intervention" in table.column_names:
            columns["intervention"] = self._words("intervention").array()
        ours = {*map(normal, columns), "intervention"}
        for name in (name[1:] for name in table.column_names if name.startswith(EXTRA)):
            own = extras.PREFIX * (normal(name) in ours) + name
            columns[extras.PREFIX * (own in columns) + own] = table[EXTRA + name]
        return pa.table(columns)


def as_frame(mouse: RealMouse) -> pd.DataFrame:
    """As it would be read back from a run folder."""
    return mouse.trials.to_pandas().astype(dict.fromkeys(["mouse", "group", "phase"], str))
