"""Ordinary Python compiles, and gives Python's result."""

import dataclasses
import json
import math
import random
from typing import Any, ClassVar

import numba
import numpy as np
import pytest
import scipy.stats
from pydantic import PrivateAttr

from mousesim import CompileError, State
from mousesim.components.base import Declared
from mousesim.engine.compiled import Stopped, run_compiled

RATE = 0.3
STEPS = [1, 0.5]
TABLE = np.array([1.0, 2.0])
SETTINGS = {"gain": 0.1, "inner": {"offset": 2}}


@dataclasses.dataclass
class Options:
    rate: float = 0.2


OPTIONS = Options()


def logistic(x, slope=2.0):
    return 1 / (1 + math.exp(-slope * x * RATE))


@numba.njit
def already_compiled(x):
    return x * RATE


class Parent(Declared):
    x: float = 0.3
    count: int = 2
    flag: bool = True
    limit: float | None = None
    levels: list[float] = [0.1, 0.2]
    mode: str = "a"
    trace: np.ndarray = State(np.ones(3))
    results: np.ndarray = State(np.zeros(12))
    rng: Any = None
    _private: float = PrivateAttr(1.0)
    SCALE: ClassVar[float] = 2.0

    def scaled(self, value, by=1.0):
        return value * by * self.factor()

    def factor(self):
        return 1.0

    @property
    def twice(self):
        return 2 * self.x

    @staticmethod
    def successor(value):
        return value + 1


class Left(Parent):
    def scaled(self, value, by=1.0):
        return super().scaled(value, by=by) + 10


class Right(Parent):
    def scaled(self, value, by=1.0):
        return 3 * super(Right, self).scaled(value, by)  # noqa: UP008


class Idioms(Left, Right):
    def factor(self):
        return 5.0 + super().twice

    def run(self):
        out, rng = self.results, self.rng
        out[0] = self.scaled(1, by=2) + super().scaled(2) + Parent.scaled(self, 3)
        out[1] = self.twice + self.successor(1) + self.SCALE + Parent.SCALE
        out[2] = logistic(self.x) + logistic(1, slope=3) + already_compiled(2)
        out[3] = STEPS[self.count - 1] + TABLE[1] + SETTINGS["inner"]["offset"] + OPTIONS.rate
        out[4] = np.clip(self.x, 0, 0.1) + np.tanh(self.x) + math.log(8, 2) + float(self.flag)
        out[5] = rng.choice([-1, 1]) + rng.choice(3, p=self.trace / 3) + rng.integers(5)
        out[6] = rng.normal(0, self.x) + rng.exponential(2) + rng.uniform(-1, 1)
        out[7] = np.mean([1, self.x]) + sum([level * self.x for level in self.levels])
        out[8] = (self.mode == "a") + (self.mode in ("b", "c"))
        out[9] = 1.0 if self.limit is None else self.limit
        old = self.trace
        self.trace = 0.9 * self.trace + 0.1 * np.roll(self.trace, 1)
        self.trace[0] += 1
        out[10] = (self.trace - old).sum()
        self.trace = self.trace / self.trace.mean()
        self.x = np.where(self.flag, self.x + 1, 0.0)
        self.limit, self.flag = self.x, not self.flag
        self._private += self.count**2


def test_ordinary_idioms_give_pythons_results():
    python, compiled = (Idioms(rng=np.random.default_rng(0)) for _ in range(2))
    for _ in range(3):
        python.run()
        run_compiled(compiled)
        for name in ("results", "trace", "x", "limit", "flag", "_private"):
            np.testing.assert_array_equal(getattr(compiled, name), getattr(python, name))
    assert type(compiled.flag) is bool


def uses_scipy(self):
    self.x = scipy.stats.t.cdf(self.x, 3)


def uses_json(self):
    self.x = len(json.dumps(self.x))


def imports(self):
    import os

    self.x = os.getpid()


def truncates(self):
    self.count = self.x


def catches(self):
    try:
        self.x = 1 / self.x
    except ZeroDivisionError:
        self.x = 0.0


def writes_to_a_constant(self):
    TABLE[0] = 1.0


def strays(self):
    self.x = np.lib.stride_tricks.as_strided(self.trace, (99,), (8,))[98]


def saves(self):
    np.save("never", self.trace)


def draws_from_numpy(self):
    self.x = np.random.normal()


def draws_from_random(self):
    self.x = random.random()


def assigns_by_name(self):
    setattr(self, "x", 1.0)  # noqa: B010


def forgets_to_declare(self):
    self.other = 1.0


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        (uses_scipy, "cannot use scipy.stats.t; write its formula with scipy.special"),
        (uses_json, "cannot use json.dumps"),
        (imports, "cannot import"),
        (truncates, "count holds int but is given float"),
        (catches, "no `try`"),
        (writes_to_a_constant, "read-only"),
        (strays, "cannot use as_strided"),
        (saves, "cannot use np.save"),
        (draws_from_numpy, "global random state"),
        (draws_from_random, "global random state"),
        (assigns_by_name, "cannot use setattr"),
        (forgets_to_declare, "Odd.other is not declared"),
    ],
)
def test_what_cannot_compile_is_named_in_one_line(method, reason):
    class Odd(Parent):
        helper = method

        def run(self):
            self.helper()

    with pytest.raises(CompileError) as caught:
        run_compiled(Odd())
    line = method.__code__.co_firstlineno + (2 if method is catches else 1)
    assert str(caught.value).startswith(f"Odd cannot be compiled: test_compiler.py, line {line} ")
    assert reason in str(caught.value) and "\n" not in str(caught.value)


def test_code_that_stops_leaves_everything_as_it_was():
    class Careless(Parent):
        def run(self):
            self.x, self.results[0], self._private = 9.0, 9.0, 9.0
            self.trace = self.trace * 2
            self.trace[self.count + 5] = 1.0

    careless = Careless()
    trace = careless.trace
    with pytest.raises(Stopped, match="an index is out of range"):
        run_compiled(careless)
    assert (careless.x, careless.results[0], careless._private) == (0.3, 0, 1)
    assert careless.trace is trace and trace.tolist() == [1, 1, 1]


def test_code_is_never_stale_within_a_process(monkeypatch):
    class Reader(Parent):
        def run(self):
            self.x = logistic(1.0) + TABLE[0] + SETTINGS["gain"] + OPTIONS.rate + self.factor()

    changes = [
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "RATE", 0.9),
        lambda: monkeypatch.setitem(globals(), "TABLE", TABLE.copy()),
        lambda: TABLE.fill(7),
        lambda: monkeypatch.setitem(SETTINGS, "gain", 3.0),
        lambda: monkeypatch.setattr(OPTIONS, "rate", 11.0),
        lambda: monkeypatch.setattr(logistic, "__code__", (lambda x, slope: 40.0).__code__),
        lambda: setattr(Reader, "factor", lambda self: 500.0),
    ]
    seen = set()
    for change in changes:
        change()
        python, compiled = Reader(), Reader()
        python.run()
        run_compiled(compiled)
        assert compiled.x == pytest.approx(python.x)
        seen.add(compiled.x)
    assert len(seen) == len(changes) - 1
