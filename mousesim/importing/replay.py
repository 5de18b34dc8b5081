"""The conditions that a real mouse met."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.schedule import BlockSchedule
from mousesim.components.task import Task
from mousesim.engine.stacking import BadValue
from mousesim.engine.transfer import Targets, copy_taps, paste_taps
from mousesim.support import layout
from mousesim.support.errors import InputError, suggest
from mousesim.support.files import fingerprint, read_parquet
from mousesim.support.lazy import pd

_CHANGED = "start_trial or a later hook changed a replayed condition; set it in draw_conditions"


def numbers(trials: pd.DataFrame, columns: list[str], who: object, task: type) -> np.ndarray:
    """Trials × these columns of the task, in which `who` must have a number throughout."""
    if missing := [name for name in columns if name not in trials]:
        raise InputError(f"{who} is not from {task.__name__}: it has no {', '.join(missing)}")
    table = np.empty((len(trials), len(columns)))
    for i, name in enumerate(columns):
        values = trials[name].to_numpy()
        if values.dtype.kind not in "biuf" or np.isnan(values).any():
            raise InputError(f"{who} cannot be replayed: {name} is not a number on every trial")
        table[:, i] = values
    return table


def assigned(task: Task) -> Targets:
    """The replayed columns, unless the task sets them itself."""
    columns = task.replayed_columns() if type(task).replay_trial is Task.replay_trial else []
    return Targets((task, name, 1) for name in columns)


@functools.lru_cache(maxsize=4)
def _trials(task: type[Task], path: Path, mouse: str | None, version: object) -> pd.DataFrame:
    from mousesim.importing.folder import as_table

    stored = (path / layout.RECORD).exists()
    table = read_parquet(path / layout.MICE) if stored else as_table(path, task)
    names = list(table.mouse.unique())
    if mouse is None and len(names) > 1:
        raise InputError(f"{path} holds {len(names)} mice; name one, as in 'mouse: {names[0]}'")
    if mouse is not None and mouse not in names:
        raise InputError(f"{path} has no mouse {mouse!r}; {suggest(mouse, names)}")
    name = mouse or names[0]
    if stored:
        return read_parquet(path / layout.TRIALS, filters=[("mouse", "==", name)])
    return table[table.mouse == name]


class Replay(BlockSchedule):
    """A real mouse's own conditions, session by session, in place of any that the task would draw.

    The phase's `sessions` and `trials`, if given, keep the first sessions and the first trials
    of each.
    """

    file: Path = Field(description="A run folder, or a file or folder that `import` reads")
    mouse: str | None = Field(
        None, coerce_numbers_to_str=True, description="Which mouse, if it holds several"
    )
    phase: str | None = Field(
        None, coerce_numbers_to_str=True, description="Which of its phases; all by default"
    )

    session: int = State(0, "Sessions started")
    row: int = State(0, "Position of the next trial in the file")
    starts: np.ndarray = Scratch()
    conditions: np.ndarray = Scratch()  # trials × the task's replayed columns
    targets: Targets = Scratch()  # those columns, unless the task sets them itself
    left_as: np.ndarray = Scratch()  # room for their values after a trial
    task: Task = Link()

    def table(self) -> pd.DataFrame:
        """The trials to replay, in order."""
        trials = _trials(type(self.task), self.file, self.mouse, fingerprint(self.file))
        if self.phase is None:
            return trials
        if self.phase not in (phases := list(trials.phase.unique())):
            raise InputError(
                f"{self.file} has no phase {self.phase!r}; {suggest(self.phase, phases)}"
            )
        return trials[trials.phase == self.phase]

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        trials, task = self.table(), type(self.task)
        self.conditions = numbers(trials, task.replayed_columns(), self.file, task)
        self.starts = np.flatnonzero(np.diff(trials.session, prepend=np.nan, append=np.nan))

    def reserve(self, max_ticks: int) -> None:
        super().reserve(max_ticks)
        self.targets = assigned(self.task)
        self.left_as = np.zeros(len(self.targets))

    def session_lengths(self, sessions: int | None, trials: int | None) -> list[int]:
        lengths = np.diff(self.starts)
        if sessions and sessions > len(lengths):
            raise ValueError(f"{self.file.name} has {len(lengths)} sessions, not {sessions}")
        return [min(int(length), trials or length) for length in lengths[:sessions]]

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.row = self.starts[self.session]
        self.session += 1

    def next_trial(self, task: Any, rng: Rng) -> None:
        for i in range(len(self.left_as)):
            paste_taps(self.targets, i, self.conditions[self.row], i)
        task.replay_trial(self.conditions[self.row])
        self.row += 1
        super().next_trial(task, rng)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        for i in range(copy_taps(self.targets, 0, len(self.left_as), self.left_as, 0)):
            if self.left_as[i] != self.conditions[self.row - 1, i]:
                raise BadValue("task", _CHANGED)
