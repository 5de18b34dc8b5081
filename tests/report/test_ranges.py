"""With three mice, a plain t interval leaves the range of a share. None in a report may."""

import numpy as np
import pandas as pd
import pytest
from helpers import small

import mousesim as ms
from mousesim.pages import saving
from mousesim.pages.plotted import table_of
from mousesim.pages.twins import TwinReport


@pytest.fixture
def panels(monkeypatch, undrawn):
    """The table of each panel that has intervals, by the label of its y axis."""
    found, blank = [], saving.render

    def render(figure):
        tables = [(" ".join(ax.get_ylabel().split()), table_of(ax)) for ax in figure.axes]
        found.extend((label, table) for label, table in tables if "low" in table)
        return blank(figure)

    monkeypatch.setattr(saving, "render", render)
    return found


def check(panels, least):
    ranges = {"(share)": (0, 1), "(%)": (0, 100), "(s)": (0, np.inf)}
    bounded = [
        (table, ranges[unit]) for label, table in panels for unit in ranges if label.endswith(unit)
    ]
    assert sum(table.low.notna().any() for table, _ in bounded) >= least
    for table, (low, high) in bounded:
        assert not (table.low < low).any() and not (table.high > high).any(), list(table)


def test_a_fit_of_three_foraging_mice(panels):
    short = {"protocol.test.sessions": 2, "protocol.test.trials": 200}
    real = ms.run("hattori", "real", mice=3, overrides=short)
    ms.fit("hattori", real, "fit", baselines=False).report()
    check(panels, 3)
    real.report()
    check(panels, 7)


class Counted(ms.WheelTask):
    @classmethod
    def measure_curves(cls, trials, context):
        return {"Correct (share)": trials.groupby(trials.trial % 20).correct.mean()}


def test_three_mice_on_the_wheel_with_a_curve_of_the_users(panels, monkeypatch):
    monkeypatch.setattr("mousesim.runs.tasks.load_task", lambda *_: Counted)
    scenario = small(
        task=Counted, protocol=[{"name": "test", "trials": 200, "blocks": "IBLBlocks"}]
    )
    ms.run(scenario, "run", mice=3, engine="python").report(run_plugins=True)
    assert "Correct (share)" in dict(panels)
    check(panels, 6)


def test_twins_differ_from_their_mice_by_at_most_a_whole_share():
    twins = pd.DataFrame({"statistic": "rewarded", "real": 0.0, "twin": [1, 1, 1, 1, 1, 0.5]})
    report = TwinReport(twins.assign(mouse=range(6)), pd.DataFrame({"mouse": []}), [])
    report.add_general()
    assert report.tables[0].rows[0][3].endswith(", 1.00]")
