"""Lays a figure out with a panel for each group, and saves it."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.pages.arranging import PanelLayout
from mousesim.pages.saving import save_figure
from mousesim.stats import conditions
from mousesim.stats.measures import Findings

MAX_PANELS = 32


class Row(NamedTuple):
    """One kind of panel: the table that it needs, and how to draw it."""

    table: Any
    draw: Callable[[dict[Any, Any], Axes], Any]
    own_legend: bool = False  # because it differs from group to group
    remark: Callable[[Findings], str] = lambda group: ""  # a last line of the title


@dataclass
class Picture:
    name: str
    title: str
    caption: str
    png: bytes
    width: int  # on the page, in pixels


def _title(group: Findings, row: Row) -> str:
    table = group.tables[row.table]
    count = int(table.mice.max()) if "mice" in table else 1
    labels = set(table.get(conditions.COLUMN, [group.intervention]))
    name = group.group if len(labels) > 1 else group.name
    if len(labels) == 1 and (label := labels.pop()) != group.intervention:
        name = conditions.title(group.group, label, [label])
    name = textwrap.fill(name, 30, max_lines=3, placeholder="…")
    kind = "real" if group.real else "simulated"
    size = f"{count:,} {kind} {'mouse' if count == 1 else 'mice'}"
    return "\n".join(filter(None, [name, size, row.remark(group)]))


def draw(rows: list[Row], groups: list[Findings]) -> Figure | None:
    """These kinds of panel for each group that has them, or None if no group does."""
    kinds = [kind for kind in rows if any(kind.table in group.tables for group in groups)]
    shown = [group for group in groups if any(kind.table in group.tables for kind in kinds)]
    if not shown:
        return None
    across = 5 if len(shown) == 5 else 4
    if len(shown) == 1:
        places = [(0, i) for i in range(len(kinds))]
    else:
        places = [
            (j // across * len(kinds) + i, j % across)
            for i in range(len(kinds))
            for j in range(len(shown))
        ]
    height, width = (max(place[axis] for place in places) + 1 for axis in (0, 1))
    figure = Figure(figsize=(2.7 * width + 0.2, 2.45 * height), layout=PanelLayout())
    grid, spots = figure.add_gridspec(height, width), iter(places)
    for kind in kinds:
        first, explained = None, list[Any]()
        for group, spot in zip(shown, spots, strict=False):
            if kind.table not in group.tables:
                continue
            ax = figure.add_subplot(grid[spot], sharey=first)
            kind.draw(group.tables, ax)
            ax.set_title(_title(group, kind), y=1)
            labels = ax.get_legend_handles_labels()[1]
            if labels and (kind.own_legend or labels not in explained):
                explained.append(labels)
                ax.legend(handlelength=1.4)
            first = first or ax
    return figure


def grid(count: int, across: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each of this size in inches."""
    across = max(min(count, across), 1)
    down = max(-(-count // across), 1)
    figure = Figure(figsize=(size[0] * across + 0.2, size[1] * down + 0.2), layout="constrained")
    return figure, [figure.add_subplot(down, across, i + 1) for i in range(count)]


def picture(figure: Figure, folder: Path, name: str, title: str, caption: str) -> Picture:
    png = save_figure(figure, folder, name)
    return Picture(name, title, caption, png, round(125 * figure.get_figwidth()))
