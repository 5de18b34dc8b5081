"""Finds a mouse's variables: those to read as latents, and those that follow from a parameter."""

import collections
import re
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mousesim.components import base
from mousesim.components.base import Declared, private
from mousesim.components.inspection import cached_properties
from mousesim.engine.ownership import inherited_names
from mousesim.engine.transfer import TAP_DTYPES, Targets
from mousesim.simulation.lone import LoneMouse

SPREAD = ".sd"
"""Ends the name of the column that has a latent's SD among the particles."""

OWN_TRIAL = ".own_trial"
"""Ends the name of a latent that is read after its trial's outcome."""

MAX_LATENT = 32
"""An array of more values than this, such as a network's weights, is left out of the latents."""

Variable = tuple[str, ...]  # a part's name, and the attributes that lead from it
Numbers = dict[Variable, np.ndarray]
Tap = tuple[Declared, str, int]

NUMERIC = int | float | np.generic | np.ndarray

_DEPTH = 5
_IS_ERROR = re.compile(r"(.*_)?(prediction_error|td_error|rpe|delta)")


def contents(value: Any, depth: int = _DEPTH) -> Iterator[Any]:
    """A value, and all that is inside it if it is a container or another object."""
    yield value
    if depth == 0 or isinstance(value, NUMERIC | str | Declared | type | types.ModuleType):
        return
    items = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
    items += [getattr(value, name, None) for name in ("maxlen", "args", "keywords", "__self__")]
    if isinstance(value, list | tuple | set | collections.deque | range):
        items += value
    else:
        items += (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()
    for item in items:
        if item is not None:
            yield from contents(item, depth - 1)


def _numbers_in(value: Any) -> np.ndarray:
    found = [np.zeros(0)]
    for item in contents(value):
        if isinstance(item, str):
            found.append(np.frombuffer(item.encode(), np.uint8))
        elif isinstance(item, NUMERIC) and np.asarray(item).dtype.kind in "biuf":
            found.append(np.ravel(item))
    return np.concatenate(found)


def _attributes(owner: Declared, above: Variable) -> Iterator[tuple[Variable, Any]]:
    names = [*owner.declared("parameter", "state", "scratch"), *private(owner)]
    for name in (*names, *cached_properties(owner)):
        value = getattr(owner, name)
        if isinstance(value, Declared) and name in owner.declared("parameter", "state"):
            yield from _attributes(value, (*above, name))
        elif isinstance(value, NUMERIC) or name not in inherited_names(type(owner)):
            yield (*above, name), value


def attributes(mouse: LoneMouse) -> dict[Variable, Any]:
    """Every number and array of its parts, and every other attribute that a user gave them."""
    parts = mouse.parts().items()
    return dict(found for name, part in parts for found in _attributes(part, (name,)))


def numbers(mouse: LoneMouse) -> Numbers:
    """A copy of the numbers in each of its `attributes`."""
    return {variable: _numbers_in(value) for variable, value in attributes(mouse).items()}


def differing(one: Numbers, other: Numbers) -> list[Variable]:
    """The variables whose `numbers` are not the same in both."""
    return [
        variable
        for variable, values in other.items()
        if variable not in one or not np.array_equal(values, one[variable], equal_nan=True)
    ]


def changed_by(mouse: LoneMouse, live: Callable[[], object]) -> dict[Variable, Any]:
    """The new values of the lasting variables that a call of `live` changes."""
    before = numbers(mouse)
    live()
    found = {}
    for variable in differing(before, numbers(mouse)):
        owner, name = mouse.locate(variable)
        if name not in owner.declared("scratch"):
            found[variable] = getattr(owner, name)
    return found


def can_be_written(mouse: LoneMouse, variable: Variable) -> bool:
    """Whether the trial loop can write to it: it is a declared number, or an array of them."""
    owner, name = mouse.locate(variable)
    value = getattr(owner, name, None)
    is_declared = name in type(owner).model_fields or name in private(owner)
    is_fixed = name in type(owner).model_fields and base.is_fixed(type(owner).model_fields[name])
    is_array = isinstance(value, np.ndarray) and value.dtype in TAP_DTYPES
    return is_declared and (is_array or (isinstance(value, int | float) and not is_fixed))


def targets(mouse: LoneMouse, variables: Iterable[Variable]) -> Targets:
    """These numbers and arrays, for the trial loop to write to."""
    places = [mouse.locate(variable) for variable in variables]
    return Targets((*place, np.size(getattr(*place))) for place in places)


def flat(mouse: LoneMouse, variables: Iterable[Variable]) -> np.ndarray:
    """The values of those, end to end."""
    return _numbers_in([getattr(*mouse.locate(variable)) for variable in variables])


def state(mouse: LoneMouse, hidden: bool = False) -> dict[str, Tap]:
    """Its numbers and short arrays, with those that are read late last. Some are `hidden`."""
    found: dict[str, Tap] = {}
    for slot, part in mouse.parts().items():
        names = (*part.declared("state"), *(private(part) if hidden else ()))
        for name in names if slot != "task" else ():
            value = getattr(part, name)
            if not isinstance(value, NUMERIC):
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
