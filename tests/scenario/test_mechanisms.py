"""Mechanisms by name, in files, commands and calls."""

import jsonschema
import pytest
from helpers import small, write

import mousesim as ms

WIN_STAY = """
from pydantic import Field
from mousesim import Mechanism, State

class WinStay(Mechanism):
    push: float = Field(0.5, description="Toward the last rewarded side (logits)")
    side: float = State(0.0)

    def on_logits(self, logits, rng):
        logits[-1] += self.push * self.side
        logits[0] -= self.push * self.side

    def end_trial(self, outcome, rng):
        self.side = outcome.choice if outcome.rewarded else 0.0
"""
ALL = ["habit", "rut", "saturation", "ceiling", "bias", "gain", "patience"]
PARENT = """
extends: paper
mouse:
  sensor: DetectingSensor
  attention: DrowsyAttention
  learning_rule: FastSlowReinforce
  mechanisms:
    habit: {type: Habit, part_of: FastSlowReinforce, rate: {lognormal: [0.1, 0.2]}}
    rut: {type: Rut, part_of: FastSlowReinforce}
    saturation: {type: Saturation, part_of: DetectingSensor}
    ceiling: {type: Saturation, part_of: DetectingSensor}
    bias: {type: Bias, part_of: DetectingSensor}
    gain: {type: Gain, part_of: DetectingSensor}
    patience: {type: Patience, part_of: DrowsyAttention}
"""
ADDED = "mouse: {mechanisms: {win_stay: {type: WinStay, push: {free: [0, 2]}}}}"


@pytest.fixture(autouse=True)
def _parent(_in_scratch_folder):
    write("parent.yaml", PARENT)


def mouse_of(**changes):
    return ms.Mouse(None, "parent.yaml", **changes)


def load(text, *overrides):
    write("win_stay.py", WIN_STAY)
    spec = ms.load_scenario(
        write("s.yaml", f"extends: parent.yaml\nplugins: [win_stay.py]\n{text}"), overrides
    )
    again = ms.load_scenario(write("again.yaml", spec.to_yaml()))
    assert written(again) == written(spec)
    return spec


def written(spec):
    return [[(keys, recipe.written()) for keys, recipe in g.recipes()] for g in spec.cohort]


def names(spec, group=0):
    return [*spec.cohort[group].mouse.mechanisms]


def test_they_merge_in_order_and_null_removes_one():
    assert names(load(ADDED)) == [*ALL, "win_stay"]
    assert names(load(ADDED, "habit=null", "mouse.mechanisms.rut=null")) == [*ALL[2:], "win_stay"]
    assert names(load("mouse:\n  mechanisms:  # none yet")) == ALL
    groups = (
        "cohort: [{name: a}, {name: b, mouse: {mechanisms: {w: WinStay, habit: Habit, rut: null}}}]"
    )
    spec = load(f"mouse: {{mechanisms: {{habit: null}}}}\n{groups}")
    assert (names(spec), names(spec, 1)) == (ALL[1:], [*ALL[2:], "w", "habit"])


@pytest.mark.parametrize(
    "path",
    [
        "",
        "mouse.",
        "mechanisms.",
        "mouse.mechanisms.",
        "cohort.*.mouse.",
        "cohort.0.mouse.mechanisms.",
    ],
)
def test_a_parameter_goes_by_the_name(path):
    own = "cohort: [{name: a, mouse: {mechanisms: {win_stay: WinStay}}}]"
    for text in (ADDED, own):
        assert ms.Mouse(scenario=load(text, f"{path}win_stay.push=1.5")).win_stay.push == 1.5


def test_those_that_are_named_together_act_in_that_order():
    groups = "cohort: [{name: a, mouse: {mechanisms: {gain: Gain, w: WinStay, bias: Bias, habit: {}}}}, {name: b}]"
    spec = load(groups)
    assert (names(spec), names(spec, 1)) == ([*ALL[:4], "gain", "w", "patience", "bias"], ALL)
    assert (
        names(load("cohort: [{name: a, mouse: {mechanisms: {rut: Rut, habit: Habit}}}]"))[0]
        == "rut"
    )


@pytest.mark.parametrize("path", ["w", "cohort.a.mouse.w"])
def test_one_that_only_a_group_has_can_be_removed(path):
    assert (
        names(load("cohort: [{name: a, mouse: {mechanisms: {w: WinStay}}}]", f"{path}=null")) == ALL
    )


def test_another_class_under_an_inherited_name_is_no_part_of_anything():
    spec = load(
        "mouse: {mechanisms: {bias: WinStay}}\ncohort: [{name: a, mouse: {sensor: GaussianSensor}}]"
    )
    assert names(spec) == ["habit", "rut", "bias", "patience"]


def test_one_command_can_add_one_and_set_it_in_any_order():
    both = ["w.push=2", "mechanisms.w=WinStay"]
    assert [ms.Mouse(scenario=load("", *x)).w.push for x in (both, both[::-1])] == [2, 2]


def test_a_part_of_a_class_leaves_with_it_unless_it_is_mentioned():
    class Child(ms.FastSlowReinforce):
        pass

    assert [*mouse_of(learning_rule=Child).mechanisms] == ALL
    assert [*mouse_of(learning_rule=ms.FastSlowReinforce()).mechanisms] == ALL[2:]
    assert names(load("mouse: {learning_rule: Reinforce}")) == ALL[2:]
    assert names(load("cohort: [{name: a, mouse: {attention: AlwaysEngaged}}]")) == ALL[:-1]
    for spec in (
        load("mouse: {learning_rule: ActorCritic, mechanisms: {habit: {}}}"),
        load("", "habit.lifetime=1.9", "learning_rule=ActorCritic"),
    ):
        assert names(spec) == ["habit", *ALL[2:]]
        assert ms.Mouse(scenario=spec).habit.rate == mouse_of().habit.rate


def test_a_mouse_whose_parts_were_swapped_is_saved_as_it_is():
    mouse = mouse_of(engine="python", **{"protocol.*.trials": 4, "protocol.*.sessions": 1})
    mouse.sensor, mouse.rut = ms.GaussianSensor(), ms.Habit(rate=1)
    mouse.run_trials(3)
    mouse.save("mouse.npz")
    loaded = ms.Mouse.load("mouse.npz", engine="python")
    assert [*loaded.mechanisms] == [
        "habit",
        "rut",
        "patience",
    ] and loaded.rut.push == mouse.rut.push != 0
    assert loaded.run().trials.n_ticks.to_list() == mouse.run().trials.n_ticks[3:].to_list()
    with pytest.raises(ms.InputError, match="add a mechanism with"):
        mouse.other = ms.Habit()
    with pytest.raises(ms.InputError, match="must be a Mechanism"):
        mouse.habit = {"rate": 1}
    with pytest.raises(ms.InputError, match="keeps its saved habit"):
        ms.Mouse.load("mouse.npz", **{"habit.rate": 1})
    mouse.habit = None
    assert [*mouse.mechanisms] == ["rut", "patience"]


@pytest.mark.parametrize(
    ("text", "change", "message"),
    [
        (
            "mouse: {mechanisms: {habbit: null}}",
            "seed=1",
            "line 3: there is no mechanism 'habbit' to remove; did you mean 'habit'",
        ),
        ("", "mechanisms.habbit=null", "there is no mechanism 'habbit' to remove"),
        ("", "mechanisms=null", "one by one"),
        ("", "habbit.rate=0", "did you mean 'habit'"),
        ("", "habit.rat=0", "Habit has no 'rat'; did you mean 'rate'"),
        ("mouse: {mechanisms: {w: {push: 1}}}", "seed=1", "mechanisms.w: needs a type"),
        ("mouse: {mechanisms: {w: KalmanBelief}}", "seed=1", "KalmanBelief is not a Mechanism"),
        ("mouse: {mechanisms: [WinStay]}", "seed=1", "expected a mapping"),
        ("mouse: {mechanisms: {policy: WinStay}}", "seed=1", "name 'policy' is taken"),
        ("mouse: {mechanisms: {a.b: WinStay}}", "seed=1", "may have only letters"),
        ("", "habit.part_of=DQN", "no slot holds a DQN"),
        ("cohort: [{name: a, mouse: {learning_rule: Reinforce}}]", "habit.rate=1", "no effect"),
    ],
)
def test_a_mistake_is_named(text, change, message):
    with pytest.raises(ms.InputError, match=message):
        load(text, change)


def test_they_are_drawn_recorded_swept_saved_and_inherited_like_a_slot():
    write("win_stay.py", WIN_STAY)
    scenario = small(
        6, plugins=["win_stay.py"], save_mice=True, sample=0, cohort=[{"name": "a", "size": 2}]
    )
    scenario["mouse"]["mechanisms"] = {"w": {"type": "WinStay", "push": {"uniform": [1, 2]}}}
    scenario["record"] = {"r": {"variables": ["w.side", "w.push"]}}
    scenario["interventions"] = {"off": {"set": {"w.push": 0}, "trials": [2]}}
    jsonschema.validate(scenario, ms.scenario_schema(["win_stay.py"]))
    run = ms.run(scenario, "run", engine="python")
    rows, pushes = run.recording("r"), run.mice["mouse.mechanisms.w.push"]
    assert rows["w.side"].to_list() == (run.trials.choice * run.trials.correct).to_list()
    assert rows["w.push"][:6].to_list() == [pushes[0] * (t != 1) for t in range(6)]
    heir = ms.Mouse(None, scenario, number=2, seed=9, **{"cohort.0.start_from": "run"})
    assert (heir.w.push, heir.w.side) == (pushes[1], rows["w.side"].iloc[-1]) and pushes.is_unique
    table = ms.sweep(scenario, "sweep", grid={"w.push": [0, 5]}, engine="python", statistics=[])
    assert "no_effect" not in table and table.groupby("w.push").size().to_list() == [4, 4]


def test_freezing_stops_the_plastic_ones_alone():
    write("win_stay.py", WIN_STAY)
    scenario = small(9, plugins=["win_stay.py"], interventions={"still": {"freeze": True}})
    scenario["record"] = {"r": {"variables": ["w.side", "habit.push"]}}
    mouse = ms.Mouse(None, scenario, engine="python", mechanisms={"w": "WinStay", "habit": "Habit"})
    rows = mouse.run().recording("r")
    assert rows["w.side"].any() and not rows["habit.push"].any()
    with pytest.raises(ms.InputError, match="needs the mechanism 'w'"):
        mouse.w = None
