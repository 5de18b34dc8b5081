"""Lays a figure out with a panel for each group, and saves it."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.pages.saving import save_figure, styled
from mousesim.paradigms.wheel import figures
from mousesim.paradigms.wheel.measures import Measures
from mousesim.stats import conditions

MAX_PANELS = 32


class Row(NamedTuple):
    """One kind of panel: the table that it needs, and how to draw it."""

    table: str
    draw: Callable[[dict[str, Any], Axes], Any]
    own_legend: bool = False  # because it differs from group to group


def _plain(name: str) -> Row:
    return Row(name, lambda tables, ax: getattr(figures, name)(tables[name], ax))


def _moves(measure: str) -> Row:
    return Row("moves", lambda tables, ax: figures.moves(tables["moves"], ax, measure))


def _traces(level: float) -> Row:
    return Row("traces", lambda tables, ax: figures.traces(tables["traces"], ax, level))


def _errors(event: str) -> Row:
    return Row("errors", lambda tables, ax: figures.errors(tables["errors"], ax, event))


TRACES = ["traces_low", "traces_mid", "traces_high"]
ROWS = {
    **{
        name: _plain(name)
        for name in (
            "psychometric",
            "times",
            "mean_times",
            "distribution",
            "history",
            "learning",
            "unanswered",
            "units",
        )
    },
    **{measure: _moves(measure) for measure in figures.MOVES},
    **{f"traces_{name}": _traces(level) for name, level in [("low", 0), ("mid", 0.5), ("high", 1)]},
    **{f"errors_{event}": _errors(event) for event in figures.EVENTS},
    "differences": Row("units", lambda tables, ax: figures.differences(tables["units"], ax)),
    "switch": Row("switch", lambda t, ax: figures.switch(t["switch"], ax, t.get("tau")), True),
    "decoding": Row("decoding", lambda t, ax: figures.decoding(t["decoding"], ax, t.get("null"))),
}


@dataclass
class Picture:
    name: str
    title: str
    caption: str
    png: bytes
    width: int  # on the page, in pixels


def _title(group: Measures, key: str) -> str:
    table = group.tables[key]
    count = int(table.mice.max()) if "mice" in table else 1
    whole = conditions.COLUMN in table and table.intervention.nunique() > 1
    name = textwrap.fill(group.group if whole else group.name, 30, max_lines=3, placeholder="…")
    kind = "real" if group.real else "simulated"
    lines = [name, f"{count:,} {kind} {'mouse' if count == 1 else 'mice'}"]
    if key == "psychometric" and (missed := group.statistic("no_choice")) is not None:
        lines.append(f"{missed['mean']:.1%} without a choice")
    return "\n".join(lines)


def draw(rows: list[str], groups: list[Measures]) -> Figure | None:
    """The named kinds of panel for each group that has them, or None if no group does."""
    kinds = [ROWS[name] for name in rows]
    kinds = [kind for kind in kinds if any(kind.table in group.tables for group in groups)]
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
    figure = Figure(figsize=(2.7 * width + 0.2, 2.45 * height), layout="constrained")
    grid, spots = figure.add_gridspec(height, width), iter(places)
    for kind in kinds:
        first, explained = None, list[Any]()
        for group, spot in zip(shown, spots, strict=False):
            if kind.table not in group.tables:
                continue
            ax = figure.add_subplot(grid[spot], sharey=first)
            kind.draw(group.tables, ax)
            ax.set_title(_title(group, kind.table))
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


def save(
    folder: Path, name: str, title: str, caption: str, rows: list[str], groups: list[Measures]
) -> list[Picture]:
    """Write the figure as PNG and PDF. The list is empty if there was nothing to draw."""
    with styled():
        figure = draw(rows, groups)
        return [] if figure is None else [picture(figure, folder, name, title, caption)]


def picture(figure: Figure, folder: Path, name: str, title: str, caption: str) -> Picture:
    png = save_figure(figure, folder, name)
    return Picture(name, title, caption, png, round(125 * figure.get_figwidth()))
