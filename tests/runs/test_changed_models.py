"""A model that has changed, in whatever way, neither resumes a folder nor finds a stale likelihood."""

import os
import sys
from pathlib import Path

import pytest
from helpers import snapshot, write

import mousesim as ms
from mousesim.engine.driver import Engine
from mousesim.fitting import pool
from mousesim.fitting.model import Model

PLUGIN = """
from pathlib import Path

import lab_tools
from mousesim import State


class Other(lab_tools.Base):
    pass


class Leaning(lab_tools.Base):
    size: float = 0.0
    trials: int = State(0)

    def start_session(self, rng):
        self.read = float(Path("lean.txt").read_text())

    def on_logits(self, logits, rng):
        lean = self.read + lab_tools.helper() + self.CONSTANT + self.tilt
        logits[-1] += self.size * (lean + lab_tools.late(self.trials))

    def end_trial(self, outcome, rng):
        self.trials += 1
        self.read = 0.0 if self.trials % 20 == 0 else self.read
"""

TOOLS = """
from typing import ClassVar

from mousesim import Mechanism, State


def helper():
    return 0.1


def late(trials):
    return 0.4 * (trials > 100_000)


class Base(Mechanism):
    CONSTANT: ClassVar[float] = 0.2
    read: float = State(0.0)

    @property
    def tilt(self):
        return 0.3
"""

SCENARIO = """
extends: bandit
name: leaning
plugins: [leaning.py]
protocol: [{name: test, sessions: 2, trials: 100}]
mouse: {mechanisms: {lean: {type: Leaning, size: {value: 0, free: [0, 2]}}}}
"""

EDITS = {
    "a file that it reads": ("lean.txt", "0.5"),
    "a helper": ("elsewhere/lab_tools.py", "0.1"),
    "a ClassVar": ("elsewhere/lab_tools.py", "0.2"),
    "a property": ("elsewhere/lab_tools.py", "0.3"),
    "code that acts only late": ("elsewhere/lab_tools.py", "0.4"),
}


@pytest.fixture(autouse=True)
def lab(monkeypatch):
    write("leaning.py", PLUGIN)
    write("elsewhere/lab_tools.py", TOOLS)
    write("lean.txt", "0.5")
    write("leaning.yaml", SCENARIO)
    monkeypatch.syspath_prepend("elsewhere")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    sys.modules.pop("lab_tools", None)


def replace(name, old, new):
    """Edit a file, and forget the module, as a new process would."""
    assert old in Path(name).read_text()
    write(name, Path(name).read_text().replace(old, new))
    sys.modules.pop("lab_tools", None)


def run(**options):
    return ms.run("leaning.yaml", "out", mice=2, overrides={"lean.size": 1}, **options)


def sweep(**options):
    """Its class is in neither the scenario nor the first point."""
    changes = {"mechanisms.lean": "Other"}
    grid = {"mechanisms.lean": ["Other", {"type": "Leaning", "size": 1}]}
    return ms.sweep("leaning.yaml", "out", grid=grid, overrides=changes, statistics=(), **options)


def data():
    if not Path("data").exists():
        ms.run(
            "bandit", "data", mice=2, overrides={"protocol.*.sessions": 2, "protocol.*.trials": 100}
        )
    return "data"


def fit(**options):
    return ms.fit("leaning.yaml", data(), "out", effort=0.1, baselines=False, **options)


def rank(**options):
    return ms.rank(["leaning.yaml"], data(), "out", effort=0.1, baselines=False, **options)


def stop(done, total):
    if done >= 1:
        raise KeyboardInterrupt


@pytest.mark.parametrize("command", [run, sweep, fit, rank])
def test_resume_refuses_each_kind_of_edit_and_goes_on_once_it_is_undone(command):
    with pytest.raises(KeyboardInterrupt):
        command(progress=stop)
    before = snapshot("out")
    for name, value in EDITS.values():
        replace(name, value, f"-{value}")
        with pytest.raises(ms.InputError, match=r"behaves differently|code of Leaning"):
            command(resume=True)
        assert snapshot("out") == before
        replace(name, f"-{value}", value)
    replace("elsewhere/lab_tools.py", "def helper", "# A comment changes nothing.\ndef helper")
    done = []
    command(resume=True, progress=lambda count, total: done.append(count))
    assert done[0] == 1 and done[-1] == 2


def test_another_engine_finishes_the_same_run():
    whole = run().trials
    os.remove("out/trials/0000001.parquet")
    assert run(resume=True, engine="python").trials.equals(whole)


def test_a_change_too_small_to_alter_a_choice_is_refused():
    run()
    replace("lean.txt", "0.5", "0.5001")
    with pytest.raises(ms.InputError, match="behaves differently"):
        run(resume=True)


def test_trying_the_model_prints_nothing(capsys):
    replace("leaning.py", "self.trials += 1", "self.trials += 1; print('trial')")
    run(engine="python")
    assert capsys.readouterr().out.count("trial") == 2 * 200


def test_a_learned_likelihood_is_filed_under_what_the_model_does():
    pytest.importorskip("torch")
    from mousesim.fitting.learning import _key

    def key(**changes):
        model = Model.of(ms.load_scenario("leaning.yaml", changes))
        return _key(model, pool.drawn(model), Engine(), 1.0)

    keys = [key()]
    assert key(seed=5, name="other") == keys[0]
    for name, value in EDITS.values():
        replace(name, value, f"-{value}")
        keys.append(key())
    assert len(set(keys)) == 1 + len(EDITS)
