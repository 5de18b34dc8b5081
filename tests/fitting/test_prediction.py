import numpy as np
import pandas as pd
import pytest
from helpers import small
from pydantic import Field

import mousesim as ms
from mousesim.engine.driver import Engine
from mousesim.fitting import prediction
from mousesim.fitting.baselines import predict_baselines
from mousesim.fitting.model import Model
from mousesim.fitting.prediction import ROLLOUTS
from mousesim.fitting.subjects import Subject


class Repeater(ms.Policy):
    """Its choice has a known probability, and it changes every kind of state on each tick."""

    stay: float = Field(0.8, ge=0, le=1)

    last: int = ms.State(1)
    seen: np.ndarray = ms.State()
    grown: np.ndarray = ms.State()
    limit: float | None = ms.State(None)
    _ticks: int = 0

    def setup(self, rng):
        self.seen, self.grown = np.zeros(3, np.uint8), np.zeros(1)

    def act(self, inputs, rng):
        self._ticks += 1
        self.seen[1] += 1
        self.grown = np.ones(self.grown.size + 1)
        self.limit = 1.0 if self.limit is None else None
        return 1 + (self.last if rng.random() < self.stay else -self.last)

    def end_trial(self, outcome, rng):
        self.last = outcome.choice or self.last


def repeater(stay):
    mouse = {"policy": {"type": Repeater, "stay": {"value": stay, "free": [0, 1]}}}
    mouse |= {"plant": {"bound": 1}, "learning_rule": "NoLearning", "attention": "AlwaysEngaged"}
    return Model.of(ms.load_scenario(small(mouse=mouse)))


def table(choices):
    rows = {"session": 1, "p_right": 0.5, "side": 1, "contrast": 0.25, "choice": choices}
    return pd.DataFrame(rows).assign(trial=lambda own: own.index + 1)


def followers(model, trials, count, engine="compiled"):
    spec = model.of_twins("m", model.start(), trials)
    return [model.born(prediction.Follower, spec, Engine(engine), n + 1) for n in range(count)]


def predicted(model, trials, count, engine="compiled"):
    return prediction.predict(followers(model, trials, count, engine), np.ones(len(trials), bool))


def test_a_prediction_is_the_models_probability_given_the_real_past():
    choices = np.random.default_rng(0).choice([-1, 1], 60)
    p = predicted(repeater(0.8), table(choices), 20)
    assert p[1:] == pytest.approx(np.where(choices[:-1] == 1, 0.8, 0.2), abs=0.07)


@pytest.mark.parametrize("engine", ["python", "compiled"])
def test_only_the_roll_out_that_is_kept_leaves_a_trace(engine):
    wanted, trials = np.array([1, 0, 1, 1, 1], bool), table([1, -1, 0, -1, 1])
    (twin,) = followers(repeater(0.8), trials, 1, engine)
    assert list(twin.count(wanted).sum(axis=1)) == list(wanted * ROLLOUTS)
    policy = twin.policy
    assert (policy._ticks, policy.seen[1], policy.grown.size, policy.limit) == (5, 5, 6, 1.0)
    assert list(twin.trials.choice) == list(trials.choice)


def test_a_choice_that_the_model_never_makes_is_still_told_to_it():
    p = predicted(repeater(1), table([1, -1, -1]), 1)
    assert p == pytest.approx([20.5 / 21, 20.5 / 21, 0.5 / 21])


def test_changing_a_choice_changes_no_prediction_up_to_that_trial():
    model = Model.of(ms.load_scenario("ibl", {"fit.shared_training": 1}))
    trials = ms.Mouse().run().trials.query("session == 16 and trial <= 120")
    before = predicted(model, trials, 2)
    for row, choice in [(0, -trials.choice.iloc[0]), (70, -trials.choice.iloc[70]), (90, 0)]:
        changed = trials.copy()
        changed.iloc[row, changed.columns.get_loc("choice")] = choice
        after = predicted(model, changed, 2)
        assert np.array_equal(before[: row + 1], after[: row + 1])
        assert not np.array_equal(before[row + 1 :], after[row + 1 :])
    assert np.array_equal(before[:5], predicted(model, trials[:5], 2, "python"))


def test_the_baselines_see_neither_the_future_nor_held_out_choices():
    trials = ms.Mouse().run().trials
    before = predict_baselines(subject := Subject.of(trials, ms.WheelTask, None))
    row, changed = np.flatnonzero(subject.held_out)[100], subject.trials.copy()
    changed.loc[row, "choice"] *= -1
    after = predict_baselines(Subject("m", "test", ms.WheelTask, changed))
    pd.testing.assert_frame_equal(before[: row + 1], after[: row + 1])
    assert before["action-kernel"][row + 1] != after["action-kernel"][row + 1]


def test_a_tasks_own_baselines_are_never_worse_than_the_mouses_bias():
    class Blind(ms.WheelTask):
        @classmethod
        def fit_baselines(cls, trials):
            return {"bias": []}

    rng = np.random.default_rng(0)
    for _ in range(20):
        choices = rng.choice([-1, 1], 2000, p=[0.4, 0.6])
        trials = table(choices).assign(counted=True, held_out=False)
        found = predict_baselines(Subject("m", "test", Blind, trials), ())
        assert list(found) == ["bias", "action-kernel"]
        least = prediction.bits((choices == 1).mean(), choices) - 0.001
        assert (found.apply(prediction.bits, args=[choices]) > least).all()


def test_the_baselines_score_real_mice_as_published_models_do(ibl_mice):
    scores = []
    for trials in ibl_mice.by_mouse():
        subject = Subject.of(trials, ms.WheelTask, None)
        choices = subject.trials.choice[subject.scored]
        scores.append(
            predict_baselines(subject, ())[subject.scored].apply(prediction.bits, args=[choices])
        )
    assert np.mean(scores, axis=0) == pytest.approx([0.412, 0.435, 0.451, 0.522], abs=0.003)
