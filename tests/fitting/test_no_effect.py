from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, write

import mousesim as ms

PLUGIN = """
from pydantic import Field
from mousesim import Policy, State

class Pupil(Policy):
    pace: float = Field(0.02, ge=0, le=1)
    lean: float = 0.0
    fade: float = 0.5
    skill: float = State(0.0)
    age: int = State(0)

    def act(self, inputs, rng):
        seen = inputs[0] if rng.random() < self.skill else rng.normal()
        return 2 if seen + self.lean * self.fade > 0 else 0

    def end_trial(self, outcome, rng):
        self.age += 1
        self.skill += (1 - self.skill) * self.pace * (1.0 if self.age <= 200 else 0.001)
"""
PUPIL = """
plugins: [pupil.py]
fit: {shared_training: 1}
protocol:
  - {name: training, sessions: 1, trials: 200, blocks: IBLBlocks}
  - {name: test, sessions: 2, trials: 900, blocks: IBLBlocks}
mouse:
  attention: AlwaysEngaged
  learning_rule: NoLearning
  sensor: {noise: {value: 0.3, free: [0.1, 2]}}
  plant: {bound: 4}
  policy: {type: Pupil, pace: {free: [0.0002, 0.05]}, fade: {free: [0, 4]}}
"""
SLOW = {"policy.pace": 0.005}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pupils")
    write(folder / "pupil.py", PLUGIN)
    ms.run(write(folder / "pupil.yaml", PUPIL), folder / "data", overrides=SLOW, mice=2, seed=5)
    return folder


def test_a_parameter_without_effect_gets_a_reason_and_one_of_training_an_estimate(
    lab, capsys, undrawn
):
    options = "--data", lab / "data", "--effort", 0.2
    status, summary, notes = cli(capsys, "fit", lab / "pupil.yaml", *options, "--out", "fit")
    table = pd.read_csv("fit/parameters.csv").set_index("parameter").fillna({"no_effect": ""})
    assert status == 0 and list(table.no_effect["mouse.policy.fade"]) == ["policy.lean is 0"] * 2
    pace = table.loc["mouse.policy.pace"]  # which does nothing after the training
    assert np.allclose(pace.value, 0.005, rtol=0.25) and not pace.unconstrained.any()
    assert list(table[["value", "low", "high"]].isna().all(axis=1)) == list(table.no_effect != "")
    assert table.value["mouse.sensor.noise"].notna().all()
    page = Path("fit/report/report.html").read_text("utf-8")
    assert all("policy.lean is 0" in text for text in (summary, notes, page))
    assert "nan" not in summary.split() and "Trials without a choice" in summary
    twin = ms.Mouse(scenario="fit/fitted.yaml")
    assert (twin.policy.pace, twin.policy.fade) == (pytest.approx(pace.value.iloc[0]), 0.5)
    assert twin.policy.skill == pytest.approx(1 - (1 - twin.policy.pace) ** 200)

    status, summary, _ = cli(capsys, "rank", "fit", "--data", lab / "data", "--out", "rank")
    assert status == 0 and "policy.lean is 0" in summary and "It takes 6 mice" in summary
    ranking = pd.read_csv("rank/ranking.csv")[1:]
    assert (ranking.p_adjusted >= 0.5).all() and ranking.low.isna().all()


@pytest.mark.slow
def test_recovery_says_what_cannot_be_recovered(lab, capsys, undrawn):
    options = "--mice", 3, "--trials", 800, "--effort", 0.2, "--out", "out"
    status, summary, _ = cli(capsys, "recover", lab / "pupil.yaml", *options)
    assert status == 0 and "policy.lean is 0" in summary and "nan" not in summary
    table = pd.read_csv("out/recovery.csv")
    assert list(table.value[table.parameter == "mouse.policy.fade"].isna()) == [True] * 3


@pytest.mark.parametrize("known", [False, True])
def test_laser_trials_are_history_and_no_part_of_the_fit(lab, known):
    laser = {
        "interventions.laser": {"phases": ["test"], "fraction": 0.5, "set": {"sensor.noise": 30}}
    }
    fixed = {"policy.pace": 0.02, "policy.fade": 0.5}
    data = ms.run(lab / "pupil.yaml", "data", overrides=laser, seed=5)
    fit = ms.fit(
        lab / "pupil.yaml", data, "fit", overrides=fixed | (laser if known else {}), effort=0.2
    )
    assert 0.15 < fit.parameters.value[0] < 0.6 and "laser count only as history" in fit.notes[0]
    off = data.trials.query("session == 2 and intervention == ''")
    assert np.array_equal(fit.predictions.query("model == 'pupil'").trial, off.trial)
    assert fit.twins.set_index("statistic").loc["accuracy_1", ["real", "twin"]].min() > 0.95
