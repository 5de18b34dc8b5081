"""Hashes that tell whether a model with a user's classes is still the same model.

A plugin may read a file, or call a helper anywhere on the path. So a little of the model is run,
which shows a change whatever its cause. The code is hashed too, for a change that acts only later.
"""

import contextlib
import dataclasses
import io
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from mousesim.components import inspection
from mousesim.components.base import is_built_in, private
from mousesim.engine.driver import Engine
from mousesim.scenario import Group, Scenario
from mousesim.scenario.document import Keys
from mousesim.scenario.recipe import Recipe
from mousesim.simulation.log import TRIALS
from mousesim.simulation.lone import LoneMouse
from mousesim.support.cache import checksum, digest
from mousesim.support.errors import MousesimError

_SESSIONS = 2  # so many of each phase are begun
_STOPS = 3, 20, 100  # the trials of a session after which the state is read
_SHARE = 0.6  # of the way between its bounds: the value at which a free parameter is tried
_DEPTH = 6  # of containers in containers
_OF_PROCESS = "__", "sys."  # globals such as `__file__` and `sys.argv` are no part of a model


def own_classes(group: Group) -> list[type]:
    """The classes in a group that a user wrote."""
    return [recipe.cls for _, recipe in group.recipes() if not is_built_in(recipe.cls)]


def _data(value: Any, depth: int = _DEPTH) -> Any:
    """The numbers and texts in a value. Numbers are rounded, as processors differ in a last bit."""
    if isinstance(value, float | np.generic | np.ndarray):
        array = np.asarray(value)
        if array.dtype.kind == "f":
            with np.errstate(over="ignore", invalid="ignore"):
                return checksum(np.nan_to_num(array.astype(np.float32)).tobytes())
        return None if array.dtype.hasobject else array.tolist()
    if dataclasses.is_dataclass(value):
        value = getattr(value, "__dict__", None)
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | deque) and depth:
        return [_data(item, depth - 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_data(item, depth)) for item in value)
    return value if isinstance(value, int | str | slice) else None


def code(cls: type) -> str:
    """A hash of a class's methods and constants, with the helpers and constants that they read."""
    hashed: list[Any] = []
    for base in inspection.own_bases(cls):
        hashed += [value for name, value in vars(base).items() if not name.startswith("__")]
    for function in inspection.functions(cls):
        for part in inspection.nested(function.__code__):
            hashed += [part.co_code.hex(), part.co_names, part.co_consts]
        hashed += [function.__defaults__, function.__kwdefaults__]
        uses = inspection.uses(function)
        hashed += [use.value for use in uses if not use.name.startswith(_OF_PROCESS)]
    return digest(_data(hashed))


def _variants(group: Group) -> list[Group]:
    """The group, and it with its free parameters moved. Their own values often switch them off."""
    moved: dict[Keys, Recipe] = {}
    for keys, recipe in group.recipes():
        for name, mark in recipe.marks.items():
            if mark.bounds:
                moved[keys] = moved.get(keys, recipe).with_value(name, mark.bounds.value(_SHARE))
    return [group, group.with_recipes(moved)] if moved else [group]


def _state(mouse: LoneMouse) -> Any:
    values = []
    for part in mouse.parts().values():
        values += [getattr(part, name) for name in part.declared("state")]
        if not is_built_in(type(part)):
            values += sorted(private(part).items())
    return _data(values)


def _first_trials(scenario: Scenario, group: Group, engine: Engine) -> str:
    """A hash of the first trials of the group's first mouse, and of its state along the way."""
    cohort = [group if other.name == group.name else other for other in scenario.cohort]
    unrecorded = scenario.model_copy(update={"cohort": cohort, "record": {}})
    mouse = LoneMouse(unrecorded, group.name, engine=engine)
    states = []
    for index, session in enumerate(mouse.plan):
        if session.number <= _SESSIONS:
            mouse.sessions_done, mouse.trials_done = index, 0
            for stop in sorted({min(stop, session.trials) for stop in _STOPS}):
                mouse.run_trials(stop - mouse.trials_done)
                states.append(_state(mouse))
    batches = [rows.columns for rows in mouse.log.rows[TRIALS]]  # the engines' differ in length
    trials = [np.concatenate([batch[name] for batch in batches]) for name in batches[0]]
    return digest(_data(trials), states)


def behaviour(scenarios: Sequence[Scenario], engine: Engine) -> dict[str, str]:
    """A hash for each group that has a user's class. One whose mouse fails at once has none."""
    hashes: dict[str, list[str]] = {}
    for scenario in scenarios:
        for group in filter(own_classes, scenario.cohort):
            for variant in _variants(group):
                # The run itself reports a failure, and shows what the hooks print.
                with contextlib.suppress(MousesimError), contextlib.redirect_stdout(io.StringIO()):
                    first_trials = _first_trials(scenario, variant, engine)
                    hashes.setdefault(group.name, []).append(first_trials)
    return {name: digest(found) for name, found in hashes.items()}
