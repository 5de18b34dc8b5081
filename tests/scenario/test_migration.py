"""Format 1 had no mechanisms. What 0.2.0 wrote in `moved` uses every value that went to one."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, pin_former_ibl

import mousesim as ms

STORED = ROOT / "tests/stored/format-1/moved"
OWN_STREAM = ["impatient", "tiring"]  # their mechanisms drew from the attention's


@pytest.fixture(autouse=True)
def _copy(_in_scratch_folder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)


@pytest.mark.parametrize("file", ["written.yaml", "run/scenario.yaml"])
def test_a_scenario_gives_the_trials_that_it_gave(file):
    pin_former_ibl()
    stored, again = ms.Run("run"), ms.run(file, "again", engine="python")
    same = [run.trials.query("group not in @OWN_STREAM") for run in (stored, again)]
    pd.testing.assert_frame_equal(*same)
    before, now = stored.recording("pushes"), again.recording("pushes")
    for name in ("habit", "rut"):
        assert before[f"learning_rule.{name}"].any()
        np.testing.assert_allclose(now[f"{name}.push"], before[f"learning_rule.{name}"])
    assert again.mice["mouse.mechanisms.bias.offset"][0] == stored.mice["mouse.sensor.bias"][0]
    written = again.written_scenario()
    assert written["format"] == again.info["format_version"] == 2
    assert "habit_rate" not in json.dumps(written)
    assert ms.load_scenario("again").resolved(written["plugins"]) == written
    assert ms.Mouse(scenario="again", group="impatient").patience.time == 0.5


def test_the_cookbooks_classes_become_its_mechanisms():
    tiring = ms.Mouse(scenario="written.yaml", group="tiring")
    assert type(tiring.attention) is ms.MarkovAttention and tiring.fatigue.stamina == 5
    assert "patience" not in tiring.mechanisms
    child = {"extends": "fatigue", "mouse": {"attention": {"thirst": 7, "engaged_time": 3}}}
    mouse = ms.Mouse(scenario=child)
    assert (mouse.fatigue.thirst, mouse.attention.engaged_time) == (7, 3)


def test_a_saved_mouse_goes_on_as_it_would_have():
    pin_former_ibl()
    plugins = ["tuned.py", "sensors.py", "fatigue.py"]
    mouse = ms.Mouse.load("halfway.npz", plugins=plugins, engine="python")
    born = ms.Mouse(scenario="written.yaml", engine="python")
    born.run_trials(13)
    assert mouse.habit.push == born.habit.push != 0
    np.testing.assert_allclose(mouse.policy.weights, born.policy.weights, atol=1e-5)
    assert mouse.run().trials.n_ticks.to_list() == ms.Run("run").trials.n_ticks[13:20].to_list()
    tired = ms.Mouse.load("run/saved/0000005.npz", plugins=plugins)
    assert tired.finished and tired.fatigue.work > 0


def test_a_group_can_start_from_saved_mice():
    pin_former_ibl()
    changes = {"cohort.all.start_from": "run", "seed": 5}
    heir, stored = ms.Mouse(scenario="written.yaml", **changes), ms.Run("run")
    assert heir.rut.push == stored.recording("pushes")["learning_rule.rut"][19] != 0
    assert heir.habit.rate == stored.mice["mouse.learning_rule.habit_rate"][0]


def test_marks_and_commands_follow_their_values():
    changes = [
        "learning_rule.habit_lifetime={free: [2, 9]}",
        "attention.patience={value: 3, twin: 2}",
    ]
    for base, lifetime in [("ibl", 3.5), ("paper", 3)]:
        classes = ["learning_rule=FastSlowReinforce", "attention=DrowsyAttention"]
        written = ms.load_scenario(base, classes + changes).resolved()["mouse"]["mechanisms"]
        assert written["habit"]["lifetime"].items() >= {"value": lifetime, "free": [2, 9]}.items()
        assert written["patience"]["time"] == 3
    assert written["habit"]["rate"] == written["rut"]["rate"] == 0


def test_a_subclass_whose_code_uses_a_moved_name_is_refused():
    class Amplified(ms.DetectingSensor):
        gain: float = 3.0

        def sense(self, stimulus, rng):
            return self.gain * super().sense(stimulus, rng)

    class Forgetful(ms.FastSlowReinforce):
        def start_session(self, rng):
            self.habit = 0.0

    with pytest.raises(ms.InputError, match=r"self.gain on line \d+, .* mechanism gain.factor"):
        ms.Mouse(sensor=Amplified)
    with pytest.raises(ms.InputError, match=r"mechanism habit\.push"):
        ms.Mouse(learning_rule=Forgetful)


def test_an_old_name_in_a_command_is_checked_as_the_new_one_is():
    both = ["learning_rule.habit_rate=0.7", "habit.rate=0.2"]
    rates = [ms.Mouse(scenario=ms.load_scenario("ibl", x)).habit.rate for x in (both, both[::-1])]
    assert rates == [0.2, 0.7]
    own = {
        "extends": "ibl",
        "cohort": [{"name": "a", "mouse": {"learning_rule": {"habit_rate": 0}}}],
    }
    with pytest.raises(ms.InputError, match="no effect"):
        ms.load_scenario(own, both[:1])
