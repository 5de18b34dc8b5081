"""The figures of fits, rankings and recoveries."""

import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.fitting.comparison import by_mouse
from mousesim.fitting.variables import SPREAD
from mousesim.pages.drawing import (
    FLAGGED,
    GUIDE,
    INK,
    MODEL,
    SERIES,
    band,
    labelled,
    plain_ticks,
    well_sampled,
)
from mousesim.pages.panels import grid, with_legend
from mousesim.pages.plotted import note
from mousesim.stats.groups import compare_paired
from mousesim.stats.scales import Limits, limits_of
from mousesim.stats.trials import across_mice

_YARDSTICKS = "history-glm", "action-kernel"


def yardstick(models: Collection[str]) -> str | None:
    """The baseline that scores are shown against."""
    return next((name for name in _YARDSTICKS if name in models), None)


def short(parameter: str) -> str:
    return parameter.removeprefix("mouse.").removeprefix("mechanisms.")


def correlation(r: float) -> str:
    return f"{r:.2f}" if np.isfinite(r) else "–"


def _name(text: str, width: int = 24) -> str:
    return textwrap.fill(text, width, max_lines=2, placeholder="…")


def _log(*axes: Any) -> None:
    for axis in axes:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        plain_ticks(axis, 1, 2, 5)


def _diagonal(ax: Axes) -> None:
    ends = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    note(*ax.plot(ends, ends, color=GUIDE, linewidth=0.7, zorder=0))
    ax.set(xlim=ends, ylim=ends)


def scores(table: pd.DataFrame, order: Sequence[str], ax: Axes | None = None) -> Axes:
    """Each mouse's held-out score under each model, less its score under the yardstick."""
    wide = by_mouse(table)
    base = wide[name] if (name := yardstick(order)) else 0 * wide[order[0]]
    ax = ax or grid(1, 1, (5.8, 0.36 * len(order) + 0.6))[1][0]
    labelled(ax, f"Held-out bits a trial, above {name or 'a coin'}", "")
    ax.axvline(0, color=GUIDE, linewidth=0.7, zorder=0)
    for row, name in enumerate(order):
        jitter = np.linspace(-0.25, 0.25, len(wide) + 2)[1:-1]
        gains, y = (wide[name] - base).to_numpy(), np.full(len(wide), row)
        dots = ax.plot(gains, row + jitter, "o", color=MODEL, markersize=2, label="_Each mouse")
        note(*dots, mouse=wide.index, x=gains, y=y)
        mean = compare_paired(wide[name], base)
        ax.plot([mean.low, mean.high], [row, row], color=INK, label="_95% interval")
        ax.plot(mean.difference, row, "o", color=INK, markersize=4, label="_Mean")
    ax.set_yticks(range(len(order)), map(_name, order))
    ax.invert_yaxis()
    return ax


def agreement(panels: Mapping[str, pd.DataFrame]) -> Figure:
    """Twins against mice, from rows of `Fit.twins` by title. Times, in "(s)", get log axes."""
    panels = {title: own.dropna() for title, own in panels.items() if len(own.dropna())}
    figure, axes = grid(len(panels), 4, (2.4, 2.4))
    for ax, (title, own) in zip(axes, panels.items(), strict=True):
        dots = labelled(ax, "Mouse", "Its twins").plot(own.real, own.twin, "o", color=INK, ms=2.5)
        note(*dots, mouse=own.mouse.array, x=own.real.array, y=own.twin.array)
        ax.set_title(title)
        if title.endswith("(s)"):
            _log(ax.xaxis, ax.yaxis)
        elif title.endswith("a choice"):
            ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        _diagonal(ax)
    return figure


def each_mouse(table: pd.DataFrame, x: str, y: str) -> tuple[Figure, Iterator[Any]]:
    mice = list(table.groupby("mouse", sort=False))
    figure, axes = grid(len(mice), 6, (1.45, 1.4) if len(mice) > 3 else (2.6, 2.3))
    figure.supxlabel(x, fontsize=8)
    figure.supylabel(y, fontsize=8)
    for ax, (mouse, _) in zip(axes, mice, strict=True):
        labelled(ax, "", "").set_title(_name(mouse, 20))
        ax.tick_params(labelsize=6)
    return figure, zip(axes, (own for _, own in mice), strict=True)


def curves(table: pd.DataFrame) -> Figure:
    """From `Fit.curves`: choices against its last axis, with a line for each of the rest."""
    *series, x = table.columns.drop(["mouse", "real", "twin"])
    figure, panels = each_mouse(table, x, "Rightward choices (%)")
    lines = table.groupby(series).ngroup() if series else pd.Series(0, table.index)
    for ax, own in panels:
        for line, part in own.groupby(lines):
            colour = SERIES[line % len(SERIES)]
            label = ", ".join(f"{name} {part[name].iloc[0]:g}" for name in series)
            ax.plot(part[x], 100 * part.twin, color=colour, linewidth=0.9, label=f" {label}")
            ax.plot(part[x], 100 * part.real, "o", color=colour, markersize=2.2)
    if series:
        figure.axes[0].legend(fontsize=6)
    return figure


def profiles(table: pd.DataFrame, limits: Callable[[str], Limits] = limits_of) -> Figure:
    """From `Fit.profiles`: each curve's mean in the mice, and in their twins."""
    curves = list(table.dropna().groupby(["x_label", "y_label"], sort=False))
    figure, axes = grid(len(curves), 3, (2.9, 2.3))
    for ax, ((x, y), own) in zip(axes, curves, strict=True):
        labelled(ax, _name(x, 40), textwrap.fill(y, 30))
        levels = pd.Index(own.x.unique())
        numeric = pd.to_numeric(levels, errors="coerce").notna().all()
        own = own.assign(group="", x=own.x.astype(float) if numeric else levels.get_indexer(own.x))
        for column, colour, label, shift in [
            ("real", INK, "Mice", 0),
            ("twin", MODEL, "Twins", 0.15),
        ]:
            means = well_sampled(across_mice(own, column, ["x"], limits(y)))
            band(
                ax,
                means.x + shift * (not numeric),
                means,
                colour,
                label,
                whiskers=not numeric,
                linestyle="-" if numeric else "",
                markersize=2,
            )
        if not numeric:
            slant = 90 if len(levels) > 8 else 30 * (sum(map(len, levels)) > 30)
            ax.set_xticks(range(len(levels)), levels, rotation=slant, fontsize=6)
    return with_legend(figure)


def _intervals(ax: Axes, x: Any, own: pd.DataFrame) -> None:
    colours = np.where(own.at_bound | own.unconstrained, FLAGGED, INK)
    note(ax.vlines(x, own.low, own.high, colors=list(colours), linewidth=0.6, alpha=0.6))
    shown = {name: own[name].array for name in ("mouse", "low", "high")}
    note(
        ax.scatter(x, own.value, c=colours, s=7, zorder=3),
        x=np.asarray(x),
        y=own.value.array,
        **shown,
    )


def parameters(table: pd.DataFrame, by: str | None = None) -> Figure:
    """Each parameter in each mouse, with its interval; at each level, if it was fitted `by` one."""
    groups = list(table.groupby("parameter", sort=False))
    figure, axes = grid(len(groups), 3, (2.7, 1.8))
    for ax, (name, own) in zip(axes, groups, strict=True):
        labelled(ax, by or "Mice, in order of value", "").set_title(_name(short(name), 36))
        if not by:
            _intervals(ax, np.arange(len(own)), own.sort_values("value"))
            ax.set_xticks([])
            continue
        places, levels = pd.factorize(own.level)
        x = own.level.astype(float) if by == "session" else places
        _intervals(
            ax, x + 0.5 * (pd.factorize(own.mouse)[0] + 0.5) / own.mouse.nunique() - 0.25, own
        )
        if by != "session":
            ax.set_xticks(range(len(levels)), [_name(level, 12) for level in levels])
    return figure


def latent(table: pd.DataFrame, name: str, ax: Axes | None = None) -> Axes:
    """One column of one mouse's `Fit.latents`, with its SD if it has one."""
    ax = labelled(ax or grid(1, 1, (8, 2.2))[1][0], "Trials so far", _name(name, 30))
    x, y = np.arange(len(table)) + 1, table[name].to_numpy(float)
    sd = table[spread].to_numpy(float) if (spread := name + SPREAD) in table else np.nan * y
    note(ax.fill_between(x, y - sd, y + sd, color=MODEL, alpha=0.2, linewidth=0))
    label = f" {table.mouse.iloc[0]}" + " (± SD)" * (spread in table)
    note(*ax.plot(x, y, color=MODEL, linewidth=0.7, label=label), x=x, y=y, low=y - sd, high=y + sd)
    starts, across = x[1:][np.diff(table.session) != 0] - 0.5, ax.get_xaxis_transform()
    if len(starts):
        note(ax.vlines(starts, 0, 1, GUIDE, lw=0.6, transform=across, label="A new session"))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderpad=0)
    ax.set_xmargin(0.005)
    return ax


def recovered(table: pd.DataFrame, correlations: pd.Series) -> Figure:
    """One model's fitted values against the true ones."""
    groups = list(table.dropna(subset="value").groupby("parameter", sort=False))
    figure, axes = grid(len(groups), 3, (2.5, 2.4))
    for ax, (name, own) in zip(axes, groups, strict=True):
        labelled(ax, "True", "Fitted")
        ax.set_title(f"{_name(short(name), 36)}\nr = {correlation(correlations[name])}")
        _intervals(ax, own["true"], own.astype({"at_bound": bool, "unconstrained": bool}))
        if own.log_scale.any():
            _log(ax.xaxis, ax.yaxis)
        _diagonal(ax)
    return figure


def confusion(counts: pd.DataFrame) -> Figure:
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    figure = Figure(
        figsize=(0.9 * shares.shape[1] + 2, 0.7 * len(shares) + 1), layout="constrained"
    )
    ax = figure.subplots()
    ax.imshow(shares, cmap="Greys", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.55 else INK
        ax.text(column, row, str(counts.iat[row, column]), ha="center", va="center", color=colour)
    ax.set_xticks(range(shares.shape[1]), [_name(name, 12) for name in counts.columns])
    ax.set_yticks(range(len(shares)), map(_name, counts.index))
    ax.set(xlabel="Best on held-out sessions", ylabel="True model")
    return figure
