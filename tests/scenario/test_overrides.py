"""What a component keeps when its class changes, by every route."""

import pandas as pd
import pytest
from helpers import small, write
from pydantic import Field

import mousesim as ms
from mousesim.paradigms.wheel.task import Rewards

PLUGIN = """
from mousesim import FastSlowReinforce

class Unhabitual(FastSlowReinforce):
    habit_rate: float = 0.0
    fast_rate: float = 0.0
"""


class NoHabit(ms.FastSlowReinforce):
    habit_rate: float = 0.0
    fast_rate: float = 0.0


class Sharp(ms.GaussianSensor):
    noise: float = 0.05


def from_file(text, *overrides):
    write("p.py", PLUGIN)
    return ms.load_scenario(write("s.yaml", f"extends: ibl\nplugins: [p.py]\n{text}"), overrides)


def rule(spec):
    return spec.cohort[0].mouse.learning_rule


OWN_RATE = "cohort: [{name: a, mouse: {learning_rule: {habit_rate: 0.3}}}]"
ROUTES = {
    "extends": lambda: from_file("mouse: {learning_rule: Unhabitual}"),
    "group": lambda: from_file("cohort: [{name: a, mouse: {learning_rule: {type: Unhabitual}}}]"),
    "set": lambda: from_file("", "learning_rule=Unhabitual"),
    "set type": lambda: from_file("", "mouse.learning_rule.type=Unhabitual"),
    "set group": lambda: from_file("", "cohort.*.mouse.learning_rule=Unhabitual"),
    "set over a group": lambda: from_file(OWN_RATE, "cohort.a.mouse.learning_rule=Unhabitual"),
    "type over a group": lambda: from_file(
        OWN_RATE, "cohort.a.mouse.learning_rule.type=Unhabitual"
    ),
    "name": lambda: ms.Mouse(learning_rule="NoHabit").spec,
    "class": lambda: ms.Cohort(mice=1, learning_rule=NoHabit).spec,
    "loaded": lambda: ms.load_scenario(ms.load_scenario("ibl"), {"learning_rule": NoHabit}),
    "twice": lambda: from_file("mouse: {learning_rule: NoHabit}", "learning_rule=Unhabitual"),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_new_default_holds_and_the_rest_is_inherited(route):
    spec = ROUTES[route]()
    for loaded in (spec, ms.load_scenario(write("again.yaml", spec.to_yaml()))):
        found, habit = rule(loaded), loaded.cohort[0].mouse.mechanisms["habit"]
        assert found.values["fast_rate"] == 0 and ("fast_rate",) not in found.marks
        assert (found.values["fast_lifetime"], found.values["entropy_bonus"]) == (5, 0.1)
        assert (habit.values["rate"], habit.values["lifetime"]) == (0, 3.5)  # as format 1 meant it


def test_an_object_brings_all_its_values():
    found = rule(ms.load_scenario("ibl", {"learning_rule": NoHabit(discount=0.5)}))
    assert found.values == NoHabit(discount=0.5).parameters() and not found.marks


def test_distributions_pass_only_with_their_declaration():
    assert ms.Mouse(sensor=Sharp).sensor.noise == 0.05
    assert ms.Mouse(sensor="GaussianSensor").sensor.noise == ms.Mouse().sensor.noise != 0.5


def test_a_namesake_gets_nothing_and_nor_does_a_parent_from_its_child():
    spec = ms.load_scenario("paper", ["learning_rule=DQN"])
    assert rule(spec).values == ms.DQN().parameters()
    sharp = ms.load_scenario("paper", {"sensor": {"type": Sharp, "noise": 0.1}})
    assert ms.Mouse(scenario=sharp, sensor="GaussianSensor").sensor.noise == 0.5


def test_nested_tables_and_schedules_follow_the_rule():
    class Kind(ms.WheelTask):
        rewards: Rewards = Rewards(wrong=0)

    class Long(ms.FixedBlocks):
        length: int = 200

    changes = {"task": {"type": Kind, "rewards": {"correct": 1}}, "protocol.test.blocks": Long}
    mouse = ms.Mouse(scenario="paper", **changes)
    assert (mouse.task.timeout, mouse.schedules["test"].length) == (10, 200)
    assert (mouse.task.rewards.correct, mouse.task.rewards.wrong) == (1, 0)


def test_the_order_of_one_calls_overrides_loses_no_value():
    both = ["learning_rule.habit_rate=0.3", "learning_rule=NoHabit"]
    for changes in (both, both[::-1]):
        mouse = ms.Mouse(scenario=ms.load_scenario("ibl", changes))
        assert (mouse.habit.rate, mouse.learning_rule.fast_rate) == (0.3, 0)


def test_a_sweep_over_classes_gives_each_its_own_defaults():
    class Blind(ms.GaussianSensor):
        noise: float = 50.0

    scenario = small(2, record={"r": {"variables": ["sensor.noise"]}})
    scenario["mouse"]["sensor"] = {"noise": 0.3}
    grid = {"sensor": ["GaussianSensor", "Sharp", "Blind"]}
    ms.sweep(scenario, "out", grid=grid, engine="python", statistics=[])
    noises = pd.read_parquet("out/recordings/r").groupby("point")["sensor.noise"].first()
    assert noises.to_list() == [0.3, 0.05, 50]


def test_check_component_tries_the_class_with_its_own_defaults_whatever_the_group_names():
    seen = set()

    class Watched(Sharp):
        def setup(self, rng):
            seen.add(self.noise)

    scenario = small(
        cohort=[{"name": "a", "mouse": {"sensor": {"type": "LapsingSensor", "noise": 1}}}]
    )
    ms.check_component(Watched, scenario, compiles=False, trials=2)
    assert seen == {0.05}


@pytest.mark.parametrize("change", ["learning_rule.fast_rate=1", "learning_rule=NoLearning"])
def test_a_shared_value_that_reaches_no_group_is_refused(change):
    with pytest.raises(ms.InputError, match="no effect"):
        from_file("cohort: [{name: a, mouse: {learning_rule: Unhabitual}}]", change)


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("QLearning", ms.QTable),
        ("DQN", ms.QNetwork),
        ("ActorCritic", ms.DeepPolicy),
        ("Reinforce", ms.MLPPolicy),
    ],
)
def test_a_rule_named_alone_brings_the_policy_that_it_needs(name, policy):
    group = [{"name": "a", "mouse": {"learning_rule": name}}]
    for spec in (
        ms.load_scenario("paper", [f"learning_rule={name}"]),
        ms.load_scenario({"extends": "paper", "mouse": {"learning_rule": name}}),
        ms.load_scenario(
            {"extends": "paper", "mouse": {"learning_rule": "QLearning"}, "cohort": group}
        ),
    ):
        assert type(ms.Mouse(scenario=spec).policy) is policy
    assert ms.Mouse(**{"policy.units": 5}, learning_rule="DQN").policy.units == 5


def test_a_policy_that_is_named_or_is_the_users_is_never_replaced():
    class Mine(ms.MLPPolicy):
        leak: float = Field(0.1)

    with pytest.raises(ms.InputError, match="needs a QTable, not MLPPolicy"):
        ms.validate("paper", ["policy=MLPPolicy", "learning_rule=QLearning"])
    with pytest.raises(ms.InputError, match="needs a QTable, not Mine"):
        ms.validate(ms.load_scenario("paper", {"policy": Mine}), ["learning_rule=QLearning"])


@pytest.mark.parametrize(
    ("empty", "same_as"),
    [
        *((f"{key}:", "") for key in ("description", "name", "format", "plugins", "mouse", "task")),
        *((f"{key}:", "") for key in ("protocol", "cohort", "record", "compare", "fit")),
        ("task: {rewards: }", ""),
        ("cohort: [{name: a, mouse: , task: , protocol: }]", "cohort: [{name: a}]"),
        ("protocol: [{name: a, trials: 5, blocks: }]", "protocol: [{name: a, trials: 5}]"),
        ("record: {r: {variables: action, mice: , phases: }}", "record: {r: {variables: action}}"),
        (
            "interventions: {i: {freeze: true, set: , reset: }}",
            "interventions: {i: {freeze: true}}",
        ),
    ],
)
def test_a_text_list_or_table_left_empty_is_as_if_left_out(empty, same_as):
    one, other = (
        ms.load_scenario(write("s.yaml", f"extends: paper\n{t}")) for t in (empty, same_as)
    )
    assert one.resolved() == other.resolved() and one.description == ""


def test_an_empty_parent_is_none_but_an_empty_number_or_component_is_a_mistake():
    assert ms.load_scenario(small(extends=None)).size == 1
    for text in ("seed:", "mouse: {learning_rule: }", "mouse: {sensor: {noise: }}"):
        with pytest.raises(ms.InputError, match="line 2"):
            ms.load_scenario(write("s.yaml", f"extends: paper\n{text}"))
