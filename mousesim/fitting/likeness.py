"""Sets a mouse beside its twins."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components.task import Task, Trials
from mousesim.engine.driver import Engine
from mousesim.fitting import birth
from mousesim.fitting.model import Model
from mousesim.fitting.subjects import SESSION, Subject
from mousesim.fitting.twins import Twin
from mousesim.runs.tasks import ask
from mousesim.support.errors import InputError


def lives(
    model: Model, subject: Subject, values: np.ndarray, engine: Engine, count: int
) -> Iterator[Trials]:
    """Those of twins that meet its conditions, with values of levels × parameters."""
    given = subject.trials.reindex(columns=subject.task.replayed_columns())
    if lacking := list(given.columns[given.isna().any()]):
        raise InputError(f"their schedule takes {' and '.join(lacking)} on every trial")
    rows = model.rounded(values).tolist()
    if subject.by == SESSION and len(rows) > 1:
        birth.require_changeable(model, range(len(model.free)), False, "between sessions")
    spec = model.of_twins(subject.name, rows[0], subject.trials)
    for number in range(1, count + 1):
        twin = model.born(Twin, spec, engine, number, rows[0])
        if len(rows) > 1:
            own = zip(model.variables, zip(*rows, strict=True), strict=True)
            twin.varying, twin.levelled = {k: x for k, x in own if len(set(x)) > 1}, True
        yield twin.simulate()


def _curves(task: type[Task], trials: Trials) -> dict[Any, float]:
    """Rightward choices at each place on the task's curves that has ten answers or more."""
    if not (axes := task.fit_curves(trials)):
        return {}
    choices = trials[task.columns_with("choice")[0]]
    answered = trials["counted"] & (choices != 0)
    right = pd.Series(choices[answered] == 1).groupby([x[answered] for x in axes.values()])
    shares = right.mean()[right.size() >= 10]
    return {" ".join(map(str, np.ravel(place))): share for place, share in shares.items()}


def _profiles(task: type[Task], trials: Trials) -> dict[Any, float]:
    names = pd.Index(["session", "trial", *task.columns], object)  # quicker to look up than text
    table = pd.DataFrame({name: trials[name] for name in names}, copy=False).set_axis(names, axis=1)
    counted = table if trials["counted"].all() else table[trials["counted"]]
    return {
        (str(curve.index.name or ""), label, str(x)): y
        for label, curve in ask(task.measure_curves, counted, table).items()
        for x, y in zip(curve.index.tolist(), curve.tolist(), strict=True)
    }


def beside(subject: Subject, twins: Iterator[Trials], profiles: bool = False) -> dict[str, Any]:
    """The statistics and curves of the mouse, and the means of its twins'."""
    task, real = subject.task, subject.columns
    shared = [name for name in real if name in ("counted", "session", "trial", "forced")]
    given = {name: real[name] for name in shared}
    measures: Any = {"statistics": lambda task, trials: task.fit_summary(trials), "curves": _curves}
    measures |= {"profiles": _profiles} if profiles else {}
    theirs: list[Any] = [
        {name: measure(task, {**twin, **given}) for name, measure in measures.items()}
        for twin in twins
    ]

    def mean(values: Sequence[float]) -> float:
        known = [value for value in values if value == value]
        return float(sum(known) / len(known)) if known else np.nan

    return {
        name: [
            (
                dict(zip(("x_label", "y_label", "x"), key, strict=True))
                if name == "profiles"
                else {"statistic": key}
            )
            | {"real": float(value), "twin": mean([own[name].get(key, np.nan) for own in theirs])}
            for key, value in measure(task, real).items()
        ]
        for name, measure in measures.items()
    }
