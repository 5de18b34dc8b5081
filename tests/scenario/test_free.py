import pytest
from helpers import write
from pydantic import Field

import mousesim as ms
from mousesim.fitting.model import Model


def free(*changes):
    model = Model.of(ms.load_scenario("ibl", changes))
    return dict(zip(model.names, model.free.values(), strict=True))


def test_marking_a_parameter_changes_no_run():
    marks = ["sensor.noise={free: [1, 2], drift: 0.1}", "task.rewards.wrong={free: [-20, 0]}"]
    plain, marked = (ms.Mouse(scenario=ms.load_scenario("paper", m)) for m in ([], marks))
    assert marked.sensor.noise == plain.sensor.noise and marked.task.rewards == plain.task.rewards


def test_format_1s_twin_is_dropped_so_that_a_fit_has_the_mouse_of_a_run():
    marks = ["sensor.noise={value: 0.7, twin: 0.2}", "plant.bound={twin: 5}"]
    spec = ms.load_scenario("ibl", marks)
    model = Model.of(spec)
    twin = model.at_values(model.values(model.start())).mouse
    assert (twin.sensor.values["noise"], twin.plant.values["bound"]) == (
        0.7,
        pytest.approx(4.3, abs=0.01),
    )
    assert model.retired == ["mouse.sensor.noise", "mouse.plant.bound"]
    assert "twin" not in spec.to_yaml()
    assert ms.Mouse(scenario="ibl", **{"sensor.noise.value": 0.2}).sensor.noise == 0.2


def test_values_by_session_act_in_the_last_phase_and_the_last_holds():
    delays = {"plant.non_decision_time": {"value": 0.5, "by_session": [0.1, 0.3]}}
    phases = [{"name": name, "sessions": n, "trials": 2} for name, n in [("a", 1), ("b", 3)]]
    trials = ms.Mouse(scenario={"protocol": phases}, engine="python", **delays).run().trials
    delays = (trials.response_time - 0.01 * trials.n_ticks)[trials.choice != 0].round(6)
    assert delays.groupby(trials.session).max().to_list() == [0.5, 0.1, 0.3, 0.3]


def test_marks_follow_the_rules_of_overrides():
    assert "mouse.plant.bound" in free("plant.bound.value=4")
    assert "mouse.plant.bound" not in free("plant.bound=4")
    assert "mouse.sensor.visibility" not in free("sensor=GaussianSensor")
    assert free("sensor.miss.free=[-1, 5]")["mouse.sensor.miss"][:2] == (0, 1)
    assert ms.Mouse(**{"sensor.noise.free": [0.1, 1]}).sensor.noise == ms.Mouse().sensor.noise
    assert free("task.rewards.wrong={free: [-9, -1]}")["task.rewards.wrong"].value(0.25) == -7


def test_positive_bounds_are_searched_on_a_log_scale_and_integers_stay_whole():
    bounds = free("policy.units={free: [4, 64]}")["mouse.policy.units"]
    assert (bounds.value(0.5), bounds.value(0.51), bounds.share(32)) == (16, 16, 0.75)


def test_marks_survive_being_written_out():
    spec = ms.load_scenario("activity-choices")
    again = ms.load_scenario(write("again.yaml", spec.to_yaml()))
    assert Model.of(again).free == Model.of(spec).free and again.to_yaml() == spec.to_yaml()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("sensor.noise={free: [2, 1]}", r"free takes \[low, high\]"),
        ("sensor.noise={free: true}", r"free takes \[low, high\]"),
        ("sensor.noise={free: [1, 1]}", "leaves only the value 1"),
        ("sensor.miss={free: [2, 3]}", "outside the allowed values"),
        ("sensor.noise={free: [1, 2], uniform: [1, 2]}", "go with value, not with uniform"),
        ("sensor.noise={by_session: [1, -1]}", "must be at least 0"),
        ("sensor.noise={by_session: 1}", "takes a list of numbers"),
        ("sensor.noise={free: [1, 2], drift: 2}", "drift is a share of the bounds"),
        ("sensor.noise={by_session: [1], drift: 0.1}", "drift goes with free"),
        ("policy.activation={free: [1, 2]}", "needs a numeric parameter"),
    ],
)
def test_bad_marks_are_named(change, message):
    with pytest.raises(ms.InputError, match=message):
        ms.load_scenario("ibl", [change])


def test_marks_pass_to_a_subclass_but_not_to_a_namesake():
    class Dimmed(ms.DetectingSensor):
        gain: float = Field(0.5, le=1)

    model = Model.of(ms.load_scenario("ibl", {"sensor": Dimmed}))
    assert "mouse.sensor.visibility" in model.names and "mouse.sensor.gain" not in model.names
