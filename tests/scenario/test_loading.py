import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import scipy.stats
from helpers import LEAKY, drawn_parameters, small, write
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

import mousesim as ms
from mousesim.scenario import bundled


def load(text, *overrides):
    return ms.validate(write("s.yaml", "extends: paper\n" + text), overrides)


def test_yaml_means_what_was_typed():
    text = "mouse: {learning_rule: {learning_rate: 1e-3}}\ncohort: [{name: no}, {name: 007}, {name: 2024-01-01}]"
    scenario = load(text)
    assert scenario.mouse.learning_rule.values["learning_rate"] == 0.001
    assert [group.name for group in scenario.cohort] == ["no", "007", "2024-01-01"]
    assert load(scenario.to_yaml()).resolved() == scenario.resolved()
    Path("s.yaml").write_bytes(f"\ufeffextends: paper\n{text}".replace("\n", "\r\n").encode())
    assert ms.load_scenario("s.yaml").resolved() == scenario.resolved()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "mouse:\n  belief: {}\n  belief: {}",
            "s.yaml, line 4: the key 'belief' is given twice, first on line 3",
        ),
        (
            "mouse:\n  sensor:\n    nosie: 0.5",
            "s.yaml, line 4: mouse.sensor.nosie: GaussianSensor has no 'nosie'; did you mean 'noise'?",
        ),
        (
            "mouse:\n  belief: {type: KalmanBeleif}",
            "line 3: mouse.belief.type: unknown Belief 'KalmanBeleif'; did you mean 'KalmanBelief'?",
        ),
        ("mouse: {belief: {type: Wheel}}", "Wheel is not a Belief"),
        ("mouse: {belief: {type: Belief}}", "Belief lacks inputs, update"),
        ("mouse: {belief: {mean: 1}}", "is state of KalmanBelief"),
        ("mouse: {beleif: {}}", "did you mean 'belief'?"),
        ("Seed: 3", "line 2: Seed: Scenario has no 'Seed'; did you mean 'seed'?"),
        ("mouse: {sensor: {noise: -1}}", "mouse.sensor.noise: must be at least 0, not -1"),
        ("mouse: {sensor: {noise: .nan}}", "must be a finite number at least 0, not nan"),
        ("mouse: {sensor: {noise: true}}", "expected a number"),
        ("mouse: {attention: {start_engaged: 1.2}}", "must be from 0 to 1, not 1.2"),
        (
            "task:\n  contrasts:\n  - 0\n  - 25",
            "line 5: task.contrasts.1: must be from 0 to 1, not 25: contrasts are fractions",
        ),
        ("task: {rewards: {corect: 1}}", "did you mean 'correct'?"),
        ("task: {timeout: 1e9}", "1,000,000 ticks"),
        ("mouse: {sensor: {noise: {unifrom: [0, 1]}}}", "did you mean 'uniform'?"),
        ("mouse: {sensor: {noise: {uniform: [1, 0]}}}", "[low, high]"),
        ("mouse: {sensor: {noise: {uniform: [-2, -1]}}}", "outside the allowed values"),
        ("mouse: {sensor: {noise: {choice: [1, 2, 3, -1]}}}", "must be at least 0"),
        (
            "protocol: [{name: a, trials: 5, blocks: {type: IBLBlocks, shortest: {uniform: [20, 170]}}}]",
            "as drawn for paper-",
        ),
        ("protocol: [{name: a}]", "line 2: cohort.0.protocol.0.blocks: say how many trials"),
        ("cohort: [{name: a}, {name: a}]", "'a' is used 2 times"),
        ("cohort: [{name: a, size: 0}]", "must be from 1 to 1,000,000"),
        (
            "cohort:\n- name: a\n  mouse: {sensor: {noise: -1}}",
            "line 4: cohort.0.mouse.sensor.noise",
        ),
        ("record: {r: {variables: [belief.maen]}}", "did you mean 'belief.mean'?"),
        ("record: {r: {variables: [action], phases: [tset]}}", "did you mean 'test'?"),
        ("record: {../r: {variables: [action]}}", "pattern"),
        ("format: 3", "format: must be 1 or 2"),
        ("plugins: [gone.py]", "line 2: the plugin gone.py does not exist"),
        ("plugins: [no_such_module]", "neither a module nor a file"),
        ("mouse:\n\tsensor: {}", "not tabs"),
        ("seed: !!python/object/apply:os.getpid []", "seed"),
        ("seed: " + "[" * 500, "nested more than 32 deep"),
        ("a: &a [*a]", "aliases"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)),
            "aliases",
        ),
        ("description: " + "x" * 1_000_000, "at most 1,000,000 bytes"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named_once(text, message):
    with pytest.raises(ms.InputError, match=re.escape(message)) as caught:
        load(text)
    assert str(caught.value).count(message) == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"a.yaml": "extends: b.yaml", "b.yaml": "extends: a.yaml"},
            "circle: a.yaml → b.yaml → a.yaml",
        ),
        ({"a.yaml": "# nothing\n"}, "a.yaml: the file is empty"),
        ({"a.yaml": "- 1"}, "a.yaml: expected a mapping"),
        ({"a.yaml": "extends: papre"}, "did you mean 'paper'?"),
        (
            {"a.yaml": "plugins: [p.py]", "p.py": "x = 1\n1 / 0"},
            "p.py raised ZeroDivisionError at p.py, line 2",
        ),
        ({"a.yaml": "plugins: [p.py]", "p.py": "def f(:"}, "p.py raised SyntaxError"),
        ({"a.yaml": "seed: 1"}, "protocol: is required"),
    ],
)
def test_a_broken_file_is_named(files, message):
    for name, text in files.items():
        write(name, text)
    with pytest.raises(ms.InputError, match=re.escape(message)):
        ms.load_scenario("a.yaml")


def test_mappings_merge_lists_replace_and_a_new_type_keeps_what_it_shares():
    write("lab/leaky.py", LEAKY)
    write(
        "lab/base.yaml",
        """
        extends: paper
        plugins: [leaky.py]
        task: {contrasts: [1], rewards: {wrong: -2}}
        mouse:
          belief: {type: LeakyBelief, leak: {uniform: [0, 1]}, drift: 0.3}
        """,
    )
    child = """
        extends: lab/base.yaml
        mouse: {attention: AlwaysEngaged}
        cohort:
          - {name: leaky, mouse: {belief: {leak: {normal: [0.1, 0.1]}}}}
          - {name: plain, mouse: {belief: {type: KalmanBelief}}}
    """
    scenario = ms.load_scenario(write("child.yaml", child))
    leaky, plain = (group.mouse.belief.written() for group in scenario.cohort)
    assert (leaky["leak"], leaky["drift"]) == ({"normal": [0.1, 0.1]}, 0.3)
    assert "leak" not in plain and plain["drift"] == 0.3
    assert scenario.task.values["contrasts"] == [1]
    assert (
        scenario.task.values["rewards"]["wrong"] == -2
        and scenario.task.values["rewards"]["correct"] == 10
    )
    assert scenario.name == "child"
    with pytest.raises(ms.InputError, match="unknown Belief"):  # a plugin serves its scenario alone
        load("plugins: []\nmouse: {belief: LeakyBelif}")


def test_set_reaches_lists_by_name_or_index():
    scenario = load(
        "",
        "protocol.test.trials=7",
        "protocol.0.blocks=IBLBlocks",
        "cohort.paper.size=3",
        "sensor.noise={choice: [1, 2]}",
    )
    assert [(phase.trials, phase.blocks.cls) for phase in scenario.protocol] == [
        (750, ms.IBLBlocks),
        (7, ms.FixedBlocks),
    ]
    assert scenario.size == 3
    for text, message in [
        ("seed", "path=value"),
        ("protocol.tset.trials=1", "did you mean 'test'"),
        ("mouse.sensor.noise=-1", "--set mouse.sensor.noise=-1: "),
    ]:
        with pytest.raises(ms.InputError, match=message):
            load("", text)
    with pytest.raises(ms.InputError, match="no effect"):
        load("cohort: [{name: a, mouse: {sensor: {noise: 1}}}]", "mouse.sensor.noise=2")


@pytest.mark.parametrize(
    ("written", "law"),
    [
        ({"uniform": [-1, 0.5]}, scipy.stats.uniform(0, 0.5)),
        ({"normal": [0.1, 0.5]}, scipy.stats.truncnorm(-0.2, np.inf, 0.1, 0.5)),
        ({"lognormal": {"median": 2, "sigma": 0.4}}, scipy.stats.lognorm(0.4, scale=2)),
    ],
)
def test_draws_follow_the_law_truncated_to_the_bounds(written, law):
    table = drawn_parameters(ms.load_scenario(small(), {"sensor.noise": written}, mice=1000))
    assert scipy.stats.kstest(table["mouse.sensor.noise"], law.cdf).pvalue > 0.01


def test_shared_traits_correlate_draws_and_leave_each_law_as_it_is():
    laws = {
        "sensor.noise": {"lognormal": [0.5, 0.3], "traits": [0.8, 0.5]},
        "plant.bound": {"uniform": [2, 9], "traits": [-0.9]},
        "belief.drift": {"normal": [1, 1], "within": [0.5, 1.5], "traits": [0, 0.6]},
    }
    spec = ms.load_scenario(small(), laws, mice=600)
    drawn = drawn_parameters(spec)[[f"mouse.{name}" for name in laws]].to_numpy().T
    margins = [
        scipy.stats.lognorm(0.3, scale=0.5),
        scipy.stats.uniform(2, 7),
        scipy.stats.truncnorm(-0.5, 0.5, 1),
    ]
    shares = [law.cdf(own) for law, own in zip(margins, drawn, strict=True)]
    assert all(scipy.stats.kstest(own, "uniform").pvalue > 0.001 for own in shares)
    found = np.corrcoef(scipy.stats.norm.ppf(shares))[np.triu_indices(3, 1)]
    assert found == pytest.approx([-0.72, 0.3, 0], abs=0.1)
    jsonschema.validate(spec.resolved(), ms.scenario_schema())
    assert ms.load_scenario(spec.resolved()).to_yaml() == spec.to_yaml()


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ("normal: [1, 1], traits: [0.8, 0.8]", "may add up to 1 at most, not 1.28"),
        ("normal: [1, 1], traits: 0.5", "traits takes a list"),
        ("normal: [1, 1], within: [2, 1]", r"within takes \[low, high\]"),
        ("uniform: [1, 2], within: [3, 4]", "outside the allowed values"),
        ("choice: [1, 2], within: [1, 1]", "choice takes no within"),
        ("normal: [1, 1], trait: [0.5]", "did you mean 'traits'"),
    ],
)
def test_bad_traits_and_limits_are_named(law, message):
    with pytest.raises(ms.InputError, match=message):
        ms.load_scenario(small(), [f"sensor.noise={{{law}}}"])


def test_whole_numbers_and_choices_are_equally_likely_and_reach_the_mice():
    changes = {
        "policy.units": {"uniform": [1, 3]},
        "policy.activation": {"choice": ["tanh", "relu"]},
    }
    scenario = ms.load_scenario(small(), changes, mice=1200)
    table = drawn_parameters(scenario)
    counts = table.value_counts(["mouse.policy.units", "mouse.policy.activation"])
    assert len(counts) == 6 and scipy.stats.chisquare(counts).pvalue > 0.01
    units = [ms.Mouse(None, scenario, number=n).policy.units for n in range(1, 9)]
    assert units == table["mouse.policy.units"][:8].to_list()


KEYS = st.sampled_from(
    [
        "mouse",
        "sensor",
        "noise",
        "type",
        "cohort",
        "name",
        "protocol",
        "blocks",
        "task",
        "uniform",
        "record",
        "plugins",
        "rewards",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers(-2, 3) | st.sampled_from(["", "Wheel"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(KEYS, min_size=1, max_size=3), VALUES)
def test_any_value_anywhere_loads_or_gives_an_input_error(keys, value):
    try:
        scenario = ms.load_scenario(small(), {".".join(keys): value}, mice=1)
    except ms.InputError as error:
        assert str(error)
    else:
        assert ms.load_scenario(scenario.resolved()).resolved() == scenario.resolved()


def test_the_schema_takes_bundled_scenarios_and_refuses_mistakes():
    validator = jsonschema.Draft202012Validator(json.loads(json.dumps(ms.scenario_schema())))
    validator.check_schema(validator.schema)
    for path in bundled().values():
        validator.validate(YAML(typ="safe").load(path))
        validator.validate(ms.load_scenario(path).resolved())
    for sensor in ({"nosie": 1}, {"noise": -1}):
        assert not validator.is_valid({"mouse": {"sensor": {"type": "GaussianSensor", **sensor}}})


def test_null_removes_what_was_inherited():
    scenario = ms.load_scenario("where-is-the-prior", ["interventions.wipe=null", "compare=null"])
    assert (list(scenario.interventions), scenario.compare) == (["freeze"], {})
