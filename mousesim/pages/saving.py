"""The style that all figures share, and their files."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mousesim.support import files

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


def save_figure(figure: Figure, folder: Path, name: str) -> bytes:
    """Write `name.pdf` and `name.png`, and return the PNG."""
    for suffix in ("pdf", "png"):
        figure.savefig(buffer := io.BytesIO(), format=suffix, dpi=200)
        files.write(folder / f"{name}.{suffix}", buffer.getvalue())
    return buffer.getvalue()
