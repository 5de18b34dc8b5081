"""Fits to the designs that labs run, against the planted mice of `planted.py`."""

from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pytest
from calibrating import QUICK, shortfall
from helpers import cli, write
from planted import Design
from scipy import optimize, special

import mousesim as ms

VALUES = {"rate": 0.3, "beta": 5.0, "bias": 0.0}


@pytest.fixture(autouse=True)
def _learner():
    write("learner.py", planted.PLUGIN)


def recorded(design, mice=1, values=VALUES, seed=0):
    return planted.as_recorded(planted.cohort(design, mice, seed, values))


def estimates(fit):
    table = fit.parameters
    return table.set_index(table.parameter.str.rpartition(".")[2].rename("name"))


def holds(fit, **values):
    table = estimates(fit)
    return all(table.low[name] < value < table.high[name] for name, value in values.items())


def test_held_out_sessions_stay_in_the_life_of_a_model_that_remembers():
    design = Design(overnight=True, sessions="many")
    truth = planted.cohort(design, 3, 0, VALUES | {"bias": 3.5})
    fit = ms.fit(design.scenario(), planted.as_recorded(truth), "fit", **QUICK)
    assert shortfall(fit, truth) < 0.004
    assert set(fit.predictions.session) == {2, 4, 6, 8, 10, 12}


def test_a_fit_by_session_begins_each_in_the_state_that_the_last_left():
    design = Design(overnight=True)
    data = recorded(design, 4, VALUES | {"bias": 3.0})
    fit = ms.fit(design.scenario(), data, "fit", by="session", **QUICK)
    biases = estimates(fit).loc["bias"].groupby("level").value.mean()
    assert biases.to_list() == pytest.approx([3] * 4, abs=0.6)  # afresh, the last would be 1
    fourth = fit.latents.query("session == 4")
    assert np.allclose(fourth["policy.strength"], 0.7**3)
    assert (fourth.query("trial == 1")[["policy.left", "policy.right"]].max(axis=1) > 0).all()


def test_sessions_are_held_out_within_each_level_and_a_single_one_is_not_scored():
    design = Design(drug="day", sessions="many", effect=0.2)
    truth = planted.cohort(design, 2, 0, VALUES)
    fit = ms.fit(design.scenario(), planted.as_recorded(truth), "fit", by="drug", **QUICK)
    assert set(fit.predictions.session) == {3, 4, 7, 8, 11, 12} and shortfall(fit, truth) < 0.01
    once = planted.as_recorded(truth.query("mouse == 'm000' and session in (1, 2, 3, 5)"))
    for folds in (None, 2):
        fit = ms.fit(design.scenario(), once, "fit", by="drug", folds=folds, **QUICK)
        assert 2 not in set(fit.predictions.session) and "drug = 1 are not scored" in fit.notes[0]
        assert estimates(fit).query("level == '1'").high["beta"] < 2


def test_a_ranking_compares_its_models_on_the_very_same_trials(capsys, undrawn):
    design = Design(drug="trial")
    table = recorded(design, 8)
    table["intervention"] = np.where(table.pop("drug"), "laser", "")
    data = ms.import_mice(table, "lab", task="bandit")
    wrong = design.scenario("wrong", rate=0.9, beta=2, bias=0)
    ms.score(wrong, data, "scored")
    ms.fit(design.scenario("by-laser", rate=0.9), data, "by-laser", by="intervention", **QUICK)
    write("plain.yaml", ms.load_scenario(design.scenario("Plain")).to_yaml())
    arguments = "scored", "by-laser", "plain.yaml", "--data", "lab", "--no-baselines"
    assert cli(capsys, "rank", *arguments, "--out", "out")[0] == 0
    scores = pd.read_csv("out/scores.csv")
    controls = table.query("session % 2 == 0 and intervention == ''").groupby("mouse").size()
    assert (scores.trials == scores.mouse.map(controls)).all()
    shared = ms.Fit("scored").predictions.query("session % 2 == 0 and mouse == 'm000'")
    own = scores.set_index(["mouse", "model"]).held_out_bits["m000", "wrong"]
    assert own == pytest.approx(planted.bits(shared.p_right, shared.choice))
    assert pd.read_csv("out/selection.csv").set_index("model").best_in["Plain"] == 8
    assert pd.read_csv("out/likelihoods.csv").empty  # theirs are of different trials
    page = Path("out/report/report.html").read_text("utf-8")
    assert "The data are lab." in page and f"compared on the {controls.sum():,} that" in page
    status, summary, _ = cli(capsys, "report", "out/models/plain")
    assert status == 0 and "policy.rate" in summary


def test_identical_models_tie():
    design = Design()
    same = [design.scenario(name) for name in ("one", "other")]
    ranking = ms.rank(same, recorded(design, 6), "out", **QUICK)
    assert ranking.selection.best_in.to_list() == [6, 6]
    assert set(ranking.table.set_index("model").verdict[["one", "other"]]) == {"cannot tell"}
    found = ms.recover(same, "recovery", mice=3, trials=400, effort=0.3)
    assert found.confusion["(a tie)"].to_list() == [3, 3]


def test_subjects_with_one_session_are_ranked_on_stretches_of_it(undrawn):
    design = Design(sessions="one")
    models = [design.scenario(), design.scenario("hasty", rate=0.95)]
    ranking = ms.rank(models, recorded(design, 7), "out", overwrite=True)
    assert ranking.table.set_index("model").verdict["hasty"] == "worse"
    assert set(ranking.scores.trials) == {600} and ranking.scores.model.nunique() == 6
    assert "stretches of it are held out" in ranking.report().page.read_text("utf-8")


def test_forced_trials_are_learned_from_never_scored_and_forced_in_twins():
    design = Design(interrupted=True, sessions="many")
    data = recorded(design)
    fit = ms.fit(
        design.scenario(), data.rename(columns={"forced": "forced_choice"}), "fit", **QUICK
    )
    free = ~data.forced & (data.choice != 0)
    assert holds(fit, **VALUES) and fit.likelihoods.trials[0] == free.sum()
    twins = fit.twins.set_index("statistic")
    assert twins.twin["switch"] == pytest.approx(twins.real["switch"], abs=0.03)
    twin = ms.run("fit/fitted.yaml", "twins", mice=1).trials
    assert twin.forced.equals(data.forced) and (twin.choice == data.choice)[data.forced].all()
    assert (twin.choice != data.choice)[free].any()


def test_amounts_of_reward_reach_the_model_and_its_twins():
    design, values = Design(amounts=(-2.0, 5.0), sessions="many"), VALUES | {"beta": 0.6}
    data = recorded(design, values=values)
    fit = ms.fit(design.scenario(), data.drop(columns="rewarded"), "fit", **QUICK)
    assert holds(fit, **values) and estimates(fit).high["beta"] < 0.7
    twin = ms.run("fit/fitted.yaml", "twins", mice=1).trials
    assert np.array_equal(twin.reward, np.where(twin.rewarded, 5, -2))


def test_a_replayed_column_that_the_trials_lack_is_refused():
    class Cued(ms.BanditTask):
        @classmethod
        def replayed_columns(cls):
            return [*super().replayed_columns(), "cue"]

    data = ms.run("bandit", "data", mice=1)
    with pytest.raises(ms.InputError, match="names 'cue', which the trials lack"):
        ms.fit("bandit", data, "fit", overrides={"task": Cued()})


def profile(data, rate):
    """The log-likelihood at this rate, with the best beta and bias."""
    worth, gaps = {}, []
    for trial, choice, reward in zip(data.trial, data.choice, data.reward, strict=True):
        worth = {-1: 0.0, 1: 0.0} if trial == 1 else worth
        gaps.append(worth[1] - worth[-1])
        worth[choice] += rate * (reward - worth[choice])

    def loss(point):
        return -special.log_expit(
            data.choice.to_numpy() * (point[0] * np.array(gaps) + point[1])
        ).sum()

    return -optimize.minimize(loss, [1, 0], bounds=[(0, 12), (-4, 4)]).fun


@pytest.mark.parametrize("beta", [0.0, 0.7, 5.0])
def test_intervals_agree_with_the_profile_likelihood(beta):
    data = recorded(Design(), 4, VALUES | {"beta": beta})
    fit = ms.fit(Design().scenario(), data, "fit", **QUICK)
    totals = fit.likelihoods.set_index("mouse").log_likelihood
    for row in estimates(fit).loc["rate"].dropna(subset="value").itertuples():
        own = data[data.mouse == row.mouse]
        for end in (row.low, row.high):
            drop = totals[row.mouse] - profile(own, end)
            assert drop < 2.1 and (end in (0, 1) or drop > 1.7)
        outside = [x for x in (0.005, 0.03, 0.1, 0.3, 0.6, 1) if not row.low <= x <= row.high]
        assert all(totals[row.mouse] - profile(own, x) > 1.7 for x in outside)
        assert row.unconstrained == (row.high - row.low > 0.6)
    assert estimates(fit).unconstrained["rate"].any() == (beta == 0)


def test_the_best_optimum_is_found_where_it_is_a_slow_rate(real_data):
    fit = ms.fit("bandit", real_data / "bandit-beron/Sky.csv", "fit", sessions=6, **QUICK)
    assert estimates(fit).value["rate"] == pytest.approx(0.012, abs=0.002)


def test_wide_bounds_change_neither_the_estimate_nor_its_flags():
    data = recorded(Design())
    usual, wide = (
        estimates(ms.fit(Design().scenario(beta={"free": [0, top]}), data, "fit", **QUICK))
        for top in (12, 1000)
    )
    assert np.allclose(wide[["value", "low", "high"]], usual[["value", "low", "high"]], atol=0.02)
    assert not wide.at_bound.any()
    narrow = ms.fit(Design().scenario(beta={"free": [0, 3]}), data, "fit", **QUICK)
    assert estimates(narrow).at_bound.to_list() == [False, True, False]


def test_groups_keep_their_names_and_their_own_spreads():
    table = planted.two_groups(Design(), (5, 8), (0.2, 3), seed=0)
    names = {"a": "+/+", "b": "'-/-"}
    data = planted.as_recorded(table.assign(group=table.group.map(names)))
    groups = ms.fit(Design().scenario(), data, "fit", hierarchical=True, effort=0.3, **QUICK).groups
    rates = groups.query("parameter == 'mouse.policy.rate'").set_index("group")
    spreads = rates.sd_above - rates.sd_below
    assert spreads["'-/-"] > 2 * spreads["+/+"] and "\n'+/+" in Path("fit/groups.csv").read_text()
