"""What a task says to imports, replays and fits."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mousesim.components.base import Component, Rng
from mousesim.numerics.history import choice_traces
from mousesim.support.errors import InputError

Trials = Mapping[str, np.ndarray]
"""One mouse's columns, in order. In a fit, `counted` marks the trials that are not just history."""

_MAX_LEVELS = 8


class RealMouse(NamedTuple):
    """`trials` is a DataFrame with `phase`, `session`, `trial` and the task's columns."""

    name: str
    trials: Any
    notes: Sequence[str] = ()
    recordings: Mapping[str, Any] = {}


class Replayed(Component):
    roles: ClassVar[Mapping[str, str]]

    imported_recordings: ClassVar[tuple[str, ...]] = ()
    """The recordings that `read_files` may give."""

    @classmethod
    def columns_with(cls, *roles: str) -> list[str]:
        """The columns that have these roles, role by role."""
        return [name for role in roles for name, own in cls.roles.items() if own == role]

    @classmethod
    def find_files(cls, paths: Sequence[Path]) -> list[Path]:
        """The files to read, of the files and folders that the user names."""
        return list(paths)

    @classmethod
    def read_files(cls, files: Sequence[Path], mapping: Any) -> Iterable[RealMouse]:
        """The mice in a lab's files. `mapping` is the user's, or None."""
        raise InputError(f"{files[0]} is not a run folder, and {cls.__name__} has no read_files")

    @classmethod
    def replayed_columns(cls) -> list[str]:
        """The columns that set up a trial, which a replay takes from the real mouse."""
        return cls.columns_with("condition")

    def draw_conditions(self, rng: Rng) -> None:
        """Set the coming trial's conditions, unless the phase's `blocks` do, as a replay does."""

    def replay_trial(self, conditions: np.ndarray) -> None:
        """Set up a real trial from its `replayed_columns`. By default they are just assigned."""

    def overrule(self, choice: int) -> None:
        """Make a finished trial end in a real mouse's choice, and in what follows from that.

        By default the real choice and the real outcome are just assigned.
        """

    @classmethod
    def fit_baselines(cls, trials: Trials) -> dict[str, list[np.ndarray]]:
        """The inputs of each logistic model that a fit is scored beside. They are about ±1."""
        centred = [trials[name] - trials[name].mean() for name in cls.columns_with("condition")]
        return {"conditions": [x / (np.abs(x).max() or 1) for x in centred]}

    @classmethod
    def fit_regressors(cls, trials: Trials) -> list[np.ndarray]:
        """What a twin's choices must depend on as the real mouse's do."""
        choices, rewarded = (trials[name] for name in cls.columns_with("choice", "outcome"))
        conditions = next(iter(cls.fit_baselines(trials).values()))
        past = choice_traces(choices, rewarded.astype(bool), trials["session"])
        return [np.ones(len(choices)), *conditions, *past]

    @classmethod
    def fit_levels(cls, trials: Trials) -> tuple[np.ndarray, np.ndarray]:
        """Each trial's level, from 0, and the choice to count on it (0 for neither).

        At each level, a twin must match the share of that choice, and the median time.
        """
        first = next((trials[name] for name in cls.columns_with("condition")), 0 * trials["trial"])
        values, ranks = np.unique(first, return_inverse=True)
        return ranks * min(len(values), _MAX_LEVELS) // len(values), np.ones(len(ranks), int)

    @classmethod
    def fit_summary(cls, trials: Trials) -> dict[str, float]:
        """The statistics by which a fit shows a mouse beside its twins."""
        own = {role: trials[name][trials["counted"]] for name, role in cls.roles.items()}
        answered = own["choice"] != 0
        found = {
            "rightward": (own["choice"][answered] == 1).mean(),
            "rewarded": own["outcome"][answered].mean(),
            "no_choice": 1 - answered.mean(),
        }
        if "time" in own and (timed := answered & (own["time"] > 0)).any():
            found["median_time"] = np.median(own["time"][timed])
        return found

    @classmethod
    def fit_curves(cls, trials: Trials) -> dict[str, np.ndarray]:
        """The numbers, by name, against which it shows their shares of rightward choices."""
        return {}
