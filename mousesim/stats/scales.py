"""How each measure is shown, and the range that it can take."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.runs.tasks import Roles, ask, built_in_tasks, with_role
from mousesim.support.errors import InputError, suggest

Limits = tuple[float, float]
ANY: Limits = (-np.inf, np.inf)
SHARE: Limits = (0.0, 1.0)
SIGNED: Limits = (-1.0, 1.0)

Extremes = Mapping[str, Limits]
"""The least and the most of single trials, by column."""

_GENERAL = {"r": SIGNED, "rho": SIGNED, "n_ticks": (1.0, np.inf), "held_out_bits": (-np.inf, 1.0)}


class Measure(NamedTuple):
    """What a task's `describe_measure` may say."""

    label: str
    scale: float = 1  # in tables, such as 100 for a label in %
    digits: int | None = None  # after the point; by default, enough to show two or three
    unit: str = ""  # on a sweep's axes, which are not scaled
    limits: Limits = ANY  # that its intervals keep within
    timed: bool = False  # whether no value can exceed the longest time of a trial
    beside: str = ""  # another measure, without which this one would mislead


def describe(task: type[Task], name: str) -> Measure:
    said = ask(task.describe_measure, name) or {}
    for key in said.keys() - set(Measure._fields):
        hint = suggest(key, Measure._fields)
        raise InputError(f"{task.__name__}.describe_measure: {key!r} means nothing; {hint}")
    return Measure(**{"label": name, "limits": SHARE if name.endswith("(share)") else ANY, **said})


def limits_of(name: Any) -> Limits:
    """The range of a measure that the analyses or a built-in task give."""
    declared = (describe(task, str(name)).limits for task in built_in_tasks().values())
    return next((limits for limits in declared if limits != ANY), _GENERAL.get(name, ANY))


def declared_limits(task: type[Task], name: str) -> Limits:
    """The range that a task gives a measure, or else that of a built-in measure of this name."""
    limits = describe(task, name).limits
    return limits_of(name) if limits == ANY else limits


def extremes_of(trials: pd.DataFrame, earlier: Extremes | None = None) -> dict[str, Limits]:
    """Of these trials, together with `earlier` ones."""
    found = dict(earlier or {})
    for name, column in trials.items():
        if column.dtype.kind in "biuf" and name not in ("session", "trial"):
            values = np.append(column.to_numpy(float), found.get(name, ()))
            found[name] = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return found


def limits_given(task: type[Task], roles: Roles, extremes: Extremes) -> Callable[[str], Limits]:
    """The range of each of a task's measures, where single trials have these extremes."""
    times = [extremes[name][1] for name in with_role(roles, "time") if name in extremes]
    longest = next((time for time in times if time > 0), np.inf)

    def limits(name: str) -> Limits:
        measure = describe(task, name)
        return extremes.get(name) or ((0.0, longest) if measure.timed else measure.limits)

    return limits
