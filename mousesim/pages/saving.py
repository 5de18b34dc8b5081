"""The style that all figures share, and their files."""

import contextlib
import io
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from mousesim.pages.fonts import quick_to_embed
from mousesim.pages.plotted import table_of
from mousesim.support import files, layout

_DPI = 200
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # text that journals and illustrators can edit
    "svg.fonttype": "none",
    "svg.hashsalt": "mousesim",  # the same figure gives the same file
    "text.parse_math": False,  # a group may be called $5_a$
    "text.usetex": False,
}
_drawing = threading.RLock()  # Matplotlib's settings are global


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        yield


@styled()
def as_svg(figure: Figure, **options: Any) -> str:
    figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None}, **options)
    return text.getvalue()


class Sheet(Figure):
    """A figure that a notebook shows, though pyplot does not know of it."""

    def _repr_svg_(self) -> str:
        return as_svg(self)


def _alone(figure: Figure, ax: Any) -> str:
    """One panel, with its colour bar, and with the labels that it shares with the others."""
    shown, entries = [ax, *getattr(ax, "_colorbars", ())], ax.get_legend_handles_labels()
    parts = [*figure.axes, *figure.legends, *figure.texts]
    hidden = [part for part in parts if part not in shown and part.get_visible()]
    with contextlib.ExitStack() as undo:
        for part in hidden:
            part.set_visible(False)
            undo.callback(part.set_visible, True)
        for axis, shared in [
            (ax.xaxis, figure.get_supxlabel()),
            (ax.yaxis, figure.get_supylabel()),
        ]:
            if shared and not axis.get_label_text():
                axis.label.set_text(shared)
                undo.callback(axis.label.set_text, "")
        if entries[0] and not ax.get_legend():
            undo.callback(ax.legend(*entries, loc="upper left", bbox_to_anchor=(1, 1)).remove)
        box = Bbox.union([part.get_tightbbox() for part in shown])
        return as_svg(
            figure, bbox_inches=box.transformed(figure.dpi_scale_trans.inverted()).padded(0.05)
        )


def panels_of(figure: Figure) -> list[Axes]:
    return [ax for ax in figure.axes if ax.get_visible() and ax.get_label() != "<colorbar>"]


def render(figure: Figure) -> dict[str, Any]:
    """Each file, by what follows the figure's name. The layout, which is slow, is done once."""
    engine, dpi, png, pdf = figure.get_layout_engine(), figure.dpi, io.BytesIO(), io.BytesIO()
    numbered = list(enumerate(panels_of(figure), 1))
    found: dict[str, Any] = {f"-{number}.csv": table_of(ax) for number, ax in numbered}
    if type(figure.canvas) is FigureCanvasBase:
        FigureCanvasAgg(figure)  # so that the layout and the PNG share their measurements of text
    try:
        figure.dpi = _DPI
        if engine is not None and figure.axes:
            with contextlib.suppress(ValueError):  # as `Figure.draw` does
                engine.execute(figure)
            figure.set_layout_engine(None)  # with any engine at all, savefig draws twice
        figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
        found |= {f"-{number}.svg": _alone(figure, ax) for number, ax in numbered}
        with quick_to_embed(figure):
            figure.savefig(pdf, format="pdf", dpi=_DPI)
    finally:
        figure.dpi = dpi
        figure.set_layout_engine(engine)
    return found | {".png": png.getvalue(), ".pdf": pdf.getvalue()}


def save_figure(figure: Figure, folder: Path, name: str) -> bytes:
    """Write `name.pdf` and `name.png`, and each panel with its table. Returns the PNG."""
    for ending, content in (drawn := render(figure)).items():
        place = folder / layout.PANELS if ending.startswith("-") else folder
        write: Any = files.write_csv if ending.endswith(".csv") else files.write
        write(place / f"{name}{ending}", content)
    return bytes(drawn[".png"])
