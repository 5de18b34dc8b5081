"""Which of a user's attributes stay Python's own, where compiled code holds all the others."""

import functools
import weakref
from typing import Any

import numpy as np

from mousesim.components import inspection
from mousesim.components.base import Declared, is_built_in
from mousesim.components.numbers import number_types
from mousesim.engine.transfer import Taps, Variables

PYTHON = (bool, int, float)
_INTEGERS = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)
KINDS: tuple[type, ...] = (*PYTHON, np.bool_, *_INTEGERS, np.float32, np.float64)
"""The classes of number that compiled code can hold: Python's own, and then NumPy's."""

_DTYPES = frozenset(map(np.dtype, KINDS))
_NUMBERS = float, np.float64, int, bool, np.int64, np.bool_
_loosened = weakref.WeakKeyDictionary[type, set[str]]()


@functools.lru_cache(maxsize=256)
def is_apart(cls: type) -> bool:
    """Whether the trial loop calls its methods from outside, so that each may run in Python."""
    return not is_built_in(cls) or hasattr(cls, "in_python")


@functools.lru_cache(maxsize=256)
def inherited_names(cls: type) -> frozenset[str]:
    """The attributes and members that it has from built-in classes."""
    bases = [base for base in cls.__mro__ if is_built_in(base)]
    declared = (
        getattr(b, own, ()) for b in bases for own in ("model_fields", "__private_attributes__")
    )
    return frozenset().union(*map(vars, bases), *declared)


@functools.lru_cache(maxsize=256)
def self_assigned(cls: type) -> frozenset[str]:
    """Those of its own attributes to which a user's methods assign, other than at birth."""
    own = (inspection.methods(base) for base in inspection.own_bases(cls))
    methods = [f for body in own for name, f in body.items() if name not in _AT_BIRTH]
    names = {name for method in methods for name, _ in inspection.attributes(method)}
    return frozenset(names - inherited_names(cls))


_AT_BIRTH = "__init__", "model_post_init", "setup", "reserve"


def loosen(cls: type, name: str) -> bool:
    """Leave an attribute to Python from now on, if it is a user's own."""
    if is_built_in(cls) or name in inherited_names(cls):
        return False
    _loosened.setdefault(cls, set()).add(name)
    return True


def is_label(cls: type[Declared], name: str) -> bool:
    """Whether a text in this attribute is one that hooks may change."""
    own = not is_built_in(cls) and name not in inherited_names(cls)
    return own and (name not in cls.declared("parameter") or name in self_assigned(cls))


def fits(value: Any) -> bool:
    return type(value) is not int or -(2**63) <= value < 2**63


def is_plain_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype in _DTYPES and value.flags.carray


def item_of(value: Any) -> type | None:
    """The class of the numbers in a list or a tuple, if they are all of one."""
    if type(value) not in (list, tuple):
        return None
    item, *others = set(map(type, value)) or {float}
    return item if not others and item in KINDS and all(map(fits, value)) else None


def _can_be_held(cls: type[Declared], name: str, value: Any) -> bool:
    if isinstance(value, Declared | np.random.Generator | Taps | Variables) or is_plain_array(
        value
    ):
        return True
    if type(value) in _NUMBERS or (value is None and name in number_types(cls)):
        return fits(value)
    if isinstance(value, str):
        return type(value) is str or not is_label(cls, name)
    is_constant = type(value) is tuple or name in cls.declared("parameter")
    return is_constant and item_of(value) is not None and name not in self_assigned(cls)


def kept_names(owner: Declared) -> list[str]:
    """Those that are no plain number, array or constant, or that have no value yet."""
    if is_built_in(cls := type(owner)):
        return []
    values, loose = (
        vars(owner) | (owner.__pydantic_private__ or {}),
        _loosened.setdefault(cls, set()),
    )
    loose |= {name for name in self_assigned(cls) - values.keys() if name.startswith("_")}
    own = values.keys() - inherited_names(cls)
    return sorted(loose | {name for name in own if not _can_be_held(cls, name, values[name])})


def table_of(owner: Declared, name: str) -> dict[str, Any]:
    """The dict in which pydantic keeps an attribute."""
    private = owner.__pydantic_private__
    return private if private is not None and name in owner.__private_attributes__ else vars(owner)
