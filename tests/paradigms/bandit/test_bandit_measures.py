from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import mousesim as ms
from mousesim import analysis
from mousesim.pages.twins import TwinReport
from mousesim.paradigms.bandit import figures
from mousesim.report import write_report

SMALL = {"protocol.test.sessions": 3, "protocol.test.trials": 300}


@pytest.fixture(scope="module")
def trials():
    """With ignored trials, missing ones, equal ports and blocks shorter than the curves."""
    blocks = {"probabilities": [0.1, 0.5, 0.9], "coupled": False, "hazard": 0.04}
    changes = {f"protocol.test.blocks.{name}": value for name, value in blocks.items()}
    changes |= SMALL | {"task.ignored": 0.1}
    whole = ms.Cohort("bari", mice=1, engine="python", **changes).run().trials
    return whole[np.random.default_rng(0).random(len(whole)) > 0.03]


def looking_up(trials):
    rows = {(t.session, t.trial): t for t in trials.itertuples()}
    return lambda t, lag: rows.get((t.session, t.trial + lag))


def assert_means(curve, values):
    assert curve.to_dict() == pytest.approx({key: np.mean(own) for key, own in values.items()})


def test_histories_and_weights_go_by_trial_number(trials):
    at, switches, inputs = looking_up(trials), defaultdict(list), []
    answered = trials[trials.choice != 0]
    for t in answered.itertuples():
        past = [at(t, -lag) for lag in range(1, 9)]
        inputs.append([p.choice * (p.rewarded == k) if p else 0 for k in (1, 0) for p in past])
        if all(p and p.choice for p in past[:2]):
            last, first = past[:2]
            other = "aA" if last.choice == first.choice else "bB"
            switches["aA"[first.rewarded] + other[last.rewarded]].append(t.choice != last.choice)
    curves = ms.BanditTask.measure_curves(trials, trials)
    assert_means(curves["Switches next (share)"], switches)
    peer = LogisticRegression(fit_intercept=False, tol=1e-10, max_iter=1000)
    peer.fit(np.column_stack([inputs, np.ones(len(inputs))]), answered.choice)
    ours = [*curves["Weight of a rewarded choice"], *curves["Weight of an unrewarded choice"]]
    np.testing.assert_allclose(ours, peer.coef_[0, :-1], atol=1e-4)


def test_reversals_against_a_plain_loop(trials):
    trials = trials.assign(better=np.sign(trials.p_reward_right - trials.p_reward_left))
    at, events, chosen = looking_up(trials), [], defaultdict(list)
    for _, session in trials[trials.better != 0].groupby("session"):
        turns = session[session.better.diff().abs() == 2]
        events += [t for t in turns.itertuples() if at(t, -1)]
    for event in events:
        others = [e.trial - event.trial for e in events if e.session == event.session]
        for lag in range(-10, 31):
            t = at(event, lag)
            alone = not any(lag < o < 0 or 0 < o <= lag for o in others)
            if t and t.choice and alone and (t.better == event.better) == (lag >= 0):
                chosen[lag].append(t.choice == event.better)
    assert len(events) > 10
    curves = ms.BanditTask.measure_curves(trials, trials)
    assert_means(curves["Chooses the newly better port (share)"], chosen)


def test_planted_undermatching():
    blocks = []
    for place, (left, right) in enumerate([(1, 4), (4, 1), (9, 4), (4, 9), (4, 4), (1, 9)]):
        for side, rewards in [(-1, left), (1, right)]:
            won = np.arange(6 * np.sqrt(rewards)) < rewards
            blocks.append(pd.DataFrame({"choice": side, "rewarded": won, "p_reward_left": place}))
    table = pd.concat(blocks, ignore_index=True).assign(p_reward_right=0.5, session=1)
    table = table.assign(trial=table.index + 1, group="g", mouse="m")
    assert analysis.bandit_summary(table).matching_slope[0] == pytest.approx(0.5)
    curve = analysis.bandit_curves(table).query("y_label == 'Rightward choices (share)'")
    expected = {0.2: 1 / 3, 0.3: 0.4, 0.5: 0.5, 0.7: 0.6, 0.8: 2 / 3, 0.9: 0.75}
    assert dict(zip(curve.x, curve.y, strict=True)) == pytest.approx(expected)


def test_a_trial_that_does_not_count_is_still_history():
    columns = {"choice": [1, 1, -1, -1, 0, 1], "rewarded": [1, 0, 1, 0, 0, 1], "trial": range(1, 7)}
    columns |= {"session": [1] * 6, "counted": [False, True, True, False, True, True]}
    found = ms.BanditTask.fit_summary({name: np.array(own) for name, own in columns.items()})
    expected = {"rewarded": 2 / 3, "switch": 0.5, "win_stay": 1, "lose_shift": 1, "no_choice": 0.25}
    assert {name: found[name] for name in expected} == expected and np.isnan(found["better_port"])


def test_a_forced_trial_is_history_and_no_choice(trials):
    forced = np.random.default_rng(1).random(len(trials)) < 0.3
    table = trials.assign(forced=forced)
    free = table[~forced & (table.choice != 0)]
    at = looking_up(table)
    switches = [t.choice != p.choice for t in free.itertuples() if (p := at(t, -1)) and p.choice]
    found = analysis.bandit_summary(table).iloc[0]
    assert found.switch == pytest.approx(np.mean(switches))
    assert found.rightward == pytest.approx((free.choice == 1).mean())
    as_history = ms.BanditTask.measure_curves(trials[~forced], trials)
    for label, curve in ms.BanditTask.measure_curves(table, table).items():
        pd.testing.assert_series_equal(curve, as_history[label])
    session = table[table.session == 1]
    assert figures.session(session).get_lines()[-1].get_xdata().tolist() == list(
        free.trial[free.session == 1]
    )


def test_berons_mice_have_their_known_shares(real_data):
    trials = ms.import_mice(real_data / "bandit-beron", task="bandit").trials
    high = trials[["p_reward_left", "p_reward_right"]].max(axis=1)
    sessions = trials.groupby(["mouse", "session"]).ngroup()
    found = analysis.bandit_summary(trials.assign(mouse=high, session=sessions))
    found = found.sort_values("mouse")
    assert found.better_port.round(2).tolist() == [0.7, 0.81, 0.82]
    assert found.switch.round(3).tolist() == [0.063, 0.072, 0.075]


def test_the_report_overlays_real_mice_and_leaves_out_what_they_lack(trials, monkeypatch):
    drawn = {}
    monkeypatch.setattr(
        "mousesim.pages.report.Report.add_figure",
        lambda self, figure, name, *text: figure and drawn.update({name: figure}),
    )
    trials[["mouse", "session", "trial", "choice", "rewarded"]].to_csv("real.csv", index=False)
    real = ms.import_mice("real.csv", "real", task="bandit")
    run = ms.run("bandit", "run", mice=2, engine="python", overrides=SMALL)
    write_report(run, real)
    groups = {name: len(drawn[name].axes[0].get_legend_handles_labels()[0]) for name in drawn}
    expected = {"reversals": 1, "history": 2, "weights": 2, "matching": 1}
    assert {name: groups[name] for name in expected} == expected
    simulated, other = (ax.get_lines() for ax in drawn["session"].axes)
    recorded = run.recording("sample.choices").query("mouse == mouse.iloc[0]")
    assert simulated[1].get_ydata().tolist() == [p[1] for p in recorded["policy.probabilities"]]
    assert len(other) == len(simulated) - 1
    drawn.clear()
    write_report(real)
    assert set(drawn) == {"session", "history", "weights", "learning"}


def test_a_fits_report_shows_its_examples_if_it_has_any(trials, monkeypatch):
    monkeypatch.setattr(TwinReport, "add_general", lambda self: None)
    example = trials[trials.session == 1].assign(p_right=0.25)
    for examples in (pd.DataFrame(), example):
        report = TwinReport(pd.DataFrame(), pd.DataFrame(), [], examples=examples)
        ms.BanditTask.build_fit_report(report)
        assert len(report.figures) == (not examples.empty)
    assert {*figures.session(example).get_lines()[1].get_ydata()} == {0.25}
