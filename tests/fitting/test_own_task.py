"""A user's task, whose columns share no name with the wheel's."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, small, write

import mousesim as ms
from mousesim.engine.driver import Engine
from mousesim.fitting.baselines import DEFAULT
from mousesim.fitting.model import Model
from mousesim.fitting.simulator import Habits, Simulator

PLUGIN = """
from typing import ClassVar
from mousesim import Link, Mechanism, Policy, State, Task, Wheel

class Tones(Task):
    '''Low tones call for right, and the right answer pays four times in five.'''

    columns: ClassVar = ("pitch", "port", "water", "delay")
    roles: ClassVar = {"pitch": "condition", "port": "choice", "water": "outcome", "delay": "time"}
    pitch: float = State(0.0)
    port: int = State(0)
    water: bool = State(False)
    delay: float = State(0.0)
    plant: Wheel = Link()

    def max_ticks(self):
        return 100

    def draw_conditions(self, rng):
        self.pitch = 8.0 + 8.0 * rng.random()

    def start_trial(self, rng):
        self.port, self.delay = 0, 0.0

    def stimulus(self):
        return (12 - self.pitch) / 8

    def step(self, rng):
        self.port, self.delay = self.plant.choice(), self.delay + self.tick
        self.done = self.port != 0 or self.delay > 0.9
        self.water = self.port * self.stimulus() > 0 and rng.random() < 0.8
        return 1.0 if self.water else 0.0

    def conclude(self, outcome):
        outcome.choice, outcome.rewarded = self.port, self.water

    @classmethod
    def fit_curves(cls, trials):
        return {"session": trials["session"], "pitch": trials["pitch"].round()}

    @classmethod
    def build_fit_report(cls, report):
        super().build_fit_report(report)
        report.add_figure(report.figures[0][0], "again", "Once more")

class Late(Tones):
    def start_trial(self, rng):
        super().start_trial(rng)
        self.pitch = 8.0 + 8.0 * rng.random()

class Hidden(Tones):
    side: int = State(0)

    def draw_conditions(self, rng):
        super().draw_conditions(rng)
        self.side = 1 if self.pitch < 12 else -1

class Stubborn(Tones):
    def conclude(self, outcome):
        self.port = 1
        super().conclude(outcome)

class Count(Mechanism):
    drunk: int = State(0)

    def end_trial(self, outcome, rng):
        self.drunk += outcome.rewarded

class Greedy(Policy):
    def act(self, inputs, rng):
        return 2 if inputs[0] > 0 else 0
"""
TONES = """
plugins: [tones.py]
task: Tones
protocol: [{name: test, sessions: 2, trials: 1000}]
mouse:
  sensor: {type: GaussianSensor, noise: {value: 0.3, free: [0.1, 3]}}
  attention: AlwaysEngaged
  policy: Greedy
  plant: {bound: 4}
  learning_rule: NoLearning
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tones")
    write(folder / "tones.py", PLUGIN)
    ms.run(write(folder / "tones.yaml", TONES), folder / "data", overrides={"sensor.noise": 0.8})
    return folder


@pytest.mark.slow
def test_a_planted_parameter_comes_back(lab, capsys):
    options = "--data", lab / "data", "--out", "fit", "--effort", 0.2, "--engine", "compiled"
    assert cli(capsys, "fit", lab / "tones.yaml", *options)[0] == 0
    fit, real = ms.Fit("fit"), ms.Run(lab / "data").trials
    ((value, low, high),) = fit.parameters[["value", "low", "high"]].to_numpy()
    assert value == pytest.approx(0.8, rel=0.15) and 0.5 < low < 0.8 < high < 1.2
    assert {"agreement", "choices", "again"} < {file.stem for file in Path("fit/report").iterdir()}
    bits = fit.scores.set_index("model").held_out_bits
    assert (
        set(bits.index) == {"tones", "conditions", "action-kernel", *DEFAULT} and bits.min() > 0.1
    )
    assert bits["tones"] == pytest.approx(bits["conditions"], abs=0.03)
    assert len(fit.twins) == 4 and np.allclose(fit.twins.real, fit.twins.twin, atol=0.03)
    assert fit.curves.pitch.nunique() == 9 and fit.run.info["task"]["columns"]["port"] == "choice"
    twin = ms.Mouse(scenario="fit/fitted.yaml", engine="python")
    twin.run_trials(9)
    assert np.array_equal(twin.trials.pitch, real.pitch[:9])


def test_a_particle_lives_the_real_outcomes_where_they_are_a_matter_of_luck(lab):
    spec = ms.load_scenario(lab / "tones.yaml", {"mechanisms": {"count": "Count"}})
    real = ms.Run(lab / "data").trials[:40]
    real = real.assign(water=real.water | (real.trial % 9 == 0))  # some that it could never earn
    habits = Habits(latents=["count.drunk"])
    twin = Simulator(Model.of(spec), habits, real, Engine("python"), particles=2)
    assert np.allclose(twin.filter([0.8], 0, False).moments[1:, 0], real.water.cumsum()[:-1])


def test_a_file_with_a_tasks_own_columns_needs_no_mapping(lab):
    real = ms.Run(lab / "data").trials[:6].drop(columns=["mouse", "group", "phase"])
    real.to_csv("rat.csv", index=False)
    replay = {"protocol.test": {"sessions": 1, "blocks": {"type": "Replay"}}}
    spec = ms.load_scenario(lab / "tones.yaml", replay | {"protocol.test.blocks.file": "rat.csv"})
    assert np.allclose(ms.Mouse(scenario=spec, engine="python").run().trials.pitch, real.pitch)
    run = ms.import_mice("rat.csv", "out", task=lab / "tones.yaml", group="rats")
    assert (
        list(run.trials.columns[:2]) == ["mouse", "group"] and run.info["task"]["name"] == "Tones"
    )
    counts = ["rat", "rats", 1, 6, (real.port == 1).sum(), 0, real.water.sum()]
    assert run.mice.iloc[0].to_list() == counts


@pytest.mark.parametrize(
    ("task", "change", "message"),
    [
        ("Late", {}, "Late.start_trial or a later hook changed a replayed condition"),
        ("Hidden", {}, "Hidden.side is set before each trial"),
        ("Stubborn", {}, "Stubborn.conclude or end_trial changed an imposed choice"),
        ("Tones", {"port": 2}, "needs port to be -1, +1, or 0 for none"),
        ("Tones", {"pitch": "high"}, "pitch is not a number on every trial"),
        ("WheelTask", {}, "is not from WheelTask: it has no p_right, side, contrast, choice"),
    ],
)
def test_what_cannot_be_replayed_is_refused(lab, capsys, task, change, message):
    real = ms.Run(lab / "data")
    write("data/run.json", json.dumps(real.info))
    write(file := Path("data/trials", real.files()[0].name), "")
    real.trials.assign(**change).to_parquet(file)
    options = "--data", "data", "--out", "out", "--set", f"task={task}", "--engine", "python"
    status, _, error = cli(capsys, "fit", lab / "tones.yaml", *options)
    assert status == 2 and message in error and not Path("out").exists()


def test_other_tasks_and_other_tasks_data_are_refused(lab, capsys):
    wheel = ms.run(small(3), "wheel", engine="python").path
    for arguments, message in [
        (
            ["fit", "dopamine", "--data", wheel],
            "PavlovianTask.roles gives no column the role 'choice'",
        ),
        (["rank", "ibl", lab / "tones.yaml", "--data", lab / "data"], "is not from WheelTask"),
        (["fit", lab / "tones.yaml", "--data", wheel], "is not from Tones: it has no pitch, port"),
        (["recover", "ibl", lab / "tones.yaml"], "must have the same columns"),
    ]:
        status, _, error = cli(capsys, *arguments, "--out", "out")
        assert status == 2 and message in error and not Path("out").exists(), error
