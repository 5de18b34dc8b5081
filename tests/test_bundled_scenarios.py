import json

import filelock
import numpy as np
import pandas as pd
import pytest

import mousesim as ms
from mousesim import analysis
from mousesim.pages.progress import Source
from mousesim.pages.telling_apart import verdicts
from mousesim.paradigms.wheel import training
from mousesim.paradigms.wheel.sessions import describe


def test_the_papers_mice_learn_the_task():
    test = analysis.under_test(ms.Cohort("paper", seed=101, engine="compiled").run().trials)
    by_mouse = test.groupby(["strength", "mouse"])
    accuracy, time = by_mouse.correct.mean(), by_mouse.response_time.mean()
    assert len(accuracy[1.0]) == 40 and (accuracy[1.0] > 0.9).mean() >= 0.95
    assert accuracy.groupby("strength").mean().is_monotonic_increasing
    assert time.groupby("strength").mean().is_monotonic_decreasing


@pytest.fixture(scope="module")
def ibl(shared_folder):
    with filelock.FileLock(shared_folder / "ibl.lock"):
        out = shared_folder / "ibl"
        return (
            ms.Run(out) if out.exists() else ms.run("ibl", out, seed=101, overrides={"sample": 0})
        )


def test_ibl_mice_follow_blocks_as_fast_as_real_ones_and_none_collapses(ibl):
    test = analysis.under_test(ibl.trials)
    assert 3 <= analysis.switch_tau(analysis.switch_curve(test)).tau[0] <= 7
    assert (test.query("strength == 1").groupby("mouse").correct.mean() > 0.65).all()


def test_ibl_mice_learn_as_real_ones_do(ibl):
    ours = training.across_days(analysis.training_days(ibl.trials.query("phase == 'training'")))
    real, days = training.ibl_days(), [0, 5, 10, 15, 20]
    assert ours["median"][days].to_numpy() == pytest.approx(real["median"][days], abs=0.1)
    for share in (0.25, 0.5, 0.75):
        mine, theirs = (own.day[own.trained >= share].min() for own in (ours, real))
        assert mine == pytest.approx(theirs, rel=0.35)


def test_ibl_mice_are_near_real_mice_and_as_varied(ibl, real_data):
    real = pd.DataFrame(json.loads((real_data / "ibl-mice/reference.json").read_text())["mice"]).T
    ours = analysis.summary(analysis.under_test(ibl.trials))
    ours = ours.rename(columns={"shift": "block_shift", "no_choice": "no_go"})
    ours = ours.join(np.log(ours.filter(like="time_")).add_prefix("log_median_"))[real.columns]
    assert ((ours.mean() - real.mean()).abs() <= 0.75 * real.std()).all()
    ratios = (ours.std() / real.std())[["accuracy_0.125", "block_shift", "slow"]]
    assert ratios.between(0.5, 2).all()


def test_ibl_mice_are_hard_to_tell_from_real_ones(ibl, ibl_mice):
    sides = (Source(run, ms.WheelTask, "") for run in (ibl, ibl_mice))
    (verdict,) = verdicts(*sides, describe).values()
    assert verdict.scores.auc["choices"] < 0.75 and verdict.scores.auc["choices and times"] < 0.88


@pytest.mark.slow
def test_the_prior_is_in_the_synapses_alone():
    still = {"phases": ["test"], "freeze": True}
    changes = {"interventions.still": still, "novice.trials": 100, "protocol.training.sessions": 8}
    trials = ms.Cohort("ibl", mice=8, seed=101, **changes).run().trials
    assert abs(analysis.block_shift(analysis.under_test(trials))["shift"].mean()) < 0.04


@pytest.mark.slow
def test_all_four_learners_learn_the_wheel():
    run = ms.run("learning-rules", "run", mice=2, seed=101, engine="compiled")
    full = analysis.under_test(run.trials).query("strength == 1")
    assert full.group.nunique() == 4 and (full.groupby("mouse").correct.mean() > 0.9).all()
    errors = analysis.wheel_errors(run.recording("sample.errors"), run.trials)
    easy, hard = (
        errors[errors.contrast.abs() == c].groupby(["event", "group"]).error.mean() for c in (1, 0)
    )
    assert len(easy.stimulus) == 3 and (easy.stimulus > hard.stimulus).all()
    assert (easy.reward < hard.reward).all() and (hard.error < 0).all()


@pytest.mark.parametrize(
    "rule", ["QLearning", pytest.param("DQN", marks=pytest.mark.slow), "ActorCritic"]
)
def test_a_rule_swapped_in_bare_learns_the_wheel(rule):
    changes = {"protocol.training.sessions": 2, "protocol.test.sessions": 1}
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
