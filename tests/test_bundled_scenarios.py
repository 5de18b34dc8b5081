import json

import numpy as np
import pandas as pd
import pytest
from helpers import trained_with

import mousesim as ms
from mousesim import analysis


def test_the_papers_mice_learn_the_task():
    test = analysis.under_test(ms.Cohort("paper", seed=101, engine="compiled").run().trials)
    by_mouse = test.groupby(["strength", "mouse"])
    accuracy, time = by_mouse.correct.mean(), by_mouse.response_time.mean()
    assert len(accuracy[1.0]) == 40 and (accuracy[1.0] > 0.9).mean() >= 0.95
    assert accuracy.groupby("strength").mean().is_monotonic_increasing
    assert time.groupby("strength").mean().is_monotonic_decreasing


@pytest.fixture(scope="module")
def ibl():
    return analysis.under_test(ms.Cohort("ibl", seed=101, engine="compiled").run().trials)


def test_ibl_mice_follow_blocks_as_fast_as_real_ones_and_none_collapses(ibl):
    assert 3 <= analysis.switch_tau(analysis.switch_curve(ibl)).tau[0] <= 7
    mice = ibl.assign(right=ibl.choice == 1, answered=ibl.choice != 0).groupby("mouse")
    assert mice.right.mean().between(0.35, 0.65).all() and (mice.answered.mean() > 0.95).all()


def test_ibl_mice_are_within_one_sd_of_real_mice_and_as_varied(ibl, real_data):
    real = pd.DataFrame(json.loads((real_data / "ibl-mice/reference.json").read_text())["mice"]).T
    ours = analysis.summary(ibl).rename(columns={"shift": "block_shift", "no_choice": "no_go"})
    ours = ours.join(np.log(ours.filter(like="time_")).add_prefix("log_median_"))[real.columns]
    assert ((ours.mean() - real.mean()).abs() <= real.std()).all()
    assert (
        (ours.std() / real.std())[["accuracy_0.125", "block_shift", "slow"]].between(0.5, 2).all()
    )


def test_the_prior_is_in_the_synapses_alone():
    frozen = ms.Cohort("ibl", mice=8, seed=101)
    for _ in range(frozen.spec.cohort[0].protocol[0].sessions):
        frozen.step()
    for rule, habit, rut in frozen.agents.get(["learning_rule", "habit", "rut"]):
        rule.learning_rate = rule.fast_rate = habit.rate = rut.rate = rule.weight_decay = 0.0
    shifts = analysis.block_shift(analysis.under_test(frozen.run().trials))["shift"]
    assert abs(shifts.mean()) < 0.03


def test_all_four_learners_learn_the_wheel():
    changes = trained_with("IBLBlocks")
    run = ms.run("learning-rules", "run", overrides=changes, mice=2, seed=101, engine="compiled")
    full = analysis.under_test(run.trials).query("strength == 1")
    assert full.group.nunique() == 4 and (full.groupby("mouse").correct.mean() > 0.9).all()
    errors = analysis.wheel_errors(run.recording("sample.errors"), run.trials)
    easy, hard = (
        errors[errors.contrast.abs() == c].groupby(["event", "group"]).error.mean() for c in (1, 0)
    )
    assert len(easy.stimulus) == 3 and (easy.stimulus > hard.stimulus).all()
    assert (easy.reward < hard.reward).all() and (hard.error < 0).all()


@pytest.mark.parametrize("rule", ["QLearning", "DQN", "ActorCritic"])
def test_a_rule_swapped_in_bare_learns_the_wheel(rule):
    changes = {"protocol.training.sessions": 2, "protocol.test.sessions": 1}
    changes |= trained_with("FixedBlocks")
    mice = ms.Cohort("paper", mice=2, seed=101, engine="compiled", learning_rule=rule, **changes)
    full = analysis.under_test(mice.run().trials).query("strength == 1")
    assert full.groupby("mouse").correct.mean().gt(0.9).sum() == 2


def test_the_prediction_error_shows_schultzs_three_results():
    run = ms.run("dopamine", "run", mice=3, seed=101, engine="compiled")
    errors = analysis.cue_errors(run.recording("sample.errors"), run.trials)
    late = errors[errors.phase == "test"].groupby(["kind", "lag"]).error.mean()
    early = (
        errors.query("session == 1 and trial <= 5 and kind == 'paired'").groupby("lag").error.mean()
    )
    assert early[10] > 0.9 and abs(early[0]) < 0.05 and late.uncued[10] > 0.9
    assert late.paired.idxmax() == 0 and late.paired[0] > 0.3 and late.paired[10] < 0.2
    assert late.omitted.idxmin() == 10 and late.omitted[10] < -0.7
