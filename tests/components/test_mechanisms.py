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


def test_a_guess_habit_loses_what_the_stimulus_explains():
    habit = ms.GuessHabit(rate=0.2, lifetime=4, error_share=0.3, explained=0.6, clear=0.2)
    rows = recorded(["habit.push"], "trial", mechanisms={"habit": habit})
    steps = rows.choice * np.where(rows.correct, 1, 0.3) - 0.6 * np.tanh(rows.contrast / 0.2)
    np.testing.assert_allclose(rows["habit.push"], scipy.signal.lfilter([0.2], [1, -0.75], steps))


def lived(mechanism, read, sessions, trials, **ending):
    """Sessions × trials of what `read` gives as each trial starts, with no mouse around it."""
    rng, outcome, found = np.random.default_rng(0), ms.Outcome(**ending), []
    for _ in range(sessions):
        mechanism.start_session(rng)
        for _ in range(trials):
            mechanism.start_trial(rng)
            found.append(read(mechanism, rng))
            mechanism.end_trial(outcome, rng)
    return np.reshape(found, (sessions, trials))


@pytest.mark.parametrize(("uneven", "kurtosis"), [(0, (-0.3, 0.3)), (0.5, (1, 9))])
def test_a_level_has_its_size_and_its_two_correlations(uneven, kurtosis):
    wander = ms.Wander(size=2, lifetime=4, overnight=0.4, uneven=uneven)
    levels = lived(wander, lambda own, rng: own.level, 3000, 4)
    assert levels.std() == pytest.approx(2, rel=0.06)
    assert np.corrcoef(levels[:, 1], levels[:, 2])[0, 1] == pytest.approx(0.75, abs=0.04)
    assert np.corrcoef(levels[:-1, -1], levels[1:, 0])[0, 1] == pytest.approx(0.3, abs=0.06)
    assert kurtosis[0] < scipy.stats.kurtosis(levels.ravel()) < kurtosis[1]


def test_wandering_gain_bias_and_habit_act_by_their_levels():
    sensor, rng = ms.GaussianSensor(noise=1), np.random.default_rng(0)
    gain = ms.WanderingGain(margin=1.5)
    for part, signal in [(gain, 0.5 * (1 + np.exp(-1.5)) / 2), (ms.WanderingBias(), -1)]:
        part.sensor, part.level = sensor, -1.5
        part.start_trial(rng)
        evidence = sensor.sense(0.5, rng)
        assert part.on_evidence(evidence, rng) == pytest.approx(signal + evidence - 0.5)
    habit, logits = ms.WanderingHabit(memory=4), np.zeros(3)
    habit.end_trial(ms.Outcome(choice=-1), rng)
    habit.on_logits(logits, rng)
    assert logits == pytest.approx(np.array([1, 0, -1]) * habit.level / 4) and habit.level


def absence(stimulus):
    def read(own, rng):
        own.attention.doze_left = 0.0
        seen = own.on_stimulus(stimulus, rng)
        return complex(own.attention.doze_left, seen != stimulus)

    return read


@pytest.mark.parametrize(("stimulus", "won"), [(0.01, True), (-0.3, True), (0.01, False)])
def test_vigilance_has_its_odds_and_what_follows_an_absence(stimulus, won):
    own = ms.Vigilance(size=0, odds=1, lure=2, clear=0.2, roused=1, unseen=0.3, gone=0.1, stretch=2)
    own.attention = ms.DrowsyAttention(doze_time=3)
    found = lived(own, absence(stimulus), 1, 12_000, rewarded=won)[0]
    chance = scipy.special.expit(-2 * np.tanh(abs(stimulus) / 0.2) - (not won))
    absent = found[found.real > 0]
    assert len(absent) / 12_000 == pytest.approx(chance, abs=0.02)
    assert (
        absent.imag.mean() == pytest.approx(0.3, abs=0.04) and found.imag.sum() == absent.imag.sum()
    )
    assert np.mean(absent.real > 1e4) == pytest.approx(0.1, abs=0.03)
    assert absent.real[absent.real < 1e4].mean() == pytest.approx(6, rel=0.12)


def test_satiety_grows_with_rewards_up_to_half_the_trials_and_ends_overnight():
    own = ms.Satiety(size=0, fill=6, onset=2, lure=0)
    own.attention = ms.DrowsyAttention()
    shares = (lived(own, absence(1.0), 1200, 10, rewarded=True).real > 0).mean(0)
    assert shares == pytest.approx(
        scipy.special.expit((np.arange(10) / 2 - 3).clip(None, 0)), abs=0.04
    )


def test_a_novice_heeds_a_growing_share_of_trials():
    seen = lived(ms.Novice(trials=2000), lambda own, rng: own.on_stimulus(1.0, rng), 3, 1000)
    assert seen.mean(1) == pytest.approx([0.25, 0.75, 1], abs=0.04) and seen[2].all()


class Pair(ms.WheelTask):
    def stimulus(self):
        return self.contrast, 1.0


class PairSensor(ms.Sensor):
    def sense(self, stimulus, rng):
        return stimulus[0] * stimulus[1]


def test_those_that_read_a_stimulus_pass_on_one_that_is_no_number():
    parts = {"novice": "Novice", "habit": "GuessHabit", "vigilance": "Vigilance"}
    parts |= {"rut": "Rut", "patience": "Patience"}  # which no bundled scenario compiles
    changes = {"task": Pair, "sensor": PairSensor, "attention": "DrowsyAttention"}
    python, compiled = (
        ms.Mouse(None, small(8), engine=engine, mechanisms=parts, **changes).run().trials
        for engine in ("python", "compiled")
    )
    assert python.equals(compiled)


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
