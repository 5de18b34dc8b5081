"""The colours, axes and bands that all figures share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from mousesim.stats import conditions

# Okabe and Ito's palette, which stays distinct under colour blindness.
PAIR = ("#009E73", "#CC79A7")
INK = "#222222"
SERIES = (*PAIR, INK, "#E69F00", "#56B4E9")
SHADES = [colour for colour in SERIES if colour != INK]
_TREATED = list(zip(["--", ":", "-."] * 2, "^vDsPX", strict=True))  # lines and open markers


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
    """The mean, and its 95% interval across mice; a line for each intervention.

    With `whiskers`, for categories, the means are not joined.
    """
    style = {"marker": "o", "markersize": 3, **style}
    if conditions.COLUMN in table and table.intervention.nunique() > 1:
        places = np.unique(x)
        for i, (name, rows) in enumerate(conditions.masks(table).items()):
            own = table[["mean", "low", "high"]].set_axis(np.asarray(x))[rows].reindex(places)
            line, marker = _TREATED[(i - 1) % len(_TREATED)]
            marks = {"linestyle": line, "marker": marker, "markerfacecolor": "white"} if i else {}
            text = ", ".join(filter(None, [label, name or "no intervention"]))
            shade = SHADES[(i - 1) % len(SHADES)] if i and label is None else colour
            moved = places + 0.08 * i if whiskers else places
            band(ax, moved, own, shade, text, scale, whiskers, **style | marks)
        return
    ends = scale * table.low, scale * table.high
    if whiskers:
        ax.vlines(x, *ends, color=colour, linewidth=1)
        style["linestyle"] = ""
    else:
        ax.fill_between(x, *ends, color=colour, alpha=0.2, linewidth=0)
    ax.plot(x, scale * table["mean"], color=colour, label=label, **style)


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
    ax.axhline(level, color="#BBBBBB", linewidth=0.7, zorder=0)
