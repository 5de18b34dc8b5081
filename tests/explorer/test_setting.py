"""What the controls do to a scenario, and what is watched, without a browser."""

import re

import numpy as np
import pytest
from helpers import ROOT, drawn_parameters, write

import mousesim as ms
from mousesim.explorer import unfolding
from mousesim.explorer.cohorts import Cohorts
from mousesim.explorer.controls import controls
from mousesim.explorer.setting import MECHANISMS, Setting
from mousesim.explorer.watching import Watcher
from mousesim.explorer.work import Latest, Ticket
from mousesim.scenario import bundled

GAIN = "mouse", "mechanisms", "gain"


def control(setting, keys, name):
    return next(own for own in controls(setting.recipes()[keys]) if own.keys[-1] == name)


def saved(setting):
    return ms.load_scenario(write("elsewhere/saved.yaml", setting.as_yaml()))


def test_a_typical_value_moves_with_its_spread_and_the_short_file_means_the_same():
    setting = Setting("ibl")
    factor = control(setting, GAIN, "factor")
    assert (factor.number, factor.span()[:2]) == (2.33, (0.8, 6))
    setting.set((*GAIN, "factor"), factor.written(3, (0.8, 6)))
    setting.set(("task", "rewards", "wrong"), -2)
    setting.switch("satiety", False)
    assert setting.add("Rut") == "rut" and setting.add("Rut") == "rut_2"
    setting.remove("rut")
    mechanisms = saved(setting).mouse.mechanisms
    assert mechanisms["gain"].values["factor"].arguments == (3, 0.382)
    assert mechanisms["gain"].marks and {"satiety", "rut", "rut_2"} & {*mechanisms} == {"rut_2"}
    assert saved(setting).resolved() | {"name": ""} == setting.spec.resolved() | {"name": ""}
    assert len(setting.as_yaml().splitlines()) < 16


def test_switching_off_and_on_keeps_the_values_and_a_swap_takes_its_mechanisms_along():
    setting = Setting("ibl")
    for on in (False, True):
        setting.switch("gain", on)
        assert setting.changed != on
    setting.set((*GAIN, "factor"), 5)
    setting.switch("gain", False)
    setting.switch("gain", True)
    assert control(setting, GAIN, "factor").number == 5
    setting.swap(("mouse", "sensor"), "GaussianSensor")
    assert "gain" not in saved(setting).mouse.mechanisms
    setting.reset()
    assert setting.as_yaml().strip("{}\n") == "extends: ibl"


@pytest.mark.parametrize(
    ("keys", "name", "typed"), [(GAIN, "factor", 15), (("mouse", "sensor"), "visibility", 0.5)]
)
def test_mice_get_a_value_that_is_typed_beyond_the_files_range(keys, name, typed):
    setting = Setting("ibl")
    setting.set((*keys, name), control(setting, keys, name).written(typed))
    drawn = drawn_parameters(saved(setting)).filter(regex=rf"{keys[-1]}\.{name}$").squeeze()
    assert drawn.median() == pytest.approx(typed, rel=0.15) and drawn.nunique() == 40
    low, high = map(
        float, re.findall(r"get (\S+) to (\S+)\.", control(setting, keys, name).remark)[0]
    )
    assert drawn.between(low, high).mean() >= 0.85


def test_mice_cannot_vary_about_a_limit_or_a_value_beyond_it():
    setting, keys = Setting("ibl"), ("mouse", "sensor")
    visibility = control(setting, keys, "visibility")
    with pytest.raises(ms.InputError, match=r"visibility: must be .*, not -0\.02"):
        setting.set((*keys, "visibility"), visibility.written(-0.02))
    setting.set((*keys, "visibility"), visibility.written(0))
    assert saved(setting).mouse.sensor.values["visibility"] == 0


@pytest.mark.parametrize("group", [None, "b"])
def test_a_mechanism_that_is_switched_off_and_on_keeps_its_place(group):
    own = "{name: b, mouse: {mechanisms: {warm: WarmUp}}}"
    write(
        "two.yaml",
        f"extends: q-learning\nmouse: {{mechanisms: {{rut: Rut}}}}\ncohort: [{{name: a}}, {own}]",
    )
    setting = Setting("two.yaml")
    setting.group = group
    for name in ("RewardTrace", "ChoiceTrace", "Habit"):
        setting.add(name)
    order = ["rut", *["warm"] * bool(group), "reward_trace", "choice_trace", "habit"]
    for name in order:
        for on in (False, True):
            setting.switch(name, on)
            assert setting.mechanisms() == order
            assert [*setting.shown.mouse.mechanisms] == [x for x in order if on or x != name]


def test_changes_on_the_page_and_in_the_file_both_hold():
    text = """
        extends: paper
        protocol: [{{name: early, trials: {0}}}, {{name: test, trials: 50}}]
        cohort: [{{name: a}}, {{name: b, mouse: {{sensor: {{noise: {0}}}}}}}]
    """
    setting = Setting(write("two.yaml", text.format(2)))
    setting.group = "a"
    setting.set(("mouse", "sensor", "noise"), 0.3)
    setting.set(("protocol", "test", "sessions"), 4)
    setting.group = None
    setting.set(("protocol", "test", "trials"), 7)
    write("two.yaml", text.format(30))
    assert setting.reload() == ""
    for a, b in (setting.spec.cohort, saved(setting).cohort):
        assert [group.mouse.sensor.values["noise"] for group in (a, b)] == [0.3, 30]
        assert [phase.trials for group in (a, b) for phase in group.protocol] == [30, 7, 30, 7]
        assert a.protocol[1].sessions == 4 != b.protocol[1].sessions


def test_a_change_to_a_parameter_that_was_renamed_is_dropped_and_named():
    text = "import mousesim\nclass Mine(mousesim.Mechanism):\n    {}: float = 1.0"
    setting = Setting("q-learning", [str(write("mine.py", text.format("push")))])
    setting.set((*MECHANISMS, setting.add("Mine"), "push"), 2)
    setting.set(("mouse", "policy", "beta"), 3)
    write("mine.py", text.format("strength"))
    assert setting.reload() == "mine.push = 2"
    setting.set((*MECHANISMS, "mine", "strength"), 5)
    assert setting.describe() == 'mine = "Mine", policy.beta = 3, mine.strength = 5'


def test_only_classes_that_work_on_the_task_are_offered():
    wheel, joystick = (Setting(name).options(("mouse", "belief")) for name in ("ibl", "joystick"))
    assert {"KalmanBelief", "WheelBelief"} <= set(wheel) and "PlaceBelief" not in wheel
    assert "PlaceBelief" in joystick and "KalmanBelief" not in joystick
    mechanisms = Setting("q-learning").options(MECHANISMS)
    assert "ChoiceTrace" in mechanisms and "Frustration" not in mechanisms


def test_a_users_task_is_shown_by_its_own_responses_and_words():
    manual = (ROOT / "docs/how-to/writing-a-task.md").read_text()
    for name, ending in [("python", "py"), ("yaml", "yaml")]:
        write(f"gonogo.{ending}", re.search(rf"(?s)```{name}\n(# gonogo.*?)```", manual)[1])
    watcher = Watcher(ms.load_scenario("gonogo.yaml", {"protocol.*.trials": 200}), "mice", 1)
    session = watcher.session(Ticket(), None)
    figure, table = unfolding.session(session, session.lean, 1)
    share = session.trials.licked.mean()
    assert 0.1 < share < 0.9
    assert figure.axes[0].lines[2].get_ydata().mean() == pytest.approx(share, abs=0.02)
    assert table.licked.equals(session.trials.licked)
    axes = figure.axes + unfolding.trial(watcher.trial(Ticket(), 2, 1))[0].axes
    words = " ".join(f"{ax.get_ylabel()} {ax.get_legend_handles_labels()[1]}" for ax in axes)
    assert "not licked" in words and not re.search("(?i)left|right", words)


def test_the_tables_of_a_session_and_a_trial_hold_the_data():
    watcher = Watcher(ms.load_scenario("paper", {"protocol.*.trials": 30}), "paper", 1)
    session, trial = watcher.session(Ticket(), 1), watcher.trial(Ticket(), 1, 3)
    table = unfolding.session(session, None, 3)[1]
    assert list(table.trial) == list(range(1, 31)) and table.choice.isin([-1, 0, 1]).all()
    ticks = unfolding.trial(trial)[1]
    assert len(ticks) == trial.row["n_ticks"] and ticks.notna().all(axis=None)
    assert ticks["Time (s)"].diff()[1:].to_numpy() == pytest.approx(0.01)
    assert ticks[["Left", "Still", "Right"]].sum(axis=1).to_numpy() == pytest.approx(1)


def test_trained_mice_at_the_bandit_are_not_drawn_as_learning():
    spec = ms.load_scenario("q-learning", {"protocol.test.sessions": 1}, mice=1)
    cohorts = Cohorts(ms.import_mice(ms.Mouse(None, spec).run().trials, task="bandit"))
    cohorts.show(spec, "mine")
    for worker in (cohorts.simulating, cohorts.drawing):
        worker._last.result()
    cohorts.close()
    assert len(set(cohorts.figures["switches"].table.series)) == 2
    assert set(cohorts.figures["learning"].table.series) == {"mine (1 simulated)"}


def test_a_control_trials_title_names_no_intervention():
    described = pytest.importorskip("mousesim.explorer.tabs")._described
    assert described({"trial": 2, "choice": 1, "intervention": ""}) == "Trial 2: choice 1"


def test_a_value_that_is_refused_changes_nothing():
    setting = Setting("paper")
    with pytest.raises(ms.InputError, match=r"^mouse.sensor.noise: "):
        setting.set(("mouse", "sensor", "noise"), -1)
    assert not setting.changed


def test_one_group_and_one_phase_can_be_changed():
    write("two.yaml", "extends: paper\ncohort: [{name: a}, {name: b, mouse: {sensor: {noise: 2}}}]")
    setting = Setting("two.yaml")
    assert setting.overruling(("mouse", "sensor")) == ["b"]
    setting.group = "a"
    setting.set(("protocol", "test", "trials"), 7)
    a, b = saved(setting).cohort
    assert a.protocol[-1].trials == 7 != b.protocol[-1].trials
    assert b.mouse.sensor.values["noise"] == 2


@pytest.mark.parametrize("name", ["ibl", "forager", "joystick", "dopamine", "two-step"])
def test_each_slider_holds_its_value_and_writes_it_back_unchanged(name):
    assert name in bundled()
    setting = Setting(name)
    for keys, recipe in setting.recipes().items():
        for own in (own for own in controls(recipe) if own.number is not None):
            low, high, step = own.span()
            assert low <= own.number <= high and 0 < step <= high - low, own
            bounds = (low, high) if own.is_free else None
            setting.edits[None, (*keys, *own.keys)] = own.written(own.number, bounds)
    assert saved(setting).resolved()["mouse"] == setting.base.resolved()["mouse"]


def test_the_watched_trials_are_those_of_a_run_in_any_order():
    spec = ms.load_scenario("paper", {"protocol.*.trials": 30, "protocol.*.sessions": 2})
    ran = ms.Mouse(None, spec, number=2).run().trials.query("session == 3").reset_index(drop=True)
    watcher = Watcher(spec, spec.cohort[0].name, 2)
    session = watcher.session(Ticket(), 3)
    assert session.trials[ran.columns].equals(ran)
    for number in (9, 10, 2):
        trial = watcher.trial(Ticket(), 3, number)
        assert trial.row == ran.iloc[number - 1].to_dict()
        assert len(trial.ticks) == trial.row["n_ticks"]
        assert (np.stack(trial.ticks.stimulus) == trial.row["contrast"]).all()
    labels = [ax.get_ylabel() for ax in unfolding.trial(trial)[0].axes]
    assert labels == ["Senses", "Belief", "Attention", "Probability", "Movement"]


def test_newer_work_ends_the_older():
    latest, log = Latest(), []

    def endless(ticket):
        log.append("begun")
        ticket.outdated.wait(30)
        ticket.check()
        log.append("went on")

    latest.start(endless)
    while not log:
        pass
    latest.start(lambda ticket: ms.load_scenario("no-such"))
    latest._last.result()
    assert log == ["begun"] and "no-such is neither" in latest.error
