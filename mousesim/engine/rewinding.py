"""Saves components' variables inside the trial loop, and puts them back."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numba
import numpy as np
from numba.extending import intrinsic

from mousesim.components.base import Declared, Role, Scratch, is_built_in, private
from mousesim.engine.mementos import Memento
from mousesim.engine.ownership import inherited_names
from mousesim.engine.streams import pointer
from mousesim.engine.transfer import Variables, compiled_as
from mousesim.numerics.cache import inlined

_LASTING: tuple[Role, ...] = "parameter", "state"
Unused = Callable[[Declared], Iterable[str]]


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


@intrinsic
def _count(typing: Any, allocation: Any, up: Any) -> Any:
    """Add or drop a reference to the memory of an array that compiled code made."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = numba.types.MemInfoPointer(numba.types.voidptr)
        owner = builder.inttoptr(values[0], context.get_value_type(kind))
        with builder.if_else(values[1]) as (adding, dropping):
            with adding:
                context.nrt.incref(builder, kind, owner)
            with dropping:
                context.nrt.decref(builder, kind, owner)

    return numba.types.none(numba.types.int64, numba.types.boolean), build


@intrinsic
def _move(typing: Any, target: Any, source: Any, size: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        ends = [builder.inttoptr(end, numba.core.cgutils.voidptr_t) for end in values[:2]]
        numba.core.cgutils.raw_memcpy(builder, *ends, values[2], 1)

    return numba.types.none(*[numba.types.int64] * 3), build


@inlined
def _words(table: Any, row: int) -> Any:
    return numba.carray(pointer(table[row, 0]), table[row, 1], np.int64)


@inlined
def _room(words: Any, itemsize: int) -> int:
    """The words that an array's values take up; see `memory` for what its own words mean."""
    return int((words[1] * itemsize + 7) // 8) if itemsize else 0


def _compiled_needed(variables: Any) -> Any:
    def needed(variables: Any) -> int:
        total = 0
        for row in range(1, len(variables)):
            total += variables[row, 1] + _room(_words(variables, row), variables[row, 2])
        return total

    return needed


@compiled_as(_compiled_needed)
def _needed(variables: Variables) -> int:
    return 0


def _compiled_save(variables: Any, buffer: Any, slot: Any) -> Any:
    def save(variables: Any, buffer: Any, slot: int) -> None:
        at = 0
        for row in range(1, len(variables)):
            words, itemsize = _words(variables, row), variables[row, 2]
            for i in range(len(words)):
                buffer[at + i] = words[i]
            at += len(words)
            if itemsize:
                _count(words[2], True)
                _move(buffer.ctypes.data + 8 * at, words[0], words[1] * itemsize)
                at += _room(words, itemsize)

    return save


@compiled_as(_compiled_save)
def _save(variables: Variables, buffer: np.ndarray, slot: int) -> None:
    variables.saved[slot] = _memento(variables.left_out)


def _compiled_restore(variables: Any, buffer: Any, slot: Any, again: Any) -> Any:
    def restore(variables: Any, buffer: Any, slot: int, again: bool) -> None:
        at = 0
        for row in range(1, len(variables)):
            words, itemsize = _words(variables, row), variables[row, 2]
            if itemsize:
                if again:
                    _count(buffer[at + 2], True)
                _count(words[2], False)
            for i in range(len(words)):
                words[i] = buffer[at + i]
            at += len(words)
            if itemsize:
                _move(words[0], buffer.ctypes.data + 8 * at, words[1] * itemsize)
                at += _room(words, itemsize)

    return restore


@compiled_as(_compiled_restore)
def _restore(variables: Variables, buffer: np.ndarray, slot: int, again: bool) -> None:
    variables.saved[slot].restore()


def _compiled_release(variables: Any, buffer: Any) -> Any:
    def release(variables: Any, buffer: Any) -> None:
        at = 0
        for row in range(1, len(variables)):
            if variables[row, 2]:
                _count(buffer[at + 2], False)
            at += variables[row, 1] + _room(buffer[at:], variables[row, 2])

    return release


@compiled_as(_compiled_release)
def _release(variables: Variables, buffer: np.ndarray) -> None:
    """Let go of the arrays that were saved."""


@compiled_as(lambda variables: lambda variables: variables[0, 0] != 0)
def _needs_python(variables: Variables) -> bool:
    return False


class Others(Declared):
    """For the variables that compiled code cannot save. Built-in components have none."""

    def save(self, slot: int) -> None: ...

    def restore(self, slot: int) -> None: ...


class _KeptOthers(Others):
    in_python: ClassVar[str] = ""

    held: Any  # the `Variables`, in a tuple so that they are not laid out again

    def save(self, slot: int) -> None:
        self.held[0].saved[slot] = _memento(self.held[0].not_kept)

    def restore(self, slot: int) -> None:
        self.held[0].saved[slot].restore()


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
        needed = _needed(self.variables)
        if needed > self.buffer.size:
            self.buffer = np.zeros(needed, np.int64)
        self.save_in(self.buffer, 0)

    def save_in(self, buffer: np.ndarray, slot: int) -> None:
        _save(self.variables, buffer, slot)
        if _needs_python(self.variables):
            self.others.save(slot)

    def restore_from(self, buffer: np.ndarray, slot: int, again: bool) -> None:
        _restore(self.variables, buffer, slot, again)
        if _needs_python(self.variables):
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
        needed, room = _needed(self.variables), self.buffer.shape[1]
        if needed > room:
            larger = np.zeros((len(self.held), 2 * needed), np.int64)
            for row in range(len(self.held)):
                for word in range(room):
                    larger[row, word] = self.buffer[row, word]
            self.buffer = larger
        if self.held[slot]:
            _release(self.variables, self.buffer[slot])
        self.save_in(self.buffer[slot], slot)
        self.held[slot] = True

    def get(self, slot: int) -> None:
        self.restore_from(self.buffer[slot], slot, True)
