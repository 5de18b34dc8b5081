"""A compiler that cannot load, fails or is wrong costs time, and never a result."""

import ast
import os
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, small

import mousesim as ms
from mousesim.engine import compiler

SHORT = {"protocol.*.sessions": 2, "protocol.*.trials": 100}
RUN = "run bandit --mice 2 --set protocol.*.sessions=2 --set protocol.*.trials=100 --out"


def python(code, cache):
    """The code's exit status and its notes, from a process that has this cache."""
    environment = os.environ | {"MOUSESIM_CACHE": str(cache), "COLUMNS": "1000"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=900
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, re.findall(r"(?:note|error): (.*)", done.stderr)


def commands(*lines, first="", cache="cache"):
    calls = [f"sys.argv[1:] = {line.split()}; main()" for line in lines]
    quietly = [f"with contextlib.suppress(SystemExit): {call}" for call in calls[:-1]]
    start = "import contextlib, sys\nfrom mousesim.cli import main"
    return python("\n".join([start, first, *quietly, calls[-1]]), cache)


def without(*names):
    """Code that takes these names from Numba, once Numba itself has no more need of them."""
    lines = ["import numba", "numba.njit(lambda x: x + 1)(1)"]
    for name in names:
        lines += [f"import {name.rpartition('.')[0]}", f"del {name}"]
    return "\n".join(lines)


@pytest.fixture(scope="module")
def trials():
    return ms.Cohort("bandit", mice=2, engine="python", **SHORT).run().trials


def assert_run(folder, trials, engine):
    assert ms.Run(folder).info["engine"] == engine
    pd.testing.assert_frame_equal(ms.Run(folder).trials, trials)


@pytest.mark.slow
def test_without_a_private_class_a_run_and_an_exact_fit_go_on_in_python(trials):
    fit = "fit q-learning --data plain --effort 0.1 --no-baselines --out fit"
    status, notes = commands(
        f"{RUN} plain --engine python",
        f"{RUN} default",
        fit,
        f"{RUN} compiled --engine compiled",
        first=without("numba.core.typed_passes.BaseNativeLowering", "numba.core.caching.NullCache"),
    )
    assert_run("plain", trials, "python")
    assert_run("default", trials, "python")
    assert status == 2 and not Path("compiled").exists()
    assert all("BaseNativeLowering" in note for note in set(notes))
    (line,) = ms.Run("default").info["fallbacks"]
    assert notes[0] == f"{line}. Running in Python, which is far slower."
    usual = ms.fit("q-learning", "plain", "usual", effort=0.1, baselines=False)
    pd.testing.assert_frame_equal(ms.Fit("fit").parameters, usual.parameters)


WRONG_DRAWS = """
import numba
from numba.np.random import distributions
distributions.random_standard_normal = numba.njit(lambda bits: 0.0)
"""


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (without("numba.core.ir_utils.build_definitions"), "build_definitions"),
        (WRONG_DRAWS, "compiled code and Python give different numbers"),
    ],
    ids=["a function that only compiling needs", "wrong numbers"],
)
def test_the_compiler_checks_itself_and_says_in_one_line_if_it_fails(trials, fault, cause):
    status, (note,) = commands(f"{RUN} out", first=fault)
    assert status == 0 and cause in note and not list(Path("cache").glob("*.check"))
    assert note.startswith("The compiler does not work with the installed libraries")
    assert_run("out", trials, "python")


def test_the_check_is_made_once_for_each_set_of_versions(monkeypatch):
    from mousesim.engine.compiler import building, self_check

    monkeypatch.setenv("MOUSESIM_CACHE", "cache")
    self_check.run_once()
    monkeypatch.setattr(self_check, "_compiled_numbers", lambda: 0.0)
    self_check.run_once()
    monkeypatch.setattr(building, "VERSIONS", "newer")
    with pytest.raises(ArithmeticError):
        self_check.run_once()


def test_an_unforeseen_error_in_compiling_one_model_is_met_once(monkeypatch, caplog):
    class Untried(ms.Mechanism):
        def on_logits(self, logits, rng):
            logits[0] += 0.123

    def fail(*arguments):
        calls.append(arguments)
        raise KeyError("moved")

    calls, changes = [], SHORT | {"mechanisms.untried": Untried}
    ms.Mouse(None, "bandit", **SHORT).compile()
    monkeypatch.setattr("mousesim.engine.compiler.building.once", fail)
    cohort = ms.Cohort("bandit", mice=2, **changes).run()
    (message,) = caplog.messages
    assert "KeyError: 'moved'" in message and len(calls) == 1
    assert cohort.trials.equals(
        ms.Cohort("bandit", mice=2, engine="python", **changes).run().trials
    )


def test_the_python_engine_does_not_load_the_compiler():
    code = (
        "import sys, mousesim as ms\n"
        f"ms.run({small(3)}, 'out', engine='python')\n"
        "import mousesim.fitting.fits\n"
        "sys.exit('mousesim.engine.compiler' in sys.modules)"
    )
    assert python(code, os.environ["MOUSESIM_CACHE"])[0] == 0


def private_modules_of_numba(path):
    """Those that a file imports, to three levels, such as numba.core.cgutils."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if parts[0] == "numba" and parts[1:2] in (["core"], ["np"], ["cpython"]):
                    yield ".".join(parts[:3])


def test_numbas_private_modules_are_used_in_one_folder_and_are_all_listed():
    package = ROOT / "mousesim"
    used = {path: set(private_modules_of_numba(path)) for path in package.rglob("*.py")}
    outside = [p for p in used if used[p] and not p.is_relative_to(package / "engine/compiler")]
    assert outside == [package / "numerics/machine_code.py"]
    listed = set(re.findall(r"numba\.\w+\.\w+", compiler.__doc__))
    for start, ends in re.findall(r"(numba\.\w+\.)\{(.*?)\}", compiler.__doc__, re.DOTALL):
        listed |= {start + end.strip() for end in ends.split(",")}
    assert set().union(*used.values()) - {"numba.core.errors"} == listed


@pytest.mark.slow
def test_code_that_is_damaged_in_the_cache_is_compiled_again(trials):
    assert commands(f"{RUN} first") == (0, [])
    damaged = {}
    for path in Path("cache").glob("*.code"):
        content = path.read_bytes()
        start = content.find(b"ELF") + 100 if b"ELF" in content else len(content) // 4
        damaged[path] = content[:start] + bytes(4096) + content[start + 4096 :]
        path.write_bytes(damaged[path])
    assert commands(f"{RUN} second") == (0, [])
    assert_run("second", trials, "compiled")
    assert any(path.read_bytes() != content for path, content in damaged.items())


HALVED = np.frompyfunc(lambda x: x / 2, 1, 1)
ADD_UP = np.frompyfunc(lambda a, b: a + b, 2, 1).reduce


class Halving(ms.Mechanism):
    def on_logits(self, logits, rng):
        logits[0] += HALVED(logits[1])


class AddingUp(ms.Mechanism):
    def on_logits(self, logits, rng):
        logits[0] += ADD_UP(logits)


@pytest.mark.parametrize(("cls", "name"), [(Halving, "HALVED"), (AddingUp, "ADD_UP")])
def test_a_hook_that_calls_a_ufunc_of_the_users_runs_in_python(caplog, cls, name):
    plain, mixed = (
        ms.Mouse(None, "bandit", engine=engine, **SHORT, **{"mechanisms.own": cls}).run()
        for engine in ("python", "auto")
    )
    (message,) = caplog.messages
    assert f"cannot use {name}" in message and "That hook alone" in message
    assert mixed.engines_used == {"mixed"} and mixed.trials.equals(plain.trials)


FUSED = """
import numpy as np
from mousesim.components.base import Declared, Rng, State
from mousesim.engine.compiled import run_compiled
from mousesim.engine.compiler.language import draws

draws.FUSED = True

class Drawing(Declared):
    rng: Rng
    drawn: np.ndarray = State(np.zeros((50, 3)))

    def run(self):
        for i in range(50):
            self.drawn[i, 0] = self.rng.normal(0.25, 0.3)
            self.drawn[i, 1] = self.rng.uniform(0.25, 0.55)
            self.drawn[i, 2] = self.rng.gamma(2.5)

run_compiled(drawing := Drawing(rng=np.random.default_rng(1)))
np.save("drawn.npy", drawing.drawn)
"""


def test_draws_are_rounded_once_where_numpy_rounds_them_once():
    def rounded_once(scale, draw):
        return float(Fraction(0.25) + Fraction(scale) * Fraction(draw))

    assert python(FUSED, "cache")[0] == 0
    rng = np.random.default_rng(1)
    for normal, uniform, gamma in np.load("drawn.npy"):
        assert normal == rounded_once(0.3, rng.standard_normal())
        assert uniform == rounded_once(0.55 - 0.25, rng.random())
        assert gamma == rng.gamma(2.5)
