import json

import numpy as np
import pandas as pd
import pytest
import scipy.special
import scipy.stats

from mousesim import analysis
from mousesim.paradigms.wheel import measures


def planted(choose, mice=1, n=4000, seed=0, blocks=True):
    """Mice whose chance of going right is `choose(table)`."""
    rng, tables = np.random.default_rng(seed), []
    for mouse in range(mice):
        block = np.where(np.arange(n) // 50 % 2, 1, -1) * blocks
        side = np.where(rng.random(n) < 0.5 + 0.3 * block, 1, -1)
        t = pd.DataFrame(
            {
                "group": "g",
                "mouse": f"m{mouse}",
                "phase": "test",
                "session": 1,
                "trial": np.arange(n) + 1,
            }
        )
        t = t.assign(
            p_right=0.5 + 0.3 * block,
            side=side,
            contrast=side * rng.choice([0, 0.0625, 0.125, 0.25, 1], n),
        )
        t["choice"] = np.where(
            rng.random(n) < choose(t.assign(block=block, lag=np.arange(n) % 50)), 1, -1
        )
        tables.append(t.assign(correct=t.choice == t.side, response_time=rng.lognormal(-1, 1, n)))
    return pd.concat(tables, ignore_index=True)


def test_the_fit_finds_planted_values_the_same_each_time():
    trials = planted(
        lambda t: analysis.erf_curve(t.contrast, 0.03, 0.15, 0.1, 0.04), n=160_000, blocks=False
    )
    fit = analysis.fit_psychometric(trials)
    assert fit.equals(analysis.fit_psychometric(trials.sample(frac=1, random_state=0)))
    np.testing.assert_allclose(fit.iloc[0, -4:].to_list(), [0.03, 0.15, 0.1, 0.04], atol=0.012)


def test_a_mouse_is_fitted_alike_alone_and_beside_others_with_more_contrasts():
    trials = planted(lambda t: analysis.erf_curve(t.contrast, 0, 0.2, 0.1, 0.1), mice=2)
    trials = trials[(trials.mouse == "m0") | (trials.contrast.abs() != 0.125)]
    alone = pd.concat(analysis.fit_psychometric(own) for _, own in trials.groupby("mouse"))
    assert set(alone.fit) == {"ok"}
    pd.testing.assert_frame_equal(analysis.fit_psychometric(trials), alone.reset_index(drop=True))


@pytest.mark.parametrize("seed", range(4))
def test_the_fit_agrees_with_psychofit(seed):
    psychofit = pytest.importorskip("psychofit")
    trials = planted(
        lambda t: analysis.erf_curve(t.contrast, -0.05, 0.2, 0.02, 0.1),
        n=700,
        seed=seed,
        blocks=False,
    )
    curve = analysis.psychometric(trials)
    np.random.seed(0)
    theirs, _ = psychofit.mle_fit_psycho(
        [100 * curve.contrast, curve.trials, curve.rightward],
        P_model="erf_psycho_2gammas",
        parstart=np.array([0, 20, 0.05, 0.05]),
        parmin=np.array([-100, 0.1, 0, 0]),
        parmax=np.array([100, 200, 0.5, 0.5]),
        nfits=20,
    )
    ours = analysis.fit_psychometric(trials).iloc[0, -4:].to_list()
    np.testing.assert_allclose(ours, theirs / [100, 100, 1, 1], atol=2e-3)


@pytest.mark.parametrize(
    "choose",
    [lambda t: 1, lambda t: 0.5, lambda t: t.side == 1],
    ids=["always right", "coin", "always correct"],
)
def test_a_curve_without_a_slope_is_not_identifiable(choose):
    fits = analysis.fit_psychometric(planted(choose))
    assert set(fits.fit) == {"not identifiable"} and fits.iloc[:, -4:].isna().all(axis=None)


def test_unbiased_trials_alone_give_no_shift_and_no_tau():
    trials = planted(lambda t: 0.5 + t.contrast / 2, n=90, blocks=False)
    assert analysis.summary(trials)["shift"].isna().all()
    assert analysis.switch_tau(analysis.switch_curve(trials)).empty
    assert analysis.history_weights(trials).empty


def test_shift_and_tau_are_recovered():
    trials = planted(lambda t: 0.5 + t.block * (0.2 - 0.4 * np.exp(-t.lag / 6)), mice=20, n=40_000)
    shift = analysis.across_mice(analysis.block_shift(trials), "shift").iloc[0]
    true = 2 * np.mean(0.2 - 0.4 * np.exp(-np.arange(50) / 6))
    assert shift["mean"] == pytest.approx(true, abs=0.01)
    curve = analysis.switch_curve(trials)
    assert curve[curve.lag < 0].followed.mean() == pytest.approx(0.3, abs=0.02)
    tau = analysis.switch_tau(curve).iloc[0]
    assert tau.tau == pytest.approx(6, rel=0.12) and tau.low < tau.tau < tau.high < 1.5 * tau.low


def test_taus_interval_holds_the_truth():
    keys = pd.MultiIndex.from_product([range(60), range(20), range(40)])
    curve = keys.to_frame(index=False, name=["group", "mouse", "lag"]).assign(trials=40)
    followed = np.random.default_rng(0).binomial(40, 0.7 - 0.4 * np.exp(-curve.lag / 6)) / 40
    taus = analysis.switch_tau(curve.assign(followed=followed), resamples=80)
    assert ((taus.low < 6) & (taus.high > 6)).mean() >= 0.8  # 0.95, less five standard errors


def test_mice_that_never_err_have_no_fit_and_stop_nothing():
    fits = analysis.fit_psychometric(planted(lambda t: t.side == 1, mice=8, n=2000))
    assert set(fits.fit) == {"not identifiable"}


def test_mice_that_ignore_blocks_get_no_tau():
    taus = [
        analysis.switch_tau(analysis.switch_curve(planted(lambda t: 0.5, mice=2, seed=s))).tau[0]
        for s in range(20)
    ]
    assert np.isnan(taus).sum() >= 19


def test_history_weights_find_a_planted_habit_and_nothing_else():
    trials, rng = planted(lambda t: 0.5, n=60_000, blocks=False), np.random.default_rng(1)
    choices, last, rewarded = [], 0, False
    for contrast, side in zip(trials.contrast, trials.side, strict=True):
        last = (
            1
            if rng.random() < scipy.special.expit(5 * contrast + last * (0.8 if rewarded else -0.4))
            else -1
        )
        rewarded = last == side
        choices.append(last)
    trials = trials.assign(choice=choices, correct=choices == trials.side)
    weights = analysis.history_weights(trials).set_index(["lag", "outcome"]).weight.sort_index()
    np.testing.assert_allclose(weights, [0.8, -0.4] + [0] * 8, atol=0.1)


def test_intervals_are_t_intervals_across_mice():
    values = [0.1, 0.4, 0.2, 0.9]
    table = pd.DataFrame({"group": ["a"] * 5 + ["b"], "x": [*values, np.nan, 1]})
    many, one = analysis.across_mice(table, "x").itertuples()
    np.testing.assert_allclose(
        (many.low, many.high), scipy.stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert many.mice == 4 and np.isnan(one.low)


def test_times_and_learning():
    trials = planted(lambda t: np.where(t.trial > 8000, t.side == 1, 0.5), n=16_000)
    trials.loc[:99, "response_time"] = [np.nan, -1.0] * 50
    assert analysis.response_times(trials).trials.sum() == 15_900
    assert analysis.response_times(trials)["median"].mean() == pytest.approx(np.exp(-1), rel=0.1)
    assert analysis.time_distribution(trials).share.sum() == pytest.approx(1)
    np.testing.assert_allclose(analysis.learning_curve(trials, 8000).accuracy, [0.5, 1], atol=0.06)


def test_movements_of_known_traces():
    time = np.arange(1, 201) / 100
    straight = np.clip((time - 0.5) * 2, 0, 1)
    turning = np.interp(time, [0, 1.2, 1.4, 1.6, 2], [0, 0, 0.4, 0.4, -1])
    trials = planted(lambda t: t.trial == 1, n=2)
    traces = pd.concat(
        [
            trials.iloc[[i], :5].merge(pd.DataFrame({"time": time, "position": x}), how="cross")
            for i, x in enumerate([straight, turning])
        ]
    )
    moves = analysis.movements(traces.drop(columns="phase"), trials)
    np.testing.assert_allclose(moves[["first_movement", "peak_speed"]], [[0.63, 2], [1.33, 3.5]])
    assert moves.changed_mind.to_list() == [False, True]


def test_real_mice_match_the_published_reference_and_the_bundled_summary(real_data, ibl_mice):
    trials = analysis.under_test(ibl_mice.trials)
    reference = json.loads((real_data / "ibl-mice/reference.json").read_text())
    theirs, summary = pd.DataFrame(reference["mice"]).T, analysis.summary(trials).set_index("mouse")
    ours = summary.rename(columns={"shift": "block_shift", "no_choice": "no_go"})
    ours = ours.join(np.log(ours.filter(like="time_")).add_prefix("log_median_"))
    np.testing.assert_allclose(ours.loc[theirs.index, theirs.columns], theirs, atol=1e-5)
    assert analysis.switch_tau(analysis.switch_curve(trials)).tau[0] == pytest.approx(
        reference["tau"], rel=0.01
    )
    bundled = measures.ibl_mice()
    for name, mean in summary.drop(columns="group").mean().items():
        assert bundled.statistic(name)["mean"] == pytest.approx(mean, abs=1e-4)
