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


def _amounts_and_outcomes(trials: Checker, outcomes: list[str]) -> None:
    """Leaves `reward` only if it holds amounts, and derives the outcome if that has no column."""
    amounts, mapped = trials.pop("reward"), "reward" in trials.layout.mapping.columns
    filled = np.nan_to_num(amounts)
    only_flags = np.isin(filled, (0, 1)).all()
    ours = "n_ticks" in trials.sheet.names  # a run's own table, whose reward stays as it is
    for name in outcomes:
        won = trials.get(name, np.zeros(len(amounts))) == 1
        if not (mapped or ours or only_flags or np.ptp(filled) or won.all()):
            return  # it is the size on offer
        if name not in trials and not np.isnan(amounts).all():
            trials[name] = np.where(np.isnan(amounts), np.nan, amounts > 0)
            trials.layout.columns[name] = trials.layout.columns["reward"]
        elif not (ours or only_flags):
            trials.require("reward", ~(won & np.isnan(amounts)), "is missing on a rewarded trial")
            complaint = (
                f"is above 0 where {trials.called(name)} is false. Under the mapping's columns, "
                "say 'reward: reward' if it is what the animal got, or 'reward: null' if it is not"
            )
            trials.require("reward", won | (filled <= 0) | mapped, complaint)
    if ours or not only_flags:
        trials["reward"] = amounts if ours else filled


def fill(trials: Checker, plan: Plan, clock: Clock) -> None:
    """After this the checker has all the task's columns."""
    task, columns = plan.task, trials.layout.columns
    for name in columns.keys() & plan.outcomes - trials.layout.mapping.values.keys():
        if values.holds_amounts(trials.sheet, columns[name][0]):
            columns.setdefault("reward", columns[name])
        if columns.get("reward") == columns[name]:
            del columns[name]
    for name, need in (plan.needs | {ONSET: Need("number")}).items():
        if name in columns:
            trials[name] = _first_values(trials, name, need)
    if "reward" in trials.keys() & plan.general:
        _amounts_and_outcomes(trials, plan.outcomes)
    if "free_choice" in trials.keys() & plan.general:
        trials.setdefault("forced", trials.pop("free_choice") == 0)
    answered = np.ones(len(trials.sheet), bool)
    for name in trials.keys() & task.columns_with("choice"):
        answered = (trials[name] != 0) & (trials[name] != "") & ~pd.isna(trials[name])
    stood_for = {need.instead_of for name, need in plan.needs.items() if name in trials}
    for name, need in plan.needs.items():
        if name in plan.outcomes and need.required and name not in {*trials, *stood_for}:
            trials.refuse(f"it has no column {name}, and its reward cannot stand in for one")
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
