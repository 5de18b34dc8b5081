"""Draws curves that are known only by the labels of their axes."""

import functools
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.pages import panels
from mousesim.pages.drawing import band, labelled, plain_ticks, trace, well_sampled
from mousesim.pages.panels import Drawn, Plot
from mousesim.stats.measures import Curve, Findings
from mousesim.stats.scales import Limits


def average(groups: Sequence[Findings], limits: Mapping[str, Limits] | None = None) -> None:
    """Give each group the means of its mice's curves. `limits` go by the label of the y axis."""
    for group in groups:
        for key in (key for key in group.mice if isinstance(key, Curve)):
            group.average(key, key, "y", ["x"], (limits or {}).get(key.y) or group.limits(key.y))


def _by_category(key: Curve, levels: pd.Index, groups: Drawn, ax: Axes) -> None:
    for i, (group, look) in enumerate(groups):
        table, aside = well_sampled(group.tables[key]), 0.4 * ((i + 0.5) / len(groups) - 0.5)
        style = {"marker": look.marker, "markerfacecolor": "white" if look.beside else look.colour}
        x = levels.get_indexer(table.x) + aside
        band(ax, x, table, look.colour, look.label, 1, True, linestyle="", **style)
    slant: Any = {"rotation": 40, "ha": "right"} if sum(len(str(x)) for x in levels) > 30 else {}
    ax.set_xticks(range(len(levels)), map(str, levels), **slant)
    ax.set_xlim(-0.5, len(levels) - 0.5)


def draw(key: Curve, groups: Drawn, ax: Axes) -> None:
    labelled(ax, key.x, textwrap.fill(key.y, 32))
    levels = pd.Index(pd.concat(group.mice[key].x for group, _ in groups).unique())
    if levels.dtype.kind not in "iuf":
        return _by_category(key, levels, groups, ax)
    levels = levels.sort_values()
    for group, look in groups:
        trace(ax, well_sampled(group.tables[key]), "x", look, markersize=3 * (len(levels) < 15))
    if len(levels) > 3 and levels[0] > 0 and np.ptp(np.diff(np.log(levels))) < 0.01:
        ax.set_xscale("log")
        plain_ticks(ax.xaxis, 1, 3)
    if len(levels) < 6:
        ax.set_xticks(levels, [f"{level:.4g}" for level in levels])
    elif ax.get_xscale() == "linear":
        ax.locator_params("x", nbins=6, integer=bool((levels % 1 == 0).all()))


def plots(groups: Sequence[Findings]) -> list[Plot]:
    """One for each curve that any group has, with a name such as `correct_by_delay`."""
    found: dict[str, Plot] = {}
    for key in dict.fromkeys(k for group in groups for k in group.tables if isinstance(k, Curve)):
        y, x = (re.sub(r" ?\(.*?\)", "", label) for label in key)
        title = f"{y[:1].upper()}{y[1:]}" + f" by {x.lower()}" * bool(x)
        name = re.sub(r"\W+", "_", title.lower()).strip("_")
        name += f"_{len(found)}" * (name in found)
        found[name] = Plot(name, title, key, functools.partial(draw, key))
    return list(found.values())


def figures(
    shown: Sequence[Plot], groups: Sequence[Findings]
) -> Iterator[tuple[str, Figure | None]]:
    """A figure for each x axis, with its label."""
    for x in dict.fromkeys(plot.table.x for plot in shown):
        yield x, panels.draw([plot for plot in shown if plot.table.x == x], groups)
