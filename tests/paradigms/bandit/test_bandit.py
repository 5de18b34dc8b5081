import numpy as np
import pandas as pd
import pytest
from helpers import write
from scipy import signal, special

import mousesim as ms

RNG = np.random.default_rng(0)
CHOICES = RNG.choice([-1, 0, 1], 60, p=[0.4, 0.15, 0.45])
WON = (RNG.random(60) < 0.5) & (CHOICES != 0)
C, R = CHOICES[CHOICES != 0], WON[CHOICES != 0].astype(float)


def play(scenario="bandit", trials=300, sessions=1, engine="python", **changes):
    changes |= {"protocol.test.trials": trials, "protocol.test.sessions": sessions}
    return ms.Cohort(scenario, mice=1, engine=engine, **changes).run().trials


def after_each(policy):
    """The log-odds of right, and any prediction error, after each answered trial of a session."""
    policy.n_actions = 2
    policy.setup(None)
    policy.end_trial(ms.Outcome(choice=1, rewarded=True), None)  # of the session before
    policy.start_session(None)
    found = []
    for choice, won in zip(CHOICES, WON, strict=True):
        policy.end_trial(outcome(choice, won), None)
        policy.forward(None, None)
        found.append([np.diff(policy.logits)[0], getattr(policy, "prediction_error", 0)])
    found = np.array(found)
    assert not found[CHOICES == 0, 1].any()
    return found[CHOICES != 0].T


def outcome(choice, won):
    found = ms.Outcome()
    found.choice, found.rewarded = int(choice), bool(won)
    return found


def q_learning(rewarded, unrewarded, forgetting):
    values, found = {-1: 0.0, 1: 0.0}, []
    for c, r in zip(C, R, strict=True):
        error = r - values[c]
        values[c] += (rewarded if r else unrewarded) * error
        values[-c] *= 1 - forgetting
        found.append([values[1] - values[-1], error])
    return np.transpose(found)


def forward_algorithm(p, hazard):
    belief, found = np.array([0.5, 0.5]), []  # left is better, right is better
    for c, r in zip(C, R, strict=True):
        pays = np.array([p, 1 - p])[::-c]
        error = r - belief @ pays
        belief = belief * (pays if r else 1 - pays) @ [[1 - hazard, hazard], [hazard, 1 - hazard]]
        belief /= belief.sum()
        found.append([special.logit(belief[1]), error])
    return np.transpose(found)


def scaled(found, beta, more=0):
    return beta * found[0] + more, found[1]


EQUATIONS = {
    "WinStayLoseShift": ({"win_stay": 2, "lose_shift": 0.7}, (C * (2 * R - 0.7 * (1 - R)), 0)),
    "DeltaRule": ({"rate": 0.3, "beta": 4}, scaled(q_learning(0.3, 0.3, 0), 4)),
    "Hattori2019": (
        {"rate": 0.4, "unrewarded_rate": 0.1, "forgetting": 0.25, "beta": 3},
        scaled(q_learning(0.4, 0.1, 0.25), 3),
    ),
    "Bari2019": (
        {"rate": 0.4, "forgetting": 0.25, "beta": 3, "stickiness": 0.6, "kernel_rate": 0.7},
        scaled(q_learning(0.4, 0.4, 0.25), 3, 0.6 * signal.lfilter([0.7], [1, -0.3], C)),
    ),
    "RecursiveLogistic": (
        {"stickiness": 0.8, "beta": 2, "tau": 1.4},
        (0.8 * C + 2 * np.convolve(C * R, np.exp(-np.arange(len(C)) / 1.4))[: len(C)], 0),
    ),
    "IdealObserver": (
        {"p_high": 0.7, "hazard": 0.05, "beta": 1.5, "stickiness": 0.4},
        scaled(forward_algorithm(0.7, 0.05), 1.5, 0.4 * C),
    ),
}


@pytest.mark.parametrize("name", EQUATIONS)
def test_each_model_follows_its_equation(name):
    values, (odds, errors) = EQUATIONS[name]
    found = after_each(getattr(ms, name)(bias=0.2, **values))
    np.testing.assert_allclose(found[0], odds + 0.2, atol=1e-12)
    np.testing.assert_allclose(found[1], errors, atol=1e-12)


@pytest.mark.parametrize(
    "name", ["wsls", "q-learning", "hattori", "bari", "rflr", "ideal-observer"]
)
def test_each_scenario_finds_the_better_port(name):
    trials = play(name, 800)
    assert (trials.choice == np.sign(trials.p_reward_right - trials.p_reward_left)).mean() > 0.62


def test_hattoris_model_gives_the_allen_institutes_likelihood(real_data):
    trials = pd.read_csv(real_data / "foraging-hou/FOR01.csv").query("session == 6")
    values = {"rate": 0.346, "unrewarded_rate": 0, "forgetting": 0.905, "beta": 2.804}
    policy, total = ms.Hattori2019(bias=-0.632, **values), 0.0
    policy.logits = np.zeros(2)
    for choice, won in zip(trials.choice, trials.rewarded, strict=True):
        policy.forward(None, None)
        total += abs(choice) * special.log_expit(choice * np.diff(policy.logits)[0])
        policy.end_trial(outcome(choice, won), None)
    assert total == pytest.approx(-206.522, abs=0.001)


def test_the_network_learns_to_play_and_both_engines_agree():
    changes = {"task.baited": True, "task.ignored": 0.1, "protocol.training.sessions": 1}
    pair = [play("bandit-network", 50, engine=e, **changes) for e in ("python", "compiled")]
    pd.testing.assert_frame_equal(*pair)
    test = play("bandit-network", 3000, engine="compiled").query("phase == 'test'")
    assert test.rewarded.mean() > 0.66  # chance is 0.5, and knowing the schedule gives 0.8


def offers(schedule, trials=20_000):
    task, rng, found = ms.BanditTask(), np.random.default_rng(1), []
    schedule.start_session(rng)
    for _ in range(trials):
        schedule.next_trial(task, rng)
        found.append([task.p_reward_left, task.p_reward_right])
    return np.array(found)


def lengths(values):
    return np.diff(np.flatnonzero(np.diff(values, prepend=np.nan)))


def test_coupled_ports_swap_together_at_the_hazard():
    left, right = offers(ms.RandomReversals(probabilities=[0.3, 0.05, 0.4, 0.15], hazard=0.2)).T
    assert {*left} == {0.05, 0.15, 0.3, 0.4} and np.allclose(left + right, 0.45)
    blocks = lengths(left)
    assert np.array_equal(blocks, lengths(1.0 * (left > right)))
    assert blocks.mean() == pytest.approx(5, abs=0.25)
    assert (blocks == 1).mean() == pytest.approx(0.2, abs=0.02)
    assert np.ptp(offers(ms.RandomReversals(hazard=0), 500), axis=0).max() == 0
    assert {*lengths(offers(ms.RandomReversals(hazard=1), 50)[:, 0])} == {1}


def test_uncoupled_ports_have_blocks_of_their_own():
    values = {"probabilities": [0.1, 0.5, 0.9], "shortest": 3, "longest": 6}
    left, right = offers(ms.BlockReversals(coupled=False, **values)).T
    assert {*lengths(left)} == {*lengths(right)} == {3, 4, 5, 6}
    assert abs(np.corrcoef(left, right)[0, 1]) < 0.05
    assert abs(np.corrcoef(np.diff(left) != 0, np.diff(right) != 0)[0, 1]) < 0.05
    with pytest.raises(ValueError, match="shortest is more than longest"):
        ms.BlockReversals(shortest=9, longest=8)


@pytest.mark.parametrize("baited", [False, True])
def test_a_baited_reward_waits(baited):
    task, rng = ms.BanditTask(baited=baited), np.random.default_rng(2)
    task.offer(0.2, 0.4, rng)
    paid = np.array([[task.collect(port, rng) for port in (-1, 0, 1, 1)] for _ in range(4000)])
    expected = [1 - 0.8**4, 0, 1 - 0.6**3, 0.4] if baited else [0.2, 0, 0.4, 0.4]
    np.testing.assert_allclose(paid.mean(axis=0), expected, atol=0.025)


def test_ignored_trials_and_a_disengaged_mouse_make_no_choice():
    attention = {"type": "MarkovAttention", "start_engaged": 0.75}
    for changes in ({"task.ignored": 0.25}, {"attention": attention}):
        trials = play(trials=1000, **changes)
        assert (trials.choice == 0).mean() == pytest.approx(0.25, abs=0.04)
        assert not trials.rewarded[trials.choice == 0].any()


@pytest.mark.parametrize("baited", [False, True])
def test_a_twin_meets_the_real_schedule_with_baiting_that_the_import_inferred(baited):
    changes = {"task.baited": baited, "task.ignored": 0.1, "policy.beta": 0}
    real = play(trials=400, sessions=2, **changes)
    names = ["mouse", "session", "trial", "choice", "rewarded", "p_reward_left", "p_reward_right"]
    real[names].to_csv("real.csv", index=False)
    protocol = [{"name": "test", "blocks": {"type": "Replay", "file": "real.csv"}}]
    scenario = {"extends": "bandit", "seed": 5, "protocol": protocol}
    twin = ms.Cohort(scenario, mice=1, engine="python", **{"policy.beta": 0}).run().trials
    assert twin[names[-2:]].equals(real[names[-2:]]) and (twin.baiting == baited).all()
    assert (twin.choice == 0).equals(real.choice == 0) and not twin.choice.equals(real.choice)
    assert twin.rewarded[twin.choice != 0].mean() == pytest.approx(0.5 + 0.13 * baited, abs=0.06)


def test_free_water_is_no_earned_reward_and_a_wrong_side_is_refused():
    header = "animal_response,rewarded_historyL,rewarded_historyR,auto_waterL\n"
    rows = "0,1,0,0\n1,0,1,0\n0,0,0,1\n2,0,0,1\n2,1,0,0\n"
    run = ms.import_mice(write("allen.csv", header + rows), task="bandit")
    assert run.trials.choice.tolist() == [-1, 1, -1, 0, 0]
    assert run.trials.rewarded.tolist() == [True, True, False, False, False]
    assert run.trials.p_reward_left.isna().all() and not run.trials.baiting.any()
    assert "1 trials have a reward but no choice" in run.summary
    with pytest.raises(ms.InputError, match="the port that was not chosen gave a reward"):
        ms.import_mice(write("turned.csv", header + "0,0,1,0\n1,1,0,0\n"), task="bandit")


def test_a_column_of_baiting_is_believed():
    file = write("m.csv", "choice,rewarded,baiting\nleft,1,yes\nright,0,yes\n")
    assert ms.import_mice(file, task="bandit").trials.baiting.all()


@pytest.mark.parametrize(
    ("folder", "counts"),
    [
        ("bandit-beron", [170_227, 88_351, 0, 105_109, 0]),
        ("foraging-hou", [139_157, 67_744, 8_713, 47_695, 139_157]),
        ("foraging-aind", [988, 401, 100, 510, 555]),  # 555 trials of "Uncoupled Baiting"
    ],
)
def test_real_mice_have_their_known_counts(folder, counts, real_data):
    if "aind" in folder:
        pytest.importorskip("h5py")
    t = ms.import_mice(real_data / folder, task="bandit").trials
    found = [len(t), (t.choice == 1).sum(), (t.choice == 0).sum(), t.rewarded.sum()]
    assert [*found, t.baiting.sum()] == counts
