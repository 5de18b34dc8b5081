"""The one interface between a task and all the general code."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Component, Outcome, Rng, State
from mousesim.components.needs import Format, Need, usual_need
from mousesim.support.lazy import pd

ROLES = "condition", "choice", "outcome", "time"

Trials = Mapping[str, np.ndarray]
"""One mouse's columns, in order. In a fit, `counted` marks the trials that are not just history."""


class Task(Component):
    """Presents stimuli, watches the plant and gives rewards."""

    columns: ClassVar[tuple[str, ...]] = ()
    """The state variables that become columns of the trials table."""

    roles: ClassVar[Mapping[str, str]] = {}
    """What some of them mean, by column.

    Any number are a "condition", which the experimenter sets. One each may be the "choice", the
    "outcome" (true for a success) and the "time" that the choice took (s).
    """

    default_mouse: ClassVar[Mapping[str, Any]] = {}
    """The class, or its name, that a slot gets when a scenario turns to this task."""

    default_blocks: ClassVar[Any] = None
    """The class, or its name, that sets up the trials of a phase that names none."""

    sample_recordings: ClassVar[Mapping[str, Any]] = {}
    """What a run records of each group's first `sample` mice, as "sample.NAME".

    Each is an entry as under `record`, or a function of the mouse that gives one, or None. A mouse
    that lacks one of the variables goes without.
    """

    imported_recordings: ClassVar[tuple[str, ...]] = ()
    """The recordings that `read_recordings` may give."""

    formats: ClassVar[Sequence[Format]] = ()
    """The published tables that are imported without a mapping."""

    tick: float = Field(0.01, gt=0, description="Length of a tick (s)")

    done: bool = State(False, "Whether the trial has ended")

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        super().__pydantic_init_subclass__(**keywords)
        for name in {"columns", "roles"} & cls.model_fields.keys():  # given a type without ClassVar
            setattr(cls, name, cls.model_fields[name].default)

    @abstractmethod
    def max_ticks(self) -> int:
        """The most ticks that a trial can take."""

    @abstractmethod
    def stimulus(self) -> Any:
        """What the sensor receives on this tick."""

    @abstractmethod
    def step(self, rng: Rng) -> float:
        """After the plant has moved: this tick's reward. Sets `done` on the last tick."""

    @abstractmethod
    def conclude(self, outcome: Outcome) -> None:
        """Tell the mouse how the trial ended, in `outcome.choice` and `outcome.rewarded`."""
        return

    # For sweeps and reports.

    @classmethod
    def judged_trials(cls, trials: pd.DataFrame) -> pd.DataFrame:
        """Those of one mouse's trials in one phase that its measures are taken from."""
        return trials

    @classmethod
    def measure_mouse(cls, trials: pd.DataFrame, context: pd.DataFrame) -> dict[str, Any]:
        """One mouse's numbers, for sweeps, `compare` and the report: by default, columns' means.

        `trials` are under the same interventions. `context` has the mouse's other trials as well,
        for looking up what came before. A value that is an array goes to `measure_group`.
        """
        numbers = trials.drop(columns=["session", "trial"]).select_dtypes(["number", "bool"])
        return {name: float(values.mean()) for name, values in numbers.items()}

    @classmethod
    def measure_group(cls, totals: Mapping[str, np.ndarray]) -> dict[str, float]:
        """A sweep's numbers that take a whole group, from the sums of its mice's arrays."""
        return {}

    @classmethod
    def measure_curves(cls, trials: pd.DataFrame, context: pd.DataFrame) -> dict[str, pd.Series]:
        """One mouse's curves, by the label of the y axis. The report draws their means.

        The index of each is its x axis, as from `trials.groupby("delay").licked.mean()`.
        """
        return {}

    @classmethod
    def describe_measure(cls, name: str) -> dict[str, Any]:
        """Any of the fields of `stats.scales.Measure`, such as `label` and `limits`."""
        labels = {"n_ticks": "Ticks a trial", "reward": "Reward a trial"}
        return {"label": labels.get(name, name)}

    @classmethod
    def main_measures(cls, mice: pd.DataFrame) -> list[str]:
        """The columns of this table of measures to draw in a sweep, and to compare in a report."""
        return list(mice.dropna(axis=1, how="all"))

    @classmethod
    def build_report(cls, report: Any) -> None:
        """Put tables and figures into a `pages.report.Report`."""
        report.add_general()

    @classmethod
    def _display(cls) -> Any:
        """A subclass of `pages.display.Display`, if the general one will not do."""

    # For imports, replays and fits.

    @classmethod
    def columns_with(cls, *roles: str) -> list[str]:
        """The columns that have these roles, role by role."""
        return [name for role in roles for name, own in cls.roles.items() if own == role]

    @classmethod
    def needs(cls) -> dict[str, Need]:
        """The columns to read from a real animal's table. Those that have a role must be there."""
        state = cls.declared("state")
        kinds = {name: getattr(state.get(name), "annotation", None) for name in cls.columns}
        return {name: usual_need(kind, cls.roles.get(name)) for name, kind in kinds.items()}

    @classmethod
    def check_trials(cls, trials: Any) -> None:
        """Tell an `importing.checking.Checker` what must hold between columns, or derive some."""

    @classmethod
    def complete_mouse(cls, trials: dict[str, np.ndarray], note: Callable[..., None]) -> None:
        """Derive what takes whole sessions in order, such as `phase`. `note` is a `Checker`'s."""

    @classmethod
    def read_recordings(cls, trials: Trials, load: Callable[[str], Any]) -> dict[str, pd.DataFrame]:
        """Those of an ALF session. `load("object.attribute")` gives an array, or None."""
        return {}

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

    def impose(self, values: np.ndarray) -> float:
        """In place of `step`: take a real trial's `columns`, in order, and return its reward.

        A task of one tick that defines this is fitted by its exact likelihood.
        """
        return 0.0

    @classmethod
    def fit_baselines(cls, trials: Trials) -> dict[str, list[np.ndarray]]:
        """The inputs of each logistic model that a fit is scored beside. They are about ±1."""
        centred = [trials[name] - trials[name].mean() for name in cls.columns_with("condition")]
        return {"conditions": [x / (np.abs(x).max() or 1) for x in centred]}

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

    @classmethod
    def build_fit_report(cls, report: Any) -> None:
        """Put tables and figures into a `pages.twins.TwinReport`."""
        report.add_general()
