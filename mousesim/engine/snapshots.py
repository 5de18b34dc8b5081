"""Saves components' variables, and puts them back in place, since others may share an array.

A `Memento` does so in Python. A `Snapshot` does so inside the trial loop, on either engine; the
compiled forms of the functions that it calls are in `compiler.copies`.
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
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar, Self

import numpy as np

from mousesim.components.base import Declared, Role, Scratch, is_built_in, private
from mousesim.engine.ownership import inherited_names
from mousesim.engine.transfer import Variables

_PLAIN = frozenset({bool, int, float, str, type(None), np.float64, np.int64, np.bool_})
_CONSTANT = (
    *(numbers.Number, np.generic, np.dtype, np.ufunc, str, bytes, range, slice, frozenset),
    *(type, enum.Enum, pathlib.PurePath, re.Pattern, datetime.date, datetime.timedelta),
    *(types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType),
    Declared,  # which has a memento of its own
)
_LASTING: tuple[Role, ...] = "parameter", "state"
Unused = Callable[[Declared], Iterable[str]]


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


def _gather(variables: Variables, owner: Declared, roles: tuple[Role, ...], unused: Unused) -> None:
    left_out = {*type(owner).model_fields.keys() - owner.declared(*roles).keys(), *unused(owner)}
    for name in (*owner.declared(*roles), *private(owner)):
        if isinstance(value := getattr(owner, name), Declared):
            _gather(variables, value, _LASTING, unused)
        elif name not in left_out:
            variables.append((owner, name))
    variables.left_out.append((owner, left_out))


def _memento(owners: list[tuple[Declared, set[str]]]) -> Memento:
    memento = Memento()
    for owner, left_out in owners:
        shallow = {*owner.declared("parameter"), *inherited_names(type(owner))}
        for table in (vars(owner), owner.__pydantic_private__):
            for name, value in (
                memento.of_table(table, left_out).items() if table is not None else ()
            ):
                memento.of(value, name not in shallow)
    return memento


def words_needed(variables: Variables) -> int:
    """The room that `save_variables` needs in its buffer. In Python it uses none."""
    return 0


def save_variables(variables: Variables, buffer: np.ndarray, slot: int) -> None:
    variables.saved[slot] = _memento(variables.left_out).restore


def restore_variables(variables: Variables, buffer: np.ndarray, slot: int, again: bool) -> None:
    variables.saved[slot]()


def release_arrays(variables: Variables, buffer: np.ndarray) -> None:
    """Let go of the arrays that were saved."""


def needs_python(variables: Variables) -> bool:
    """Whether `save_variables` leaves some of them to `Others`."""
    return False


class Others(Declared):
    """For the variables that compiled code cannot save. Built-in components have none."""

    def save(self, slot: int) -> None: ...

    def restore(self, slot: int) -> None: ...


class _KeptOthers(Others):
    in_python: ClassVar[str] = ""

    held: Any  # the `Variables`, in a tuple so that they are not laid out again

    def save(self, slot: int) -> None:
        self.held[0].saved[slot] = _memento(self.held[0].not_kept).restore

    def restore(self, slot: int) -> None:
        self.held[0].saved[slot]()


def _may_keep(owner: Declared) -> bool:
    state = owner.declared("state").values()
    return not is_built_in(type(owner)) or any(field.annotation is Any for field in state)


class Snapshot(Declared):
    """The parameters and state of some components, at one moment."""

    variables: Variables
    others: Others
    buffer: np.ndarray = Scratch()

    @classmethod
    def of(
        cls,
        parts: Iterable[Declared],
        whole: Iterable[Declared] = (),
        unused: Unused = lambda owner: (),
        **more: Any,
    ) -> Self:
        """Of those that are `whole`, the scratch variables too. It leaves out the `unused`."""
        variables = Variables()
        for owners, roles in [(parts, _LASTING), (whole, (*_LASTING, "scratch"))]:
            for owner in owners:
                _gather(variables, owner, roles, unused)
        may_keep = any(_may_keep(owner) for owner, _ in variables.left_out)
        others = _KeptOthers(held=(variables,)) if may_keep else Others()
        return cls(variables=variables, others=others, buffer=np.zeros(0, np.int64), **more)

    def reserve(self) -> None:
        """Make room now, in Python, so that compiled code need not."""
        sizes = (getattr(getattr(*variable, None), "nbytes", 0) for variable in self.variables)
        self.buffer = np.zeros(sum(16 + size // 8 for size in sizes), np.int64)

    def save(self) -> None:
        needed = words_needed(self.variables)
        if needed > self.buffer.size:
            self.buffer = np.zeros(needed, np.int64)
        self.save_in(self.buffer, 0)

    def save_in(self, buffer: np.ndarray, slot: int) -> None:
        save_variables(self.variables, buffer, slot)
        if needs_python(self.variables):
            self.others.save(slot)

    def restore_from(self, buffer: np.ndarray, slot: int, again: bool) -> None:
        restore_variables(self.variables, buffer, slot, again)
        if needs_python(self.variables):
            self.others.restore(slot)

    def restore(self, again: bool) -> None:
        """Go back to the moment of `save`. After the last time, `again` is false, it is spent."""
        self.restore_from(self.buffer, 0, again)


class Bank(Snapshot):
    """The same at several moments, each in a row of `buffer`."""

    held: np.ndarray  # whether each slot is in use

    def reserve(self) -> None:
        super().reserve()
        self.buffer, self.held[:] = np.zeros((len(self.held), self.buffer.size), np.int64), False

    def put(self, slot: int) -> None:
        needed, room = words_needed(self.variables), self.buffer.shape[1]
        if needed > room:
            larger = np.zeros((len(self.held), 2 * needed), np.int64)
            for row in range(len(self.held)):
                for word in range(room):
                    larger[row, word] = self.buffer[row, word]
            self.buffer = larger
        if self.held[slot]:
            release_arrays(self.variables, self.buffer[slot])
        self.save_in(self.buffer[slot], slot)
        self.held[slot] = True

    def get(self, slot: int) -> None:
        self.restore_from(self.buffer[slot], slot, True)
