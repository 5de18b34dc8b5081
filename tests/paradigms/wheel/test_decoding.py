import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score

import mousesim as ms
from mousesim import analysis
from mousesim.paradigms.wheel import decoding


def session(rng, n=600):
    return decoding.pseudo_session(ms.IBLBlocks(), n, rng)


def test_a_planted_code_is_found_and_noise_drowns_it():
    rng = np.random.default_rng(0)
    p_right = session(rng)
    activity = 10 + rng.normal(size=(600, 10)) + 3 * (p_right[:, None] - 0.5)
    activity[:, 0] = 10
    clean, noisy = analysis.decode_block(
        activity, p_right, noise=[0, 5], pseudo_sessions=99
    ).itertuples()
    assert clean.accuracy > 0.9 and clean.p == 0.01
    assert noisy.accuracy < 0.6


def test_drift_alone_is_not_taken_for_a_code():
    rng, found = np.random.default_rng(0), []
    for seed in range(60):
        drift = rng.normal(size=(600, 8)).cumsum(0)
        found.append(analysis.decode_block(drift, session(rng), pseudo_sessions=19, seed=seed).p[0])
    assert np.mean(np.array(found) <= 0.05) <= 0.12  # 5%, within the error of 60 tries
    assert np.mean(found) == pytest.approx(0.525, abs=0.1)


def test_the_discriminant_is_scikit_learns_when_the_ridge_is_small(monkeypatch):
    monkeypatch.setattr(decoding, "_RIDGE", 1e-9)
    rng, sides = np.random.default_rng(0), np.where(np.arange(500) // 50 % 2, 1, -1)
    x = rng.normal(size=(500, 6)) @ rng.normal(size=(6, 6)) + 0.2 * sides[:, None]
    guesses = np.zeros(500)
    for fold in range(5):
        test = np.arange(500) // 100 == fold
        guesses[test] = LinearDiscriminantAnalysis().fit(x[~test], sides[~test]).predict(x[test])
    ours = analysis.decode_block(x, 0.5 + 0.3 * sides, window=None, pseudo_sessions=0).accuracy[0]
    assert ours == pytest.approx(balanced_accuracy_score(sides, guesses))


def test_too_few_blocks_give_no_numbers_and_bad_arrays_an_error():
    activity, p_right = np.random.default_rng(0).normal(size=(100, 3)), np.repeat([0.2, 0.8], 50)
    assert analysis.decode_block(activity, p_right, pseudo_sessions=3).iloc[0, 1:].isna().all()
    with pytest.raises(ms.InputError, match="100 trials × units"):
        analysis.decode_block(activity.T, p_right)
    with pytest.raises(ms.InputError, match="NaN"):
        analysis.decode_block(activity * np.nan, p_right)


def test_fractional_differences():
    units = analysis.block_activity([[99, 0, -1], [101, 0, -1], [7, 7, 7]], [0.2, 0.8, 0.5])
    np.testing.assert_allclose(units.difference, [0.02, 0, 0])
    assert analysis.overall_difference(units) == pytest.approx(2 / 101)


def test_a_pseudo_session_is_what_the_schedule_gives_trial_by_trial():
    class Own(ms.IBLBlocks):
        pass

    quick, slow = (
        decoding.pseudo_session(cls(), 700, np.random.default_rng(1)) for cls in (ms.IBLBlocks, Own)
    )
    assert len(quick) == 700 and np.array_equal(quick, slow)
