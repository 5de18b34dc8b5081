"""Choosing the wheel's trials, marking their blocks, and going through them mouse by mouse."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.statistics import Columns
from mousesim.stats import conditions
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE, SESSION

Analysis = Callable[[Columns, np.ndarray], Columns]
"""From one mouse's columns and the rows that count, to the columns of a result."""


def _marks(p_right: np.ndarray, contrast: np.ndarray) -> dict[str, np.ndarray]:
    signed = contrast.round(6) + 0.0
    return {"block": statistics.block_sides(p_right), "contrast": signed, "strength": abs(signed)}


def annotate(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials in order, with `block` (its side) and `strength` (the unsigned contrast)."""
    ordered = trials.sort_values([*SESSION, "trial"], kind="stable", ignore_index=True)
    marks = _marks(ordered.p_right.to_numpy(), ordered.contrast.to_numpy())
    return conditions.labelled(ordered).assign(**marks)


class Mice:
    """The columns that `annotate` gives, as each mouse's arrays.

    Sessions and interventions are numbered in order, so the control's number is the lowest.
    """

    def __init__(self, trials: pd.DataFrame) -> None:
        (group, groups), (mouse, names), (session, _) = (
            pd.factorize(trials[key].values, sort=True) for key in SESSION
        )
        columns = {name: trials[name].to_numpy() for name in statistics.NEEDED if name in trials}
        columns |= {"session": session, **_marks(columns["p_right"], columns["contrast"])}
        masks = conditions.masks(conditions.labelled(trials))
        self._labels, columns[conditions.COLUMN] = list(masks), np.zeros(len(trials), int)
        for number, among in enumerate(masks.values()):
            columns[conditions.COLUMN][among] = number
        order = np.lexsort((columns["trial"], session, mouse, group))
        order = order[((group >= 0) & (mouse >= 0))[order]]
        starts = np.flatnonzero(np.diff((group * len(names) + mouse)[order], prepend=-1))
        self._keys = with_intervention(trials, *MOUSE)
        self._who = groups.take(group[order[starts]]), names.take(mouse[order[starts]])
        self._none = {name: values[:0] for name, values in columns.items()}
        self.columns: dict[tuple[str, str], Columns] = {
            who: {name: values[rows] for name, values in columns.items()}
            for who, rows in zip(
                zip(*self._who, strict=True), np.split(order, starts)[1:], strict=True
            )
        }

    def _masks(self, columns: Columns) -> dict[str, np.ndarray]:
        found = {label: columns[conditions.COLUMN] == i for i, label in enumerate(self._labels)}
        return {label: among for label, among in found.items() if among.any()}

    def each_condition(self) -> Iterator[tuple[dict[str, str], Columns, np.ndarray]]:
        """For each mouse and intervention: those keys, the mouse's columns, and the rows meant."""
        for who, columns in self.columns.items():
            for label, among in self._masks(columns).items():
                yield dict(zip(self._keys, (*who, label), strict=False)), columns, among

    def table(self, analysis: Analysis) -> pd.DataFrame:
        """Its results for each mouse and intervention, beside those keys and sorted by them."""
        parts, mice, labels = [], list[int](), list[str]()
        for mouse, columns in enumerate(self.columns.values()):
            for label, among in sorted(self._masks(columns).items()):
                parts.append(found := analysis(columns, among))
                size = len(next(iter(found.values())))
                mice += [mouse] * size
                labels += [label] * size
        parts = parts or [analysis(self._none, np.zeros(0, bool))]
        keys = *(own.take(np.array(mice, int)) for own in self._who), np.array(labels, str)
        values = {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}
        return pd.DataFrame(dict(zip(self._keys, keys, strict=False)) | values, copy=False)


def under_test(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that a report judges each mouse by.

    These are its phase named "test", or else its last phase; and, if some sessions of that phase
    have blocks of both sides, those sessions alone.
    """
    kept = [
        statistics.block_sessions(own[own.phase == conditions.judged_phase(own.phase.unique())])
        for _, own in annotate(trials).groupby(MOUSE)
    ]
    return pd.concat(kept) if kept else annotate(trials)
