"""The conditions that a real mouse met."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from mousesim.components.base import Link, Outcome, Rng, Scratch, State
from mousesim.components.schedule import BlockSchedule, Script
from mousesim.components.task import Task
from mousesim.engine.stacking import BadValue
from mousesim.engine.transfer import Targets, copy_taps, paste_taps
from mousesim.support import layout
from mousesim.support.errors import InputError, suggest
from mousesim.support.files import fingerprint, read_parquet
from mousesim.support.lazy import pd

_TRIED = 200  # kinds of trial, to see whether a task knows their rewards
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


def forced_trials(trials: pd.DataFrame) -> np.ndarray:
    """The trials on which only one option was open."""
    if "forced" not in trials:
        return np.zeros(len(trials), bool)
    if not trials.forced.dropna().isin([0, 1]).all():
        raise InputError("the column 'forced' must be true or false; import the trials again")
    return np.array(trials.forced == 1)


def _pays_alike(task: Task, trials: pd.DataFrame) -> bool:
    """Whether the task's `impose` gives these trials' rewards by itself, where they are known."""
    trials = trials[trials.reward.notna()]
    (outcome,) = task.columns_with("outcome")
    if (trials.reward == (trials[outcome] > 0)).all():
        return True
    kinds = trials.filter({*task.columns, *task.replayed_columns(), "reward"}).drop_duplicates()
    kinds = kinds.sample(min(len(kinds), _TRIED), random_state=0)
    kinds = kinds.apply(pd.to_numeric, errors="coerce")
    conditions = kinds.reindex(columns=task.replayed_columns()).to_numpy(float)
    endings = kinds.reindex(columns=task.columns).to_numpy(float)
    spare = task.model_copy(deep=True)
    for condition, ending, reward in zip(conditions, endings, kinds.reward, strict=True):
        spare.replay_trial(condition)
        if spare.impose(ending) != reward:
            return False
    return True


def script(task: Task, trials: pd.DataFrame) -> Script:
    """The forced trials in a table, and its amounts of reward if the task takes one step.

    A twin may end a trial otherwise than the animal did. It then gets the amount that the animal
    last got for the same choice and outcome, or else for the same outcome.
    """
    found = Script.blank(len(trials))
    roles = task.columns_with("choice", "outcome")
    if len(roles) < 2 or not set(roles) <= set(trials):
        return found
    choices, won = trials[roles[0]], trials[roles[1]] == 1
    if (forced := forced_trials(trials)).any():
        found = found._replace(forced=forced, choices=np.array(choices.fillna(0), np.int64))
    has_amounts = "reward" in trials and type(task).impose is not Task.impose
    if not has_amounts or _pays_alike(task, trials):
        return found
    amounts = np.empty((len(trials), 3, 2))
    for success in (0, 1):
        alike = pd.to_numeric(trials.reward, errors="coerce").where(won == success)
        for choice in (-1, 0, 1):
            own = alike.where(choices == choice)
            amounts[:, choice + 1, success] = (own if own.count() else alike).ffill().bfill()
    return found._replace(amounts=amounts)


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
    script: Any = Scratch()  # of all the trials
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
        self.script = script(self.task, trials)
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

    def _script(self, sessions: np.ndarray, trials: np.ndarray) -> Script:
        rows = self.starts[sessions - 1] + trials - 1
        return Script(*(values[rows] if len(values) else values for values in self.script))

    def _has_forced_trials(self) -> bool:
        return "forced" in self.table()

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
