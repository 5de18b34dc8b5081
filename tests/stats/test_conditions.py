import numpy as np
import pandas as pd
import pytest

import mousesim as ms
from mousesim import analysis
from mousesim.paradigms.wheel import decoding
from mousesim.stats import conditions


def mice(count=1, n=6000, group="g", always=()):
    """They follow a stimulus, or else repeat their last choice; under the laser, they guess."""
    rng, tables = np.random.default_rng(list(group.encode())), []
    for number in range(count):
        block = np.where(np.arange(n) // 50 % 2, 1, -1)
        side = np.where(rng.random(n) < 0.5 + 0.3 * block, 1, -1)
        contrast, laser = side * rng.choice([0, 0.125, 1], n), rng.random(n) < 0.5
        choice = pd.Series(np.sign(contrast)).mask(laser, rng.choice([-1, 0, 1], n))
        choice = choice.mask(~laser & (contrast == 0)).ffill().fillna(1).astype(int)
        keys = {"group": group, "mouse": f"{group}{number}", "phase": "test", "session": 1}
        columns = {"trial": np.arange(n) + 1, "p_right": 0.5 + 0.3 * block, "contrast": contrast}
        columns |= {"choice": choice, "correct": choice == side, "response_time": 0.3 + laser}
        labels = np.where(laser, "+".join([*always, "laser"]), "+".join(always))
        tables.append(pd.DataFrame(keys | columns | {"intervention": labels}))
    return pd.concat(tables, ignore_index=True)


@pytest.mark.parametrize(
    "table",
    ["psychometric", "response_times", "time_distribution", "block_shift", "fit_psychometric"],
)
def test_each_intervention_gets_the_rows_that_its_own_trials_give(table):
    trials, find = mice(2, 1000), getattr(analysis, table)
    found = find(trials)
    for label, own in trials.groupby("intervention"):
        rows = found[found.intervention == label].drop(columns="intervention")
        alone = find(own.drop(columns="intervention"))
        pd.testing.assert_frame_equal(rows.reset_index(drop=True), alone)


def test_the_trial_before_is_the_true_one_whatever_acted_on_it():
    trials = mice()
    off, on = analysis.summary(trials).itertuples()
    assert (off.accuracy_1, off.time_1, on.time_1) == (1, 0.3, 1.3)
    assert off.repeat_after_reward == off.repeat_after_error == 1
    assert (on.accuracy_1, on.no_choice) == pytest.approx((0.5, 1 / 3), abs=0.08)
    assert analysis.summary(trials.query("intervention == ''")).repeat_after_error[0] == 1
    weights = analysis.history_weights(trials).groupby(["intervention", "lag"]).weight.mean()
    assert weights["", 1] > 3 and weights["laser"].abs().max() < 0.3
    curve = analysis.switch_curve(trials).pivot_table("trials", "lag", "intervention", "sum")
    whole = analysis.switch_curve(trials.drop(columns="intervention"))
    assert list(curve.sum(axis=1)) == list(whole.trials)


def test_learning_is_counted_in_all_trials_and_judged_on_the_controls():
    trials = mice(n=1500).assign(session=np.arange(1500) // 500 + 1)
    easy = trials[(trials.contrast.abs() == 1) & (trials.intervention == "")]
    assert analysis.trials_to_learn(trials).trials_to_learn[0] == easy.trial.iloc[19]
    assert analysis.trials_to_criterion(trials).trials_to_criterion[0] == 1500
    off = analysis.learning_curve(trials, 500).query("intervention == ''")
    assert list(off.trial) == [250, 750, 1250] and set(off.accuracy) == {1}


def test_groups_are_compared_like_with_like_and_interventions_within_mice():
    both = mice(6, 600, "sham"), mice(6, 600, "cut", ["lesion"])
    table = analysis.summary(pd.concat(both))
    found = analysis.compare_groups(table, ["time_1"], "sham")
    assert found[["intervention", "against", "difference", "p"]].to_numpy().tolist() == [
        ["lesion", "", 0, 1],
        ["lesion+laser", "laser", 0, 1],
    ]
    within = analysis.compare_interventions(table, ["accuracy_1"])
    assert list(within.against) == ["lesion", ""] and (within.high < -0.3).all()
    assert len(analysis.across_mice(table, "accuracy_1")) == 4
    assert conditions.counterpart("drug", ["laser", ""]) == ""


def test_an_intervention_on_some_mice_of_a_group_is_compared_between_them():
    table = pd.DataFrame({"group": "g", "mouse": range(8), "x": [1, 2, 3, 4, 11, 12, 13, 15]})
    table["intervention"] = [None] * 4 + ["drug"] * 4
    found = analysis.compare_interventions(table, ["x"]).iloc[0]
    assert found.difference == 10.25 and found.p == 2 / 70


def test_the_block_is_decoded_from_the_trials_that_hold_it():
    rng = np.random.default_rng(0)
    p_right, laser = decoding.pseudo_session(ms.IBLBlocks(), 2000, rng), rng.random(2000) < 0.5
    activity = rng.normal(size=(2000, 10)) + (3 * (p_right - 0.5) * ~laser)[:, None]
    off, on = (
        analysis.decode_block(activity, p_right, pseudo_sessions=0, among=rows).accuracy[0]
        for rows in (~laser, laser)
    )
    assert off > 0.9 and on < 0.6
