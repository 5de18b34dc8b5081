"""Draws curves that are known only by the labels of their axes."""

import functools
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.pages import panels
from mousesim.pages.drawing import INK, band, labelled, plain_ticks, well_sampled
from mousesim.stats.measures import Curve, Findings
from mousesim.stats.scales import Limits
from mousesim.stats.trials import across_mice


def _draw(key: Curve, levels: pd.Index, tables: dict[Any, pd.DataFrame], ax: Axes) -> None:
    table = well_sampled(tables[key])
    labelled(ax, key.x, textwrap.fill(key.y, 32))
    if levels.dtype.kind not in "iuf":
        band(ax, levels.get_indexer(table.x), table, INK, whiskers=True)
        slant: Any = (
            {"rotation": 40, "ha": "right"} if sum(len(str(x)) for x in levels) > 24 else {}
        )
        ax.set_xticks(range(len(levels)), map(str, levels), **slant)
        ax.set_xlim(-0.5, len(levels) - 0.5)
        return
    band(ax, table.x, table, INK, markersize=3 if len(levels) < 15 else 1.5)
    if len(levels) > 3 and levels[0] > 0 and np.ptp(np.diff(np.log(levels))) < 0.01:
        ax.set_xscale("log")
        plain_ticks(ax.xaxis, 1, 3)
    if len(levels) < 6:
        ax.set_xticks(levels, [f"{level:.4g}" for level in levels])


def figures(
    groups: list[Findings], limits: Callable[[str], Limits | None]
) -> Iterator[tuple[str, Figure | None]]:
    """For each x axis: a panel for each curve and group, with a line for each intervention."""
    rows: dict[str, list[panels.Row]] = {}
    for key in dict.fromkeys(k for group in groups for k in group.mice if isinstance(k, Curve)):
        having = [group for group in groups if key in group.mice]
        for group in having:
            own = limits(key.y) or group.limits(key.y)
            group.tables[key] = across_mice(group.mice[key], "y", ["x"], own)
        levels = pd.Index(pd.concat(group.tables[key].x for group in having).unique()).sort_values()
        rows.setdefault(key.x, []).append(panels.Row(key, functools.partial(_draw, key, levels)))
    return ((x, panels.draw(own, groups)) for x, own in rows.items())
