import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, write

import mousesim as ms
from mousesim import analysis
from mousesim.engine.driver import Engine
from mousesim.fitting import pool
from mousesim.fitting.baselines import DEFAULT
from mousesim.fitting.comparison import ranking
from mousesim.fitting.model import Model
from mousesim.fitting.survey import survey

PLUGIN = """
from pydantic import Field
from mousesim import Policy, State

class Sticky(Policy):
    stick: float = Field(0.0, ge=-1, le=1)
    last: int = State(0)

    def act(self, inputs, rng):
        return 2 if inputs[0] + self.stick * self.last > 0 else 0

    def end_trial(self, outcome, rng):
        self.last = outcome.choice
"""
STICKY = """
plugins: [sticky.py]
protocol: [{name: test, sessions: 4, trials: 500, blocks: IBLBlocks}]
mouse:
  attention: AlwaysEngaged
  learning_rule: NoLearning
  sensor: {noise: {free: [0.1, 2]}}
  plant: {bound: 4, non_decision_time: {value: 0.1, free: [0, 0.5]}}
  policy: {type: Sticky, stick: {free: [0, 0.4]}}
"""
BASELINES = "contrast", "true-block", "stimulus-kernel", "action-kernel"
EFFORT = 0.3
DRIFT = "--set", "policy.stick.drift=0.1"
TRUE = {"sensor.noise": 0.35, "plant.non_decision_time": 0.25, "policy.stick": 0.15}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    write(folder / "sticky.py", PLUGIN)
    write(folder / "sticky.yaml", STICKY)
    write(folder / "plain.yaml", "extends: sticky.yaml\nmouse: {policy: {stick: 0}}")
    ms.run(folder / "sticky.yaml", folder / "data", overrides=TRUE, mice=3, seed=9)
    ms.fit(folder / "sticky.yaml", folder / "data", folder / "fit", effort=EFFORT)
    return folder


def altered(lab, *changes):
    """A folder with a mouse for each change: the data's mice in turn, with that change made."""
    real, mice = ms.Run(lab / "data"), []
    write("data/run.json", json.dumps(real.info | {"mice": len(changes)}))
    Path("data/trials").mkdir()
    for i, change in enumerate(changes):
        trials = change(pd.read_parquet(real.files()[i % 3]).assign(mouse=f"mice-{i + 1:03d}"))
        trials.to_parquet(f"data/trials/{i:07d}.parquet")
        mice.append(trials.iloc[0][["mouse", "group"]])
    pd.DataFrame(mice).to_parquet("data/mice.parquet")
    return "data"


def same(trials):
    return trials


def of_mouse(number, table):
    return table[table.mouse == f"mice-{number:03d}"].reset_index(drop=True)


def test_a_users_subclass_gets_its_parameters_back(lab):
    table = ms.Fit(lab / "fit").parameters
    truth = table.parameter.str.removeprefix("mouse.").map(TRUE)
    assert len(table) == 9 and np.allclose(table.value, truth, rtol=0.25)
    assert truth.between(table.low, table.high).sum() >= 8
    assert not table.at_bound.any() and not table.unconstrained.any()


def test_the_stand_in_is_never_told_the_block_or_the_rewarded_side(lab):
    model = Model.of(ms.load_scenario(lab / "sticky.yaml"))
    found = survey(model, pool.drawn(model), Engine())
    assert [model.task.replayed_columns()[place] for place in found.seen] == ["contrast"]
    assert found.habits.state == ["policy.last"] and found.through == []


def test_scores_follow_from_the_predictions_of_even_sessions(lab):
    scores, predictions = pd.read_csv(lab / "fit/scores.csv"), ms.Fit(lab / "fit").predictions
    assert set(scores.model) == {"sticky", *BASELINES, *DEFAULT} and set(predictions.session) == {
        2,
        4,
    }
    p = predictions.p_right.where(predictions.choice == 1, 1 - predictions.p_right)
    bits = (1 + np.log2(p)).groupby([predictions.mouse, predictions.model]).mean()
    scores = scores.set_index(["mouse", "model"]).held_out_bits
    assert np.allclose(scores, bits[scores.index])
    assert scores.groupby("model").mean().idxmax() == "sticky"


def test_held_out_choices_do_not_reach_the_predictions_through_the_fit(lab):
    data = altered(lab, lambda t: t.assign(choice=t.choice.where(t.session != 4, -t.choice)), same)
    fits = ms.Fit(lab / "fit"), ms.fit(lab / "sticky.yaml", data, "fit", effort=EFFORT, workers=2)
    pd.testing.assert_frame_equal(*(of_mouse(1, f.predictions.query("session == 2")) for f in fits))
    pd.testing.assert_frame_equal(*(of_mouse(2, fit.parameters) for fit in fits))


def test_the_fitted_scenario_runs_the_twins_of_the_report(lab):
    trials = ms.run(lab / "fit/fitted.yaml", "twins").trials
    real = ms.Run(lab / "data").trials
    assert set(trials.group) == set(real.mouse)
    assert np.array_equal(
        trials.query("mouse == 'mice-002-003'").contrast, real.contrast[2000:4000]
    )
    shifts = ms.Fit(lab / "fit").twins.query("statistic == 'shift'").twin
    assert np.allclose(analysis.summary(trials).groupby("group")["shift"].mean(), shifts)


def test_resuming_gives_the_same_files_and_refuses_other_settings(lab):
    shutil.copytree(lab / "fit", "fit")
    Path("fit/summaries/0000001.parquet").write_bytes(b"half")
    Path("fit/summaries/0000002.parquet").unlink()
    with pytest.raises(ms.InputError, match="unfinished"):
        ms.Fit("fit")
    with pytest.raises(ms.InputError, match=r"fit\.effort was 0\.3"):
        ms.fit(lab / "sticky.yaml", lab / "data", "fit", resume=True)
    seen = []
    ms.fit(
        lab / "sticky.yaml", lab / "data", "fit", effort=EFFORT, resume=True,
        progress=lambda done, total: seen.append(done),
    )  # fmt: skip
    assert seen[0] == 1 and seen[-1] == 3
    for name in ("scores.csv", "parameters.csv", "twins.csv"):
        assert Path("fit", name).read_bytes() == (lab / "fit" / name).read_bytes()


def test_a_cluster_gives_the_same_fit(lab):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options, dashboard_address=None) as cluster:
        data, address = altered(lab, same), cluster.scheduler_address
        fit = ms.fit(lab / "sticky.yaml", data, "fit", effort=EFFORT, scheduler=address)
    pd.testing.assert_frame_equal(fit.parameters, of_mouse(1, ms.Fit(lab / "fit").parameters))
    pd.testing.assert_frame_equal(fit.predictions, of_mouse(1, ms.Fit(lab / "fit").predictions))


def test_awkward_mice_get_a_result_or_a_reason(lab):
    changes = {
        "160 answered trials, and this fit needs 200": lambda t: t[t.trial <= 40],
        "never switches": lambda t: t.assign(choice=1),
        "stretches of its only session": lambda t: t[t.session == 1],
        "fitted to choices alone": lambda t: t.assign(response_time=np.nan),
    }
    fit = ms.fit(lab / "sticky.yaml", altered(lab, *changes.values()), "fit", effort=EFFORT)
    for number, (note, expected) in enumerate(zip(fit.notes, changes, strict=True), 1):
        assert note.startswith(f"mice-00{number}") and expected in note
    assert [result["mouse"] for result in fit.fitted] == ["mice-003", "mice-004"]
    assert set(fit.scores.mouse) == {"mice-003", "mice-004"}
    loose = of_mouse(4, fit.parameters).query("unconstrained").parameter
    assert list(loose) == ["mouse.plant.non_decision_time"]


def test_the_command_reports_on_a_mouse_with_one_session_and_no_times(lab, capsys):
    data = altered(lab, lambda t: t.assign(response_time=np.nan))
    options = "--data", data, "--out", "fit", "--sessions", 1, "--effort", EFFORT
    status, summary, notes = cli(capsys, "fit", lab / "sticky.yaml", *options)
    assert status == 0 and "Unconstrained" in summary and "Bits of time" not in summary
    assert (
        "mice-001: scored on held-out stretches" in notes and "mice-001: fitted to choices" in notes
    )


def test_a_value_beyond_the_bounds_is_flagged_and_names_stay_text(lab):
    data = altered(lab, lambda t: t.assign(mouse="=cmd|../x"))
    bounds = {"plant.non_decision_time": {"free": [0, 0.2]}}
    fit = ms.fit(lab / "sticky.yaml", data, "fit", overrides=bounds, effort=EFFORT, sessions=2)
    assert fit.parameters.set_index("parameter").at_bound["mouse.plant.non_decision_time"]
    assert "\n'=cmd" in Path("fit/scores.csv").read_text()
    assert ms.validate("fit/fitted.yaml").cohort[0].name == "=cmd|../x"


def test_mistakes_are_refused_before_anything_is_written(lab, capsys):
    data, sticky = lab / "data", lab / "sticky.yaml"
    tiny = ms.run(sticky, "tiny", overrides={"protocol.test.trials": 9}).path
    for arguments, message in [
        (["fit", "paper", "--data", data], "has 0 free parameters"),
        (["fit", "priors", "--data", data], "fit one with --group"),
        (["fit", sticky, "--data", sticky], "has no column contrast"),
        (["fit", sticky, "--data", lab / "fit"], "is a fit, not a run"),
        (["fit", sticky, "--data", tiny], "no mouse can be fitted"),
        (["fit", sticky, "--data", data, "--effort", 0], "--effort must be"),
        (["fit", sticky, "--data", data, "--set", "name=contrast"], "a baseline's name"),
        (["fit", sticky, "--data", data, "--by", "session", *DRIFT], "drifts cannot be fitted"),
        (["rank", sticky, lab / "fit", "--data", data], "2 scenarios are called 'sticky'"),
        (["rank", lab / "fit", "--data", data, "--sessions", 2], "other --sessions"),
        (["rank", sticky, "--data", data, "--sessions", 2, "--by", "day"], "no column 'day'"),
        (["rank", sticky, "--data", data, "--by", "session"], "nothing to hold out"),
        (["recover", sticky, "--mice", 1], "--mice must be"),
    ]:
        status, _, error = cli(capsys, *arguments, "--out", "out")
        assert status == 2 and message in error and not Path("out").exists(), arguments


def test_ranking_puts_the_true_model_first(lab, capsys):
    arguments = lab / "plain.yaml", lab / "fit", "--data", lab / "data", "--out", "out"
    status, summary, _ = cli(capsys, "rank", *arguments, "--effort", EFFORT)
    assert status == 0 and summary.split("Ahead in")[1].split()[1:3] == ["plain", "sticky"]
    table = pd.read_csv("out/ranking.csv").set_index("model")
    assert table.index[0] == "sticky" and table.p["plain"] == 0.25 and table.ahead["plain"] == 0
    assert len(pd.read_csv("out/scores.csv")) == 3 * 9 and Path("out/report/scores.png").exists()


def test_ranking_is_paired_and_keeps_to_the_mice_that_all_models_scored():
    level, gain = np.linspace(0.1, 0.9, 7), np.array([0.010, 0.012, 0.011] * 2 + [np.nan])
    scores = pd.DataFrame({"mouse": list("abcdefg"), "x": level, "y": level + gain})
    table = ranking(scores.melt("mouse", var_name="model", value_name="held_out_bits").dropna())
    assert list(table.model) == ["y", "x"] and list(table.mice) == [6, 6]
    assert table.loc[1, ["difference", "high"]].to_list() == pytest.approx(
        [-0.011, -0.01006], abs=1e-5
    )


@pytest.mark.parametrize(
    ("gain", "error", "unsound", "verdict"),
    [
        (0.001, 0, "", "worse"),
        (0.001, 0.0001, "", "cannot tell"),
        (0.005, 0.0001, "a", "worse"),
        (0.005, 0.01, "", "cannot tell"),
        (0.005, 0.0001, "abcd", "cannot tell"),
    ],
)
def test_a_verdict_takes_more_than_simulation_could_make(gain, error, unsound, verdict):
    x = pd.DataFrame({"mouse": list("abcdefgh"), "model": "x", "error": 0.0, "sound": True})
    x["held_out_bits"] = np.linspace(0.1, 0.9, 8)
    y = x.assign(model="y", error=error, sound=~x.mouse.isin(list(unsound)))
    y["held_out_bits"] += gain * np.linspace(0.9, 1.1, 8)
    assert ranking(pd.concat([x, y], ignore_index=True)).verdict[1] == verdict


def test_a_likelihood_is_learned_once_for_a_models_code_and_bounds(lab, monkeypatch):
    def learned(*_):
        raise ms.InputError("learning")

    monkeypatch.setattr("mousesim.fitting.learning.survey", learned)
    data, options = altered(lab, same), {"effort": EFFORT, "sessions": 1, "baselines": False}
    ms.fit(lab / "sticky.yaml", data, "fit", seed=7, overrides={"name": "other"}, **options)
    write("sticky.py", PLUGIN.replace("> 0 else", "> 0.1 else"))
    for scenario, changes in [
        (write("sticky.yaml", STICKY), {}),
        (lab / "sticky.yaml", {"policy.stick.free": [0, 0.5]}),
    ]:
        with pytest.raises(ms.InputError, match="learning"):
            ms.fit(scenario, data, "again", overrides=changes, **options)


def test_recovery_finds_parameters_and_models(lab, capsys):
    arguments = lab / "sticky.yaml", lab / "plain.yaml", "--mice", 4, "--trials", 1500
    status, summary, _ = cli(capsys, "recover", *arguments, "--effort", EFFORT, "--out", "out")
    table = pd.read_csv("out/recovery.csv").query("model == 'sticky'")
    assert status == 0 and "True one wins" in summary and len(table) == 12
    assert all(own["true"].corr(own.value) > 0.8 for _, own in table.groupby("parameter"))
    assert pd.read_csv("out/confusion.csv", index_col=0).loc["sticky", "sticky"] >= 3
    assert json.loads(Path("out/run.json").read_text())["complete"]
    assert ms.Run("out/synthetic").info["task"]["name"] == "WheelTask"


def test_overwriting_a_run_leaves_a_users_own_scores(lab):
    ms.run(lab / "sticky.yaml", "run")
    mine = write("run/scores.csv", "mine")
    ms.run(lab / "sticky.yaml", "run", overwrite=True)
    assert mine.exists()
