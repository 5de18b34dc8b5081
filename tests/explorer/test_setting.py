"""What the controls do to a scenario, and what is watched, without a browser."""

import numpy as np
import pytest
from helpers import write

import mousesim as ms
from mousesim.explorer import unfolding
from mousesim.explorer.controls import controls
from mousesim.explorer.setting import Setting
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
    setting.set((*GAIN, "factor"), factor.written(3))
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
            setting._holder((*keys, *own.keys[:-1]))[own.keys[-1]] = own.written(own.number)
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
    labels = [ax.get_ylabel() for ax in unfolding.trial(trial).axes]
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
