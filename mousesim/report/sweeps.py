"""A sweep's figures: lines for one parameter, a heat map for two, and scatter plots otherwise."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.analysis.trials import across_mice
from mousesim.errors import InputError, suggest
from mousesim.report.figures import SERIES
from mousesim.report.saving import save_figure, styled

_MAX_GROUPS = 12


def _label(statistic: str) -> str:
    units = {"time": " (s)", "group": " (trials)"}.get(statistic.partition("_")[0], "")
    return statistic + units


def _against(ax: Axes, means: pd.DataFrame, parameter: str, joined: bool) -> None:
    for i, (group, own) in enumerate(means.groupby("group")):
        own, errors = own.sort_values(parameter), None
        if joined:
            errors = (own.high - own["mean"]).fillna(0)
        style = "os^vD"[i // len(SERIES) % 5] + ("-" if joined else "")
        ax.errorbar(
            own[parameter],
            own["mean"],
            errors,
            fmt=style,
            markersize=3,
            color=SERIES[i % len(SERIES)],
            label=f" {group}",
        )
    values = means[parameter]
    if values.dtype.kind in "if" and values.min() > 0 and values.max() >= 30 * values.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.set_xlabel(parameter)
    ax.spines[["top", "right"]].set_visible(False)


def _heat_maps(means: pd.DataFrame, parameters: list[str], statistic: str) -> Figure:
    groups = list(means.groupby("group"))
    figure = Figure(figsize=(3.2 * len(groups) + 0.8, 3), layout="constrained")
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
    figure.colorbar(image, ax=axes, label=_label(statistic))
    return figure


def draw_sweep(
    table: pd.DataFrame, parameters: list[str], sampled: bool, statistics: Sequence[str], out: Path
) -> None:
    """A figure in `out` for each statistic, of its mean across mice at each point."""
    known = [name for name in table if name not in ("point", "group", "mouse", *parameters)]
    table = table[table.group.isin(table.group.unique()[:_MAX_GROUPS])]
    for statistic in statistics:
        if statistic not in known:
            raise InputError(
                f"the sweep is saved, but has no {statistic!r} to draw; {suggest(statistic, known)}"
            )
        means = across_mice(table, statistic, ["point", *parameters])
        with styled():
            if len(parameters) == 2 and not sampled:
                figure = _heat_maps(means, parameters, statistic)
            else:
                figure = Figure(figsize=(3 * len(parameters) + 0.4, 2.6), layout="constrained")
                axes = figure.subplots(1, len(parameters), sharey=True, squeeze=False)[0]
                for ax, parameter in zip(axes, parameters, strict=True):
                    _against(ax, means, parameter, joined=len(parameters) == 1)
                axes[0].set_ylabel(_label(statistic))
                figure.legend(
                    *axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3
                )
            save_figure(figure, out, re.sub(r"[^\w.-]", "_", statistic))
