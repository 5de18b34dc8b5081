import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special

import mousesim as ms
from mousesim.fitting import held_out
from mousesim.fitting.baselines import DEFAULT, gru, predict_baselines, predict_gru
from mousesim.fitting.baselines.glm import Glm
from mousesim.fitting.baselines.hmm import Hmm, fit_hmm
from mousesim.fitting.baselines.psytrack import follow
from mousesim.fitting.baselines.regressors import Design
from mousesim.fitting.subjects import Subject
from mousesim.support.errors import InputError


class TwoSteps(ms.Task):
    columns = "odds", "choice", "rewarded", "common", "time"
    roles = {"odds": "condition", "choice": "choice", "rewarded": "outcome", "time": "time"}

    @classmethod
    def fit_baselines(cls, trials):
        return {"bias": []}


def mouse(choices, length=200, task=TwoSteps, **columns):
    rows, rng = np.arange(len(choices)), np.random.default_rng(5)
    trials = pd.DataFrame({"session": rows // length + 1, "trial": rows % length + 1})
    won, common = rng.random((2, len(rows))) < 0.6
    usual = {"odds": 0.5, "rewarded": won, "common": common, "time": rng.lognormal(size=len(rows))}
    trials = trials.assign(choice=choices, counted=True, held_out=trials.session % 2 == 0)
    return Subject("m", "test", task, trials.assign(**usual | columns))


def planner(trials, seed=0):
    """It stays 9 times in 10 after a common reward or a rare failure, and else switches so."""
    rng = np.random.default_rng(seed)
    won, common = rng.random((2, trials)) < 0.5
    stays = (won == common) == (rng.random(trials) < 0.9)
    return mouse(np.cumprod(np.roll(2 * stays - 1, 1)), rewarded=won, common=common)


def bits(rightward, subject):
    chances = 0.5 + subject.choices * (np.asarray(rightward) - 0.5)
    return 1 + np.log2(chances[subject.scored]).mean()


def everything(subject):
    return predict_baselines(subject).assign(gru=predict_gru([subject], 0)[0])


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    monkeypatch.setattr(gru, "_STEPS", 10)
    monkeypatch.setattr(gru, "_CHECK", 5)


def test_no_prediction_depends_on_its_own_trial_a_later_one_or_a_hidden_condition():
    subject, row = planner(800), 650
    before, changed = everything(subject), subject.trials.copy()
    changed.loc[row, ["choice", "time"]] *= [-1, 3]
    for name in "rewarded", "common":
        changed.loc[row:799, name] = ~changed[name]
    after = everything(Subject("m", "test", TwoSteps, changed.assign(odds=changed.choice)))
    assert subject.held_out[row] and list(before) == ["bias", "action-kernel", *DEFAULT, "gru"]
    assert before[: row + 1].equals(after[: row + 1])
    assert (before.iloc[row + 1, 1:] != after.iloc[row + 1, 1:]).all()


def test_they_find_a_planted_rule_that_needs_a_further_column(monkeypatch):
    monkeypatch.setattr(gru, "_STEPS", 150)
    monkeypatch.setattr(gru, "_CHECK", 50)
    monkeypatch.setattr(gru, "_RATE", 0.01)
    subject = planner(8000)
    found = everything(subject).apply(bits, args=[subject])
    best = 1 + 0.9 * np.log2(0.9) + 0.1 * np.log2(0.1)
    assert list(found) == pytest.approx([0, 0, best, best, best, best], abs=0.05)


def test_they_find_nothing_in_a_coin():
    subject = mouse(np.random.default_rng(0).choice([-1, 0, 1], 8000, p=[0.45, 0.1, 0.45]))
    assert everything(subject).apply(bits, args=[subject]).between(-0.02, 0.002).all()


@pytest.mark.parametrize(
    "choices",
    [[1], [1] * 49 + [-1], [-1] * 400, [0] * 50, [0] * 200 + [1, -1] * 20, [1, 0, -1] * 99],
)
def test_odd_mice_get_probabilities(choices):
    found = everything(mouse(choices)).to_numpy()
    assert len(found) == len(choices) and ((found > 0) & (found < 1)).all()


def test_only_the_named_ones_are_fitted():
    assert list(predict_baselines(planner(300), ["psytrack"]))[2:] == ["psytrack"]
    with pytest.raises(InputError, match="no baseline 'hmm'"):
        predict_baselines(planner(300), ["hmm"])


def design_of(inputs, choices, length):
    rows = np.arange(len(choices))
    return Design(inputs, 1, np.asarray(choices, float), rows % length == 0, rows < 0)


def test_the_hmm_filter_is_the_sum_over_all_paths():
    rng, choices = np.random.default_rng(0), np.array([1, -1, 1, 0, -1, 1, 1, -1, 0, 1])
    model = Hmm(rng.normal(size=(3, 2)), rng.dirichlet([1] * 3, 3), rng.dirichlet([1] * 3))
    design = design_of(rng.normal(size=(10, 2)), choices, 5)
    chances = special.expit(choices[:, None] * (design.inputs @ model.weights.T))[5:]
    paths = np.array(list(itertools.product(range(3), repeat=5)))
    joint = model.start[paths[:, 0]] * model.moves[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    last = np.bincount(paths[:, -1], joint * chances[range(4), paths[:, :4]].prod(axis=1))
    assert model.filter(design)[2][-1] == pytest.approx(last / last.sum())


def test_the_hmm_recovers_planted_states():
    rng, weights = np.random.default_rng(0), np.array([[0, 3], [-2, 0.5], [2, 0.5]])
    states = np.cumsum((rng.random(15_000) < 0.03) * rng.integers(1, 3, 15_000)) % 3
    inputs = np.column_stack([np.ones(15_000), rng.normal(size=15_000)])
    right = rng.random(15_000) < special.expit((inputs * weights[states]).sum(axis=1))
    design = design_of(inputs, 2 * right - 1, 500)
    found = fit_hmm(design, Glm.fit(design).weights)
    assert found.weights == pytest.approx(weights, abs=0.25)
    assert found.moves.diagonal() == pytest.approx([0.97] * 3, abs=0.008)


def test_psytracks_filter_agrees_with_bayes_on_a_grid():
    rng, grid = np.random.default_rng(0), np.linspace(-8, 8, 401)
    choices = np.where(rng.random(400) < special.expit(2 * np.sin(np.arange(400) / 40)), 1, -1)
    choices[::7] = 0
    belief, exact = np.exp(-(grid**2) / 2), []
    spreads = [np.exp(-((grid - grid[:, None]) ** 2) / (2 * step)) for step in (0.02, 0.5)]
    for row, choice in enumerate(choices):
        belief = spreads[row % 100 == 0] @ belief
        belief /= belief.sum()
        exact.append(belief @ special.expit(grid))
        belief *= special.expit(choice * grid)
    start = Glm(np.zeros(2), np.zeros(1), np.eye(1))
    found = follow(design_of(np.ones((400, 1)), choices, 100), start, np.array([[0.02], [0.5]]))
    assert found == pytest.approx(exact, abs=0.03) and np.abs(found - exact).mean() < 0.006


def test_the_baselines_see_neither_the_future_nor_held_out_choices():
    trials = ms.Mouse().run().trials
    before = predict_baselines(subject := Subject.of(trials, ms.WheelTask, None))
    assert subject.held_out[-1]
    for place in (100, -100):
        row, changed = np.flatnonzero(subject.held_out)[place], subject.trials.copy()
        changed.loc[row, "choice"] *= -1
        after = predict_baselines(Subject("m", "test", ms.WheelTask, changed))
        differ = (before[: row + 1] != after[: row + 1]).any()
        # PsyTrack remembers overnight, so a session before a fitted one is history to its fit.
        assert list(differ[differ].index) == (["psytrack"] if place > 0 else [])
        assert before["action-kernel"][row + 1] != after["action-kernel"][row + 1]


def test_a_tasks_own_baselines_are_never_worse_than_the_mouses_bias():
    class Blind(ms.WheelTask):
        @classmethod
        def fit_baselines(cls, trials):
            return {"bias": []}

    rng = np.random.default_rng(0)
    for _ in range(20):
        choices = rng.choice([-1, 1], 2000, p=[0.4, 0.6])
        rows = {"session": 1, "trial": range(1, 2001), "side": 1, "choice": choices}
        trials = pd.DataFrame(rows).assign(counted=True, held_out=False)
        found = predict_baselines(Subject("m", "test", Blind, trials), ())
        assert list(found) == ["bias", "action-kernel"]
        least = held_out.bits((choices == 1).mean(), choices) - 0.001
        assert (found.apply(held_out.bits, args=[choices]) > least).all()


def test_the_baselines_score_real_mice_as_published_models_do(ibl_mice):
    scores = []
    for trials in ibl_mice.by_mouse():
        subject = Subject.of(trials, ms.WheelTask, None)
        choices = subject.trials.choice[subject.scored]
        scores.append(
            predict_baselines(subject, ())[subject.scored].apply(held_out.bits, args=[choices])
        )
    assert np.mean(scores, axis=0) == pytest.approx([0.412, 0.435, 0.451, 0.522], abs=0.003)
