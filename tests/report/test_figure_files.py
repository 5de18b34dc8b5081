import re
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from mousesim.pages import panels
from mousesim.pages.saving import render, styled
from mousesim.stats.measures import Findings


def test_panels_have_matplotlibs_ticks_in_their_places_and_all_within_the_figure():
    def draw(table, ax, look):
        ax.semilogx(*table.to_numpy().T)
        ax.set_xticks([0.5, 1, 10], ["beyond", "one", "a label that is long"], rotation=40)
        ax.set(xlabel="x", ylabel="y", xlim=(1, 10))
        ax.set_xticks([], minor=True)  # some versions of Matplotlib label them

    lines = [pd.DataFrame({"x": [1, 10], "y": [0, top]}) for top in (1e-7, 4e-7)]
    groups = [Findings("g", 1, False, "g", tables={"line": line}) for line in lines]
    with styled():
        figure = panels.draw(
            [panels.Plot("", "", "line", panels.each(draw, "line"), alone=True)], groups
        )
        figure.draw_without_rendering()
    places = {"one": (0, 1), "a label that is long": (0, 10)}
    places |= {str(y): (1, y * 1e-7) for y in range(5)}
    for ax in figure.axes:
        texts = {text.get_text(): text for text in ax.texts}
        assert texts.keys() == places.keys() and ax.yaxis.offsetText.get_text() == "1e−7"
        for label, (axis, value) in places.items():
            spot = texts[label].get_transform().transform(texts[label].get_position())
            assert spot[axis] == pytest.approx(ax.transData.transform([value, value])[axis])
        boxes = [t.get_window_extent() for t in [*texts.values(), ax.title]]
        labels = [axis.label.get_window_extent() for axis in (ax.xaxis, ax.yaxis)]
        assert not any(label.count_overlaps(boxes) for label in labels)
        corners = np.concatenate([box.corners() for box in boxes + labels])
        assert figure.bbox.count_contains(corners) == len(corners)


def test_a_pdf_has_the_font_and_the_characters_that_were_asked_for():
    figure = Figure(figsize=(1, 1))
    texts = [
        figure.text(0, 0, "τ ≥ 1"),
        figure.text(0, 0, "мышь"),
        figure.text(0, 0, "b", weight="bold"),
    ]
    with styled():
        warnings.filterwarnings("error", "Glyph")
        fonts = set(re.findall(rb"/BaseFont /\w+\+([\w-]+)", render(figure)[".pdf"]))
    assert fonts == {b"DejaVuSans", b"DejaVuSans-Bold"}
    assert not any(text.get_fontproperties().get_file() for text in texts)
