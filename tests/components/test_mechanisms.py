"""Each built-in mechanism, and what is left of the classes they came from, against its equation."""

import numpy as np
import pytest
import scipy.signal
import scipy.special
import scipy.stats
from helpers import small

import mousesim as ms


def recorded(variables, every, trials=40, **changes):
    scenario = small(trials, record={"r": {"variables": variables, "every": every}})
    mouse = ms.Mouse(None, scenario, engine="python", **changes).run()
    return mouse.recording("r").merge(mouse.trials, on=["session", "trial"])


def test_habit_and_rut_are_fading_sums_of_choices():
    habit, rut = ms.Habit(rate=0.2, lifetime=4, error_share=0.3), ms.Rut(rate=0.05, lifetime=10)
    rows = recorded(["habit.push", "rut.push"], "trial", mechanisms={"habit": habit, "rut": rut})
    wins, errors = rows.choice * rows.correct, rows.choice * ~rows.correct
    assert wins.any() and errors.any()
    np.testing.assert_allclose(
        rows["habit.push"], scipy.signal.lfilter([0.2], [1, -0.75], wins + 0.3 * errors)
    )
    np.testing.assert_allclose(rows["rut.push"], scipy.signal.lfilter([0.05], [1, -0.9], errors))


@pytest.mark.parametrize("overnight", [0, 0.4, 1])
def test_a_share_of_the_rut_lasts_to_the_next_session(overnight):
    rut, rng = ms.Rut(rate=0.05, overnight=overnight), np.random.default_rng(0)
    rut.end_trial(ms.Outcome(choice=-1, rewarded=False), rng)
    rut.start_session(rng)
    assert rut.push == pytest.approx(-0.05 * overnight)


def test_their_pushes_add_up_in_the_logits_and_leave_the_weights_alone():
    mechanisms = {"habit": ms.Habit(rate=0.5), "rut": ms.Rut(rate=0.3)}
    mouse = ms.Mouse(
        None, small(), engine="python", mechanisms=mechanisms, learning_rule="NoLearning"
    )
    weights = mouse.policy.weights.copy()
    mouse.run_trials(9)
    push = mouse.habit.push + mouse.rut.push
    assert mouse.habit.push and mouse.rut.push
    mouse.run_trial()
    *_, rows, biases = mouse.policy.layers()
    logits = rows @ mouse.policy.hidden + biases + [-push, 0, push]
    np.testing.assert_allclose(mouse.policy.probabilities, scipy.special.softmax(logits), rtol=1e-5)
    np.testing.assert_array_equal(mouse.policy.weights, weights)


class Seen(ms.KalmanBelief):
    evidence: float = ms.State(0.0)

    def update(self, evidence, engaged, rng):
        super().update(evidence, engaged, rng)
        self.evidence = evidence


def test_saturation_bias_and_gain_reshape_the_detected_signal_and_not_the_noise():
    changes = {"belief": Seen, "sensor": ms.DetectingSensor(miss=0.3, visibility=0.1)}
    mechanisms = {"s": ms.Saturation(strength=4), "b": ms.Bias(offset=0.05), "g": ms.Gain(factor=2)}
    plain, shaped = (
        recorded(["belief.evidence", "sensor.missed"], "tick", mechanisms=m, **changes).query(
            "tick == 1"
        )
        for m in ({}, mechanisms)
    )
    seen = (plain.contrast * ~plain["sensor.missed"]).to_numpy()
    assert 5 < np.count_nonzero(seen) < 30
    noise = plain["belief.evidence"].to_numpy() - seen
    np.testing.assert_allclose(
        shaped["belief.evidence"], 2 * (np.tanh(4 * seen) / 4 + 0.05) + noise
    )


def test_discouragement_is_a_fading_mean_of_clear_errors_once_rewards_are_expected():
    mood, rng = ms.Discouragement(lifetime=5, clear=0.2, memory=10), np.random.default_rng(0)
    stimuli = rng.choice([-1, -0.1, 0, 0.1, 1], 80)
    wins = rng.random(80) < np.repeat([0.2, 0.8], 40)
    levels = []
    for stimulus, win in zip(stimuli, wins, strict=True):
        assert mood.on_stimulus(stimulus, rng) == stimulus
        mood.end_trial(ms.Outcome(choice=1, rewarded=bool(win)), rng)
        levels.append(mood.level)
    expected = scipy.signal.lfilter([0, 0.1], [1, -0.9], 2 * wins - 1)  # before each trial
    errors = ~wins * np.tanh(np.abs(stimuli) / 0.2)
    assert (errors * expected).min() < 0 < (errors * expected).max()
    np.testing.assert_allclose(
        levels, scipy.signal.lfilter([0.2], [1, -0.8], errors * expected.clip(0))
    )


def test_discouragement_weakens_the_signal_and_not_the_noise_until_the_next_session():
    mood, rng = ms.Discouragement(strength=3), np.random.default_rng(0)
    mood.sensor, mood.level, mood.expected = ms.GaussianSensor(noise=1), 0.2, 0.6
    for factor in (np.exp(-3 * 0.2), 1):
        mood.start_trial(rng)
        evidence = mood.sensor.sense(0.5, rng)
        assert mood.on_evidence(evidence, rng) == pytest.approx(factor * 0.5 + (evidence - 0.5))
        mood.start_session(rng)
    assert (mood.level, mood.expected) == (0, 0.6)


@pytest.mark.parametrize(("stimulus", "visibility"), [(0.05, 0.1), (-0.2, 0.1), (0.05, 0)])
def test_faint_stimuli_are_missed_at_the_stated_rate(stimulus, visibility):
    sensor, rng = (
        ms.DetectingSensor(noise=0, miss=0.2, visibility=visibility),
        np.random.default_rng(0),
    )
    missed = [sensor.start_trial(rng) or sensor.sense(stimulus, rng) == 0 for _ in range(8000)]
    faint = np.exp(-abs(stimulus) / visibility) if visibility else 0
    assert np.mean(missed) == pytest.approx(0.2 + 0.8 * faint, abs=0.02)


def test_patience_runs_out_once_at_a_weibull_time_that_leaves_out_an_opening_doze():
    attention = ms.DrowsyAttention(alert_doze=0.5, drowsy_doze=0.5, doze_time=0.1, engaged_time=1e9)
    patience, rng = ms.Patience(time=0.3), np.random.default_rng(0)
    patience.attention, waits, dozes = attention, [], []
    for _ in range(600):
        attention.start_trial(rng)
        patience.start_trial(rng)
        ticks = "".join(
            "ad"[not patience.on_attention(attention.step(rng), rng)] for _ in range(250)
        )
        awake, doze, rest = ticks.lstrip("d").partition("d")
        assert "d" not in rest.lstrip("d")
        waits.append(0.01 * (len(awake) - rng.random()))
        dozes.append(0.01 * (len(doze) + rest.count("d") - 0.5))
    assert scipy.stats.kstest(waits, scipy.stats.weibull_min(3, scale=0.3).cdf).pvalue > 0.01
    assert scipy.stats.kstest(waits, scipy.stats.weibull_min(2, scale=0.3).cdf).pvalue < 0.01
    assert np.mean(dozes) == pytest.approx(0.1, rel=0.12)


def test_without_a_time_patience_never_runs_out():
    with_it, without = (
        ms.Mouse(None, small(10), engine="python", attention="DrowsyAttention", mechanisms=m).run()
        for m in ({"patience": ms.Patience(time=None)}, {})
    )
    assert with_it.trials.equals(without.trials)
