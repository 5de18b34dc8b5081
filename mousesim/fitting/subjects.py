"""The trials of a mouse that is to be fitted."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.fitting import split
from mousesim.importing.replay import forced_trials, numbers
from mousesim.stats import conditions
from mousesim.support.errors import InputError, suggest

MIN_TRIALS = 200
"""Answered trials that a fit needs."""

MIN_TIMED = 100
MAX_TRIALS = 1_000_000
MAX_LEVELS = 12
SESSION = "session"


def _levels(trials: pd.DataFrame, by: str | None, task: type[Task]) -> tuple[np.ndarray, list[str]]:
    if by is None:
        return np.zeros(len(trials), int), [""]
    if by in (*task.columns, "reward", "n_ticks") and by not in task.replayed_columns():
        raise InputError(f"--by {by} would tell the model how a trial ends; name a condition")
    level, values = pd.factorize(trials[by], sort=True, use_na_sentinel=False)
    if by != SESSION and len(values) > MAX_LEVELS:
        raise InputError(f"--by: {by} has {len(values):,} values, and may have {MAX_LEVELS}")
    return level, [str(value) or "none" for value in values]


@dataclasses.dataclass
class Subject:
    """One mouse's judged phase, with the columns `counted`, `held_out` and `level`.

    The trials that count are free choices under the fewest interventions. The others are only
    history. So, to a fit, are the trials that are held out.
    Each trial's `level` is its place among the `levels` of the column `by`, which have parameters
    of their own; under drift they are the sessions.
    `folds` is None for odd against even sessions, and 0 if all are predicted.
    """

    name: str
    phase: str
    task: type[Task]
    trials: pd.DataFrame
    folds: int | None = None
    by: str | None = None
    levels: Sequence[str] = ("",)

    @classmethod
    def of(
        cls,
        trials: pd.DataFrame,
        task: type[Task],
        sessions: int | None,
        folds: int | None = None,
        by: str | None = None,
        drifting: bool = False,
    ) -> "Subject":
        """From a run folder's rows for one mouse. `sessions` keeps that many, from the first."""
        name = str(trials.mouse.iloc[0])
        phase = conditions.judged_phase(list(trials.phase.unique()))
        if by and by not in trials:
            raise InputError(f"--by: the trials have no column {by!r}; {suggest(by, trials)}")
        replayed = task.replayed_columns()
        for column in (c for c in replayed if c not in task.columns and c not in trials):
            raise InputError(
                f"{task.__name__}.replayed_columns() names {column!r}, which the trials lack. "
                f"Add it to {task.__name__}.columns, and simulate or import them again"
            )
        kept = ["session", "trial", *task.columns, *replayed, "forced", "reward", by or "trial"]
        trials = trials[trials.phase == phase].filter(conditions.with_intervention(trials, *kept))
        choice, outcome = task.columns_with("choice", "outcome")
        needed = [*replayed, choice, outcome] if task.impose is Task.impose else [choice, outcome]
        numbers(trials, needed, f"mouse {name}", task)
        if trials[choice].dtype == bool or not trials[choice].isin([-1, 0, 1]).all():
            raise InputError(f"mouse {name}: a fit needs {choice} to be -1, +1, or 0 for none")
        order = trials.session.rank(method="dense")
        trials = trials[order <= (sessions or np.inf)].reset_index(drop=True)
        if len(trials) > MAX_TRIALS:
            raise InputError(f"{name} has over {MAX_TRIALS:,} trials; keep fewer with --sessions")
        level, levels = _levels(trials, by, task)
        controls = np.zeros(len(trials), bool)
        for own in (level == i for i in range(len(levels))):
            controls[own] = next(iter(conditions.masks(trials[own]).values()))
        if drifting:
            level, levels = _levels(trials, SESSION, task)
        untimed = {time: np.nan for time in task.columns_with("time") if time not in trials}
        counted = controls & ~forced_trials(trials)
        trials = trials.assign(held_out=False, counted=counted, level=level, **untimed)
        subject = cls(name, phase, task, trials, folds, by, levels)
        return subject.splits[0] if subject.splits else subject

    @classmethod
    def joined(cls, units: Sequence["Subject"]) -> "Subject":
        """The inverse of `units`."""
        if len(units) == 1:
            return units[0]
        trials = pd.concat(unit.trials.assign(level=i) for i, unit in enumerate(units))
        return dataclasses.replace(units[0], trials=trials, levels=[u.levels[0] for u in units])

    def holding_out(self, held_out: np.ndarray | bool) -> "Subject":
        return dataclasses.replace(self, trials=self.trials.assign(held_out=held_out))

    def units(self) -> list["Subject"]:
        """The parts that are fitted in turn, with nothing held out: each session, or the whole."""
        if self.by != SESSION:
            return [self.holding_out(False)]
        return [
            dataclasses.replace(self, trials=own.assign(level=0), levels=[self.levels[level]])
            for level, own in self.trials.groupby("level")
        ]

    @functools.cached_property
    def splits(self) -> list["Subject"]:
        """The same trials with each set that is `held_out`; none if nothing can be."""
        if self.by == SESSION or self.folds == 0:
            return []
        sessions = self.columns["session"]
        levels = self.columns["level"] if self.by else np.zeros(len(sessions), int)
        interventions = np.argmax(list(conditions.masks(self.trials).values()), axis=0)
        treatments = pd.factorize(interventions * MAX_LEVELS + levels)[0]
        masks = split.held_out_masks(sessions, treatments, levels, self.answered, self.folds)
        return [self.holding_out(mask) for mask in masks]

    @property
    def has_one_session(self) -> bool:
        """If so, stretches of it are held out."""
        return split.has_one_session(self.columns["session"], self.answered)

    def unscored_levels(self) -> list[str]:
        """The levels of `by` that no split holds out."""
        if self.by in (None, SESSION):
            return []
        scored = {level for one in self.splits for level in one.trials.level[one.scored]}
        return [name for level, name in enumerate(self.levels) if level not in scored]

    @functools.cached_property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: self.trials[name].to_numpy() for name in self.trials}

    @property
    def starts(self) -> np.ndarray:
        """The first row of each session."""
        return np.flatnonzero(np.diff(self.columns["session"], prepend=np.nan))

    @property
    def held_out(self) -> np.ndarray:
        return self.columns["held_out"]

    @property
    def choices(self) -> np.ndarray:
        return self.columns[self.task.columns_with("choice")[0]]

    @property
    def answered(self) -> np.ndarray:
        """Which trials count, and have a choice."""
        return np.asarray(self.columns["counted"] & (self.choices != 0))

    @property
    def signs(self) -> np.ndarray:
        """The choices as floats, with 0 where one does not count."""
        return np.where(self.answered, self.choices, 0).astype(float)

    @property
    def fitted(self) -> np.ndarray:
        return np.asarray(self.answered & ~self.held_out)

    @property
    def scored(self) -> np.ndarray:
        return np.asarray(self.answered & self.held_out)

    @property
    def times(self) -> np.ndarray:
        """NaN if the task has none."""
        own = (self.columns[name] for name in self.task.columns_with("time"))
        return next(own, np.full(len(self.trials), np.nan))

    @property
    def has_times(self) -> bool:
        """Whether there are enough response times to fit."""
        return bool((self.fitted & (self.times > 0)).sum() >= MIN_TIMED)

    def obstacle(self, needed: int) -> str | None:
        """Why it cannot be fitted, if it cannot."""
        choices = self.choices[self.fitted]
        if len(choices) < needed:
            return f"it has {len(choices)} answered trials, and this fit needs {needed}"
        if (choices == choices[0]).all():
            side = "right" if choices[0] == 1 else "left"
            return f"it never switches, and always going {side} tells no parameter"
        return None
