import h5py
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, write
from scipy import signal, special

import mousesim as ms
from mousesim.scenario.plugins import classes_with

RNG = np.random.default_rng(0)
CHOICES = RNG.choice([-1, 0, 1], 60, p=[0.4, 0.15, 0.45])
WON = (RNG.random(60) < 0.5) & (CHOICES != 0)
C, R = CHOICES[CHOICES != 0], WON[CHOICES != 0].astype(float)


def play(scenario="bandit", trials=300, sessions=1, engine="python", **changes):
    changes |= {"protocol.test.trials": trials, "protocol.test.sessions": sessions}
    return ms.Cohort(scenario, mice=1, engine=engine, **changes).run().trials


def after_each(policy, rewards=WON):
    """The log-odds of right, and any prediction error, after each answered trial of a session."""
    policy.n_actions = 2
    policy.setup(None)
    policy.end_trial(outcome(1, 1), None)  # of the session before
    policy.start_session(None)
    found = []
    for choice, won in zip(CHOICES, rewards, strict=True):
        policy.end_trial(outcome(choice, won), None)
        policy.forward(None, None)
        found.append([np.diff(policy.logits)[0], getattr(policy, "prediction_error", 0)])
    found = np.array(found)
    assert not found[CHOICES == 0, 1].any()
    return found[CHOICES != 0].T


def outcome(choice, reward):
    found = ms.Outcome()
    found.choice, found.rewarded, found.reward = int(choice), bool(reward > 0), float(reward)
    return found


def q_learning(rewarded, unrewarded, forgetting, rewards=R):
    values, found = {-1: 0.0, 1: 0.0}, []
    for c, r in zip(C, rewards, strict=True):
        error = r - values[c]
        values[c] += (rewarded if r > 0 else unrewarded) * error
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
    ("policy", "rates"),
    [
        (ms.DeltaRule(rate=0.3, beta=1), (0.3, 0.3, 0)),
        (ms.Hattori2019(rate=0.4, unrewarded_rate=0.1, forgetting=0.2, beta=1), (0.4, 0.1, 0.2)),
        (ms.Bari2019(rate=0.4, forgetting=0.2, beta=1, stickiness=0), (0.4, 0.4, 0.2)),
    ],
)
def test_q_learners_learn_from_amounts(policy, rates):
    amounts = np.random.default_rng(1).normal(0.5, 3, 60) * (CHOICES != 0)
    expected = q_learning(*rates, amounts[CHOICES != 0])
    np.testing.assert_allclose(after_each(policy, amounts), expected, atol=1e-12)


def test_baris_own_form_is_ours_at_the_values_that_the_docstring_gives():
    alpha, zeta, beta, values, expected = 0.3, 0.8, 5, np.zeros(2), []
    for c, r in zip(C, R, strict=True):
        values = zeta * values + alpha * (r - values) * (np.array([-1, 1]) == c)
        expected.append(beta * np.diff(values)[0] + 0.6 * c)
    rate = alpha + 1 - zeta
    policy = ms.Bari2019(rate=rate, forgetting=1 - zeta, beta=beta * alpha / rate, stickiness=0.6)
    np.testing.assert_allclose(after_each(policy)[0], expected, atol=1e-12)


def test_the_ideal_observer_has_berons_fading_stickiness():
    alpha, beta, decay = 0.9, 2.0, np.exp(-1 / 1.5)
    sticky = signal.lfilter([alpha + beta / 2, -alpha * decay], [1, -decay], C)
    odds = forward_algorithm(0.8, 0.05)[0] + sticky
    values = {"policy.stickiness": alpha, "habit.rate": 1 - decay}
    scenario = ms.load_scenario("ideal-observer", values | {"habit.weight": beta / 2 / (1 - decay)})
    table = pd.DataFrame({"choice": C, "rewarded": R})
    scored = ms.score(scenario, table, "out", engine="python")
    found = scored.predictions.query("model == 'ideal-observer'").p_right
    np.testing.assert_allclose(found, special.expit([0, *odds[:-1]]), atol=1e-6)


@pytest.mark.slow
def test_the_ideal_observer_beats_rflr_in_berons_mice(real_data):
    mice, bits = ms.import_mice(real_data / "bandit-beron", task="bandit"), {}
    for name in ("ideal-observer", "rflr"):
        scores = ms.fit(name, mice, name, baselines=False).scores
        bits[name] = scores[scores.model == name].held_out_bits.to_numpy()
    assert (bits["ideal-observer"] > bits["rflr"]).tolist() == [True] * 4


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


def allens(name, **changes):
    """Sessions × trials × the two chances, for a mouse that tosses a coin."""
    trials = play(f"allen-{name}", 500, 400, "compiled", **{"policy.beta": 0} | changes)
    return trials[["p_reward_left", "p_reward_right"]].to_numpy().reshape(400, 500, 2)


def described(chances):
    changes = np.diff(chances, axis=1) != 0
    return {
        "equal": (chances[..., 0] == chances[..., 1]).mean(),
        "lowest": (chances == chances.min()).mean(),
        "length": 1 / changes.mean(),
        "together": changes.all(axis=2).sum() / changes.any(axis=2).sum(),
        "first": changes.any(axis=2).argmax(axis=1).mean(),
    }


def test_uncoupled_ports_follow_the_allen_institutes_rules():
    """The figures are from 400 such sessions of aind-behavior-gym 0.4.5."""
    chances = allens("uncoupled")
    assert chances.max(axis=2).min() == 0.5
    theirs = {"equal": 0.227, "lowest": 0.277, "length": 26.3, "together": 0.15, "first": 14.3}
    assert described(chances) == pytest.approx(theirs, rel=0.07)
    for port in (0, 1):
        assert max(lengths(session[:, port]).max() for session in chances) > 35  # it was extended
    stuck = allens("uncoupled", **{"policy.bias": -50})  # its blocks never end once left is lowest
    assert (stuck[:, -1, 0] == 0.1).mean() > 0.9


def test_uncoupled_blocks_keep_to_their_range_unless_a_rule_cuts_them_short():
    values = {"probabilities": np.arange(1, 1000) / 1000, "shortest": 3, "longest": 6}
    left, right = offers(ms.BlockReversals(coupled=False, **values), 3000).T
    for port in (left, right):
        counts = np.bincount(lengths(port)[1:], minlength=7)
        assert len(counts) == 7 and counts[3:].min() > 120 and counts[:3].sum() < 15
    assert abs(np.corrcoef(np.diff(left) != 0, np.diff(right) != 0)[0, 1]) < 0.05
    with pytest.raises(ValueError, match="shortest is more than longest"):
        ms.BlockReversals(shortest=9, longest=8)


def test_coupled_ports_follow_the_allen_institutes_rules():
    chances = allens("coupled")
    theirs = {"equal": 0.2, "lowest": 0.13, "length": 60.1, "together": 1, "first": 57}
    assert described(chances) == pytest.approx(theirs, rel=0.1)
    for left, right in chances.transpose(0, 2, 1):
        assert 40 <= lengths(left).min() <= lengths(left).max() <= 80
        better = np.sign(right - left)[np.diff(left, prepend=0) != 0]
        assert np.diff(better[better != 0]).all()  # across equal blocks too


def test_the_random_walk_spreads_as_the_allen_institutes_does():
    walk = classes_with([ROOT / "scenarios/bandits/random_walk.py"])["RandomWalk"]
    chances = offers(walk())
    assert chances.std() == pytest.approx(0.332, abs=0.01)
    assert (chances == 0).mean() == pytest.approx(0.088, abs=0.012)
    assert abs(np.corrcoef(chances.T)[0, 1]) < 0.06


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


def test_free_water_is_a_reward_at_the_chosen_port_and_a_wrong_side_is_refused():
    header = "animal_response,rewarded_historyL,rewarded_historyR,auto_waterL\n"
    rows = "0,1,0,0\n1,0,1,0\n0,0,0,1\n2,0,0,1\n2,1,0,0\n1,0,0,1\n"
    run = ms.import_mice(write("allen.csv", header + rows), task="bandit")
    assert run.trials.choice.tolist() == [-1, 1, -1, 0, 0, 1]
    assert run.trials.rewarded.tolist() == [True, True, True, False, False, False]
    assert run.trials.free_water.tolist() == [False, False, True, False, False, False]
    assert run.trials.p_reward_left.isna().all() and not run.trials.baiting.any()
    assert "1 trials have a reward but no choice" in run.summary
    assert "3 trials have free water\n  1 trials have free water at the chosen" in run.summary
    with pytest.raises(ms.InputError, match="the port that was not chosen gave a reward"):
        ms.import_mice(write("turned.csv", header + "0,0,1,0\n1,1,0,0\n"), task="bandit")


def test_free_water_in_a_labs_own_table():
    write("lab/a.csv", "choice,rewarded,free_water\nL,0,1\nR,0,\nmiss,1,1\n")
    write("lab/b.csv", "choice,rewarded\nL,0\n")
    trials = ms.import_mice("lab", task="bandit").trials
    assert trials.rewarded.tolist() == [True, False, False, False]
    assert trials.free_water.tolist() == [True, False, True, False]
    with pytest.raises(ms.InputError, match="line 2: reward '0' leaves out the free water"):
        ms.import_mice(write("c.csv", "choice,reward,free_water\nL,0,1\nR,3,0\n"), task="bandit")


def test_real_free_water_is_never_taught_as_a_failure(real_data):
    run = ms.import_mice(real_data / "foraging-aind-free-water", task="bandit")
    t = run.trials
    assert [(t.rewarded & ~t.free_water).sum(), t.free_water.sum()] == [117, 13]
    assert "32 trials have free water" in run.summary and t.baiting.all()
    latents = ms.score("q-learning", run, "out", engine="python").latents
    errors = latents.filter(like="prediction_error").iloc[:, 0]
    assert (errors[t.free_water] > 0).all()


@pytest.mark.parametrize("task", ["bandit", "two-step"])
def test_a_third_port_is_not_taken_for_no_choice(task):
    table = pd.DataFrame({"choice": [-1, 0, 1] * 20, "rewarded": [0, 1] * 30})
    table = table.assign(second=table.choice, common=1)
    with pytest.raises(ms.InputError, match="10 of 60 trials, a trial without a choice was rewar"):
        ms.import_mice(table, task=task)
    unpaid = table.assign(rewarded=table.rewarded * table.choice.abs())
    assert (ms.import_mice(unpaid, task=task).trials.choice == 0).sum() == 20


@pytest.mark.parametrize(
    ("protocol", "baited", "played"),
    [
        ("Coupled Baiting", True, False),
        ("Uncoupled Without Baiting", False, True),
        ("Another", True, True),
    ],
)
def test_an_allen_file_says_whether_it_is_baited_and_when_the_laser_was_on(
    protocol, baited, played
):
    t = play(trials=400, **{"task.baited": played, "policy.beta": 0})
    columns = {"animal_response": (t.choice + 1) // 2, "laser_on_trial": t.trial % 4 // 3}
    for side, letter, name in [(-1, "L", "p_reward_left"), (1, "R", "p_reward_right")]:
        columns[f"rewarded_history{letter}"] = t.rewarded & (t.choice == side)
        columns[f"reward_probability{letter}"] = t[name]
    with h5py.File("m.nwb", "w") as file:
        file["general/protocol"], file["session_start_time"] = protocol, "2024-03-13T10:00:00"
        for name, values in columns.items():
            file[f"intervals/trials/{name}"] = values.to_numpy()
        file["intervals/trials"].attrs["colnames"] = list(columns)
    trials = ms.import_mice("m.nwb", task="bandit").trials
    assert (trials.baiting == baited).all()
    assert trials.intervention.tolist() == [
        "laser_on_trial" * (trial % 4 == 3) for trial in t.trial
    ]


def test_the_real_laser_trials_are_an_intervention(real_data):
    trials = ms.import_mice(real_data / "foraging-aind", task="bandit").trials
    assert trials.intervention.value_counts().to_dict() == {"": 856, "laser_on_trial": 132}


def test_a_column_of_baiting_is_believed():
    file = write("m.csv", "choice,rewarded,baiting\nleft,1,yes\nright,0,yes\n")
    assert ms.import_mice(file, task="bandit").trials.baiting.all()


@pytest.mark.parametrize(
    ("folder", "counts"),
    [
        ("bandit-beron", [170_227, 88_351, 0, 105_109, 0]),
        ("foraging-hou", [139_157, 67_744, 8_713, 47_695, 139_157]),
        ("foraging-aind", [988, 401, 100, 510, 556]),  # two of the three sessions are baited
    ],
)
def test_real_mice_have_their_known_counts(folder, counts, real_data):
    if "aind" in folder:
        pytest.importorskip("h5py")
    t = ms.import_mice(real_data / folder, task="bandit").trials
    found = [len(t), (t.choice == 1).sum(), (t.choice == 0).sum(), t.rewarded.sum()]
    assert [*found, t.baiting.sum()] == counts
