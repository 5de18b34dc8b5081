"""The test that every component should pass."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components.base import Component, is_a
from mousesim.components.policy import NetworkPolicy
from mousesim.scenario import Source, load_scenario
from mousesim.scenario.model import BASES
from mousesim.simulation import assembly
from mousesim.simulation.mouse import Mouse
from mousesim.support.options import EngineName


def check_component(
    component: Component | type[Component],
    scenario: Source = "paper",
    *,
    compiles: bool = True,
    trials: int = 50,
) -> None:
    """Put a component in a mouse of `scenario`, and test it.

    It raises `AssertionError` unless:

    - one seed gives the same trials twice, so no state hides outside the component;
    - a mouse saved halfway and loaded goes on as if it had never stopped;
    - the compiled engine gives the Python engine's trials and state. With `compiles=False`,
      only the Python engine is tried.
    """
    cls = component if isinstance(component, type) else type(component)
    slot = next(slot for slot, base in BASES.items() if issubclass(cls, base))
    changes: dict[str, Any] = {"protocol.*.sessions": 2, "protocol.*.trials": trials}
    own = {"blocks": "protocol.*.blocks", "task": "cohort.0.task"}
    spec = load_scenario(scenario)
    alike = (k for k, r in spec.cohort[0].mouse.mechanisms.items() if is_a(r.cls, cls))
    own["mechanism"] = f"cohort.0.mouse.mechanisms.{next(alike, 'checked')}"
    changes[own.get(slot, f"cohort.0.mouse.{slot}")] = component
    if slot == "task":  # it brings its default mouse, where the scenario's is not for it
        changes["task"] = component
    if slot == "policy" and not issubclass(cls, NetworkPolicy):
        changes["cohort.0.mouse.learning_rule"] = "NoLearning"
    spec = load_scenario(spec, changes)

    def start(engine: EngineName) -> Mouse:
        return Mouse(scenario=spec, engine=engine)

    def require_same(first: pd.DataFrame, second: pd.DataFrame, complaint: str) -> None:
        try:
            pd.testing.assert_frame_equal(first, second, rtol=1e-6)
        except AssertionError as error:
            raise AssertionError(f"{cls.__name__}: {complaint}\n{error}") from None

    count = sum(session.trials for session in start("python").plan[:2])
    mice: dict[str, Mouse] = {}
    engines: list[EngineName] = ["python", "compiled"] if compiles else ["python"]
    for engine in engines:
        mice[engine], again = start(engine), start(engine)
        mice[engine].run_trials(count)
        table = mice[engine].trials
        again.run_trials(half := count // 4 + 1)
        require_same(table[:half], again.trials, "one seed gave two results; use rng and State")
        with tempfile.TemporaryDirectory() as folder:
            again.save(path := Path(folder, "mouse.npz"))
            loaded = start(engine)
            loaded.restore(path)
        loaded.run_trials(count - half)
        rest = table[half:].reset_index(drop=True)
        require_same(rest, loaded.trials, "it changed when saved and loaded; declare its State")
    if compiles:
        require_same(mice["python"].trials, mice["compiled"].trials, "the engines' trials differ")
        for variable in assembly.variables(mice["python"].parts()):
            owner, _, name = variable.rpartition(".")
            values = [getattr(mouse.parts()[owner], name) for mouse in mice.values() if owner]
            if (
                values
                and not isinstance(values[0], str)
                and not np.allclose(values[0], values[1], rtol=1e-5, atol=1e-7, equal_nan=True)
            ):
                raise AssertionError(f"{cls.__name__}: the engines leave {variable} different")
