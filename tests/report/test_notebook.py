"""Results show themselves, and a panel is saved with the numbers that it shows."""

import sys
import types
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import write
from matplotlib.figure import Figure

import mousesim as ms
from mousesim import analysis
from mousesim.pages import drawing
from mousesim.pages.plotted import table_of
from mousesim.pages.saving import save_figure, styled

SHORT = {"protocol.test.sessions": 4, "protocol.test.trials": 120}


def axes():
    return Figure().subplots()


@pytest.mark.panels
def test_model_and_real_mice_share_axes_and_the_panel_saves_with_its_numbers(tmp_path):
    run = ms.run(write("keen.yaml", "extends: paper"), "keen", mice=3, overrides=SHORT)
    real = ms.import_mice(run.trials.drop(columns="group").assign(mouse=lambda t: "<" + t.mouse))
    ax = run.plot.psychometric(against=real, ax=axes())
    legend = " ".join(text.get_text() for text in ax.get_legend().get_texts())
    assert "keen (3 simulated)" in legend and "3 real mice" in legend and "paper" not in legend
    assert {line.get_color() for line in ax.lines[1:]} <= {*drawing.SIDES.values(), drawing.GUIDE}
    with styled():
        save_figure(ax.figure, tmp_path, "choices")
    table = pd.read_csv(tmp_path / "panels/choices-1.csv")
    own = table[table.series == "keen (3 simulated), Right block"]
    mice = analysis.psychometric(analysis.under_test(run.trials)).query("block == 1")
    means, singles = own[own.mouse.isna()], own.dropna(subset="mouse")
    expected = analysis.across_mice(mice, "rightward", ["contrast"])
    np.testing.assert_allclose(means.iloc[:, 3:], 100 * expected[["mean", "low", "high"]])
    np.testing.assert_allclose(singles.iloc[:, 3], 100 * mice.rightward)
    texts = "".join(ElementTree.parse(tmp_path / "panels/choices-1.svg").getroot().itertext())
    assert "Rightward choices (%)" in texts and "Left block" in texts
    assert "Block shift" in run._repr_html_() and "IBL mice" in run._repr_html_()
    assert {"distribution", "session_times"} <= {*dir(run.plot)}
    with pytest.raises(ms.InputError, match="did you mean 'psychometric'"):
        run.plot.psychometrics()


@pytest.mark.panels
def test_a_panel_is_saved_without_its_neighbours_even_from_a_subfigure(tmp_path):
    figure = Figure(layout="constrained")
    for part, name in zip(figure.subfigures(2), ["upper", "lower"], strict=True):
        drawing.labelled(part.subplots(), "x", name).bar([0, 1], [2, len(name) + 1])
    with styled():
        save_figure(figure, tmp_path, "two")
    svg = (tmp_path / "panels/two-2.svg").read_text()
    assert ">lower<" in svg and ">upper<" not in svg
    assert pd.read_csv(tmp_path / "panels/two-2.csv").lower.tolist() == [2, 6]


def test_the_psychometric_line_is_the_curve_that_made_the_means():
    from mousesim.report import figures

    contrast = np.array([-1, -0.25, -0.12, -0.06, 0, 0.06, 0.12, 0.25, 1])
    means = analysis.erf_curve(contrast, *(planted := (0.05, 0.2, 0.1, 0.05)))
    table = pd.DataFrame({"block": 0, "contrast": contrast, "mean": means, "mice": 9})
    x, y = figures.psychometric(table.assign(low=0, high=1), axes()).lines[-1].get_data()
    assert len(x) > 50
    np.testing.assert_allclose(y / 100, analysis.erf_curve(x / 100, *planted), atol=1e-4)


def test_the_course_of_a_session_is_by_trial_number_across_sessions():
    trial = np.tile(np.arange(100) + 1, 2)
    trials = pd.DataFrame({"group": "g", "mouse": "m", "session": np.repeat([1, 2], 100)})
    trials = trials.assign(trial=trial, p_right=0.5, contrast=1.0, choice=1 * (trial % 10 != 0))
    course = analysis.session_course(trials.assign(correct=trial <= 75, response_time=trial / 10))
    expected = [[25, 1, 2.5, 0.1], [75, 23 / 45, 7.5, 0.1]]
    np.testing.assert_allclose(course[["trial", "accuracy", "median", "no_choice"]], expected)


@pytest.mark.slow
def test_a_ranking_and_a_fit_show_themselves_under_one_progress_bar(monkeypatch, undrawn):
    real = ms.run("q-learning", "real", mice=2, overrides=SHORT | {"name": "<i>"})
    bars = []

    def display(content, **options):
        bars.append([content["text/plain"]])
        return types.SimpleNamespace(update=lambda new, raw: bars[-1].append(new["text/plain"]))

    shell = types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(kernel=1))
    with monkeypatch.context() as notebook:
        notebook.setitem(sys.modules, "IPython", shell)
        notebook.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
        ranking = ms.rank(["q-learning", "wsls"], real, "ranking", baselines=False)
    assert [bar[-1] for bar in bars] == ["4 of 4 fits"]
    assert "Verdict" in ranking._repr_html_() and "&lt;i&gt;" in real._repr_html_()
    assert set(table_of(ranking.plot.scores(axes())).y) >= {"q-learning", "wsls"}
    fit, mouse = ranking.fits[0], real.mice.mouse[1]
    assert "Parameters" in fit._repr_html_() and "<svg" in fit.plot.profiles()._repr_svg_()
    name = fit.latents.columns[-1]
    line = fit.plot.latents(name, mouse, 2, axes()).lines[0]
    assert (
        line.get_ydata().tolist()
        == fit.latents.query("mouse == @mouse & session == 2")[name].tolist()
    )
    assert "sandbox srcdoc" in ranking.report()._repr_html_() and fit.report().page.exists()
