"""Users' classes: their mistakes, their combinations and their random numbers."""

import inspect
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from helpers import cli, small, write

import mousesim as ms
from mousesim.components import inspection
from mousesim.components.base import is_built_in
from mousesim.scenario.model import BASES
from mousesim.scenario.plugins import classes_with


def scenario(base, body, slot="belief"):
    """Its class's body begins on line 5 of `p.py`."""
    head = f"import random\nimport numpy as np\nfrom mousesim import *\nclass Mine({base}):\n"
    write("p.py", head + "".join(f"    {line}\n" for line in body.splitlines()))
    return write("s.yaml", f"extends: paper\nplugins: [p.py]\nmouse: {{{slot}: Mine}}")


@pytest.mark.parametrize(
    ("method", "meant"),
    [
        ("end_trail(self, outcome, rng)", "end_trial"),
        ("end_trail(self, outcome)", "end_trial"),
        ("start_trail(self, rng)", "start_trial"),
        ("startTrial(self, generator)", "start_trial"),
        ("updte(self, evidence, engaged, rng)", "update"),
        ("setUp(self)", "setup"),
        ("input(self, engaged)", "inputs"),
        ("start_sesion(self, rng)", "start_session"),
        ("on_trial_end(self, outcome, rng)", "end_trial"),
    ],
)
def test_a_misspelt_hook_is_named(method, meant):
    name = method.partition("(")[0]
    path = scenario("KalmanBelief", f"def {method}:\n    super().{name}()")
    with pytest.raises(
        ms.InputError, match=rf"Mine.{name} \(p.py, line 5\).*did you mean '{meant}'"
    ):
        ms.validate(path)


def test_helpers_are_not_taken_for_hooks():
    class Parent(ms.MLPPolicy):
        def reset(self):
            self.weights[:] = 0

        def layer(self):
            return self.layers()[0]

        def action(self, inputs):
            return self.act(inputs, np.random.default_rng(0))

        def start_trials(self, rng):
            pass

        def end_trials(self, outcome, rng):
            pass

        def start_session(self, rng):
            self.start_trials(rng)

    class Child(Parent):
        def end_trial(self, outcome, rng):
            self.end_trials(outcome, rng)

    for cls in (Parent, Child):
        assert ms.Mouse(None, small(), policy=cls, engine="python").run_trial()["trial"] == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "fast_rat: float = 0.0",
            "Mine.fast_rat is a new parameter, and nothing reads it; did you mean 'fast_rate'",
        ),
        (
            "fast_rate = 0.0",
            "at p.py, line 4: Field 'fast_rate' defined on a base class was overridden by a non-annotated",
        ),
        ("updates = 5", "require a type annotation"),
    ],
)
def test_a_default_that_would_not_act_is_refused(body, message):
    with pytest.raises(ms.InputError, match=re.escape(message)):
        ms.validate(scenario("FastSlowReinforce", body, "learning_rule"))


def test_a_new_parameter_that_is_read_may_have_any_name():
    body = "fast_rate2: float = 0.0\nlabel: str = ''\ndef start_session(self, rng):\n    self.discount = self.fast_rate2"
    assert ms.validate(scenario("FastSlowReinforce", body, "learning_rule")).size == 40


def test_state_with_a_new_default_stays_state():
    class Primed(ms.Habit):
        push: float = 0.5

    habit = {"type": Primed, "push": 0.5}  # as 0.2.0 stored such a default
    plans = {"wipe": {"reset": "habit.push", "freeze": True, "trials": [3]}}
    mouse = ms.Mouse(
        None, small(3, interventions=plans), engine="python", mechanisms={"habit": habit}
    )
    mouse.run_trials(2)
    assert mouse.habit.push < 0.5 and mouse.run().habit.push == 0.5


@pytest.mark.parametrize(
    "body",
    [
        "def setup(self, rng):\n    self.count = 0",
        "def start_trial(self, rng):\n    self.count += 1",
        "def start_trial(self, rng):\n    setattr(self, 'count', 0)",
        "def __init__(self, **values):\n    self.count = super().__init__(**values)",
        "def model_post_init(self, context):\n    self.count = 0",
    ],
)
def test_an_undeclared_attribute_is_placed_in_the_users_file(body, capsys):
    path = scenario("KalmanBelief", body)
    status, _, message = cli(capsys, "run", path, "--out", "out", "--engine", "python")
    message = " ".join(message.split())
    assert status == 2 and "Mine.count is assigned at p.py, line 6" in message
    assert "count: float = State(0.0)" in message and "main.py" not in message


def test_a_misspelt_assignment_from_outside_is_named():
    with pytest.raises(ms.InputError, match="did you mean 'noise'"):
        ms.GaussianSensor().nosie = 1


def test_every_built_in_and_cookbook_hook_without_a_result_passes_the_call_on():
    files = [
        "drift_diffusion.py",
        "fatigue.py",
        "inertia.py",
        "leaky.py",
        "priors.py",
        "recurrent.py",
    ]
    folder = ms.scenario.loading.BUNDLED / "hypotheses"
    checked = 0
    for cls in classes_with(folder / name for name in files).values():
        base = next((b for b in BASES.values() if issubclass(cls, b) and cls is not b), None)
        if base and (is_built_in(cls) or cls.__module__.startswith("plugin_")):
            for name, method in inspection.methods(cls).items():
                hook = getattr(base, name, None)
                if inspect.isfunction(hook) and hook.__annotations__.get("return", 0) is None:
                    assert "super" in inspection.names(method) or name == "model_post_init", (
                        cls,
                        name,
                    )
                    checked += 1
    assert checked > 70


class Counting(ms.Reinforce):
    discount: float = 0.5
    ends: int = ms.State(0)

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        self.ends += 1


class Inverted(ms.LapsingSensor):
    starts: int = ms.State(0)

    def start_trial(self, rng):
        super().start_trial(rng)
        self.starts += 1

    def sense(self, stimulus, rng):
        return -super().sense(stimulus, rng)


def test_two_bases_both_run_and_both_give_their_defaults():
    class Rule(ms.FastSlowReinforce, Counting):
        pass

    class Eye(ms.DetectingSensor, Inverted):
        pass

    class Belief(
        ms.WheelBelief,
        classes_with([ms.scenario.loading.BUNDLED / "hypotheses/priors.py"])["ActionKernelBelief"],
    ):
        pass

    sensor = {"type": Eye, "noise": 0, "miss": 0}
    mice = [
        ms.Mouse(scenario="paper", engine=engine, learning_rule=Rule, sensor=sensor, belief=Belief)
        for engine in ("python", "compiled")
    ]
    for mouse in mice:
        mouse.run_trials(4)
        rule, belief = mouse.learning_rule, mouse.belief
        assert (rule.ends, rule.updates, mouse.sensor.starts) == (
            4,
            4,
            4,
        ) and rule.fast_weights.any()
        assert (rule.discount, rule.learning_rate) == (0.5, 0.006)
        assert mouse.sensor.sense(0.25, np.random.default_rng(0)) == -0.25
        assert len(belief.inputs(True)) == 4 and belief.inputs(True)[0] != belief.mean
    assert mice[0].trials.equals(mice[1].trials)


def test_where_both_cannot_run_the_class_must_choose():
    class Constant(ms.Sensor):
        def sense(self, stimulus, rng):
            return 1.0

    class Both(ms.GaussianSensor, Constant):
        pass

    class Chosen(Both):
        def sense(self, stimulus, rng):
            return Constant.sense(self, stimulus, rng)

    with pytest.raises(
        ms.InputError, match=r"GaussianSensor\.sense does not call super.*Constant\.sense"
    ):
        ms.Mouse(sensor=Both)
    assert ms.Mouse(sensor=Chosen).sensor.sense(0, None) == 1


DRAWS = [
    "np.random.normal()",
    "random.gauss(0, 1)",
    "np.random.default_rng().normal()",
    "__import__('scipy.stats').stats.norm.rvs()",
    "__import__('torch').randn(1).item()",
]
NOISY = """
born: float = State(0.0)
drawn: float = State(0.0)
def setup(self, rng):
    self.born = {draw}
def end_trial(self, outcome, rng):
    self.drawn = {draw}
""".strip()


def noisy(draw):
    changes = {"record": {"r": {"variables": ["belief.born", "belief.drawn"]}}, "plant.bound": 2}
    changes["protocol"] = [{"name": "test", "sessions": 2, "trials": 3}]
    return ms.load_scenario(scenario("KalmanBelief", NOISY.format(draw=draw)), changes, mice=3)


@pytest.mark.parametrize("draw", DRAWS)
def test_global_generators_repeat_and_are_left_as_they_were(draw):
    if "torch" in draw:
        pytest.importorskip("torch")
    spec, before = noisy(draw), (random.getstate(), np.random.get_state()[1].tolist())
    rows = ms.Cohort(spec, engine="python").run().recording("r")
    assert (rows["belief.born"].nunique(), rows["belief.drawn"].nunique()) == (3, 18)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())

    def alone(number):
        return ms.Mouse(scenario=spec, number=number, engine="python").run().recording("r")

    with ThreadPoolExecutor(3) as threads:
        again = list(threads.map(alone, (1, 2, 3)))
    assert [x for own in again for x in own["belief.drawn"]] == rows["belief.drawn"].to_list()
    assert [own["belief.born"][0] for own in again] == rows["belief.born"].unique().tolist()
    half = ms.Mouse(scenario=spec, number=3, engine="python")
    half.run_trials(4)
    half.save("half.npz")
    rest = ms.Mouse.load("half.npz", engine="python").run().recording("r")
    assert rest["belief.drawn"].to_list() == rows["belief.drawn"][-2:].to_list()
    other = ms.Cohort(spec, seed=2, engine="python").run().recording("r")
    assert not set(other["belief.drawn"]) & set(rows["belief.drawn"])


SHARED = np.random.default_rng(0)


def shared():
    return SHARED.normal()


@numba.njit
def jitted():
    return np.random.normal()


@pytest.mark.parametrize("draw", [shared, jitted, lambda: random.Random().random()])
def test_a_generator_out_of_the_seeds_reach_is_refused(draw):
    class Noisy(ms.GaussianSensor):
        def sense(self, stimulus, rng):
            return stimulus + draw()

    with pytest.raises(
        ms.InputError, match=r"test_subclasses.py, line \d+.*would not repeat.*`rng`"
    ):
        ms.Mouse(sensor=Noisy)


def test_so_is_one_on_the_class_but_not_one_in_a_method_that_no_run_calls():
    class Plotted(ms.GaussianSensor):
        def jitter(self):
            return shared()

    class Holder(Plotted):
        _own: np.random.Generator = np.random.default_rng()

    assert type(ms.Mouse(sensor=Plotted).sensor) is Plotted
    with pytest.raises(ms.InputError, match=r"Holder\._own is one generator for all mice"):
        ms.Mouse(sensor=Holder)


def test_an_argument_is_not_taken_for_the_global_of_its_name():
    body = "def start_trial(self, rng):\n    self.mean = sum([rng.random() for _ in range(3)])"
    path = scenario("KalmanBelief", body)
    write("p.py", Path("p.py").read_text() + "rng = np.random.default_rng()\n")
    assert ms.validate(path).size == 40


def test_an_undeclared_private_attribute_is_saved_with_the_mouse():
    class Tiring(ms.GaussianSensor):
        def setup(self, rng):
            self._wear, self._curve = np.zeros(1), lambda wear: 1 / (1 + wear)

        def sense(self, stimulus, rng):
            self._wear += 0.01
            return super().sense(stimulus * self._curve(self._wear[0]), rng)

    ms.check_component(Tiring, compiles=False, trials=6)
