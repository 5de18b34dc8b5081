"""A hook that cannot compile runs in Python alone, and containers compile, with the same trials."""

import collections
import dataclasses
import gc
import json
import math
import random
import weakref

import numpy as np
import pytest
from scipy import special, stats

import mousesim as ms
from mousesim.engine.compiler import building
from mousesim.engine.driver import Engine
from mousesim.fitting.likelihood import Exact, Likelihood
from mousesim.fitting.model import Model
from mousesim.fitting.simulator import Habits, Simulator
from mousesim.fitting.subjects import Subject


class Base(ms.SoftmaxPolicy):
    rate: float = 0.4
    lean: float = ms.State(0.0)

    def forward(self, inputs, rng):
        self.logits[0], self.logits[1] = 0.0, 3 * self.lean

    def end_trial(self, outcome, rng):
        self.lean += self.rate * (outcome.choice * outcome.rewarded - self.lean)


class Containers(Base):
    past: list[float] = ms.State([])
    values: dict = ms.State({-1: 0, 1: 0})
    mood: str = ms.State("calm")

    def start_session(self, rng):
        self._recent, self._last, self._total = collections.deque(maxlen=4), None, 0
        self.past = []

    def forward(self, inputs, rng):
        stay = sum(choice * reward for choice, reward in self._recent)
        if self._last is not None and self._last["result"] == "win":
            stay += self._last["side"]
        gain = {"calm": 1.0, "keen": 2.0}[self.mood] + self._total / 100
        self.logits[:] = special.log_softmax([self.values[-1], self.values[1] + stay]) * gain
        self.logits[1] += self.lean

    def end_trial(self, outcome, rng):
        self._recent.append((outcome.choice, outcome.reward))
        self._last = {"side": outcome.choice, "result": "win" if outcome.rewarded else "loss"}
        self.values[outcome.choice] += self.rate * (outcome.reward - self.values[outcome.choice])
        self.past.append(special.expit(outcome.reward))
        del self.past[:-6]
        self._total += 0.5
        self.mood = "keen" if (won := outcome.reward) != 0 and won > 0 else "calm"
        self.lean = stats.norm.cdf(np.mean(self.past), 0.6, 0.1) - special.logsumexp(self.past)


@dataclasses.dataclass
class Tally:
    wins: int = 0


class PartlyPython(Base):
    """Its `end_trial` changes an array, a text, an object, a parameter and a type."""

    trace: np.ndarray = ms.State(np.zeros(2))
    mood: str = ms.State("")

    def setup(self, rng):
        super().setup(rng)
        self._tally, self._count = Tally(), 0

    def forward(self, inputs, rng):
        self.trace = 0.9 * self.trace
        self.logits[:] = self.trace + self._count / 100
        self.logits[1] += self.lean + (self.mood == "true")

    def end_trial(self, outcome, rng):
        self.mood = json.dumps(outcome.rewarded)
        super().end_trial(outcome, rng)
        self._tally.wins += outcome.rewarded
        self.trace = self.trace + np.array([0, outcome.choice]) * self._tally.wins / 50
        self._count += 0.5 if self._tally.wins > 9 else 1


class Drawing(Base):
    def end_trial(self, outcome, rng):
        late = self.lean > 0.9
        self.lean += stats.t.rvs(3) + random.random() if late else 0.01


class Stumbling(Base):
    def end_trial(self, outcome, rng):
        self.lean = outcome.choice * (2**70 % 7 + self.n_actions**70 % 3) / 9


SHORT = {"protocol.test.sessions": 2, "protocol.test.trials": 150}


def both(policy, engine="auto", **more):
    record = {
        "r": {
            "variables": [
                f"policy.{n}" for n in ("lean", "logits", "mood") if n in policy.model_fields
            ]
        }
    }
    spec = ms.load_scenario("bandit", SHORT | {"mouse.policy": policy(), "record": record} | more)
    python, fast = (ms.Mouse(None, spec, engine=name).run() for name in ("python", engine))
    assert fast.trials.equals(python.trials)
    assert fast.recording("r").to_json(double_precision=15) == python.recording("r").to_json(
        double_precision=15
    )
    return python, fast


def test_containers_and_scipy_compile_and_stay_pythons_own(caplog):
    python, fast = both(Containers, "compiled")
    assert fast.engines_used == {"compiled"} and not caplog.messages
    for name in ("past", "values", "mood", "_recent", "_last", "_total"):
        assert repr(getattr(fast.policy, name)) == repr(getattr(python.policy, name))


def test_only_the_hook_that_cannot_compile_runs_in_python(caplog):
    python, fast = both(PartlyPython)
    assert fast.engines_used == {"mixed"} and fast.policy._tally == python.policy._tally
    (message,) = caplog.messages
    assert "json.dumps" in message and message.endswith("That hook alone runs in Python.")


def test_a_hook_that_begins_to_draw_from_a_global_generator_gets_each_trials_seed():
    before = random.getstate()
    _, fast = both(Drawing)
    assert fast.engines_used == {"mixed"} and fast.policy.lean != pytest.approx(3)
    assert random.getstate() == before


def test_a_hook_that_hands_back_every_trial_is_left_to_python(caplog):
    _, fast = both(Stumbling)
    assert "mixed" in fast.engines_used and "on many trials" in caplog.messages[-1]


def test_an_error_in_such_a_hook_is_placed_and_undoes_nothing_twice():
    class Failing(PartlyPython):
        def start_trial(self, rng):
            self.lean += 0 * math.log(20 - self._tally.wins)

    stops = []
    for engine in ("python", "auto"):
        mouse = ms.Mouse(scenario="bandit", policy=Failing(), engine=engine)
        with pytest.raises(
            ms.SimulationError, match=r"Failing raised ValueError at test_hooks"
        ) as caught:
            mouse.run()
        stops.append((str(caught.value), mouse.policy._tally, mouse.trials.to_dict()))
    assert stops[0] == stops[1]


def test_what_cannot_be_put_back_keeps_the_whole_mouse_in_python(caplog):
    class Counting(Base):
        def setup(self, rng):
            super().setup(rng)
            self._turns = iter(range(999))

        def end_trial(self, outcome, rng):
            self.lean = next(self._turns) % 3 - 1

    assert both(Counting)[1].engines_used == {"python"}
    assert "Counting._turns holds a range_iterator" in caplog.messages[-1]


def test_an_edit_or_a_new_field_compiles_the_hooks_alone(monkeypatch):
    class Edited(Base):
        more: float = ms.State(0.25)

        def forward(self, inputs, rng):
            self.logits[0], self.logits[1] = self.more, np.tanh(self.lean)

    both(Base, "compiled")
    built, build = [], building.build
    monkeypatch.setattr(
        building, "build", lambda f, key, *a, **k: built.append(key) or build(f, key, *a, **k)
    )
    monkeypatch.setattr("mousesim.numerics.machine_code.load", lambda key: None)
    both(Edited, "compiled")
    assert sorted(key[0][0] for key in built) == ["end_trial", "forward"]


def to_fit(policy, **more):
    spec = ms.load_scenario(
        "bandit", SHORT | {"mouse.policy": policy(), "policy.rate": {"free": [0, 1]}} | more
    )
    return Model.of(spec), ms.Mouse(None, spec).run().trials


@pytest.mark.parametrize("policy", [Containers, PartlyPython])
def test_each_pass_of_an_exact_fit_starts_from_birth(policy):
    model, trials = to_fit(policy)
    exact, points = Exact(model), np.array([[0.2], [0.7], [0.2]])
    python, fast = (
        Likelihood(exact, Subject.of(trials, model.task, None), Engine(name))
        for name in ("python", "auto")
    )
    odds = fast.odds(points).copy()
    assert fast.passes.linked and np.isfinite(odds).all()
    assert np.array_equal(odds[0], odds[2]) and not np.array_equal(odds[0], odds[1])
    np.testing.assert_array_equal(odds, python.odds(points))


def test_each_particle_of_a_filter_has_containers_of_its_own():
    class Listed(Base):
        def start_session(self, rng):
            self._steps = []

        def start_trial(self, rng):
            self._steps.append(rng.normal(0, self.rate))
            self.lean = math.fsum(iter(self._steps[-1:])) + (
                self._steps[-2] if self._steps[1:] else 0.0
            )

        def end_trial(self, outcome, rng): ...

    class Plain(Listed):
        step: float = ms.State(0.0)

        def start_session(self, rng):
            self.step = 0.0

        def start_trial(self, rng):
            self.lean = self.step
            self.step = rng.normal(0, self.rate)
            self.lean += self.step

    found, (_, trials) = [], to_fit(Base)
    for policy, engine in [(Plain, "python"), (Listed, "python"), (Listed, "auto")]:
        simulator = Simulator(
            to_fit(policy)[0],
            Habits(latents=["policy.lean"]),
            trials[:60],
            Engine(engine),
            particles=4,
        )
        simulator.aim("test")
        found.append(simulator.filter([0.5], 0, True).moments)
    np.testing.assert_array_equal(found[0], found[1])
    np.testing.assert_array_equal(found[0], found[2])


def test_an_exact_fit_follows_a_list_that_setup_makes_from_a_free_parameter():
    class Born(Base):
        def setup(self, rng):
            super().setup(rng)
            self._rates = [self.rate]

        def end_trial(self, outcome, rng):
            self.lean += self._rates[0] * (outcome.choice * outcome.rewarded - self.lean)

    found, points = [], np.array([[0.2], [0.7]])
    for policy in (Base, Born):
        model, trials = to_fit(policy)
        subject = Subject.of(trials, model.task, None)
        found.append(Likelihood(Exact(model), subject, Engine("python")).odds(points))
    np.testing.assert_array_equal(*found)
    assert not np.array_equal(*found[0])


def test_containers_that_a_hook_made_are_saved_whole(tmp_path):
    class Keeping(Base):
        def start_session(self, rng):
            self._recent, self._seen = collections.deque(maxlen=2), set()
            self._wins, self._tries = collections.defaultdict(float), collections.Counter()

        def end_trial(self, outcome, rng):
            self._recent.append(outcome.choice)
            self._seen.add(outcome.choice)
            self._wins[outcome.choice] += outcome.reward
            self._tries[outcome.choice] += 1

    (mouse := ms.Mouse(scenario="bandit", policy=Keeping(), engine="python")).run_trials(9)
    mouse.save(tmp_path / "mouse.npz")
    loaded = ms.Mouse.load(tmp_path / "mouse.npz")
    for name in ("_recent", "_seen", "_wins", "_tries"):
        assert repr(getattr(loaded.policy, name)) == repr(getattr(mouse.policy, name))


def test_an_array_that_went_through_numpy_keeps_its_memory():
    class Powers(Base):
        trace: np.ndarray = ms.State(np.array([0.5, 2.0]))

        def end_trial(self, outcome, rng):
            self.trace **= np.float64(self.rate)

    mouse = ms.Mouse(scenario="bandit", policy=Powers(), engine="compiled")
    memory = weakref.ref(mouse.policy.trace)
    mouse.run_trials(2)
    gc.collect()
    assert memory() is not None and np.shares_memory(memory(), mouse.policy.trace)
