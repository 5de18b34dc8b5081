"""A user's own task. The one of `docs/how-to/writing-a-task.md` runs in the tests of the docs too."""

import re
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from helpers import ROOT, write

import mousesim as ms

SOURCE = re.search(
    r"```python\n(# gonogo.*?)```", (ROOT / "docs/how-to/writing-a-task.md").read_text(), re.S
)[1]
BRIEF = {"protocol": [{"name": "test", "trials": 6}]}


@pytest.fixture
def plugin(monkeypatch):
    write("gonogo.py", SOURCE)
    monkeypatch.syspath_prepend(Path.cwd())
    yield __import__("gonogo")
    del sys.modules["gonogo"]


def test_it_is_short():
    assert len(SOURCE.splitlines()) < 60


@pytest.mark.parametrize("parent", ["paper", "ibl", "joystick"])
def test_it_brings_its_plant_and_leaves_other_tasks_parts_behind(plugin, parent):
    scenario = {"extends": parent, "plugins": ["gonogo.py"], "task": "GoNoGo"}
    for mouse in (ms.Mouse(None, scenario), ms.Mouse(None, parent, task=plugin.GoNoGo)):
        assert type(mouse.plant).__name__ == "Spout" and isinstance(mouse.belief, ms.KalmanBelief)
        assert {type(schedule) for schedule in mouse.schedules.values()} == {ms.NoBlocks}
        assert mouse.policy.parameters() == ms.Mouse(None, parent).policy.parameters()


def test_its_default_mouse_gives_way_to_what_is_named(plugin):
    class Own(plugin.GoNoGo):
        default_mouse = {"sensor": {"type": "LapsingSensor", "miss": 0.3}, "learning_rule": "DQN"}

    mouse = ms.Mouse(None, BRIEF, task=Own)
    assert mouse.sensor.miss == 0.3 and isinstance(mouse.policy, ms.QNetwork)
    assert (
        type(ms.Mouse(None, BRIEF, task=Own, sensor="GaussianSensor").sensor) is ms.GaussianSensor
    )
    assert isinstance(ms.Mouse(None, BRIEF, task="JoystickTask").belief, ms.PlaceBelief)


def test_a_task_gets_blocks_only_if_it_can_take_them(plugin):
    class Sided(plugin.GoNoGo):
        def draw(self, p_right, rng): ...

    class Helped(plugin.GoNoGo):
        def draw(self, rng): ...

    found = [type(ms.Mouse(None, BRIEF, task=cls).schedules["test"]) for cls in (Sided, Helped)]
    assert found == [ms.Unbiased, ms.NoBlocks]
    with pytest.raises(ms.InputError, match=r"IBLBlocks calls the task's draw.*Helped lacks"):
        ms.Mouse(task=Helped, **{"protocol.test.blocks": "IBLBlocks"})


def test_a_class_is_the_same_whether_it_is_imported_or_run_as_a_plugin(plugin):
    scenario = BRIEF | {"plugins": ["gonogo.py"], "task": "GoNoGo"}
    for cls in (plugin.GoNoGo, plugin.Spout):
        ms.check_component(cls, scenario, compiles=False, trials=4)


@pytest.mark.filterwarnings("ignore:Field name")
def test_a_column_may_hold_text(plugin):
    class Labelled(plugin.GoNoGo):
        columns: tuple[str, ...] = ("tone", "kind", "drug")
        roles = {"kind": "condition"}
        drug: str = "saline"
        kind: Literal["go", "no-go"] = ms.State("go")

        def start_trial(self, rng):
            super().start_trial(rng)
            self.kind = "go" if self.tone > 0 else "no-go"

    class Dosed(ms.WheelTask):
        columns = (*ms.WheelTask.columns, "drug")
        drug: str = "saline"

    scenario = BRIEF | {"interventions": {"dose": {"set": {"task.drug": "LSD"}, "trials": [2, 3]}}}
    for task, engine in [(Dosed, "compiled"), (Labelled, "python")]:
        trials = ms.run(scenario, engine, overrides={"task": task}, engine=engine).trials
        assert trials.drug.to_list() == ["saline", "LSD", "LSD", *["saline"] * 3]
    assert (trials.kind == "go").equals(trials.tone > 0) and trials.kind.nunique() == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('("tone", "licked"', '("tone", "lickd"', "'lickd' is not declared; did you mean 'licked'"),
        ('("tone", "licked"', '("trial", "tone", "licked"', "every table has a 'trial'"),
        ('float = State(float("nan"),', "float | None = State(None,", "use NaN for none"),
        ('"licked": "choice"', '"licked": "chosen"', "there is no role 'chosen'"),
        ('"licked": "choice"', '"licked": "outcome"', "only one column can be the outcome"),
        ('"licked": "choice"', '"ticks": "choice"', "'ticks' is not among the columns"),
        ("n_actions = 2", "", "Spout must count its actions"),
        ("    window:", '    default_mouse = {"plnt": Spout}\n    window:', "no slot 'plnt'"),
    ],
)
def test_a_mistake_in_its_declarations_is_named(old, new, message):
    write("gonogo.py", SOURCE.replace(old, new))
    with pytest.raises(ms.InputError, match=message):
        ms.validate(BRIEF | {"plugins": ["gonogo.py"], "task": "GoNoGo"})


def test_arrays_a_text_outcome_and_a_reward_of_its_own_are_all_kept(plugin):
    class Odd(plugin.GoNoGo):
        columns = ("reward", "pair", "verdict")
        roles = {"verdict": "outcome"}
        reward: float = 3.0
        pair: np.ndarray = ms.State(np.arange(2.0))
        verdict: str = ms.State("hit")

    mouse = ms.Mouse(None, BRIEF, task=Odd, engine="python")
    row = mouse.run_trial()
    assert (row["task.reward"], row["pair"], row["verdict"]) == (3, [0, 1], "hit")
    assert row["reward"] in (-5, 0, 5) and np.isnan(mouse.accuracy)
