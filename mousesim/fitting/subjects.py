"""The trials of a mouse that is to be fitted."""

import dataclasses
import functools

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.importing.replay import numbers
from mousesim.stats import conditions
from mousesim.support.errors import InputError

MIN_TRIALS = 200
"""Answered trials that a fit needs."""

MIN_TIMED = 100
MAX_TRIALS = 1_000_000


@dataclasses.dataclass
class Subject:
    """One mouse's judged phase, with the columns `held_out` and `counted`.

    The trials that count are the controls. Those under a further intervention are only history.
    """

    name: str
    phase: str
    task: type[Task]
    trials: pd.DataFrame

    @classmethod
    def of(cls, trials: pd.DataFrame, task: type[Task], sessions: int | None) -> "Subject":
        """From a run folder's rows for one mouse. `sessions` keeps that many, from the first."""
        name = str(trials.mouse.iloc[0])
        phase = conditions.judged_phase(list(trials.phase.unique()))
        kept = conditions.with_intervention(trials, "session", "trial", *task.columns)
        trials = trials[trials.phase == phase].filter(kept)
        choice, outcome = task.columns_with("choice", "outcome")
        numbers(trials, [*task.replayed_columns(), choice, outcome], f"mouse {name}", task)
        if trials[choice].dtype == bool or not trials[choice].isin([-1, 0, 1]).all():
            raise InputError(f"mouse {name}: a fit needs {choice} to be -1, +1, or 0 for none")
        order = trials.session.rank(method="dense")
        trials = trials[order <= (sessions or np.inf)].reset_index(drop=True)
        if len(trials) > MAX_TRIALS:
            raise InputError(f"{name} has over {MAX_TRIALS:,} trials; keep fewer with --sessions")
        controls = next(iter(conditions.masks(trials).values()))
        even = trials.session % 2 == 0
        if even[controls].nunique() == 1:
            even = trials.session.isin(np.unique(trials.session[controls])[1::2])
        untimed = {time: np.nan for time in task.columns_with("time") if time not in trials}
        return cls(name, phase, task, trials.assign(held_out=even, counted=controls, **untimed))

    @functools.cached_property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: self.trials[name].to_numpy() for name in self.trials}

    @functools.cached_property
    def fitted(self) -> "Subject":
        """Without the sessions that are held out."""
        return dataclasses.replace(self, trials=self.trials[~self.held_out])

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
        return bool((self.answered & (self.times > 0)).sum() >= MIN_TIMED)

    def obstacle(self) -> str | None:
        """Why it cannot be fitted, if it cannot."""
        choices = self.choices[self.answered & ~self.held_out]
        if len(choices) < MIN_TRIALS:
            return f"it has {len(choices)} answered trials to fit, and a fit needs {MIN_TRIALS}"
        if min((choices == -1).sum(), (choices == 1).sum()) < MIN_TRIALS / 10:
            side, share = "right" if choices.mean() > 0 else "left", 0.5 + abs(choices.mean()) / 2
            return (
                f"it goes {side} on {share:.0%} of the answered trials to fit, which leaves too "
                "few other choices to tell any parameter by"
            )
        return None
