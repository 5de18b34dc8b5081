"""What a user's task gets from its columns, its roles and its hooks."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, small, write

import mousesim as ms
from mousesim.report import write_report

PLUGIN = """
import mousesim as ms

open("ran", "w").close()

class Spout(ms.Plant):
    n_actions = 2
    touched: bool = ms.State(False)

    def move(self, action, engaged, rng):
        self.touched = engaged and action == 1

class Eager(ms.Policy):
    urge: float = 0.5

    def act(self, inputs, rng):
        return int(rng.random() < 0.02 + self.urge * max(inputs[0], 0))

class Bare(ms.Task):
    columns = ("go", "loudness", "licked", "correct", "latency")
    go: bool = ms.State(False)
    loudness: float = ms.State(0.0)
    licked: bool = ms.State(False)
    correct: bool = ms.State(False)
    latency: float = ms.State(0.0)
    plant: Spout = ms.Link()

    def max_ticks(self):
        return 5

    def start_trial(self, rng):
        self.go, self.loudness, self.latency = rng.random() < 0.5, rng.random(), 0.0

    def stimulus(self):
        return self.loudness * self.go

    def step(self, rng):
        self.latency += self.tick
        self.licked = self.plant.touched
        self.correct = self.licked == self.go
        self.done = self.licked or self.latency > 4.5 * self.tick
        return float(self.licked and self.go)

    def conclude(self, outcome):
        outcome.choice, outcome.rewarded = int(self.licked), self.licked and self.go

class GoNoGo(Bare):
    roles = {"go": "condition", "loudness": "condition", "licked": "choice", "correct": "outcome", "latency": "time"}

class Measured(GoNoGo):
    sample_recordings = {"spout": lambda mouse: {"variables": "plant.touched"}, "no": {"variables": "plant.x"}}

    @classmethod
    def judged_trials(cls, trials):
        return trials[trials.trial > 5]

    @classmethod
    def measure_mouse(cls, trials, context):
        return {"hits": trials.licked[trials.go].mean()}

    @classmethod
    def describe_measure(cls, name):
        return {"label": "Hits (%)", "scale": 100, "limits": (0, 1)} if name == "hits" else {}

    @classmethod
    def measure_curves(cls, trials, context):
        after = context.correct.shift().map({True: "a success", False: "an error"})
        return {"Licks": trials.licked.groupby(after.rename("after")).mean()}

class Stubborn(ms.WheelTask):
    @classmethod
    def measure_mouse(cls, trials, context):
        return super().measure_mouse(trials, context) | {"lean": trials.choice.mean()}
"""


def scenario(task="GoNoGo", trials=80, size=7, **more):
    write("gonogo.py", PLUGIN)
    return {
        "plugins": ["gonogo.py"],
        "task": {"type": task, "tick": 0.1},
        "protocol": [
            {"name": "early", "trials": 10, "blocks": "NoBlocks"},
            {"name": "test", "trials": trials, "blocks": "NoBlocks"},
        ],
        "mouse": {
            "sensor": {"type": "GaussianSensor", "noise": 0.05},
            "attention": "AlwaysEngaged",
            "belief": "KalmanBelief",
            "policy": "Eager",
            "plant": "Spout",
            "learning_rule": "NoLearning",
        },
        "cohort": [{"name": "sham", "size": size}],
        **more,
    }


def rows(page, title):
    table = re.search(rf"<h2>{title}</h2>.*?</table>", page.read_text("utf-8"), re.DOTALL)[0]
    return [re.findall(r"<td.*?>(.*?)</td>", row) for row in table.split("<tr>")[2:]]


def line(figure, y, number=0):
    ax = next(ax for ax in figure.axes if ax.get_ylabel().replace("\n", " ") == y)
    return ax.lines[number].get_xydata().T


def test_a_laser_and_a_lesion_are_found_and_a_dummy_and_a_twin_are_not(figures):
    groups = [{"name": name, "size": 7} for name in ("sham", "twin", "lesion")]
    groups[2]["mouse"] = {"policy": {"urge": 0.02}}
    plans = {
        "laser": {"groups": "sham", "phases": "test", "fraction": 0.4, "set": {"policy.urge": 0}},
        "dummy": {"groups": "twin", "phases": "test", "fraction": 0.4, "set": {"policy.urge": 0.5}},
    }
    compare = {g: {"statistic": "correct", "groups": ["sham", g]} for g in ("twin", "lesion")}
    spec = scenario(cohort=groups, interventions=plans, compare=compare)
    trials = ms.run(spec, "out", engine="python").trials
    Path("ran").unlink()
    page, test = write_report("out").page, trials[trials.phase == "test"]
    assert not Path("ran").exists()

    keys, columns = ["group", "mouse", "intervention"], ["correct", "go", "latency", "licked"]
    mice, expected = pd.read_parquet("out/report/mice.parquet"), test.groupby(keys)[columns].mean()
    pd.testing.assert_frame_equal(mice.set_index(keys)[columns], expected)

    def found(table):
        return {(r[0], r[2]) for r in table if float(r[-1].removeprefix("&lt; ")) < 0.05}

    within, between = rows(page, "What each intervention does"), rows(page, "Each group minus sham")
    assert {r[0] for r in within} == {"sham", "twin"} and len(between) == 3 * 5
    assert {group for group, _ in found(within)} == {"sham"} and ("sham", "licked") in found(within)
    assert {group for group, _ in found(between)} == {"lesion"}
    twin, *_, lesion, _ = rows(page, "What tells the groups apart")
    assert twin[-1] == "no difference found" and lesion[-1].endswith("at 80 trials")
    early = trials.query("phase == 'early' and group == 'sham'").loudness.mean()
    assert rows(page, "By phase")[0][4].startswith(f"{early:.3f} [")

    sham = test[test.group == "sham"]
    for number, label in enumerate(["", "laser"]):
        own = sham[sham.intervention == label]
        licks = own.groupby(["go", "mouse"]).licked.mean().groupby("go").mean()
        assert line(figures["curves-1"], "licked (share)", number)[1] == pytest.approx(licks)
    times = sham.query("licked and intervention == ''").groupby(["go", "mouse"]).latency.median()
    drawn = line(figures["curves-1"], "Median latency of choices (s)")[1]
    assert drawn[-1] == pytest.approx(times[True].mean())
    loudness, correct = line(figures["curves-2"], "correct (share)")
    assert (
        loudness == pytest.approx((np.arange(8) + 0.5) / 8, abs=0.04) and correct[-1] > correct[0]
    )
    assert line(figures["curves-3"], "Share of choices")[1].sum() == pytest.approx(1)
    assert len(figures["learning"].axes) == 7


def test_columns_alone_give_a_report_against_another_folder_of_the_task(capsys, undrawn):
    plans = {1: {"drug": {"phases": "early", "disengage": True}}, 2: {}}
    runs = [
        ms.run(scenario("Bare", 10, 2, interventions=own), f"s{seed}", seed=seed, engine="python")
        for seed, own in plans.items()
    ]
    status, summary, _ = cli(capsys, "report", "s1", "--against", "s2")
    assert status == 0 and re.match(r" +sham \(n = 2\) +sham \(s2\) \(n = 2\)", summary)
    means = (f"{run.trials[run.trials.phase == 'test'].loudness.mean():.3f}" for run in runs)
    assert re.search(r"loudness +{} \[.*\] +{} \[".format(*means), summary)
    assert Path("s1/report/learning.pdf").exists()
    ms.run(small(2), "wheel", engine="python")
    for folder, other, task in [("s1", "wheel", "Bare"), ("wheel", "s1", "WheelTask")]:
        status, _, error = cli(capsys, "report", folder, "--against", other)
        assert status == 2 and f"{other} is not a run of {task}" in error


def test_text_serves_as_a_condition_and_a_choice(figures):
    run = ms.run(scenario(size=2), "out", engine="python")
    for number, file in enumerate(run.files()):
        trials = pd.read_parquet(file)
        words = np.where(trials.licked, "lick" if number else "nibble", "")
        tones = np.where(trials.go, "$high$", "<low>")
        trials.assign(go=tones, licked=words, loudness=trials.loudness.map(str)).to_parquet(file)
    assert "“loudness” has too many values" in write_report(run).page.read_text("utf-8")
    figure = figures["curves-1"]
    assert [tick.get_text() for tick in figure.axes[0].get_xticklabels()] == ["$high$", "<low>"]
    first = run.trials.query("phase == 'test' and mouse == 'sham-001' and go == '$high$'")
    share = (first.licked == "nibble").mean() / 2  # the other mouse never does
    assert line(figure, "licked = nibble (share)")[1][0] == pytest.approx(share)


def test_a_tasks_own_hooks_run_only_when_allowed(figures, capsys):
    run = ms.run(scenario("Measured", 30, 2), "out", engine="python")
    assert run.recordings() == ["sample.spout"] and run.roles["latency"] == "time"
    Path("ran").unlink()
    status, summary, notice = cli(capsys, "report", "out")
    assert status == 0 and "Hits" not in summary and not Path("ran").exists()
    for text in (notice, Path("out/report/report.html").read_text("utf-8")):
        assert (
            "own judged_trials, measure_mouse, measure_curves" in text and "--run-plugins" in text
        )
    summary = cli(capsys, "report", "out", "--run-plugins")[1]
    test = run.trials.query("phase == 'test' and trial > 5")
    hits = test[test.go].groupby("mouse").licked.mean().mean()
    assert re.search(rf"Hits \(%\) +{100 * hits:.1f} ", summary)
    after = test[test.groupby("mouse").correct.shift() == True]  # noqa: E712
    licks = after.groupby("mouse").licked.mean().mean()
    assert line(figures["curves-1"], "Licks")[1][0] == pytest.approx(licks)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (
            "trials.licked[trials.go]",
            "trials.lick",
            "Measured.measure_mouse raised AttributeError at gonogo.py, line",
        ),
        ("[trials.go].mean()}", "}", "must give a dict of numbers"),
        (
            'trials.licked.groupby(after.rename("after")).mean()',
            "trials.phase",
            "must hold numbers",
        ),
        ('"scale"', '"scales"', "did you mean 'scale'"),
        ("trial > 5", "trial > 500", "gave no trials of sham-001 in 'test'"),
    ],
)
def test_a_mistake_in_a_hook_is_named(right, wrong, message, capsys, undrawn):
    spec = scenario("Measured", 8, 1)
    write("gonogo.py", PLUGIN.replace(right, wrong))
    ms.run(spec, "out", engine="python")
    status, _, error = cli(capsys, "report", "out", "--run-plugins")
    assert status == 2 and message in error


def test_a_subclass_of_the_wheel_gets_its_report_and_adds_to_it(figures):
    write("gonogo.py", PLUGIN)
    spec = small(10, plugins=["gonogo.py"], task={"type": "Stubborn"}, sample=0)
    run = ms.run(spec, "out", engine="python")
    plain, own = (write_report(run, run_plugins=allowed).summary for allowed in (False, True))
    assert "Block shift" in plain and "lean" not in plain and "psychometric" in figures
    assert float(re.search(r"lean +(\S+)", own)[1]) == pytest.approx(run.trials.choice.mean())


def test_a_sweep_takes_the_same_measures_and_draws_those_that_are_no_condition(undrawn):
    grid = {"policy.urge": [0, 0.5]}
    table = ms.sweep(scenario(trials=30, size=2), "out", grid=grid, engine="python")
    test = pd.read_parquet("out/trials").query("phase == 'test'")
    assert list(table.licked) == list(test.groupby(["point", "mouse"]).licked.mean())
    drawn = {path.stem for path in Path("out/report").glob("*.png")}
    assert drawn == {"licked", "correct", "latency", "reward", "n_ticks"}
    assert json.loads(Path("out/run.json").read_text())["task"]["name"] == "GoNoGo"
    own = ms.sweep(scenario("Measured", 30, 1), "own", grid=grid, engine="python")
    assert list(own) == ["point", "policy.urge", "group", "mouse", "hits"]
