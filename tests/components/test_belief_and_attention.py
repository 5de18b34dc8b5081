import itertools

import numpy as np
import pytest
import scipy.stats

import mousesim as ms


def belief_with(noise, **parameters):
    belief = ms.KalmanBelief(**parameters)
    belief.sensor = ms.GaussianSensor(noise=noise)
    belief.start_trial(None)
    return belief


def test_belief_is_the_closed_form_posterior():
    belief = belief_with(0.7, prior_mean=0.2, prior_variance=0.6)
    evidence = np.random.default_rng(0).normal(0.3, 0.7, 50)
    for n, sample in enumerate(evidence, 1):
        belief.update(sample, True, None)
        precision = 1 / 0.6 + n / 0.7**2
        assert belief.variance == pytest.approx(1 / precision)
        assert belief.mean == pytest.approx((0.2 / 0.6 + evidence[:n].sum() / 0.7**2) / precision)


def test_a_disengaged_belief_ignores_evidence_and_loses_confidence():
    belief, rng, means = belief_with(0.5), np.random.default_rng(0), []
    for _ in range(4000):
        belief.update(1e9, False, rng)
        means.append(belief.mean)
    assert belief.variance == pytest.approx(1 + 4000 * 0.0025)
    assert np.diff(means).std() == pytest.approx(0.05, rel=0.05)


def test_a_noiseless_sensor_is_believed_at_once():
    belief = belief_with(0.0)
    for _ in range(3):
        belief.update(0.25, True, None)
    assert (belief.mean, belief.variance) == (0.25, 0)


def test_dwell_times_are_geometric_with_the_stated_means():
    attention = ms.MarkovAttention(engaged_time=0.2, disengaged_time=0.05)
    attention.tick, rng = 0.01, np.random.default_rng(0)
    states = [attention.step(rng) for _ in range(100_000)]
    spells = [(state, len(list(run))) for state, run in itertools.groupby(states)]
    for state, ticks in [(True, 20), (False, 5)]:
        lengths = np.array([length for which, length in spells if which == state])
        seen = np.bincount(np.minimum(lengths, 3 * ticks))[1:]
        law = scipy.stats.geom(1 / ticks)
        expected = np.append(law.pmf(np.arange(1, 3 * ticks)), law.sf(3 * ticks - 1))
        assert scipy.stats.chisquare(seen, expected * seen.sum()).pvalue > 0.01
        assert lengths.mean() == pytest.approx(ticks, rel=0.05)


@pytest.mark.parametrize("values", [{"noise": -1}, {"noise": True}, {"nosie": 1}, {"tick": 1}])
def test_constructors_refuse_bad_parameters(values):
    with pytest.raises(ValueError, match=next(iter(values))):
        ms.GaussianSensor(**values)


def test_dozes_come_in_runs_at_the_stated_rates():
    attention = ms.DrowsyAttention(
        alert_trials=20, drowsy_trials=5, alert_doze=0.1, drowsy_doze=0.8, doze_time=3
    )
    rng, rows = np.random.default_rng(0), []
    for _ in range(40_000):
        attention.start_trial(rng)
        rows.append((attention.drowsy, attention.doze_left))
    drowsy, length = np.array(rows).T
    dozes = length > 0
    assert drowsy.mean() == pytest.approx(5 / 25, abs=0.015)
    assert dozes.mean() == pytest.approx(0.8 * 0.1 + 0.2 * 0.8, abs=0.015)
    assert length[dozes].mean() == pytest.approx(3, rel=0.04)
    assert dozes[1:][dozes[:-1]].mean() > 1.8 * dozes.mean()


def test_a_lapse_blanks_the_whole_trial():
    sensor, rng, seen = ms.LapsingSensor(noise=0, miss=0.3), np.random.default_rng(0), []
    for _ in range(3000):
        sensor.start_trial(rng)
        seen.append(sensor.sense(1.0, rng) + sensor.sense(1.0, rng))
    assert set(seen) == {0, 2} and seen.count(0) / 3000 == pytest.approx(0.3, abs=0.03)
