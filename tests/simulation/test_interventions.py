import re

import numpy as np
import pytest
from helpers import small

import mousesim as ms


def mouse(interventions, record=(), every="trial", trials=60, engine="python", **changes):
    scenario = small(
        trials,
        interventions=interventions,
        record={"r": {"variables": list(record), "every": every}} if record else {},
    )
    return ms.Mouse(None, scenario, engine=engine, **changes)


EVERYTHING = {
    "blur": {"fraction": 0.3, "set": {"sensor.noise": 2, "task.rewards.correct": 1}},
    "lesion": {"fraction": 0.5, "silence": [0, 5], "noise": {"sd": 0.1}},
    "freeze": {"trials": {"first": 10, "last": 20}, "freeze": True},
    "wipe": {"fraction": 0.2, "reset": ["learning_rule.fast_weights", "belief"]},
    "distract": {"fraction": 0.2, "disengage": 0.05},
    "easy": {"trials": {"first": 150}, "set": {"task.contrasts": [1], "task.timeout": 9}},
}


def test_both_engines_and_any_step_size_agree():
    python, compiled, stepped = (
        mouse(EVERYTHING, trials=200, engine=e, learning_rule="FastSlowReinforce")
        for e in ("python", "compiled", "compiled")
    )
    while not stepped.finished:
        stepped.run_trials(25)
    assert python.run().trials.equals(compiled.run().trials) and stepped.trials.equals(
        python.trials
    )
    np.testing.assert_array_equal(python.policy.weights, compiled.policy.weights)
    assert (compiled.sensor.noise, compiled.task.timeout, len(compiled.task.contrasts)) == (
        0.5,
        5,
        5,
    )
    assert set(compiled.trials.contrast[149:].abs()) == {1}


def test_a_setting_holds_on_exactly_the_marked_trials():
    blurred = mouse({"blur": EVERYTHING["blur"]}, ["sensor.noise"], trials=1000).run()
    marked = blurred.trials.intervention == "blur"
    assert marked.mean() == pytest.approx(0.3, abs=0.04) and set(blurred.trials.intervention) == {
        "",
        "blur",
    }
    assert (blurred.recording("r")["sensor.noise"] == np.where(marked, 2, 0.5)).all()
    rewards = (blurred.trials.reward + 0.03 * blurred.trials.n_ticks).round(6)[
        blurred.trials.correct
    ]
    assert (rewards == np.where(marked, 1, 10)[rewards.index]).all()
    assert blurred.trials.contrast.equals(mouse({}, trials=1000).run().trials.contrast)


def test_groups_and_phases_choose_who_is_frozen():
    protocol = [{"name": name, "trials": 5} for name in ("before", "test")]
    freeze = {"f": {"groups": "b", "phases": "test", "freeze": True}}
    scenario = small(
        protocol=protocol,
        cohort=[{"name": "a"}, {"name": "b"}],
        interventions=freeze,
        record={"r": {"variables": "policy.weights"}},
    )
    cohort = ms.Cohort(scenario, engine="python").run()
    distinct = (
        cohort.recording("r")
        .groupby("group")["policy.weights"]
        .agg(lambda w: len(np.unique(np.stack(w), axis=0)))
    )
    assert distinct.to_dict() == {"a": 10, "b": 5}
    assert cohort.trials.intervention.to_list() == [""] * 15 + ["f"] * 5


def test_silenced_units_are_zero_and_do_not_learn_and_noise_has_its_sd():
    plans = {"a": {"silence": [1]}, "b": {"silence": [2], "noise": {"sd": 5, "units": [3]}}}
    lesioned = mouse(plans, ["policy.hidden"], "tick")
    before = [layer.copy() for layer in lesioned.policy.layers()]
    hidden = np.stack(lesioned.run().recording("r")["policy.hidden"])
    assert np.flatnonzero(~hidden.any(0)).tolist() == [1, 2]
    assert hidden[:, 3].std() == pytest.approx(5, rel=0.15) and np.abs(hidden[:, 4]).max() <= 1
    first, bias, second, _ = (
        now != then for now, then in zip(lesioned.policy.layers(), before, strict=True)
    )
    for changed in (first.any(1), bias, second.any(0)):
        assert np.flatnonzero(~changed).tolist() == [1, 2]


def test_resetting_fast_weights_leaves_the_slow_ones():
    rule = {"type": "FastSlowReinforce", "learning_rate": 0}
    plans = {
        "wipe": {
            "trials": [60],
            "reset": "learning_rule.fast_weights",
            "freeze": True,
        }
    }
    wiped = mouse(plans, learning_rule=rule)
    slow = wiped.policy.weights.copy()
    wiped.run_trials(59)
    assert np.abs(wiped.policy.weights - slow).max() > 0.01
    np.testing.assert_allclose(wiped.run().policy.weights, slow, atol=1e-5)


def test_forced_disengagement():
    plans = {
        "short": {"trials": [1], "disengage": 0.07},
        "whole": {"trials": [2], "disengage": True},
    }
    held = mouse(plans, ["engaged"], "tick", attention="AlwaysEngaged").run()
    assert (~held.recording("r").engaged).groupby(held.recording("r").trial).sum()[
        :3
    ].to_list() == [7, 500, 0]
    assert held.trials.choice[1] == 0


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"set": {"sensor.nosie": 1}}, "did you mean 'sensor.noise'"),
        ({"set": {"sensor.noise": -1}}, "sensor.noise must be at least 0"),
        ({"set": {"policy.units": 3}}, "at birth"),
        ({"silence": [64]}, "the units are 0 to 63"),
        ({"reset": "belief.maen"}, "did you mean 'belief.mean'"),
        ({"fraction": 0.5}, "needs one of"),
        ({"freeze": True, "groups": ["mise"]}, "did you mean 'mice'"),
        ({"freeze": True, "sessions": [9]}, "selects no trial"),
    ],
)
def test_a_mistake_is_found_before_the_run(plan, message):
    with pytest.raises(ms.InputError, match=re.escape(message)):
        ms.validate(small(interventions={"x": plan}))
