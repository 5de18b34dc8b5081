"""Sets common characters from a part of DejaVu Sans, which is quick to embed in a PDF.

Matplotlib reads the whole font again for each file, and that takes longer than drawing a figure.
The part holds its own licence, and is made from Matplotlib's copy by:

    fonttools subset DejaVuSans.ttf --output-file=DejaVuSans-common.ttf
        --unicodes=20-7e,b1,b2,d7,3b1-3c9,2013,2019,201c,201d,2026,2212,2264,2265
        --legacy-kern --drop-tables+=GDEF,GPOS,GSUB,MATH,FFTM
        --glyph-names --notdef-outline --name-IDs+=13,14
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

_PART = str(Path(__file__).with_name("DejaVuSans-common.ttf"))


@contextlib.contextmanager
def quick_to_embed(figure: Figure) -> Iterator[None]:
    """For a figure that has been drawn. Text in any other font or script stays as it is."""
    common, changed = {"\n", *map(chr, font_manager.get_font(_PART).get_charmap())}, []
    for text in figure.findobj(Text):
        font, characters = text.get_fontproperties(), set(text.get_text())
        suits = characters and characters <= common and text.get_visible() and not font.get_file()
        if suits and Path(font_manager.findfont(font)).name == "DejaVuSans.ttf":
            font.set_file(_PART)
            changed.append(font)
    try:
        yield
    finally:
        for font in changed:
            font.set_file(None)
