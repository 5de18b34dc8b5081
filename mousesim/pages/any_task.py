"""What can be shown of any task, and the report on one that has none of its own."""

from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.analysis import across_mice
from mousesim.pages.drawing import SERIES, band, labelled
from mousesim.pages.page import Written, listings, write_report_page
from mousesim.pages.panels import MAX_PANELS, Picture, grid, picture
from mousesim.pages.saving import styled
from mousesim.pages.tables import Table, estimate
from mousesim.runs.folder import Run
from mousesim.stats import conditions
from mousesim.stats.conditions import with_intervention
from mousesim.support import layout

_POINTS = 50


def progress(run: Run, out: Path, tick: str = "Ticks") -> tuple[Table, Picture]:
    """Mean reward and trial length by phase and intervention, and their learning curves."""
    measures = {"n_ticks": f"{tick} a trial", "reward": "Reward a trial"}
    phases, curves, width, longest = [], [], 0, 1
    least, most = np.inf, -np.inf
    for trials in run.by_mouse():
        who = with_intervention(trials, "group", "mouse")
        least, most = np.fmin(least, trials.reward.min()), np.fmax(most, trials.reward.max())
        longest = max(longest, trials.n_ticks.max())
        phases.append(trials.groupby([*who, "phase"], sort=False)[list(measures)].mean())
        width = width or -(-len(trials) // _POINTS)
        middles = pd.Series(np.arange(len(trials)) // width * width + width / 2, name="trial")
        curves.append(trials.groupby([*who, middles])[list(measures)].mean())
    mice, curve = pd.concat(phases).reset_index(), pd.concat(curves).reset_index()
    groups = list(mice.group.unique()[:MAX_PANELS])
    limits = {"n_ticks": (1, longest), "reward": (least, most)}  # of any one trial
    treated = conditions.COLUMN in mice
    rows = [
        [
            group,
            phase,
            *[label or "none"] * treated,
            *(estimate(across_mice(own[among], x, (), limits[x]).iloc[0]) for x in measures),
            str(among.sum()),
        ]
        for (group, phase), own in mice[mice.group.isin(groups)].groupby(
            ["group", "phase"], sort=False
        )
        for label, among in conditions.masks(own).items()
    ]
    note = "Means across mice, with 95% intervals."
    header = ["Group", "Phase", *["Intervention"] * treated, *measures.values(), "Mice"]
    table = Table("By phase", note, header, rows)
    figure, axes = grid(2, 2, (3.2, 2.4))
    for ax, (name, label) in zip(axes, measures.items(), strict=True):
        labelled(ax, "Trial", label)
        for i, group in enumerate(groups):
            means = across_mice(curve[curve.group == group], name, ["trial"], limits[name])
            band(ax, means.trial, means, SERIES[i % len(SERIES)], f" {group}", markersize=2)
    axes[0].set_ylim(bottom=0)
    axes[0].legend()
    caption = f"All phases, in bins of {width:,} trials. {note}"
    return table, picture(figure, out, "learning", "Learning", caption)


@styled()
def report_any_task(run: Run) -> Written:
    out = run.path / layout.REPORT
    table, drawn = progress(run, out)
    return write_report_page(out, run.info["name"], [], [table], [drawn], [], listings(run))
