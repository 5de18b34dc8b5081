"""The colours, axes and bands that all figures share."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection

from mousesim.pages.plotted import note
from mousesim.stats import conditions

# Okabe and Ito's palette, which stays distinct under colour blindness, and two of Paul Tol's.
SERIES = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933")
"""For simulated groups, in order."""

DARKS = ("#222222", "#888888", "#8C510A")
"""For real mice, and for what belongs to no group."""

MODEL, FLAGGED, INK, GUIDE = SERIES[0], SERIES[1], DARKS[0], "#BBBBBB"
SIDES = {-1: "#D55E00", 0: "#777777", 1: "#0072B2"}
"""Left, neither and right, which mean nothing else."""

MAX_SINGLES = 30
_TREATED = list(zip(["--", ":", "-."] * 2, "^vDsPX", strict=True))  # lines and open markers


class Look(NamedTuple):
    """How one group is drawn. `singles` has a `value` for each mouse at the keys of its table."""

    label: str = ""
    colour: str = INK
    marker: str = "o"
    line: str = "-"
    beside: bool = False  # it is there to be compared with, and has open markers and whiskers
    singles: pd.DataFrame | None = None


PLAIN = Look()
LEFT, RIGHT = Look("Left", SIDES[-1]), Look("Right", SIDES[1])


def labelled(ax: Axes | None, x: str, y: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def band(
    ax: Axes,
    x: Any,
    table: pd.DataFrame,
    colour: str,
    label: str | None = None,
    scale: float = 1,
    whiskers: bool = False,
    **style: Any,
) -> None:
    """The mean, and its 95% interval across mice; a line for each intervention."""
    style = {"marker": "o", "markersize": 3, **style}
    if conditions.COLUMN in table and table.intervention.nunique() > 1:
        places = np.unique(x)
        for i, (name, rows) in enumerate(conditions.masks(table).items()):
            own = table[["mean", "low", "high"]].set_axis(np.asarray(x))[rows].reindex(places)
            line, marker = _TREATED[(i - 1) % len(_TREATED)]
            marks = {"marker": marker, "markerfacecolor": "white"} if i else {}
            marks |= {"linestyle": line} if i and style.get("linestyle") != "" else {}
            text = ", ".join(filter(None, [label, name or "no intervention"]))
            moved = places + 0.08 * i if style.get("linestyle") == "" and whiskers else places
            band(ax, moved, own, colour, text, scale, whiskers, **style | marks)
        return
    x = np.asarray(x)
    mean, low, high = (scale * table[name].to_numpy(float) for name in ("mean", "low", "high"))
    if whiskers:
        note(ax.vlines(x, low, high, color=colour, linewidth=0.8))
    else:
        note(ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0))
    note(*ax.plot(x, mean, color=colour, label=label, **style), x=x, y=mean, low=low, high=high)


def _single_mice(ax: Axes, mice: pd.DataFrame, x: np.ndarray, y: np.ndarray, **look: Any) -> None:
    codes, names = pd.factorize(mice["mouse"])
    rows = np.lexsort((x, codes))
    rows = rows[(codes[rows] < MAX_SINGLES) & ~np.isnan(y[rows])]
    points, starts = np.column_stack([x, y])[rows], np.flatnonzero(np.diff(codes[rows])) + 1
    alpha = 0.3 if len(names) < 8 else 0.16
    lines = LineCollection(np.split(points, starts), linewidth=0.4, alpha=alpha, zorder=0.5, **look)
    ax.add_collection(lines, autolim=False)
    note(lines, mouse=np.asarray(names)[codes[rows]], x=x[rows], y=y[rows])


def trace(
    ax: Axes,
    table: pd.DataFrame,
    x: str,
    look: Look,
    scale: float = 1,
    stretch: float = 1,
    part: tuple[str, str] | None = None,
    **style: Any,
) -> None:
    """A group's means against the column `x`, over its single mice.

    `scale` and `stretch` multiply y and x. `part` is the name and the colour of one of its lines.
    """
    name, colour = part or ("", look.colour)
    label = ", ".join(filter(None, [look.label, name]))
    if look.singles is not None and look.singles.mouse.nunique() > 1:
        control = table[next(iter(conditions.masks(table).values()), slice(0))]
        mice = look.singles.merge(control[look.singles.columns.drop(["mouse", "value"])])
        xs, ys = stretch * mice[x].to_numpy(float), scale * mice["value"].to_numpy(float)
        _single_mice(ax, mice, xs, ys, color=colour, label=f"_{label}")
    style = {"marker": look.marker, "linestyle": look.line, **style}
    if look.beside:
        style |= {"markerfacecolor": "white", "markeredgewidth": 0.8, "linewidth": 0.9}
    whiskers = style.pop("whiskers", look.beside and len(table) < 15 and bool(style["marker"]))
    band(ax, stretch * table[x], table, colour, label or None, scale, whiskers, **style)


def well_sampled(table: pd.DataFrame) -> pd.DataFrame:
    """Without the conditions that few of the mice met, which would make the line jump."""
    alike = table.get(conditions.COLUMN, np.zeros(len(table)))
    return table[table.mice >= table.mice.groupby(alike).transform("max") / 2]


def plain_ticks(axis: Axis, *multiples: float) -> None:
    """On a logarithmic axis: ordinary numbers, at these multiples of the powers of ten."""
    axis.set_major_locator(ticker.LogLocator(subs=multiples))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def reference(ax: Axes, level: float) -> None:
    ax.axhline(level, color=GUIDE, linewidth=0.7, zorder=0)
