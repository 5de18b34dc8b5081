"""Fits a grid of panels to its figure.

Matplotlib's own layouts work out every tick a dozen times, and each drawing does so again, which
is most of a figure's cost. This one does it once, and leaves plain marks and texts in their place.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.layout_engine import LayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, offset_copy

_USUAL = np.array([0.52, 0.44, 0.08, 0.38])  # margins in inches: left, bottom, right, top
_PAD = 0.045


def _add(ax: Axes, copy: Artist, model: Artist) -> None:
    ax.add_artist(copy).update_from(model)
    copy.set_clip_on(False)


def _write_ticks(ax: Axes, axis: Axis) -> Iterator[Text]:
    """Add a copy of the ticks to the panel, and give their labels."""
    low, high = sorted(axis.get_view_interval())
    slack, order = 1e-10 * (high - low), 1 if isinstance(axis, XAxis) else -1
    for places, formatter, ticks in [
        (axis.get_majorticklocs(), axis.get_major_formatter(), axis.get_major_ticks),
        (axis.get_minorticklocs(), axis.get_minor_formatter(), axis.get_minor_ticks),
    ]:
        labelled = zip(places, formatter.format_ticks([*places]), strict=True)
        if not (shown := {x: label for x, label in labelled if low - slack <= x <= high + slack}):
            continue
        model = ticks(1)[0]
        marks = Line2D(*[list(shown), [0] * len(shown)][::order])
        _add(ax, marks, model.tick1line)
        for place, label in shown.items():
            if label:
                x, y = (place, 0)[::order]
                text = Text(x=x, y=y, text=label)
                _add(ax, text, model.label1)
                yield text


def _drop_ticks(axis: Axis) -> None:
    """All but a factor such as 1e-5. That of an x axis goes a line down, below the labels."""
    blank, factor = ticker.FixedFormatter([]), axis.get_major_formatter().get_offset()
    blank.set_offset_string(f"\n{factor}" if factor and isinstance(axis, XAxis) else factor)
    axis.set_major_locator(ticker.FixedLocator([]))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(blank)


def _margins(figure: Figure, ax: Axes) -> np.ndarray:
    """Write a panel's ticks, set its labels beside them, and give the room that it all takes."""

    def beyond(*parts: Artist) -> np.ndarray:
        box = Bbox.union([ax.bbox, *(part.get_window_extent() for part in parts)])
        return np.asarray(np.abs(np.subtract(box.extents, ax.bbox.extents)) / figure.dpi)

    below, beside = (beyond(*_write_ticks(ax, axis)) for axis in (ax.xaxis, ax.yaxis))
    ax.title.set_y(1.07 if ax.yaxis.get_major_formatter().get_offset() else 1)
    left, down = beside[0] + ax.yaxis.labelpad / 72, below[1] + ax.xaxis.labelpad / 72
    ax.yaxis.set_label_coords(0, 0.5, offset_copy(ax.transAxes, figure, x=-left))
    ax.xaxis.set_label_coords(0.5, 0, offset_copy(ax.transAxes, figure, y=-down))
    labels = np.array(
        [beyond(ax.yaxis.label)[0], beyond(ax.xaxis.label)[1], 0, beyond(ax.title)[3]]
    )
    legend = beyond(*filter(None, [ax.get_legend()]))
    return np.asarray(np.max([below, beside, labels, legend], axis=0) + _PAD)


def _spans(length: float, places: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Along one side of the figure, as shares of it: each panel's start, and their one size."""
    before, after = (
        np.array([own[places == place].max(initial=0) for place in range(places.max() + 1)])
        for own in (before, after)
    )
    size = max((length - before.sum() - after.sum()) / len(before), length / len(before) / 10)
    starts = np.cumsum(before + size + after) - size - after
    return np.array([starts[places], np.full(len(places), size)]) / length


def _place(figure: Figure, margins: np.ndarray) -> None:
    spots = [ax.get_subplotspec() for ax in figure.axes]
    rows, columns = np.array([(s.rowspan.start, s.colspan.start) for s in spots if s]).T
    x, width = _spans(figure.get_figwidth(), columns, *margins.T[0::2])
    y, height = _spans(figure.get_figheight(), rows.max() - rows, *margins.T[1::2])
    for ax, *box in zip(figure.axes, x, y, width, height, strict=True):
        ax.set_position(Bbox.from_bounds(*box))


class PanelLayout(LayoutEngine):
    """For panels of one cell each. Their limits must not change afterwards."""

    _adjust_compatible = _colorbar_gridspec = False
    _done = False

    def execute(self, fig: Figure) -> None:
        if self._done:
            return
        self._done = True
        _place(fig, np.tile(_USUAL, (len(fig.axes), 1)))  # the number of ticks goes by the size
        _place(fig, np.array([_margins(fig, ax) for ax in fig.axes]))
        for ax in fig.axes:  # only now, since panels share their ticks
            _drop_ticks(ax.xaxis)
            _drop_ticks(ax.yaxis)
