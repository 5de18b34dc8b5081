"""Remembers objects' attributes and all that is in them, and puts that back in place.

In place, since other objects may share a list or an array.
"""

import collections
import datetime
import enum
import numbers
import pathlib
import random
import re
import sys
import types
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from mousesim.components.base import Declared

_PLAIN = frozenset({bool, int, float, str, type(None), np.float64, np.int64, np.bool_})
_CONSTANT = (
    *(numbers.Number, np.generic, np.dtype, np.ufunc, str, bytes, range, slice, frozenset),
    *(type, enum.Enum, pathlib.PurePath, re.Pattern, datetime.date, datetime.timedelta),
    *(types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType),
    Declared,  # which has a memento of its own
)


def _refill(container: Any, items: Any) -> None:
    container.clear()
    if isinstance(container, list | collections.deque):
        container.extend(items)
    elif type(container) in (dict, set):
        container.update(items)
    else:
        for key, item in items.items():
            container[key] = item


def _reset(table: dict[str, Any], saved: tuple[dict[str, Any], Collection[str]]) -> None:
    values, others = saved
    for name in [name for name in table if name not in values and name not in others]:
        del table[name]
    table.update(values)


class Memento:
    """`unsure` names the class of any object that may have changed and cannot be put back."""

    def __init__(self) -> None:
        self.steps: list[tuple[Callable[[Any, Any], Any], Any, Any]] = []
        self.seen: set[int] = set()
        self.unsure = ""

    def of_table(self, table: dict[str, Any], but: Collection[str] = ()) -> dict[str, Any]:
        """Remember which value each name has, and that there are no others. Returns those."""
        values = {k: value for k, value in table.items() if k not in but} if but else table.copy()
        self.steps.append((_reset, table, (values, but)))
        return values

    def of(self, value: Any, deep: bool = True) -> None:
        """Remember what is in a value. Unless `deep`, only arrays and plain containers count."""
        if type(value) in _PLAIN or id(value) in self.seen:
            return
        self.seen.add(id(value))
        inside: Any = ()
        if isinstance(value, np.ndarray):
            self.steps += [(np.copyto, value, value.copy())] * value.flags.writeable
            inside = value.flat if value.dtype.hasobject else ()
        elif isinstance(value, dict):
            self.steps.append((_refill, value, dict(value)))
            inside = value.values()
        elif isinstance(value, list | collections.deque) or type(value) is set:
            self.steps.append((_refill, value, list(value)))
            inside = () if _PLAIN.issuperset(map(type, value)) else value
        elif isinstance(value, tuple):
            inside = value
        elif deep and not isinstance(value, _CONSTANT):
            inside = self._of_object(value)
        for item in inside:
            if type(item) not in _PLAIN:
                self.of(item, deep)

    def _of_object(self, value: Any) -> list[Any]:
        """Returns what is inside it."""
        torch = sys.modules.get("torch")
        if isinstance(value, np.random.Generator):
            bits = value.bit_generator
            self.steps.append((lambda bits, state: setattr(bits, "state", state), bits, bits.state))
        elif isinstance(value, np.random.RandomState):
            if value is not np.random.mtrand._rand:  # which is seeded anew for each trial
                self.steps.append((type(value).set_state, value, value.get_state(legacy=False)))
        elif isinstance(value, random.Random):
            self.steps.append((type(value).setstate, value, value.getstate()))
        elif torch and isinstance(value, torch.Tensor):
            self.steps.append((torch.Tensor.copy_, value.data, value.data.clone()))
            if value.is_leaf:
                self.steps.append((lambda own, grad: setattr(own, "grad", grad), value, value.grad))
                return [value.grad]
        elif hasattr(value, "__dict__") and _has_only_a_table(type(value)):
            return [vars(value)]
        elif not (torch and isinstance(value, torch.dtype | torch.device)):
            self.unsure = type(value).__name__
        return []

    def restore(self) -> None:
        for put_back, target, saved in self.steps:
            put_back(target, saved)


def _has_only_a_table(cls: type) -> bool:
    """Whether its objects have no slots, and no fields that only C code sees."""
    return cls.__basicsize__ <= Memento.__basicsize__
