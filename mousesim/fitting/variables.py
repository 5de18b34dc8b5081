"""Finds a mouse's variables: those to read as latents, and those that follow from a parameter."""

import collections
import re
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mousesim.components.base import Declared, private
from mousesim.engine.ownership import inherited_names
from mousesim.simulation.lone import LoneMouse

SPREAD = ".sd"
"""Ends the name of the column that has a latent's SD among the particles."""

OWN_TRIAL = ".own_trial"
"""Ends the name of a latent that is read after its trial's outcome."""

MAX_LATENT = 32
"""An array of more values than this, such as a network's weights, is left out of the latents."""

Variable = tuple[str, ...]  # a part's name, and the attributes that lead from it
Tap = tuple[Declared, str, int]

_DEPTH = 5
_IS_ERROR = re.compile(r"(.*_)?(prediction_error|td_error|rpe|delta)")


def _inside(value: Any, depth: int) -> Iterator[float]:
    """The numbers in a container or another object."""
    if isinstance(value, int | float | np.number | np.ndarray):
        yield from np.ravel(value) if np.asarray(value).dtype.kind in "biuf" else ()
    elif depth and not isinstance(value, Declared | type | types.ModuleType):
        cells = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        holds = value if isinstance(value, dict | list | tuple | collections.deque) else None
        holds = getattr(value, "__dict__", {}) if holds is None else holds
        for item in [*(holds.values() if isinstance(holds, dict) else holds), *cells]:
            yield from _inside(item, depth - 1)


def _numbers(owner: Declared, above: Variable) -> Iterator[tuple[Variable, np.ndarray]]:
    for name in (*owner.declared("parameter", "state", "scratch"), *private(owner)):
        value = getattr(owner, name)
        if isinstance(value, Declared) and name in owner.declared("parameter", "state"):
            yield from _numbers(value, (*above, name))
        elif isinstance(value, int | float | np.number | np.ndarray):
            yield (*above, name), np.asarray(value)
        elif name not in {*inherited_names(type(owner)), *owner.declared("parameter")}:
            yield (*above, name), np.array([*_inside(value, _DEPTH)], float)


def numbers(mouse: LoneMouse) -> dict[Variable, np.ndarray]:
    """Every number and array of its parts, and all the numbers in each other attribute."""
    return dict(found for name, part in mouse.parts().items() for found in _numbers(part, (name,)))


def state(mouse: LoneMouse, hidden: bool = False) -> dict[str, Tap]:
    """Its numbers and short arrays, with those that are read late last. Some are `hidden`."""
    found: dict[str, Tap] = {}
    for slot, part in mouse.parts().items():
        names = (*part.declared("state"), *(private(part) if hidden else ()))
        for name in names if slot != "task" else ():
            value = getattr(part, name)
            if not isinstance(value, int | float | np.generic | np.ndarray):
                continue
            sizes = name in ("n_inputs", "n_actions") and slot == "policy"
            value = np.asarray(value)
            if value.dtype.kind in "bif" and 0 < value.size <= MAX_LATENT and not sizes:
                found[f"{slot}.{name}"] = part, name, value.size
    return {name: found[name] for name in sorted(found, key=is_late)}


def parameters(mouse: LoneMouse) -> list[Tap]:
    """Each of its parts' parameters that is a float."""
    return [
        (part, name, 1)
        for part in mouse.parts().values()
        for name in part.declared("parameter")
        if type(getattr(part, name)) is float
    ]


def is_late(name: str) -> bool:
    """Whether it is a prediction error, which belongs to the trial that has just ended."""
    return bool(_IS_ERROR.fullmatch(name.rpartition(".")[2]))


def columns(variables: Mapping[str, Tap]) -> list[str]:
    """A name for each of their values."""
    return [
        f"{name}{f'[{i}]' * isinstance(getattr(owner, attribute), np.ndarray)}"
        + OWN_TRIAL * is_late(name)
        for name, (owner, attribute, count) in variables.items()
        for i in range(count)
    ]
