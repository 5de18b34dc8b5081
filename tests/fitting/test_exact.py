"""Fits by exact likelihood, against a model that is written out again here."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, drawn_parameters, write
from scipy import optimize

import mousesim as ms
from mousesim.engine.driver import Engine
from mousesim.fitting.hierarchy import Population
from mousesim.fitting.likelihood import Exact, Likelihood, Odds
from mousesim.fitting.maximising import Optimum, Search
from mousesim.fitting.model import Model
from mousesim.fitting.points import differences
from mousesim.fitting.subjects import Subject

PLUGIN = """
import math
from pydantic import Field
from mousesim import SoftmaxPolicy, State

class Delta(SoftmaxPolicy):
    rate: float = Field(0.3, ge=0, le=1)
    beta: float = Field(3.0, ge=0)
    first: float = 0.0
    fault: int = 0
    left: float = State(0.0)
    right: float = State(0.0)
    rpe: float = State(0.0)
    count: int = State(0)

    def start_session(self, rng):
        self.left = self.right = self.first
        self.count = 0

    def forward(self, inputs, rng):
        self.logits[0], self.logits[1] = self.beta * self.left, self.beta * self.right
        if self.count == 400 and self.fault == 1:
            self.logits[0] = math.nan
        elif self.count >= 400 and self.fault == 2:
            self.logits[0] = -math.inf
        elif self.count == 400 and self.fault == 3:
            self.logits[0] = math.log(-self.beta - 1)
        elif self.fault == 4:
            self.logits[0] += 0.001 * rng.normal()

    def end_trial(self, outcome, rng):
        self.count += 1
        if outcome.choice == 1:
            self.rpe = outcome.rewarded - self.right
            self.right += self.rate * self.rpe
        elif outcome.choice == -1:
            self.rpe = outcome.rewarded - self.left
            self.left += self.rate * self.rpe

class Born(Delta):
    initial: float = State(0.0)

    def setup(self, rng):
        super().setup(rng)
        self.initial = self.first

    def start_session(self, rng):
        self.left = self.right = self.initial
"""
SCENARIO = """
extends: bandit
plugins: [delta.py]
mouse:
  policy: {type: Delta, rate: {value: 0.3, free: [0, 1]}, beta: {value: 3, free: [0, 10]}, first: {value: 0, free: [0, 1]}}
"""
QUICK = {"baselines": False, "overwrite": True}


@pytest.fixture(autouse=True)
def _delta():
    write("delta.py", PLUGIN), write("delta.yaml", SCENARIO)


def mouse(name="m", rate=0.3, beta=3.0, sessions=4, trials=250, seed=0, laser_beta=None):
    rng, rows = np.random.default_rng(seed), []
    for session in range(1, sessions + 1):
        values, better = {-1: 0.5, 1: 0.5}, 1
        for trial in range(1, trials + 1):
            better *= -1 if rng.random() < 0.03 else 1
            laser = laser_beta is not None and rng.random() < 0.5
            odds = (laser_beta if laser else beta) * (values[1] - values[-1])
            choice = (
                0 if rng.random() < 0.03 else 1 if rng.random() < 1 / (1 + math.exp(-odds)) else -1
            )
            won = int(choice != 0 and rng.random() < (0.8 if choice == better else 0.2))
            if choice:
                values[choice] += rate * (won - values[choice])
            rows.append(
                (
                    name,
                    session,
                    trial,
                    choice,
                    won,
                    0.5 - 0.3 * better,
                    0.5 + 0.3 * better,
                    int(laser),
                )
            )
    columns = "mouse session trial choice rewarded p_reward_left p_reward_right laser"
    return pd.DataFrame(rows, columns=columns.split())


def by_hand(table, rate, beta, first):
    """The chance of right, the right value and the prediction error on each trial."""
    rows = []
    for _, own in table.groupby("session"):
        values = {-1: first, 1: first}
        for choice, won in zip(own.choice, own.rewarded, strict=True):
            error = won - values[choice] if choice else np.nan
            rows.append((1 / (1 + math.exp(beta * (values[-1] - values[1]))), values[1], error))
            if choice:
                values[choice] += rate * error
    return np.array(rows)


def total(table, *values):
    right = by_hand(table, *values)[:, 0]
    return np.log(np.where(table.choice == 1, right, 1 - right))[table.choice != 0].sum()


def test_a_score_is_the_models_own_arithmetic_and_never_sees_ahead(capsys):
    table = mouse(sessions=2, trials=40)
    table.to_csv("m.csv", index=False)
    options = "--data", "m.csv", "--out", "out", "--engine", "python", "--set", "policy.first=0.2"
    status, text, _ = cli(capsys, "score", "delta.yaml", *options)
    result, expected = ms.Fit("out"), by_hand(table, 0.3, 3, 0.2)
    assert status == 0 and f"{total(table, 0.3, 3, 0.2):.3f}" in text
    np.testing.assert_allclose(result.predictions.p_right, expected[:, 0])
    np.testing.assert_allclose(
        result.latents[["policy.right", "policy.rpe.own_trial"]], expected[:, 1:]
    )
    assert result.scores.error.to_list() == [0] and "policy.rpe" not in result.latents
    row = int(np.flatnonzero(table.choice[:60])[-1])
    table.loc[row:, "choice"] *= -1
    table.loc[row, "rewarded"] ^= 1
    other = ms.score("delta.yaml", table, "other", engine="python", overrides={"policy.first": 0.2})
    known = [name for name in result.latents if not name.endswith("own_trial")]
    pd.testing.assert_frame_equal(other.latents[known][: row + 1], result.latents[known][: row + 1])
    assert other.predictions.p_right[: row + 1].equals(result.predictions.p_right[: row + 1])
    assert other.predictions.p_right[row + 1] != result.predictions.p_right[row + 1]


def test_the_exact_check(real_data):
    session = pd.read_csv(real_data / "foraging-hou/FOR01.csv").query("session == 6")
    values = {
        "rate": 0.346,
        "unrewarded_rate": 0,
        "forgetting": 0.905,
        "beta": 2.804,
        "bias": -0.632,
    }
    given = ms.score(
        "hattori",
        session,
        "given",
        engine="python",
        overrides={f"policy.{k}": v for k, v in values.items()},
    )
    assert given.likelihoods.log_likelihood[0] == pytest.approx(-206.522, abs=0.001)
    best = ms.fit("hattori", session, "best").likelihoods
    assert best.log_likelihood[0] >= given.likelihoods.log_likelihood[0] and best.trials[0] == 461


def test_a_fit_finds_the_maximum_and_scores_it_on_other_sessions():
    table = mouse()
    fit = ms.fit("delta.yaml", table, "out")
    bounds = [(0, 1), (0, 10), (0, 1)]

    def best(own):
        return optimize.minimize(lambda x: -total(own, *x), [0.3, 3, 0.5], bounds=bounds)

    found, row = best(table), fit.likelihoods.iloc[0]
    assert row.log_likelihood == pytest.approx(-found.fun, abs=1e-3)
    np.testing.assert_allclose(fit.parameters.value, found.x, atol=0.01)
    assert row.aic == pytest.approx(6 + 2 * found.fun, abs=0.01)
    assert row.bic == pytest.approx(3 * np.log((table.choice != 0).sum()) + 2 * found.fun, abs=0.01)
    even, scores = table[table.session % 2 == 0], fit.scores.set_index("model")
    held_out = total(even, *best(table[table.session % 2 == 1]).x) / (even.choice != 0).sum()
    assert scores.held_out_bits["delta"] == pytest.approx(1 + held_out / np.log(2), abs=1e-3)
    assert {"history-glm", "glm-hmm", "psytrack"} < set(
        scores.index
    ) and scores.trials.nunique() == 1
    np.testing.assert_allclose(
        fit.latents["policy.right"], by_hand(table, *fit.parameters.value)[:, 1]
    )
    twin = ms.run("out/fitted.yaml", "twin", mice=1, engine="python").trials
    np.testing.assert_allclose(twin.p_reward_left, table.p_reward_left)
    changed = table.assign(choice=table.choice.where(table.index < 900, -table.choice))
    early = [
        own.predictions.query("session == 2 or trial <= 150")
        for own in (fit, ms.fit("delta.yaml", changed, "changed"))
    ]
    pd.testing.assert_frame_equal(*early)


def test_state_that_setup_derives_follows_its_parameter():
    table, points = mouse(sessions=2, trials=30), np.array([[0.3, 0.3, 0.1], [0.5, 0.2, 0.9]])
    model = Model.of(ms.load_scenario("delta.yaml", {"policy.type": "Born"}))
    subject = Subject.of(ms.import_mice(table, task="bandit").trials, model.task, None)
    odds = Likelihood(Exact(model), subject.holding_out(False), Engine("python")).odds(points)
    expected = [by_hand(table, *values)[table.choice != 0, 0] for values in points * [1, 10, 1]]
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), expected)


def test_folds_predict_every_session():
    table = mouse(sessions=5, trials=100)
    fit = ms.fit("delta.yaml", table, "out", folds=3, **QUICK)
    assert set(fit.scores.trials) == {(table.choice != 0).sum()}
    first = ms.fit(
        "delta.yaml", table[~table.session.isin([1, 4])], "rest", **QUICK
    ).parameters.value
    predicted = fit.predictions.query("model == 'delta' and session == 4").p_right
    np.testing.assert_allclose(
        predicted, by_hand(table[table.session == 4], *first)[:, 0], atol=2e-3
    )


def test_by_condition_and_by_session(capsys):
    mouse(sessions=8, trials=400, beta=5, laser_beta=1).to_csv("m.csv", index=False)
    options = "--data", "m.csv", "--out", "out", "--by", "laser", "--no-baselines"
    assert cli(capsys, "fit", "delta.yaml", *options)[0] == 0
    betas = ms.Fit("out").parameters.query("parameter == 'mouse.policy.beta'").set_index("level")
    assert betas.low["1"] < 1 < betas.high["1"] < betas.low["0"] < 5 < betas.high["0"]
    table = pd.concat(
        [
            mouse(sessions=1, trials=300),
            mouse(sessions=1, trials=10).assign(session=2),
            mouse(beta=8, sessions=1, seed=1).assign(session=5),
        ]
    )
    fit = ms.fit("delta.yaml", table, "days", by="session", **QUICK)
    alone = ms.fit("delta.yaml", table[table.session == 5], "alone", **QUICK)
    fifth = fit.parameters.query("level == '5'")
    np.testing.assert_allclose(fifth.value, alone.parameters.value, rtol=1e-3)
    assert "session 2 is not fitted" in fit.notes[0] and set(fit.latents.session) == {1, 5}
    with pytest.raises(ms.InputError, match="how a trial ends"):
        ms.fit("delta.yaml", table, "leak", by="rewarded")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (1, "logits are NaN, first at session 1, trial 401"),
        (2, "no chance at all"),
        (3, "trial 401: Delta"),
    ],
)
def test_a_mouse_that_cannot_be_fitted_leaves_the_others(fault, message):
    mice = [
        mouse("good"),
        mouse("few", sessions=1, trials=20),
        mouse("stuck").assign(choice=1),
        mouse("long", trials=450),
    ]
    fit = ms.fit("delta.yaml", pd.concat(mice), "out", overrides={"policy.fault": fault}, **QUICK)
    few, long, stuck = fit.notes
    assert (
        "answered trials, and this fit needs 50" in few
        and message in long
        and "never switches" in stuck
    )
    assert set(fit.scores.mouse) == set(fit.parameters.mouse) == set(fit.latents.mouse) == {"good"}


def test_with_hidden_noise_the_filter_and_the_stand_in_agree_with_the_exact_likelihood():
    data, options = mouse(sessions=6, trials=400), {"folds": 2, "baselines": False}
    exact = ms.fit("delta.yaml", data, "exact", **options)
    faint = {"policy.fault": 4}  # noise that is too faint to matter
    noisy = ms.fit("delta.yaml", data, "noisy", overrides=faint, effort=0.4, **options)
    assert "depend on random numbers" in noisy.settings["not_exact"] and noisy.checks.sound.all()
    widths = exact.parameters.high - exact.parameters.low
    assert ((noisy.parameters.value - exact.parameters.value).abs() < widths / 3).all()
    assert ((noisy.parameters.high - noisy.parameters.low) / widths).between(0.7, 1.5).all()
    ours, theirs = (fit.scores.set_index("model").loc["delta"] for fit in (noisy, exact))
    assert ours.held_out_bits == pytest.approx(theirs.held_out_bits, abs=0.005) and ours.error > 0
    both = [fit.latents.filter(["policy.right", "policy.rpe.own_trial"]) for fit in (noisy, exact)]
    assert np.allclose(*both, atol=0.06, equal_nan=True)


def test_a_ranking_says_what_it_cannot_tell_and_outlives_a_broken_model(capsys):
    for name, changes in [
        ("same", "fault: 9"),
        ("dull", "beta: {value: 0.1, free: [0, 0.3]}"),
        ("broken", "fault: 1"),
    ]:
        write(f"{name}.yaml", f"extends: delta.yaml\nmouse: {{policy: {{{changes}}}}}")
    pd.concat(mouse(f"m{i}", sessions=2, trials=410, seed=i) for i in range(8)).to_csv(
        "m.csv", index=False
    )
    names = [f"{name}.yaml" for name in ("broken", "delta", "same", "dull")]
    options = "--data", "m.csv", "--out", "out", "--no-baselines", "--effort", 0.3
    status, text, notes = cli(capsys, "rank", *names, *options)
    assert (
        status == 0 and "Left out: it fitted no mouse" in text and "broken: m0: not fitted" in notes
    )
    verdicts = pd.read_csv("out/ranking.csv").set_index("model").verdict
    assert verdicts[["delta", "same", "dull"]].to_list() == ["cannot tell", "cannot tell", "worse"]
    chances = pd.read_csv("out/selection.csv").set_index("model").protected_exceedance
    assert chances["dull"] == chances.min() and chances.max() < 0.95
    assert Path("out/likelihoods.csv").exists()


def test_mice_borrow_and_groups_are_compared():
    mice = [
        mouse(f"m{i}", rate=0.2 + 0.4 * (i % 2), seed=i).assign(group="ab"[i % 2])
        for i in range(10)
    ]
    table = pd.concat([*mice, mouse("short", rate=0.2, sessions=1, trials=25).assign(group="a")])
    fit = ms.fit("delta.yaml", table, "out", hierarchical=True, effort=0.3, **QUICK)
    groups = fit.groups.set_index(["group", "parameter"])
    rates = groups.xs("mouse.policy.rate", level=1)
    assert (rates.low < [0.2, 0.6]).all() and (rates.high > [0.2, 0.6]).all()
    assert rates.p_adjusted["b"] < 0.05 < groups.p["b", "mouse.policy.beta"]
    short = fit.parameters.query("mouse == 'short'").iloc[0]
    assert abs(short.value - 0.2) < 0.1 and short.high < 0.45
    drawn = drawn_parameters(ms.load_scenario("out/population.yaml", mice=60)).groupby("group")
    assert drawn["mouse.policy.rate"].median().to_list() == pytest.approx(rates.value, abs=0.03)
    assert pd.read_csv("out/correlations.csv", index_col=0).shape == (3, 3)


@pytest.mark.parametrize("true", [0, -0.7])
def test_correlations_are_those_of_the_mice_and_not_of_their_errors(true):
    rng, errors = np.random.default_rng(0), 0.04**2 * np.array([[1, 0.9], [0.9, 1]])
    seen = rng.multivariate_normal(
        [0.5] * 2, 0.06**2 * np.array([[1, true], [true, 1]]) + errors, 300
    )
    optima = [Optimum(x, 0, np.zeros(2), np.linalg.inv(errors)) for x in seen]
    found = Population.of(optima, np.zeros(300, int))
    assert found.correlations[0, 1] == pytest.approx(true, abs=0.12)
    assert found.traits().prod() == pytest.approx(found.correlations[0, 1], abs=0.01)


def test_the_population_finds_no_difference_between_like_groups():
    rng, missed = np.random.default_rng(0), 0
    for _ in range(150):
        errors = rng.choice([0.02, 0.1], 10)
        seen = rng.normal(0.5, 0.08, 10) + errors * rng.normal(size=10)
        optima = [
            Optimum(np.array([x]), 0, np.zeros(1), np.array([[e**-2]]))
            for x, e in zip(seen, errors, strict=True)
        ]
        found = Population.of(optima, np.arange(10) % 2)
        missed += found.p_values(1, 0)[0] < 0.05
    assert 1 <= missed <= 13


def test_mice_at_a_bound_do_not_drag_the_other_parameters():
    information = 1e4 * np.array([[1, 0.9], [0.9, 1]])
    optima = [
        Optimum(np.array([0, x]), 0, np.array([-500.0, 0]), information) for x in (0.4, 0.5, 0.6)
    ]
    np.testing.assert_allclose(
        Population.of(optima, np.zeros(3, int)).means[0], [0, 0.5], atol=0.01
    )


class Threshold(Odds):
    """Goes right when a stimulus is above its first parameter. The second is idle."""

    size, step, starts, slopes_of = 2, 1e-6, np.zeros(1, int), staticmethod(differences)

    def __init__(self):
        self.stimuli = (rng := np.random.default_rng(0)).random(500)
        self.signs = np.where((self.stimuli > 0.7) ^ (rng.random(500) < 0.1), 1.0, -1.0)

    def odds(self, points):
        return np.where(self.stimuli > points[:, :1], 2.0, -2.0)


def test_a_parameter_with_no_slope_is_searched_and_an_idle_one_has_no_interval():
    search = Search(Threshold())
    best = search.best([np.array([0.2, 0.5])], 0, np.random.default_rng(0))
    (low, high), idle = search.intervals(best)
    assert 0.6 < low <= 0.7 <= high < 0.8 and np.isnan(idle).all()
