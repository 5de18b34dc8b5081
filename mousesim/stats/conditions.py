"""Keeps trials under different interventions apart.

A label is a value of the column `intervention`: the names that act, joined by "+", or "".
"""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

COLUMN = "intervention"


def judged_phase(phases: Collection[str]) -> str:
    """Of a mouse's phases in order, the one named "test", or else the last."""
    return "test" if "test" in phases else list(phases)[-1]


def with_intervention(table: pd.DataFrame, *keys: str) -> list[str]:
    """The keys to group this table by, and `intervention` if it has that column."""
    return list(dict.fromkeys([*keys, *[COLUMN] * (COLUMN in table)]))


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """With "" where a label is missing, as it is once tables of several runs are joined."""
    return table.fillna({COLUMN: ""}) if COLUMN in table else table


def names(label: str) -> set[str]:
    return set(label.split("+")) - {""}


def in_order(labels: Iterable[str]) -> list[str]:
    """Each label once. The first has the fewest interventions, and so is the control."""
    return sorted(set(labels), key=lambda label: (len(names(label)), label))


def masks(trials: Any) -> dict[str, np.ndarray]:
    """The rows of each label, in order, for a table or a mapping of columns."""
    if COLUMN not in trials:
        rows = trials if isinstance(trials, pd.DataFrame) else next(iter(trials.values()))
        return {"": np.ones(len(rows), bool)}
    codes, labels = pd.factorize(trials[COLUMN])
    found = {str(label): codes == code for code, label in enumerate(labels)}
    return {label: found[label] for label in in_order(found)}


def common(labels: Collection[str]) -> set[str]:
    """The interventions that are in every one of these labels."""
    return set.intersection(*map(names, labels)) if len(labels) else set()


def counterpart(label: str, others: Collection[str]) -> str:
    """The label of another group that is treated most like this one, or else its control.

    What acts on all of that group's trials is part of what the group is, and is set aside.
    """
    ordered, always = in_order(others), common(others)
    alike = [other for other in ordered if names(other) - always <= names(label)]
    return max(alike, key=lambda other: len(names(other)), default=ordered[0])


def title(group: str, label: str, others: Collection[str]) -> str:
    """What to call a group's trials of one label, where the group has the labels `others`."""
    return f"{group}, {label or 'no intervention'}" if any(others) else group
