"""How a run's mice change over their lives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.pages import tables
from mousesim.pages.panels import MAX_PANELS
from mousesim.runs.folder import Run
from mousesim.stats import measures
from mousesim.stats.conditions import with_intervention
from mousesim.stats.measures import Curve, Findings
from mousesim.stats.scales import Limits, describe, extremes_of, limits_given
from mousesim.stats.trials import MOUSE

LIFE = "Trials so far"


class Source(NamedTuple):
    """A run and the class that measures it. One with a `suffix` is there to be compared with."""

    run: Run
    task: type[Task]
    suffix: str = ""

    def label(self, group: str) -> str:
        return self.run.label(group) + self.suffix

    def mark(self, groups: list[Findings], named: bool = True) -> list[Findings]:
        return [group.renamed(self.suffix * named, bool(self.suffix)) for group in groups]


def by_phase(sources: Sequence[Source], columns: Sequence[str]) -> tables.Table:
    """The measures, or these columns, by group, phase and intervention."""
    phases, extremes = [], dict[str, Limits]()
    for source in sources:
        for trials in source.run.by_mouse():
            extremes = extremes_of(trials, extremes)
            trials = trials.assign(group=source.label(trials.group.iloc[0]))
            phases.append(measures.by_phase(source.task, trials))
    (run, task, _), mice = sources[0], pd.concat(phases)
    extremes["n_ticks"] = 1, extremes.get("n_ticks", (1, 1))[1]
    limits = limits_given(task, run.roles, extremes)
    names = columns or list(mice.drop(columns=[*measures.KEYS, "phase"]).dropna(axis=1, how="all"))
    shown = mice[mice.group.isin(mice.group.unique()[:MAX_PANELS])]
    return tables.by_phase("By phase", tables.MEANS, task, names, shown, lambda group: limits)


def learning(source: Source, columns: Sequence[str] = (), bins: int = 20) -> list[Findings]:
    """Each group's curves of these columns, or of all numbers. The first mouse fills the bins."""
    (run, task, _), curves, width, extremes = source, [], 0, dict[str, Limits]()
    for trials in run.by_mouse():
        extremes, width = extremes_of(trials, extremes), width or -(-len(trials) // bins)
        middles = pd.Series(np.arange(len(trials)) // width * width + width / 2, name=LIFE)
        binned = trials.groupby([*with_intervention(trials, *MOUSE), middles])
        curves.append(binned[[name for name in extremes if name in trials]].mean().reset_index())
    extremes["n_ticks"] = 1, extremes.get("n_ticks", (1, 1))[1]
    groups, real = [], run.info["kind"] == "imported"
    for group, own in list(pd.concat(curves).groupby("group", sort=False))[:MAX_PANELS]:
        label, keys = run.label(group), own[with_intervention(own, *MOUSE)]
        groups.append(found := Findings(label, own.mouse.nunique(), real, group, label=label))
        for name in (name for name in columns or extremes if name in own):
            measure = describe(task, name)
            key, (low, high) = Curve(measure.label, LIFE), extremes[name]
            found.mice[key] = keys.assign(x=own[LIFE], y=measure.scale * own[name])
            found.average(key, key, "y", ["x"], (measure.scale * low, measure.scale * high))
    return source.mark(groups)
