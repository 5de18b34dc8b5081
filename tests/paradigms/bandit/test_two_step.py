import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, write
from scipy import optimize, signal, special

import mousesim as ms
from mousesim.scenario.plugins import classes_with

CLASSES = classes_with(sorted((ROOT / "scenarios/hypotheses/two-step").glob("*.py")))
TASK = CLASSES["TwoStepTask"]


def play(scenario, trials, engine="python", **changes):
    changes |= {"protocol.test.trials": trials, "protocol.test.sessions": 1}
    return ms.Cohort(scenario, mice=1, engine=engine, **changes).run().trials


def test_each_agent_follows_its_equation():
    rng = np.random.default_rng(0)
    c, r = rng.choice([-1, 1], (2, 80))
    s = c * rng.choice([-1, 1], 80, p=[0.8, 0.2])
    straight = np.cumsum(c * s) / np.arange(3, 83)
    expected = {
        "Repetition": signal.lfilter([0.3], [1, -0.7], c),
        "ModelFree": signal.lfilter([0.3], [1, -0.7], c * r),
        "Planning": straight * signal.lfilter([0.3], [1, -0.7], s * r),
        "Novelty": np.where(c * s * straight < 0, -c, c),
    }
    for name, preferences in expected.items():
        agent, outcome = (
            CLASSES[name](weight=2, **({} if name == "Novelty" else {"rate": 0.3})),
            ms.Outcome(),
        )
        logits = np.zeros((80, 2))
        for i in range(80):
            for trial in [(c[i], s[i], r[i] > 0), (0, 0, False)]:  # an ignored one changes nothing
                outcome.choice, outcome.reached, outcome.rewarded = trial
                agent.end_trial(outcome, None)
            agent.on_logits(logits[i], None)
        np.testing.assert_allclose(np.diff(logits)[:, 0], 2 * preferences, atol=1e-12)


@pytest.mark.parametrize("congruent", [0.8, 0.2])
def test_the_agents_are_millers_once_they_know_the_transitions(congruent):
    """His agents keep a value for each of the two ports, from 0 to 1."""
    rng, outcome = np.random.default_rng(1), ms.Outcome()
    names = "Planning", "ModelFree", "Novelty", "Repetition"
    agents = [CLASSES[name]() for name in names]
    second_values, free_values = np.full((2, 2), 0.5)
    transitions = np.array([[congruent, 1 - congruent], [1 - congruent, congruent]])
    for trial in range(3000):
        choice, won = rng.integers(2, size=2)
        common = trial % 5 > 0
        second = choice if common == (congruent > 0.5) else 1 - choice
        second_values += 0.5 * (np.where(np.arange(2) == second, won, 1 - won) - second_values)
        free_values += 0.5 * (np.where(np.arange(2) == choice, won, 1 - won) - free_values)
        chosen = np.eye(2)[choice]
        his = transitions @ second_values, free_values, chosen if common else 1 - chosen, chosen
        outcome.choice, outcome.reached, outcome.rewarded = 2 * choice - 1, 2 * second - 1, won
        for agent in agents:
            agent.end_trial(outcome, None)
        if trial > 2900:
            ours = [agent.preference for agent in agents]
            np.testing.assert_allclose(ours, np.diff(his)[:, 0], atol=0.002)


def test_the_indices_are_millers_regression_and_leave_out_forced_choices():
    rng, rows, inputs = np.random.default_rng(2), [], []
    planted = np.outer(0.5 ** np.arange(5), [1.2, -0.4, -0.2, 0.6])  # lags × kinds
    for session in range(4):
        past = np.zeros((5, 4))
        for trial in range(1500):
            forced, common, won = rng.random(3) < [0.3, 0.8, 0.5]
            choice = 1 if rng.random() < special.expit((planted * past).sum() * ~forced) else -1
            rows.append((session, trial, choice, choice, common, won, forced))
            inputs.append([*past.ravel(), 1])
            past = np.vstack([choice * np.eye(4)[2 * (not won) + (not common)], past[:-1]])
    names = ["session", "trial", "choice", "second", "common", "rewarded", "forced"]
    table = pd.DataFrame(rows, columns=names)
    signed = (np.array(inputs) * table.choice.to_numpy()[:, None])[~table.forced]
    best = optimize.minimize(lambda w: -special.log_expit(signed @ w).sum(), np.zeros(21)).x
    sums, found = best[:20].reshape(5, 4).sum(axis=0), TASK.measure_mouse(table, table)
    assert found["planning_index"] == pytest.approx(sums @ [1, -1, -1, 1], abs=0.005)
    assert found["model_free_index"] == pytest.approx(sums @ [1, 1, -1, -1], abs=0.005)
    assert found["planning_index"] == pytest.approx(planted.sum(axis=0) @ [1, -1, -1, 1], abs=0.8)
    last = table.groupby("session").shift()
    after = ~table.forced & (last.common == 1) & (last.rewarded == 1)
    assert found["stay_common_rewarded"] == pytest.approx(
        (table.choice == last.choice)[after].mean()
    )
    assert np.isnan(TASK.measure_mouse(table[:50], table[:50])["planning_index"])


@pytest.mark.parametrize("crossed", [False, True])
def test_a_planner_plans_whichever_way_the_ports_connect(crossed):
    trials = play("two-step-planner", 1500, **{"task.crossed": crossed})
    assert trials.common.mean() == pytest.approx(0.8, abs=0.03)
    assert ((trials.second == trials.choice) == (trials.common != crossed)).all()
    found = TASK.measure_mouse(trials, trials)
    assert found["planning_index"] > 4 and abs(found["model_free_index"]) < 2
    assert found["rewarded"] > 0.55


def test_a_model_free_rat_does_not():
    trials = play("two-step-model-free", 1500)
    found = TASK.measure_mouse(trials, trials)
    assert abs(found["planning_index"]) < 2 and found["model_free_index"] > 4


def test_a_twin_keeps_a_crossed_transition():
    rows = "1,-1,1,1\n1,1,0,0\n0,0,,0\n-1,0,1,0\n" * 25
    table = "choice,second,common,rewarded,p_reward_left,p_reward_right\n"
    write("rat.csv", table + rows.replace("\n", ",1,0\n"))
    protocol = [{"name": "test", "blocks": {"type": "Replay", "file": "rat.csv"}}]
    scenario = {"extends": "two-step", "protocol": protocol}
    twin = ms.Cohort(scenario, mice=1, engine="python").run().trials
    assert (twin.choice == 0).tolist() == [False, False, True, False] * 25
    assert (twin.second == twin.choice * np.where(twin.common, -1, 1)).all()
    assert twin.rewarded.equals(twin.second == -1)


def test_the_rats_have_their_known_counts_and_stays(real_data):
    t = ms.import_mice(real_data / "two-step-miller", task="two-step").trials
    assert [len(t), (t.choice == 1).sum(), t.rewarded.sum()] == [21_707, 10_934, 12_688]
    assert t.crossing.equals(t.mouse == "M088")
    pooled = t.assign(session=t.groupby(["mouse", "session"]).ngroup())
    everything = pooled.drop(columns="forced")
    (stays,) = TASK.measure_curves(everything, everything).values()
    assert stays.round(2).tolist() == [0.91, 0.47, 0.57, 0.8]
    (stays,) = TASK.measure_curves(pooled, pooled).values()
    assert t.forced.sum() == 1686 and stays.round(2).tolist() == [0.94, 0.47, 0.58, 0.82]


def test_the_planner_predicts_the_rat_whose_transition_crosses(real_data):
    rat = pd.read_csv(real_data / "two-step-miller/M088.csv").query("session <= 2 and second != 0")
    off = {"novelty": None, "perseveration": None, "bias": None}
    scenario = {"extends": "two-step-planner", "mouse": {"mechanisms": off}}
    ms.score(scenario, rat, "out", engine="python")
    c, s, r = rat.choice, rat.second, 2 * rat.rewarded - 1
    values = (
        (s * r).groupby(rat.session).transform(lambda x: signal.lfilter([0, 0.5], [1, -0.5], x))
    )
    straight = ((c * s).cumsum() / np.arange(3, len(rat) + 3)).shift(fill_value=0)
    predictions = pd.read_parquet("out/predictions").query("model == model.iloc[0]")
    free = rat.assign(expected=special.expit(3 * straight * values)).query("forced == 0")
    free = free.merge(predictions[["session", "trial", "p_right"]], how="left")
    np.testing.assert_allclose(free.p_right, free.expected, atol=1e-6)
    assert np.mean((free.p_right > 0.5) == (free.choice == 1)) > 0.55
