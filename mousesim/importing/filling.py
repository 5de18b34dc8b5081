"""Fills a checker with the columns that its task needs, and has the task check them."""

import numpy as np
import pandas as pd

from mousesim.components.needs import Need
from mousesim.importing import values
from mousesim.importing.checking import Checker
from mousesim.importing.mapping import ONSET
from mousesim.importing.plan import Plan
from mousesim.importing.times import Clock
from mousesim.runs.tasks import ask


def _first_values(trials: Checker, name: str, need: Need) -> np.ndarray:
    """From the first of a name's columns that has one, trial by trial."""
    sheet, layout = trials.sheet, trials.layout
    first, *others = layout.columns[name]
    found = values.read(sheet, first, name, need, layout.mapping, trials.mice)
    for column in others if found.dtype.kind == "f" else ():
        other = values.read(sheet, column, name, need, layout.mapping, trials.mice)
        text = f"trials have no {sheet.names[first]}, so {sheet.names[column]} stands in"
        trials.note(text, np.isnan(found) & ~np.isnan(other))
        found = np.where(np.isnan(found), other, found)
    usual = layout.format.columns.get(name, ())[:1] if layout.format else ()
    if usual and name not in layout.mapping.columns and sheet.find(usual[0]) is None:
        trials.note(f"there is no {usual[0]}, so {sheet.names[first]} stands in")
    return found


def fill(trials: Checker, plan: Plan, clock: Clock) -> None:
    """After this the checker has all the task's columns."""
    task, columns = plan.task, trials.layout.columns
    for name, need in (plan.needs | {ONSET: Need("number")}).items():
        if name in columns:
            trials[name] = _first_values(trials, name, need)
    answered = np.ones(len(trials.sheet), bool)
    for name in trials.keys() & task.columns_with("choice"):
        answered = (trials[name] != 0) & (trials[name] != "") & ~pd.isna(trials[name])
    for name, need in plan.needs.items():
        if name not in trials or trials[name].dtype.kind != "f":
            continue
        empty = np.isnan(trials[name])
        if task.roles.get(name) == "outcome" and need.kind == "flag":
            trials.require(name, ~empty | ~answered, "is missing, though a choice was made")
            trials[name], empty = trials[name] == 1, empty & False
        elif need.kind == "time":
            trials[name] = clock.seconds(trials, name, answered)
        elif need.required:
            trials.require(name, ~empty, "is missing")
        if need.kind in ("whole", "flag") and not empty.any():
            trials[name] = trials[name].astype(int if need.kind == "whole" else bool)
    ask(task.check_trials, trials)
    for name in (name for name in task.columns if name not in trials):
        trials[name] = np.full(len(answered), np.nan)
        trials.note(f"there is no column for {name}")
