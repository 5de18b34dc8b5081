"""Runs one hook in Python in the middle of a compiled trial.

The numbers that it can reach are copied to their objects before it runs, and back afterwards.
Arrays and containers are shared, so only an array that is replaced needs any work.
"""

import operator
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from numba.core.runtime import _nrt_python

from mousesim.components import inspection
from mousesim.components.base import Declared
from mousesim.engine import ownership, texts
from mousesim.engine.compiler.layouts import Layouts
from mousesim.engine.compiler.reading_back import CompiledImage, release
from mousesim.engine.memory import HEADER, Kind
from mousesim.engine.surprises import Surprise

_CELLS: dict[type, Any] = {float: "d", int: "q", bool: "?"}
_LONGEST, _MOST_TEXTS = 200, 100_000  # compiled code keeps each text that it is given


class Unshareable(BaseException):
    """A hook has changed what compiled code cannot follow, so the mouse must run in Python."""


def _changed(owner: Declared, name: str) -> BaseException:
    if ownership.loosen(type(owner), name):
        return Surprise()
    return Unshareable(
        f"{type(owner).__name__}.{name} is given a value that the compiled trial loop cannot "
        "follow; assign to it by name, and keep to its type"
    )


class _Variable:
    """An array, or a number that takes more than a copy."""

    def __init__(
        self, image: CompiledImage, owner: Declared, name: str, kind: Kind, word: int
    ) -> None:
        self.image, self.owner, self.name, self.kind = image, owner, name, kind
        self.table, self.codes = ownership.table_of(owner, name), struct.Struct("=" + kind.codes)
        self.memory = memoryview(image.objects[id(owner)][2]).cast("B")[8 * word :]
        self.words, self.value = self.codes.unpack_from(self.memory), self.table[name]

    def fetch(self) -> None:
        if (
            words := self.codes.unpack_from(self.memory)
        ) != self.words or self.kind.form != "array":
            self.words, self.value = words, self.image.decoded(self.kind, words)
        self.table[self.name] = self.value

    def store(self) -> None:
        if (value := self.table.get(self.name, self)) is self.value:
            return
        kind, words = self.kind, [0, False]
        if kind.form == "array":
            alike = ownership.is_plain_array(value) and value.dtype == kind.detail
            if not (alike and value.ndim == kind.ndim):
                raise _changed(self.owner, self.name)
            address = value.__array_interface__["data"][0]
            words = [address, value.size, _nrt_python.meminfo_new(address, value), *value.shape]
            release(self.words[2])
        elif kind.form == "label":
            if type(value) is not str or len(value) > _LONGEST or len(texts.known) > _MOST_TEXTS:
                raise _changed(self.owner, self.name)
            words = [texts.address(value)]
        elif type(value) is kind.holds[0] and ownership.fits(value):
            words = [kind.detail.type(value).item(), True][: len(kind.codes)]
        elif value is not None or kind.form != "optional":
            raise _changed(self.owner, self.name)
        self.codes.pack_into(self.memory, 0, *words)
        self.words, self.value = tuple(words), value


class Shared:
    """The attributes of an image's objects, sorted by what a bridge must do about each."""

    def __init__(self, image: CompiledImage, layouts: Layouts) -> None:
        self.image, self.layouts = image, layouts
        self._sorted: dict[int, tuple[list[Any], ...]] = {}

    def of(self, owner: Declared) -> tuple[list[Any], ...]:
        """Its plain numbers, its other variables, and its constants with their values."""
        if id(owner) not in self._sorted:
            _, shape, memory = self.image.objects[id(owner)]
            numbers, variables, constants = self._sorted[id(owner)] = [], [], []
            for name, kind, word in shape.offsets():
                if name == HEADER or kind.form in ("kept", "other"):
                    continue
                table = ownership.table_of(owner, name)
                if not self.layouts.is_assigned(shape.cls, name, kind):
                    constants.append((table, name, table[name], owner))
                elif kind.form == "number" and (code := _CELLS.get(kind.holds[0])):
                    cell = memoryview(memory).cast("B")[8 * word : 8 * word + 8].cast(code)
                    numbers.append((table, name, cell, kind.holds[0], owner))
                else:
                    variables.append(_Variable(self.image, owner, name, kind, word))
        return self._sorted[id(owner)]

    def reached(self, owners: Iterable[Declared], hook: str) -> Iterator[Declared]:
        """These, and the objects in those of their attributes that the hook may follow."""
        names = self.layouts.mentioned(hook.partition("@")[0])
        found = {id(owner): owner for owner in owners}
        waiting = list(found.values())
        for owner in waiting:  # which grows
            yield owner
            inherited = ownership.inherited_names(type(owner))
            for name, value in (vars(owner) | (owner.__pydantic_private__ or {})).items():
                used = name in names or name not in inherited or names & inspection.REFLECTION
                if used and id(value) in self.image.objects and id(value) not in found:
                    waiting.append(found.setdefault(id(value), value))


def bridge(
    shared: Shared,
    owners: list[Declared],
    hook: str,
    function: Callable[..., Any],
    objects: dict[int, dict[int, Declared]],
    before: Callable[[], None] | None,
) -> Callable[..., Any]:
    """What compiled code calls. It gives the address of an object, in each place of `objects`."""
    parts = [shared.of(owner) for owner in shared.reached(owners, hook)]
    numbers, variables, constants = ([x for part in parts for x in part[i]] for i in range(3))
    fetched = [number[:3] for number in numbers]
    tables, names, values = ([constant[i] for constant in constants] for i in range(3))
    lists = [(own[2], own[2][:], own) for own in constants if type(own[2]) is list]
    places, get, same = list(objects.items()), dict.get, operator.is_

    def call(*arguments: Any) -> Any:
        for table, name, cell in fetched:
            table[name] = cell[0]
        for variable in variables:
            variable.fetch()
        if places:
            arguments = list(arguments)  # type: ignore[assignment]
            for place, by_address in places:
                arguments[place] = by_address[arguments[place]]  # type: ignore[index]
        if before:
            before()
        result = function(*arguments)
        for table, name, cell, number, owner in numbers:
            if type(value := table[name]) is not number:
                raise _changed(owner, name)
            cell[0] = value
        for variable in variables:
            variable.store()
        if not all(map(same, map(get, tables, names), values)):
            _require_equal(constants)
        for now, then, (_, name, _, owner) in lists:
            if now != then:
                raise _changed(owner, name)
        return result

    return call


def _require_equal(constants: list[Any]) -> None:
    for table, name, value, owner in constants:
        now = table.get(name)
        if now is not value and not (
            isinstance(value, int | float | str) and repr(now) == repr(value)
        ):
            raise _changed(owner, name)
        table[name] = value
