import logging

import pandas as pd
import pytest
from helpers import small
from matplotlib.figure import Figure
from pydantic import Field

import mousesim as ms
from mousesim.pages import sweeps


class Leaning(ms.Policy):
    lean: float = Field(0.0, ge=0)
    fade: float = Field(0.5, ge=0, le=1)
    spare: float = 1.0

    def act(self, inputs, rng):
        return 2 if inputs[0] + self.lean * self.fade > 0 else 0


MOUSE = {"policy": Leaning, "learning_rule": "NoLearning", "attention": "AlwaysEngaged"}


@pytest.fixture
def sweep(monkeypatch, caplog):
    """Gives the table, the notices and the last figure."""
    figures: list[Figure] = []
    monkeypatch.setattr(sweeps, "save_figure", lambda figure, *place: figures.append(figure))

    def run(more=None, **options):
        scenario = small(25, mouse=MOUSE | {"plant": {"bound": 3}}, **more or {})
        with caplog.at_level(logging.WARNING, "mousesim"):
            table = ms.sweep(scenario, "out", engine="python", summaries_only=True, **options)
        assert table.equals(pd.read_parquet("out/sweep.parquet"))
        return table, caplog.messages, figures[-1]

    return run


def test_a_parameter_that_another_switches_off_gets_the_reason_and_no_curve(sweep):
    table, notices, figure = sweep(grid={"policy.fade": [0.1, 0.9]})
    assert notices == ["policy.fade has no effect: policy.lean is 0."]
    assert set(table.no_effect) == {"policy.fade: policy.lean is 0"}
    assert not figure.axes and figure.get_supxlabel().replace("\n", " ") == notices[0]


def test_the_points_where_it_has_no_effect_are_told_from_the_others(sweep):
    table, notices, _ = sweep(grid={"policy.fade": [0.1, 0.9], "policy.lean": [0, 1]})
    assert notices == ["policy.fade has no effect at 2 of 4 points: policy.lean is 0."]
    assert list(table.no_effect != "") == list(table["policy.lean"] == 0)


def test_in_a_sample_only_the_idle_parameter_is_named(sweep):
    ranges = {"policy.spare": (0, 2), "sensor.noise": (0.1, 3)}
    _, notices, figure = sweep(ranges=ranges, points=3)
    assert len(notices) == 1 and notices[0].startswith("policy.spare has no effect: nothing")
    assert {ax.get_xlabel() for ax in figure.axes} == {"sensor.noise"}


def test_a_groups_own_value_and_an_intervention_are_reasons(sweep):
    cohort = [{"name": "a"}, {"name": "b", "mouse": {"sensor": {"noise": 1}}}, {"name": "c"}]
    plans = {"drug": {"groups": ["c"], "set": {"sensor.noise": 1}}}
    _, notices, _ = sweep(
        {"cohort": cohort, "interventions": plans}, grid={"sensor.noise": [0.1, 3]}
    )
    assert [notice.split(",")[0] for notice in notices] == ["In b", "In c"]
    assert "may set its own" in notices[0] and "intervention 'drug'" in notices[1]


def test_a_sweep_keeps_interventions_apart_and_shows_what_went_unanswered(sweep):
    plans = {"laser": {"fraction": 0.5, "disengage": True}}
    more = {"interventions": plans, "task": {"timeout": 0.3, "contrasts": [1]}}
    table, notices, figure = sweep(more, grid={"sensor.noise": [0.1, 3]}, mice=2)
    assert not notices and "no_effect" not in table and len(table) == 8
    assert set(table[table.intervention == "laser"].no_choice) == {1}
    assert [ax.get_ylabel() for ax in figure.axes] == ["accuracy_1", "no_choice"]
    assert all(ax.dataLim.y0 >= 0 and ax.dataLim.y1 <= 1 + 1e-9 for ax in figure.axes)
