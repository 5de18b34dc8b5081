"""Tables and raw files wherever data is taken, and a plugin's task."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, small, write
from real_trials import ALF, assert_expected, imported, made_up, save_alf, saved

import mousesim as ms
from mousesim import analysis
from mousesim.report import write_report


def test_what_one_loads():
    io = pytest.importorskip("one.alf.io")
    folder = save_alf("m/alf", intervals=np.arange(8.0).reshape(4, 2))
    bunch = io.load_object(folder, "trials")
    for data in (bunch, bunch.to_df()):
        assert_expected(trials := ms.import_mice(data).trials)
        assert list(trials.intervals_1) == [1, 3, 5, 7]
    trials = imported({"a": [bunch] * 11, "b": bunch})
    assert trials.groupby("mouse").session.max().to_dict() == {"a": 11, "b": 1}
    with pytest.raises(ms.InputError, match="pass a dict"):
        imported([bunch, bunch])


def test_a_runs_own_trials_come_back_as_they_were():
    scenario = small(
        sessions=2, interventions={"laser": {"fraction": 0.5, "set": {"sensor.noise": 9}}}
    )
    for trials in (ms.run(scenario, "run", mice=2, engine="python").trials, imported(ALF)):
        before = trials.copy()
        pd.testing.assert_frame_equal(ms.import_mice(trials).trials[trials.columns], before)
        pd.testing.assert_frame_equal(trials, before)


def test_analyses_take_any_data():
    table = made_up(300, subject="lab")
    run = ms.import_mice(table, "out")
    for function in (analysis.psychometric, analysis.summary, analysis.history_weights):
        expected = function(run.trials)
        for data in (table, saved(table), run, "out"):
            pd.testing.assert_frame_equal(function(trials=data), expected)
    with pytest.raises(ms.InputError, match="draft mapping"):
        analysis.psychometric(table.rename(columns={"choice": "Resp"}))


def test_a_report_on_raw_files_and_against_them(capsys, undrawn):
    saved(made_up(200).rename(columns={"choice": "Resp"}))
    mapping = "--mapping", write("mapping.yaml", "columns: {choice: Resp}")
    assert "--out" in cli(capsys, "report", "lab.csv", *mapping)[2]
    assert cli(capsys, "report", "lab.csv", "--out", "real", *mapping)[0] == 0
    assert "choice from Resp" in Path("real/report/report.html").read_text("utf-8")
    assert "theirs" in write_report("real", against=made_up(200, group="theirs")).summary


def test_a_fit_to_a_table_keeps_the_trials_that_its_twins_replay(capsys, undrawn):
    table = (
        ms.Mouse(scenario=ms.load_scenario("hattori", {"protocol.test.sessions": 2})).run().trials
    )
    fit = ms.fit("hattori", data=table, out="fit")
    assert cli(capsys, "fit", "hattori", "--data", saved(table), "--out", "again")[0] == 0
    pd.testing.assert_frame_equal(ms.Fit("again").scores, fit.scores)
    assert "hattori" in set(ms.rank(["fit"], table, "ranking").table.model)
    Path("lab.csv").unlink()
    shutil.move("again", "moved")
    twin = ms.run("moved/fitted.yaml", "twins", mice=1, engine="python").trials
    assert list(twin.p_reward_left) == list(table.p_reward_left)


@pytest.mark.slow
def test_a_noisy_fit_to_a_table_keeps_them_too():
    table = pd.concat(made_up(300, day, mouse="m", session=day) for day in (1, 2))
    scenario = small(name="noisy")
    scenario["mouse"]["sensor"] = {"noise": {"value": 1, "free": [0.1, 3]}}
    fit = ms.fit(scenario, data=table, out="fit", effort=0.05)
    again = ms.fit(scenario, data=saved(table), out="again", effort=0.05)
    pd.testing.assert_frame_equal(again.scores, fit.scores)
    Path("lab.csv").unlink()
    shutil.move("again", "moved")
    twin = ms.run("moved/fitted.yaml", "twins", mice=1, engine="python").trials
    assert list(twin.contrast) == list(table.contrast)


TASK = """
from mousesim import Need, State, Task

class Lick(Task):
    columns = ("tone", "licked", "correct", "delay", "odour", "licks")
    roles = {"tone": "condition", "licked": "choice", "correct": "outcome", "delay": "time"}
    tone: float = State(0.0)
    licked: bool = State(False)
    correct: bool = State(False)
    delay: float = State(0.0)
    odour: str = State("")
    licks: int = State(0)

    def max_ticks(self): return 1
    def stimulus(self): return self.tone
    def step(self, rng): return 0.0
    def conclude(self, outcome): pass

    @classmethod
    def check_trials(cls, trials):
        trials.require("tone", abs(trials["tone"]) < 5, "is out of hearing")
        trials.expect(trials["correct"] == (trials["licked"] == (trials["tone"] > 0)), "water is amiss")

    @classmethod
    def measure_mouse(cls, trials, context):
        return {"hits": trials.licked[trials.tone > 0].mean()}
"""
LICKS = "Rat,Octaves,licked,correct,delay,odour\nr1,1,yes,1,0.3,mint\nr1,-1,no,1,,rose\nr1,1,no,0,,mint\n"


def test_a_plugins_task_is_imported_checked_and_reported(capsys, undrawn):
    write("lick.py", TASK), write("lab.csv", LICKS), write("m.yaml", "columns: {tone: Octaves}")
    arguments = "import", "lab.csv", "--task", "lick.py", "--out", "out", "--overwrite"
    assert "# tone: which column?" in cli(capsys, *arguments)[2]
    assert (
        "1 mouse in out: 1 session, 3 trials, 2 correct"
        in cli(capsys, *arguments, "--mapping", "m.yaml")[1]
    )
    trials = ms.Run("out").trials
    assert trials.loc[0, ["mouse", "tone", "licked", "delay", "odour"]].to_list() == [
        "r1",
        1,
        True,
        0.3,
        "mint",
    ]
    for old, new, message in [
        ("r1,-1", "r1,-7", "line 3: Octaves '-7' is out of hearing"),
        ("no,0", "no,1", "water is amiss"),
    ]:
        write("lab.csv", LICKS.replace(old, new))
        assert message in cli(capsys, *arguments, "--mapping", "m.yaml")[2]
    Path("lick.py").unlink()
    assert "hits" in cli(capsys, "report", "out", "--run-plugins")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "whel"}, "did you mean 'wheel'"),
        ({"mapping": {"columns": {"choise": "x"}}}, "did you mean 'choice'"),
        ({"mapping": {"encoding": "latin"}}, None),
        ({"mapping": {"encoding": "zip"}}, "is no encoding"),
        ({"mapping": {"path": "{mouse}{date}"}}, "text between"),
        ({"task": "Wheel"}, None),
        ({"task": "ibl"}, None),
        ({"task": ms.WheelTask}, None),
    ],
)
def test_tasks_and_mappings_by_name(options, message):
    if message is None:
        assert len(imported(made_up(), **options)) == 40
    else:
        with pytest.raises(ms.InputError, match=re.escape(message)):
            imported(made_up(), **options)
