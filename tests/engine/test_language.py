"""The two engines are one language."""

import math
import textwrap

import fuzz
import hooks
import numpy as np
import pytest
from helpers import small

import mousesim as ms
from mousesim.components.base import Declared
from mousesim.engine.changes import Changes, Setting
from mousesim.engine.compiled import Stopped, run_compiled


def verdicts(body):
    source = "def run(self):\n    rng = self.rng\n" + textwrap.indent(body, "    ") + "\n"
    return {verdict for verdict, _ in fuzz.compare(source)}


SAME = [
    "self.p[1:] += self.p[:-1]\nself.q -= self.q[::-1]\nself.w -= self.w[0]\nself.square += self.square.T",
    "print((round(0.15, 1), round(self.x, 1), ~self.flag, self.flag + True, (self.x > 0) - (self.x < 0)))",
    "print((self.mask[0] + self.mask[1], ~self.mask[0], self.n**-1 if self.n else 0, self.x**2))",
    "total = 0\nfor w in self.w:\n    total += w * 0.1\nprint((total, self.w * 0.1, self.w * self.p[0]))",
    "print((self.levels * 2, self.levels[0], SETTINGS['gain'], SETTINGS[self.mode], MIXED[self.k % 3]))",
    "print((np.exp(self.p).sum(), self.m @ self.p, np.median(self.p), np.argsort(self.counts), self.limit))",
    "self.q = self.p[1:]\nprint((rng.normal(0, 2, 3), rng.integers(5), rng.choice(4, p=self.shares)))",
    "for i in range(999):\n    self.k += rng.poisson(i / 50) + rng.binomial(i % 40, rng.random())\n    self.y += rng.normal() + rng.exponential()",
    "print((self.p.max(), self.w.min(), self.m.max(), np.max(self.q * 0), min(self.p), self.p[::-2].min()))",
    "print((self.counts[0] % 3, self.n % self.counts[1], self.counts[2] % self.counts[3]))",
    "row = np.sin(np.arange(20011.0))\nprint((row.sum(), row.std(), row.astype(np.float32).mean(), row @ row))",
]
STOPS = [
    "self.p += self.p[:3]",
    "self.x = self.p[self.mask[:3]].sum()",
    "self.p[np.ones(9) > 0] = 1.0",
    "self.p[np.array([0, 4])] = 1.0",
    "self.m[np.array([0, 3]), 1] = 1.0",
    "row = [1.0, 2.0]\nrow[self.p.size] = 3.0",
    "if self.p.size > 9:\n    unset = 1.0\nself.x = unset",
    "self.x = max(0.0, math.log(0))",
    "self.x = min(1.0, math.exp(1000))",
    "self.flag = math.sqrt(-1) > 0",
    "self.x = max(0.0, (-1.0) ** (self.p.size / 8))",
    "self.x = rng.normal(0, -1)",
    "self.n = rng.integers(0)",
    "self.counts[0] = math.nan",
    "[1 / z for z in (1, 0)]",
]


@pytest.mark.parametrize("body", SAME)
def test_it_compiles_and_gives_pythons_result(body):
    assert "equal" in (found := verdicts(body)) and found <= {"equal", "both stop"}


@pytest.mark.parametrize("body", STOPS)
def test_it_compiles_and_stops_where_python_raises(body):
    assert verdicts(body) == {"both stop"}


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (10, 20, 30))]
)
def test_random_hooks_give_pythons_result(first):
    cases = [
        v
        for seed in range(first, first + 10)
        for v, _ in fuzz.compare(hooks.hook(seed), seed, seed % 5 == 4)
    ]
    assert fuzz.mostly_compared(cases) and cases.count("handed back") < len(cases) / 5


def test_a_fuzz_run_in_which_nothing_compiles_fails(monkeypatch, capsys):
    def refuse(made, judge):
        raise ms.CompileError("it does not compile")

    monkeypatch.setattr(fuzz, "run_compiled", refuse)
    assert fuzz.main(0, 2) and "Most cases were not compared" in capsys.readouterr().out


def test_the_fuzzer_notices_a_difference(monkeypatch):
    def wrong(made, judge):
        made.run()
        made.x = math.nextafter(made.x, 0)

    monkeypatch.setattr(fuzz, "run_compiled", wrong)
    with pytest.raises(AssertionError, match="Python, compiled"):
        verdicts("self.y = 1.0")


class Awkward(ms.GaussianSensor):
    """On one trial, it does something that compiled code cannot."""

    mode: int = 0
    trials: int = ms.State(0)
    level: float = ms.State(0)
    seen: np.ndarray = ms.State(np.zeros(2))

    def start_trial(self, rng):
        self.trials += 1
        self.seen += rng.random()
        if self.trials == 12 and self.mode == 0:
            self.level = self.trials**30 % 7 + abs((-self.noise) ** 0.5)
        elif self.trials == 12 and self.mode == 1:
            self.level = max(0.0, math.log(self.level))
        elif self.trials == 12:
            self.seen = np.zeros(1)


RECORD = {"r": {"variables": ["sensor.level", "sensor.seen"]}}


def test_a_trial_that_needs_python_gets_it_and_the_rest_stay_compiled(caplog):
    python, fast = (
        ms.Mouse(None, small(record=RECORD), sensor=Awkward, engine=engine).run()
        for engine in ("python", "compiled")
    )
    assert python.trials.equals(fast.trials) and fast.engines_used == {"compiled", "python"}
    assert fast.sensor.level == python.sensor.level == 12**30 % 7 + abs((-0.5) ** 0.5)
    np.testing.assert_array_equal(
        *(np.stack(m.recording("r")["sensor.seen"]) for m in (python, fast))
    )
    np.testing.assert_array_equal(python.policy.weights, fast.policy.weights)
    (message,) = caplog.messages
    assert "Awkward.start_trial: an integer needs more than 64 bits" in message


@pytest.mark.parametrize(
    ("mode", "what"), [(1, r"ValueError at test_language.py, line \d+"), (2, "changed its size")]
)
def test_both_engines_stop_with_the_same_message_and_the_same_trials(mode, what):
    stops = []
    for engine in ("python", "compiled"):
        mouse = ms.Mouse(None, small(record=RECORD), sensor=Awkward(mode=mode), engine=engine)
        with pytest.raises(ms.SimulationError, match=f"trial 12: .*{what}") as caught:
            mouse.run()
        stops.append((str(caught.value), mouse.trials.to_dict()))
    assert stops[0] == stops[1] and len(stops[0][1]["trial"]) >= 11


def test_an_intervention_never_writes_past_an_array_that_a_hook_has_shrunk():
    class Shrinking(Declared):
        subject: fuzz.Subject
        changes: Changes

        def run(self):
            self.changes.make(0)
            self.subject.p = self.subject.p[:1]
            self.changes.undo(0)

    subject = fuzz.subject(fuzz.Subject, 0, 0)
    changes = Changes.create([Setting(subject, "p", np.ones(4), False, np.ones(1, bool))], 1)
    with pytest.raises(Stopped):
        run_compiled(Shrinking(subject=subject, changes=changes))


def test_an_attribute_holds_the_type_of_number_that_it_declares():
    sensor = Awkward()
    assert type(sensor.level) is float
    sensor.level, sensor.trials = np.float32(0.1), np.True_
    assert (type(sensor.level), type(sensor.trials)) == (float, int)
    sensor.trials = 0.5
    assert sensor.trials == 0.5
