"""The style that all figures share, and their files."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from mousesim.pages.fonts import quick_to_embed
from mousesim.support import files

_DPI = 200
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # text that journals and illustrators can edit
    "text.parse_math": False,  # a group may be called $5_a$
    "text.usetex": False,
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        yield


def render(figure: Figure) -> dict[str, bytes]:
    """The figure in each format. It is laid out once, which takes longer than drawing it."""
    engine, dpi, png, pdf = figure.get_layout_engine(), figure.dpi, io.BytesIO(), io.BytesIO()
    if type(figure.canvas) is FigureCanvasBase:
        FigureCanvasAgg(figure)  # so that the layout and the PNG share their measurements of text
    try:
        figure.dpi = _DPI
        if engine is not None and figure.axes:
            with contextlib.suppress(ValueError):  # as `Figure.draw` does
                engine.execute(figure)
            figure.set_layout_engine(None)  # with any engine at all, savefig draws twice
        figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
        with quick_to_embed(figure):
            figure.savefig(pdf, format="pdf", dpi=_DPI)
    finally:
        figure.dpi = dpi
        figure.set_layout_engine(engine)
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def save_figure(figure: Figure, folder: Path, name: str) -> bytes:
    """Write `name.pdf` and `name.png`, and return the PNG."""
    drawn = render(figure)
    for suffix in ("pdf", "png"):
        files.write(folder / f"{name}.{suffix}", drawn[suffix])
    return drawn["png"]
