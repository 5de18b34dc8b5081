"""A kind of panel, which reports, notebooks and the explorer all draw; and figures of several."""

import itertools
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mousesim.pages.arranging import PanelLayout
from mousesim.pages.drawing import DARKS, INK, SERIES, Look
from mousesim.pages.saving import Sheet, panels_of, save_figure
from mousesim.stats import conditions
from mousesim.stats.measures import Findings

MAX_PANELS = 32
_TOGETHER = 4  # groups in one panel of a report
_NAME = 80  # characters
_SIZE = 3.3, 2.35

Drawn = Sequence[tuple[Findings, Look]]


def looks(groups: Sequence[Findings]) -> list[tuple[Findings, Look]]:
    """The colour tells simulated from real, and the line the run's own groups from the others."""
    colours = itertools.cycle(SERIES), itertools.cycle(DARKS)
    marks = itertools.cycle("o^vP"), itertools.cycle("sDX")
    lines = itertools.cycle(["-", "-.", ":"]), itertools.cycle(["--", ":"])
    return [
        (g, Look("", next(colours[g.real]), next(marks[g.beside]), next(lines[g.beside]), g.beside))
        for g in groups
    ]


class Plot(NamedTuple):
    """A kind of panel: the table that it needs of each group, and how to draw them together."""

    name: str
    title: str
    table: Any
    draw: Callable[[Drawn, Axes], Any]
    parts: dict[str, str] | None = None  # the colours of a group's lines, if it has several
    alone: bool = False  # because it shows one mouse
    remark: Callable[[Findings], str] = lambda group: ""

    def _label(self, group: Findings) -> str:
        table = group.tables[self.table]
        count = int(table.mice.max()) if "mice" in table else 1
        labels = set(table.get(conditions.COLUMN, [group.intervention]))
        name = group.label if len(labels) > 1 else group.name
        if len(labels) == 1 and (label := labels.pop()) != group.intervention:
            name = conditions.title(group.label, label, [label])
        size = f"{count:,} {'real' if group.real else 'simulated'}"
        name = name if len(name) <= _NAME else f"{name[:_NAME]}…"
        return (
            f"{size} {'mouse' if count == 1 else 'mice'}" if name == "real" else f"{name} ({size})"
        )

    def show(self, groups: Drawn, ax: Axes) -> Axes:
        """Those that have its table, with a legend above."""
        having = [
            (g, look._replace(label=f" {self._label(g)}", singles=g.singles.get(self.table)))
            for g, look in groups
            if self.table in g.tables
        ]  # the space keeps in the legend a name that starts with _
        if len(having) > 2:  # any more single mice would hide the means
            having[1:] = [(group, look._replace(singles=None)) for group, look in having[1:]]
        self.draw(having, ax)
        handles, labels = ax.get_legend_handles_labels()
        if self.parts:
            own = [(g, look._replace(colour=INK)) for g, look in having]
            entries = {f"{k.label}\n {self.remark(g)}".rstrip(): _key(k) for g, k in own}
            used = (name for name in self.parts if any(name in label for label in labels))
            columns: list[dict[str, Any]] = [
                entries,
                {name: _key(Look("", self.parts[name], "")) for name in used},
            ]
        else:
            columns = [dict(zip(labels, handles, strict=True))]
        _legend(ax, columns)
        return ax

    def figure(self, groups: Sequence[Findings]) -> Figure:
        """All the groups in one panel."""
        return _laid_out([[(self, looks(groups))]])


def drawable(plots: Iterable[Plot], groups: Sequence[Findings]) -> list[Plot]:
    """Those whose table some group has."""
    return [plot for plot in plots if any(plot.table in group.tables for group in groups)]


def each(draw: Callable[..., Any], *tables: Any, **more: Any) -> Callable[[Drawn, Axes], None]:
    """For a function of one group's table and an axes. Later `tables` follow it, or are None."""

    def together(groups: Drawn, ax: Axes) -> None:
        for group, look in groups:
            first, *rest = map(group.tables.get, tables)
            draw(first, ax, *rest, look=look, **more)

    return together


def _key(look: Look) -> Line2D:
    face = "white" if look.beside else look.colour
    return Line2D([], [], color=look.colour, ls=look.line, marker=look.marker, ms=3, mfc=face)


def _legend(ax: Axes, columns: list[dict[str, Any]]) -> None:
    rows, width = max(map(len, columns)), 46 if len(columns) == 1 else 28
    blank = "", Line2D([], [], linestyle="")
    entries = [entry for own in columns for entry in [*own.items(), *[blank] * rows][:rows]]
    wrapped = ("\n".join(textwrap.fill(x, width) for x in text.split("\n")) for text, _ in entries)
    place: Any = {"loc": "lower left", "bbox_to_anchor": (0, 1.01), "borderaxespad": 0}
    spacing: Any = {"borderpad": 0, "columnspacing": 1, "handletextpad": 0.3, "labelspacing": 0.25}
    if entries:
        handles = [handle for _, handle in entries]
        legend = ax.legend(handles, wrapped, ncols=len(columns), frameon=False, **place, **spacing)
        for text in legend.get_texts():
            text.set_parse_math(False)


def _sharing(plot: Plot, groups: Drawn) -> list[Drawn]:
    """The groups of each panel. Where they are too many for one, each has its counterpart."""
    having = [pair for pair in groups if plot.table in pair[0].tables]
    own, others = ([pair for pair in having if pair[0].beside == side] for side in (False, True))
    if plot.alone or not own:
        return [[pair] for pair in having]
    if len(having) <= _TOGETHER and not plot.parts:
        return [having]

    def likeness(one: Findings, other: Findings) -> tuple[bool, bool]:
        return other.group.startswith(one.group), other.intervention == one.intervention

    panels = [
        [
            (g, look._replace(line="-")),
            *sorted(others, key=lambda o: likeness(g, o[0]), reverse=True)[:1],
        ]
        for g, look in own
    ]
    shown = {id(group) for panel in panels for group, _ in panel}
    return [*panels, *([pair] for pair in others if id(pair[0]) not in shown)]


def _laid_out(rows: list[list[tuple[Plot, Drawn]]], same_scale: bool = False) -> Figure:
    figure = Sheet(layout=PanelLayout())
    spots = figure.add_gridspec(len(rows), across := max(map(len, rows)))
    firsts: dict[str, Axes] = {}
    height = 0.0
    for i, row in enumerate(rows):
        axes = []
        for j, (plot, groups) in enumerate(row):
            kind = "" if same_scale else plot.name
            axes.append(ax := figure.add_subplot(spots[i, j], sharey=firsts.get(kind)))
            firsts.setdefault(kind, plot.show(groups, ax))
        keys = [key for ax in axes if (key := ax.get_legend())]
        lines = (sum(t.get_text().count("\n") + 1 for t in k.get_texts()) / k._ncols for k in keys)  # type: ignore[attr-defined]
        height += _SIZE[1] + 0.13 * max(lines, default=0)
    figure.set_size_inches(_SIZE[0] * across + 0.1, height)
    return figure


def draw(
    plots: Sequence[Plot], groups: Sequence[Findings], same_scale: bool = False
) -> Figure | None:
    """These kinds of panel, or None if no group has any."""
    marked = looks(groups)
    rows = [[(plot, own) for own in _sharing(plot, marked)] for plot in plots]
    if all(len(row) <= 1 for row in rows):
        rows = [[panel for row in rows for panel in row]]
    across = 2 if max(map(len, rows)) == 4 else 3
    rows = [row[i : i + across] for row in rows for i in range(0, len(row), across)]
    return _laid_out(rows, same_scale) if rows else None


def grid(count: int, across: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each of this size in inches."""
    across = max(min(count, across), 1)
    down = max(-(-count // across), 1)
    figure = Sheet(figsize=(size[0] * across + 0.2, size[1] * down + 0.2), layout="constrained")
    return figure, [figure.add_subplot(down, across, i + 1) for i in range(count)]


def with_legend(figure: Figure, across: int = 2) -> Figure:
    """One for all the panels of a `grid`."""
    found: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        found |= dict(zip(labels, handles, strict=True))
    figure.set_figheight(figure.get_figheight() + 0.15 * -(-len(found) // across))
    figure.legend(found.values(), [*found], loc="outside upper center", ncols=across, frameon=False)
    return figure


@dataclass
class Picture:
    name: str
    title: str
    caption: str
    png: bytes
    width: int  # on the page, in pixels
    panels: int


def picture(figure: Figure, folder: Path, name: str, title: str, caption: str) -> Picture:
    png = save_figure(figure, folder, name)
    return Picture(
        name, title, caption, png, round(125 * figure.get_figwidth()), len(panels_of(figure))
    )
