"""The numbers that a panel shows, as a table."""

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import collections, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.quiver import Quiver

_ORDER = ["series", "mouse", "x", "y", "low", "high"]
_noted = weakref.WeakKeyDictionary[Artist, dict[str, Any]]()


def note(artist: Artist, **columns: Any) -> None:
    """Say what an artist stands for. Without columns it is left out, as another has its numbers."""
    _noted[artist] = columns


def _cells(values: Any, x: Any, y: Any) -> dict[str, Any]:
    """A grid, whose cells have these edges."""
    across, down = np.meshgrid(*((edges[1:] + edges[:-1]) / 2 for edges in (x, y)))
    return {"x": across.ravel(), "y": down.ravel(), "value": np.ma.filled(values, np.nan).ravel()}


def _read(artist: Any, ax: Axes) -> dict[str, Any]:
    if artist in _noted:
        return _noted[artist]
    if artist in ax.lines and artist.get_transform() is ax.transData:
        return dict(zip("xy", artist.get_xydata().T, strict=True))
    if isinstance(artist, Quiver):
        arrows: Any = artist
        return {"x": arrows.X, "y": arrows.Y, "dx": arrows.U, "dy": arrows.V}
    if isinstance(artist, collections.PathCollection):
        return dict(zip("xy", np.asarray(artist.get_offsets()).T, strict=True))
    if isinstance(artist, collections.LineCollection):
        ends = np.reshape([own for own in artist.get_segments() if len(own) == 2], (-1, 4)).T
        return {"x": ends[0], "low": ends[1], "high": ends[3]}
    if isinstance(artist, collections.QuadMesh):
        corners: Any = artist.get_coordinates()
        return _cells(artist.get_array(), corners[0, :, 0], corners[:, 0, 1])
    if artist in ax.images and (values := artist.get_array()).ndim == 2:
        (left, right, *ends), (rows, columns) = artist.get_extent(), values.shape
        first, last = ends[:: 1 if artist.origin == "lower" else -1]
        x, y = np.linspace(left, right, columns + 1), np.linspace(first, last, rows + 1)
        return _cells(values.astype(float), x, y)
    return {}


def _parts(ax: Axes) -> Iterator[tuple[Any, dict[str, Any]]]:
    for artist in [*ax.lines, *ax.collections, *ax.images]:
        yield artist, _read(artist, ax)
    for bars in (own for own in ax.containers if hasattr(own, "datavalues")):
        yield bars, {"x": [bar.get_center()[0] for bar in bars], "y": bars.datavalues}


def _with_names(values: pd.Series, axis: Any) -> pd.Series:
    """On an axis of categories, the nearest one's name."""
    places = axis.get_majorticklocs()
    if not (isinstance(axis.get_major_locator(), ticker.FixedLocator) and len(places)):
        return values
    names = axis.get_major_formatter().format_ticks(places)
    if [*places] != [*range(len(places))] or names == [str(i) for i in range(len(places))]:
        return values
    return values.round().map({i: name.replace("\n", " ") for i, name in enumerate(names)})


def table_of(ax: Axes) -> pd.DataFrame:
    """A row for each point, with x and y under the axes' labels. A single mouse's rows name it."""
    parts = []
    for artist, columns in _parts(ax):
        if columns:
            label = str(artist.get_label())
            label = "" if label.startswith(("_child", "_nolegend")) else label.removeprefix("_")
            parts.append(pd.DataFrame({"series": " ".join(label.split()), **columns}))
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["x", "y"])
    table = table[list(dict.fromkeys([*(name for name in _ORDER if name in table), *table]))]
    for name, axis in [("x", ax.xaxis), ("y", ax.yaxis)]:
        if name in table:
            table[name], label = _with_names(table[name], axis), axis.get_label_text()
            label = " ".join(label.split())
            table = table.rename(columns={name: label} if label and label not in table else {})
    return table
