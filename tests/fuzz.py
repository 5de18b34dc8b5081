"""Runs random hooks on both engines, and compares every bit.

`python tests/fuzz.py FIRST LAST` tries those seeds, and prints each hook on which they differ. It
fails if there is one, or if most cases could not be compared.
Every fifth hook is made to run in Python, between two that are compiled.
"""

import collections
import contextlib
import io
import linecache
import math
import re
import sys
import warnings
from typing import Any

import hooks
import numpy as np
from scipy import special, stats

from mousesim import CompileError, State
from mousesim.components.base import Declared
from mousesim.engine.compiled import Stopped, run_compiled

CASES = 8
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 0.15, 1e300, -1e-300, 800.0, math.inf, math.nan]


def helper(value, by=2):
    return value * by if value > 0 else by


SCOPE = {
    "__name__": __name__,
    "math": math,
    "np": np,
    "helper": helper,
    "TABLE": np.array([-1.0, 0.25, 0.5, 2.0]),
    "STEPS": [0.5, 1.5, -2.0, 4.0],
    "MIXED": (1, 0.5, True),
    "HALF": np.float32(0.5),
    "SETTINGS": {"gain": 0.1, "a": 3},
    "PORTS": {-1: 0, 1: 1, 2: 0.5},
    "deque": collections.deque,
    "special": special,
    "norm": stats.norm,
}


class Subject(Declared):
    x: float = State()
    y: float = State()
    n: int = State()
    k: int = State()
    flag: bool = State()
    limit: float | None = State()
    mode: str = "a"
    levels: list[float] = []
    past: list = State()
    pairs: list = State()
    recent: Any = State()
    values: dict = State()
    by_side: dict = State()
    queues: dict = State()
    label: str = State("left")
    last: Any = State()
    p: np.ndarray = State()
    q: np.ndarray = State()
    w: np.ndarray = State()
    counts: np.ndarray = State()
    small: np.ndarray = State()
    mask: np.ndarray = State()
    shares: np.ndarray = State()
    m: np.ndarray = State()
    square: np.ndarray = State()
    rng: Any = None

    def shift(self):
        self.k, self.y, self.flag, self.q = self.k + 1, self.y * 0.5, not self.flag, self.q + self.x

    def scaled(self, value):
        self.k += 1
        return value * self.x


def subject(cls, seed, case):
    """Early cases have ordinary values, and later ones the awkward."""
    rng = np.random.default_rng([seed, case])

    def floats(*shape):
        values = rng.normal(0.5 if case % 2 else 1.5, 1 if case % 2 else 0.3, shape)
        return np.where(rng.random(shape) < (case > 3) * 0.3, rng.choice(SPECIAL, shape), values)

    made = cls(rng=np.random.Generator(np.random.SFC64(seed + case)))
    made.x, made.y = floats(2).tolist()
    made.n, made.k = rng.integers(*((0, 3) if case < 3 else (-5, 6)), 2).tolist()
    made.n = int(rng.choice([2**63 - 1, -(2**63), 2**53 + 1, 10**10])) if case == 7 else made.n
    made.flag, made.limit = bool(rng.integers(2)), None if rng.random() < 0.5 else made.y
    made.levels, made.p, made.q = floats(4).tolist(), floats(4), floats(3 if case == 5 else 4)
    made.w, made.m, made.square = floats(4).astype(np.float32), floats(3, 4), floats(4, 4)
    made.counts, made.small = (
        rng.integers(-4 * (case > 2), 4, 4),
        rng.integers(0, 4 if case < 4 else 256, 4, np.uint8),
    )
    made.mask, made.shares = rng.random(5 if case == 6 else 4) < 0.5, rng.dirichlet(np.ones(4))
    made.past, made.pairs = (
        floats(case % 4 + 2).tolist(),
        [(k - 1, x) for k, x in enumerate(made.levels)],
    )
    made.recent = collections.deque(floats(4 - case % 5).tolist(), 4)
    made.values = dict(zip(("left", "right"), floats(2).tolist(), strict=True))
    made.by_side, made.queues = {-1: 0, 0: made.x, 1: 2}, {-1: [made.y], 1: [0.5, 2.0]}
    made.label, made.last = "right" if case % 3 else "left", None if case % 2 else made.x
    if case == 4:  # what no hook has shown, and a list that has two names
        made.past[0], made.queues[1] = np.float32(0.1), made.past
    return made


def outcome(made, run):
    """All that a hook left behind, as text that shows every digit and every type."""
    with contextlib.redirect_stdout(io.StringIO()) as printed, np.printoptions(floatmode="unique"):
        run(made)
        made.queues[1].append("shared")
        left = {name: repr(value) for name, value in vars(made).items() if name != "rng"}
    left["rng"] = repr(made.rng.bit_generator.state)
    return left | {
        "printed": printed.getvalue().rpartition("begun")[2],
        "shared": np.shares_memory(made.p, made.q),
    }


class Lenient:
    """Lets hooks that cannot compile run in Python."""

    demoted = {}

    def allow(self, reason): ...

    def advise(self, hint): ...


class Caller(Declared):
    """Compiled code before and after a hook in Python, as the trial loop has."""

    subject: Subject

    def run(self):
        self.subject.shift()
        self.subject.run()
        self.subject.shift()


Caller.__module__ = "mousesim.fuzz"


def compare(source, seed=0, in_python=False):
    """What happened in each case. Raises `AssertionError` if the engines differ."""
    if in_python:
        source = source.replace("\n", "\n    import os\n", 1)
    whole = (lambda made: Caller(subject=made)) if in_python else (lambda made: made)
    file, scope = f"<hook {hash(source)}>", dict(SCOPE)
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    results = []
    with warnings.catch_warnings(action="ignore"):
        exec(compile(source, file, "exec"), scope)
        cls = type("Hook", (Subject,), {"run": scope["run"], "__module__": __name__})
        for case in range(CASES):
            try:
                expected = outcome(subject(cls, seed, case), lambda made: whole(made).run())
            except Exception as error:
                expected = repr(error)
            try:
                found = outcome(
                    subject(cls, seed, case),
                    lambda made: run_compiled(whole(made), Lenient() if in_python else None),
                )
            except CompileError as error:
                verdict = "refused, and fails" if isinstance(expected, str) else "refused"
                results.append((verdict, str(error)))
            except Stopped as error:
                verdict = "both stop" if isinstance(expected, str) else "handed back"
                results.append((verdict, str(error)))
            else:
                where = f"seed {seed}, case {case}:\n{source}"
                assert not isinstance(expected, str), f"{where}only Python raises {expected}"
                wrong = {k: (expected[k], found[k]) for k in found if expected[k] != found[k]}
                assert not wrong, f"{where}(Python, compiled): {wrong}"
                results.append(("equal", ""))
    return results


def mostly_compared(verdicts):
    """Whether both engines ran most cases: to the end, or until both stopped."""
    return sum(verdict in ("equal", "both stop") for verdict in verdicts) > len(verdicts) / 2


def main(first, last):
    cases, reasons, compiled, wrong = collections.Counter(), collections.Counter(), 0, 0
    for seed in range(first, last + 1):
        try:
            results = compare(hooks.hook(seed), seed, in_python=seed % 5 == 4)
        except AssertionError as error:
            wrong += 1
            print(error, end="\n\n", flush=True)
            continue
        compiled += not results[0][0].startswith("refused")
        cases.update(verdict for verdict, _ in results)
        reasons.update(
            {
                (v, re.sub(r".*`\): ", "", why))
                for v, why in results
                if v in ("refused", "handed back")
            }
        )
    for (verdict, why), count in reasons.most_common():
        print(f"{count:5} {verdict}: {why}")
    print(f"{last - first + 1} hooks: {wrong} differ, {compiled} compiled. Cases: {dict(cases)}")
    if not (compared := mostly_compared([*cases.elements()])):
        print("Most cases were not compared, so this run shows little.")
    return bool(wrong) or not compared


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
