"""How a run's mice change over their lives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mousesim.components.task import Task
from mousesim.pages import tables
from mousesim.pages.drawing import SERIES, band, labelled
from mousesim.pages.panels import MAX_PANELS, grid
from mousesim.runs.folder import Run
from mousesim.stats import measures
from mousesim.stats.conditions import with_intervention
from mousesim.stats.scales import Limits, describe, extremes_of, limits_given
from mousesim.stats.trials import MOUSE, across_mice


class Source(NamedTuple):
    """A run, the class that measures it, and what follows the names of its groups."""

    run: Run
    task: type[Task]
    suffix: str


def progress(
    sources: Sequence[Source], columns: Sequence[str], bins: int
) -> tuple[tables.Table, Figure, str]:
    """The measures by phase and intervention; and the columns' learning curves, with a caption."""
    phases, curves, width, extremes = [], [], 0, dict[str, Limits]()
    for run, task, suffix in sources:
        for trials in run.by_mouse():
            extremes = extremes_of(trials, extremes)
            trials = trials.assign(group=trials.group + suffix)
            phases.append(measures.by_phase(task, trials))
            width = width or -(-len(trials) // bins)
            middles = pd.Series(np.arange(len(trials)) // width * width + width / 2, name="trial")
            binned = trials.groupby([*with_intervention(trials, *MOUSE), middles])
            curves.append(
                binned[[name for name in extremes if name in trials]].mean().reset_index()
            )
    (run, task, _), mice, curve = sources[0], pd.concat(phases), pd.concat(curves)
    groups = list(mice.group.unique()[:MAX_PANELS])
    extremes["n_ticks"] = 1, extremes.get("n_ticks", (1, 1))[1]
    limits = limits_given(task, run.roles, extremes)
    names = columns or list(mice.drop(columns=[*measures.KEYS, "phase"]).dropna(axis=1, how="all"))
    shown = mice[mice.group.isin(groups)]
    table = tables.by_phase("By phase", tables.MEANS, task, names, shown, lambda group: limits)
    drawn = columns or [name for name in extremes if name in curve and curve[name].count()]
    figure, axes = grid(len(drawn), 3 if len(drawn) != 4 else 2, (3.2, 2.4))
    for ax, name in zip(axes, drawn, strict=True):
        measure = describe(task, name)
        labelled(ax, "Trial", measure.label)
        for i, group in enumerate(groups):
            means = across_mice(curve[curve.group == group], name, ["trial"], limits)
            colour = SERIES[i % len(SERIES)]
            band(ax, means.trial, means, colour, f" {group}", measure.scale, markersize=2)
        if name == "n_ticks":
            ax.set_ylim(bottom=0)
    if len(drawn) > 2:
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    else:
        axes[0].legend()
    return table, figure, f"All phases, in bins of {width:,} trials. {tables.MEANS}"
