"""A sweep's figures: lines for one parameter, a heat map for two, and scatter plots otherwise."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.components.task import Task
from mousesim.pages.drawing import SERIES, labelled
from mousesim.pages.plotted import note
from mousesim.pages.saving import save_figure, styled
from mousesim.runs import influence
from mousesim.stats import conditions
from mousesim.stats.scales import Extremes, describe, limits_given
from mousesim.stats.trials import across_mice
from mousesim.support import layout
from mousesim.support.errors import InputError, suggest

_MAX_GROUPS = 12


def _against(ax: Axes, means: pd.DataFrame, parameter: str, joined: bool) -> None:
    for i, (group, own) in enumerate(means.groupby("group")):
        own, errors = own.sort_values(parameter), None
        if joined:
            errors = (own[["low", "high"]].T - own["mean"]).abs().fillna(0).to_numpy()
        style = "os^vD"[i // len(SERIES) % 5] + ("-" if joined else "")
        look: Any = {"color": SERIES[i % len(SERIES)], "markersize": 3, "label": f" {group}"}
        line, _, bars = ax.errorbar(own[parameter], own["mean"], errors, fmt=style, **look).lines
        line.set_label(f"_{group}")
        note(
            line,
            x=own[parameter].array,
            y=own["mean"].array,
            low=own.low.array,
            high=own.high.array,
        )
        for bar in bars:
            note(bar)
    values = means[parameter]
    if values.dtype.kind in "if" and values.min() > 0 and values.max() >= 30 * values.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    elif values.dtype.kind in "if":
        ax.locator_params("x", nbins=5)
    labelled(ax, parameter, "")


def _heat_maps(figure: Any, means: pd.DataFrame, parameters: list[str], label: str) -> None:
    groups = list(means.groupby("group"))
    axes = figure.subplots(1, len(groups), squeeze=False)[0]
    for ax, (group, own) in zip(axes, groups, strict=True):
        cells = own.pivot_table("mean", parameters[1], parameters[0], dropna=False)
        image = ax.imshow(
            cells, origin="lower", aspect="auto", vmin=means["mean"].min(), vmax=means["mean"].max()
        )
        for axis, values in [(ax.xaxis, cells.columns), (ax.yaxis, cells.index)]:
            shown = np.arange(0, len(values), -(-len(values) // 6))
            axis.set_ticks(
                shown, [f"{v:.3g}" if isinstance(v, float) else str(v) for v in values[shown]]
            )
        ax.set(xlabel=parameters[0], ylabel=parameters[1], title=group)
    figure.colorbar(image, ax=axes, label=label)


def _lines(figure: Any, means: pd.DataFrame, parameters: list[str], label: str) -> None:
    axes = figure.subplots(1, len(parameters), sharey=True, squeeze=False)[0]
    for ax, parameter in zip(axes, parameters, strict=True):
        _against(ax, means, parameter, joined=len(parameters) == 1)
    axes[0].set_ylabel(label)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=len(axes) + 1
    )


def _by_condition(table: pd.DataFrame) -> pd.DataFrame:
    """With a `group` for each intervention of each group."""
    if conditions.COLUMN not in table:
        return table
    labels = table.groupby("group").intervention.agg(set)
    pairs = zip(table.group, table.intervention, strict=True)
    names = [conditions.title(group, label, labels[group]) for group, label in pairs]
    return table.drop(columns=conditions.COLUMN).assign(group=names)


def _no_effect(table: pd.DataFrame, parameters: list[str]) -> tuple[list[str], list[str]]:
    """The parameters that have an effect somewhere, and what there is to say of the others."""
    texts = table.get(influence.COLUMN, pd.Series("", table.index)).str.split("; ").explode()
    acting, notes = [], []
    for name in parameters:
        own = texts[texts.str.startswith(f"{name}: ")]
        acting += [name] * (len(own) < len(table))
        for text, rows in own.groupby(own):
            where = " at some points or in some groups" * (len(rows) < len(table))
            notes.append(f"{name} has no effect{where}{text.removeprefix(name)}.")
    return acting, notes


def draw_sweep(
    task: type[Task],
    table: pd.DataFrame,
    parameters: list[str],
    sampled: bool,
    statistics: Sequence[str],
    out: Path,
    extremes: Extremes,
) -> None:
    """A figure in `out` for each statistic, of its mean across mice at each point.

    `extremes` are those of single trials, by column. A parameter with no effect gets no curve.
    """
    limits, table = limits_given(task, task.roles, extremes), _by_condition(table)
    left_out = "point", "group", "mouse", influence.COLUMN, *parameters
    known = [name for name in table if name not in left_out]
    table = table[table.group.isin(table.group.unique()[:_MAX_GROUPS])]
    acting, notes = _no_effect(table, parameters)
    measures = {name: describe(task, name) for name in known}
    heat = len(acting) == 2 and not sampled
    draw = _heat_maps if heat else _lines
    width = 3.2 * table.group.nunique() + 0.8 if heat else 3 * max(len(acting), 1) + 0.6
    text = "\n".join(textwrap.fill(line, round(15 * width)) for line in notes)
    for statistic in statistics:
        if statistic not in known:
            raise InputError(
                f"the sweep is saved, but has no {statistic!r} to draw; {suggest(statistic, known)}"
            )
        rows = [
            name for name in (statistic, measures[statistic].beside) if acting and name in known
        ]
        with styled():
            height = 2.9 * len(rows) + 0.15 * len(text.splitlines()) + 0.1
            figure = Figure(figsize=(width, height), layout="constrained")
            parts: Any = figure.subfigures(len(rows), squeeze=False)[:, 0] if rows else []
            for part, name in zip(parts, rows, strict=True):
                means = across_mice(table, name, ["point", *acting], limits)
                unit, ends = measures[name].unit, np.array(measures[name].limits)
                draw(part, means, acting, name + f" ({unit})" * bool(unit))
                beside = any(other.beside == name for other in measures.values())
                if beside and not heat and np.isfinite(ends).all():  # so that a little looks little
                    part.axes[0].set_ylim(ends + np.array([-0.02, 0.02]) * np.ptp(ends))
            if text:
                figure.supxlabel(text, fontsize=8)
            save_figure(figure, out, layout.figure_name(statistic))
