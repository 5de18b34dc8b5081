"""Mice on the wheel beside their twins."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mousesim.pages.drawing import INK, MODEL, reference
from mousesim.pages.fit_figures import agreement, each_mouse
from mousesim.pages.panels import with_legend
from mousesim.pages.tables import Table
from mousesim.pages.twins import AGREEMENT, BESIDE, TwinReport
from mousesim.paradigms.wheel.figures import BLOCKS, contrast_axis

TOLERANCES = {"shift": 0.06, "accuracy": 0.04, "time": 0.25}


def _closeness(twins: pd.DataFrame) -> Table:
    kinds = twins.statistic.str.partition("_")[0]
    gap = (twins.twin - twins.real).abs() / np.where(kinds == "time", twins.real, 1)
    near = (gap <= kinds.map(TOLERANCES))[kinds.isin(TOLERANCES) & twins.real.notna()]
    labels = {
        "shift": f"Shift within {TOLERANCES['shift']}",
        "accuracy": f"Accuracy within {TOLERANCES['accuracy']} at each contrast",
        "time": f"Median time within {TOLERANCES['time']:.0%} at each contrast",
    }
    tests = {label: near[kinds == kind] for kind, label in labels.items()} | {"All of these": near}
    passed = {label: own.groupby(twins.mouse).all() for label, own in tests.items() if len(own)}
    rows = [[label, f"{own.sum()} of {len(own)}"] for label, own in passed.items()]
    missed = twins[twins.statistic == "no_choice"]
    shares = f"{missed.real.mean():.1%}, against {missed.twin.mean():.1%} in their twins"
    rows.append(["Trials without a choice", shares])
    note = (
        "Each mouse against the mean of its twins, on the trials that they were fitted to. "
        "Accuracy is over answered trials."
    )
    return Table("How close the twins are", note, ["", "Mice"], rows)


def _levels(twins: pd.DataFrame, kind: str) -> pd.DataFrame:
    own = twins[twins.statistic.str.startswith(kind)]
    strength = own.statistic.str.removeprefix(kind).astype(float)
    return own.assign(strength=strength).sort_values("strength")


def _choices(curves: pd.DataFrame) -> Figure:
    """Each mouse's psychometric curves as dots, and its twins' as lines."""
    figure, panels = each_mouse(curves, "Signed contrast (%)", "Rightward choices (%)")
    for ax, own in panels:
        reference(ax, 50)
        for block, part in (own[own.block != 0] if own.block.any() else own).groupby("block"):
            name, colour = BLOCKS[int(block)]
            ax.plot(
                100 * part.contrast, 100 * part.twin, color=colour, lw=0.9, label=f"{name}, twins"
            )
            ax.plot(100 * part.contrast, 100 * part.real, "o", color=colour, ms=2.2, label=name)
        contrast_axis(ax)
        ax.set(ylim=(-4, 104), xticks=[-100, 0, 25, 100])
    return with_legend(figure)


def _times(twins: pd.DataFrame) -> Figure | None:
    """Each mouse's median times as dots, and its twins' as a line."""
    if (table := twins.loc[_levels(twins, "time_").index.sort_values()]).empty:
        return None
    figure, panels = each_mouse(table, "Contrast (%)", "Median response time (s)")
    for ax, own in panels:
        own = _levels(own, "time_")
        ax.plot(100 * own.strength, own.twin, color=MODEL, linewidth=0.9, label="Its twins")
        ax.plot(100 * own.strength, own.real, "o", color=INK, markersize=2.2, label="The mouse")
        contrast_axis(ax, signed=False)
        ax.set(xlim=(-8, 125), ylim=(0, 1.15 * own[["real", "twin"]].max(axis=None)))
    return with_legend(figure)


def build(report: TwinReport) -> None:
    twins = report.twins
    report.tables.append(_closeness(twins))
    panels = {
        "Block shift": twins[twins.statistic == "shift"],
        "Accuracy at each contrast": _levels(twins, "accuracy_"),
        "Share of trials without a choice": twins[twins.statistic == "no_choice"],
        "Median time at each contrast (s)": _levels(twins, "time_"),
    }
    report.add_figure(agreement(panels), *AGREEMENT)
    twins, curves = (table[table.mouse.isin(report.shown)] for table in (twins, report.curves))
    if len(curves):
        report.add_figure(_choices(curves), "choices", "Each mouse's choices", BESIDE)
    report.add_figure(_times(twins), "times", "Each mouse's times", BESIDE)
