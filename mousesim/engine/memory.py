"""Lays objects out as 64-bit words for compiled code, and reads the changes back.

An object's words are those of its attributes:

    number      the value
    optional    the value; whether there is one
    array       data address; size; Numba's owner of the data (0 while NumPy's); the shape
    sequence    a list or tuple of numbers, as an array that is only read
    generator   state address; the addresses of its three functions; its own address
    object      its address
    text        nothing, being a constant of the compiled code

Arrays stay where NumPy keeps them, so only numbers are copied.
"""

import ctypes
import functools
import struct
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.core.runtime import _nrt_python

from mousesim.components.base import Declared, is_fixed
from mousesim.components.numbers import number_types
from mousesim.engine.language.kinds import KINDS, PYTHON
from mousesim.engine.streams import generator_words
from mousesim.engine.transfer import TAP_DTYPES, Taps, Targets, Variables


class Kind(NamedTuple):
    """What compiled code needs to know of an attribute; `codes` are `struct`'s, one a word."""

    form: str
    codes: str = ""
    detail: Any = None
    ndim: int = 0
    writable: bool = True
    fixed: int | None = None  # an integer's value, or the length of an array's last axis
    targeted: bool = False
    holds: tuple[type, ...] = ()  # a number's class; a sequence's, after that of its items
    declared: bool = False  # whether its annotation converts the numbers that it is given


class Shape(NamedTuple):
    """An object's class and its attributes' kinds. Objects of one shape share compiled code."""

    cls: type
    kinds: tuple[tuple[str, Kind], ...]

    def offsets(self) -> Iterator[tuple[str, Kind, int]]:
        """Each attribute, with the position of its first word."""
        word = 0
        for name, kind in self.kinds:
            yield name, kind, word
            word += len(kind.codes)


_NUMBERS = {
    cls: Kind("number", code, np.dtype(cls), holds=(cls,))
    for code, classes in [("d", (float, np.float64)), ("q", (int, bool, np.int64, np.bool_))]
    for cls in classes
}
_DECLARED = {cls: _NUMBERS[cls]._replace(declared=True) for cls in PYTHON}
_LARGE = 2**16  # bytes
_DTYPES = frozenset(map(np.dtype, KINDS))
_release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_nrt_python.c_helpers["MemInfo_release"])


@functools.lru_cache(maxsize=256)
def _fixed_names(cls: type[Declared]) -> frozenset[str]:
    return frozenset(name for name, field in cls.model_fields.items() if is_fixed(field))


class LinksBack(Declared):
    """An object that may refer back to its owner. Seen from there, the owner has no way to it."""


class Image:
    """The words for an object and for everything that it refers to."""

    def __init__(self, root: Declared) -> None:
        self.objects: dict[int, tuple[Declared, Shape, ctypes.Array[Any]]] = {}
        self.arrays: dict[tuple[int, tuple[int, ...]], np.ndarray] = {}
        self._open: set[int] = set()
        self._stale: set[int] = set()  # whose shapes hold an owner that is seen from behind
        self._taps: list[tuple[Taps, np.ndarray]] = []
        self._variables: list[tuple[Variables, np.ndarray]] = []
        self._targeted: set[tuple[int, str]] = set()
        self.shape, self.address = self._add(root)
        targets = [taps for taps, _ in self._taps if isinstance(taps, Targets)]
        if targeted := {(id(owner), name) for taps in targets for owner, name, _ in taps}:
            self.objects, self._taps, self._variables = {}, [], []
            self._targeted = targeted  # they change the shapes
            self.shape, self.address = self._add(root)
        for taps, table in self._taps:
            table[:] = np.reshape([self._tap(taps, *tap) for tap in taps], table.shape)
        for variables, table in self._variables:
            table[:] = np.reshape([self._whole(*variable) for variable in variables], table.shape)

    def _add(self, owner: Declared) -> tuple[Shape, int]:
        if id(owner) not in self.objects or id(owner) in self._stale:
            self._stale.discard(id(owner))
            self._lay_out(owner, behind=True)
            if ahead := [
                value for value in vars(owner).values() if LinksBack in type(value).__mro__
            ]:
                known = set(self.objects) | {id(value) for value in ahead}
                for value in ahead:
                    self._add(value)
                behind = self.objects.keys() - known
                self._lay_out(owner, behind=False)
                self._stale |= behind
        _, shape, memory = self.objects[id(owner)]
        return shape, ctypes.addressof(memory)

    def _lay_out(self, owner: Declared, behind: bool) -> None:
        self._open.add(id(owner))
        declared, fixed = number_types(type(owner)), _fixed_names(type(owner))
        words: list[Any] = []
        kinds, codes = [], "="
        for name, value in (owner.__dict__ | (owner.__pydantic_private__ or {})).items():
            number, optional = declared.get(name, (None, False))
            if number and not optional and type(value) is number and _fits(value):
                kind, more = _DECLARED[number], [value]
            elif behind and LinksBack in type(value).__mro__:
                kind, more = Kind("other", "Q", "the mechanisms, which cannot call themselves"), [0]
            else:
                kind, more = self._encode(value, number, optional)
            words += more
            if name in fixed and (kind.ndim or kind is _DECLARED[int]):
                kind = kind._replace(fixed=words[-1])
            targeted = self._targeted and (id(owner), name) in self._targeted
            if targeted and kind.form in ("number", "optional"):
                kind = kind._replace(targeted=True)
            kinds.append((name, kind))
            codes += kind.codes
        earlier = self.objects.get(id(owner))
        memory = earlier[2] if earlier else (ctypes.c_int64 * len(words))()
        struct.pack_into(codes, memory, 0, *words)
        self.objects[id(owner)] = owner, Shape(type(owner), tuple(kinds)), memory
        self._open.remove(id(owner))

    def _encode(self, value: Any, number: Any, optional: bool) -> tuple[Kind, list[Any]]:
        if not _fits(value):
            return Kind("other", "", "an integer of more than 64 bits"), []
        if isinstance(value, np.ndarray):
            if type(value) is np.ndarray and value.dtype in _DTYPES and value.flags.carray:
                return self._array(value, writable=True)
            return Kind("other", "", "an array that is not a plain, contiguous one of numbers"), []
        if isinstance(value, np.random.Generator):
            kind = Kind("generator", "QQQQQ", type(value.bit_generator))
            return kind, [*generator_words(value), id(value)]
        if isinstance(value, Declared):
            if id(value) in self._open:
                return Kind("other", "Q", "a component that links back to this one"), [0]
            shape, address = self._add(value)
            return Kind("object", "Q", shape), [address]
        if optional and (value is None or type(value) is number):
            kind = _DECLARED[number]
            words = [0, False] if value is None else [value, True]
            return kind._replace(form="optional", codes=kind.codes + "q"), words
        if type(value) in _NUMBERS:
            return _NUMBERS[type(value)], [value.item() if isinstance(value, np.generic) else value]
        if isinstance(value, str):
            return Kind("text", "", str(value)), []
        if isinstance(value, Taps):
            self._taps.append((value, np.empty((len(value), 4), np.int64)))
            return self._array(self._taps[-1][1], writable=False)
        if isinstance(value, Variables):
            self._variables.append((value, np.empty((len(value), 3), np.int64)))
            return self._array(self._variables[-1][1], writable=False)
        if type(value) in (list, tuple):
            item, *others = set(map(type, value)) or {float}
            if others or item not in KINDS or not all(map(_fits, value)):
                return Kind("other", "", "a sequence that is not of one type of number"), []
            kind, words = self._array(np.array(value, item), writable=False)
            return kind._replace(form="sequence", holds=(item, type(value))), words
        return Kind("other", "", f"a value of type {type(value).__name__}"), []

    def _array(self, array: np.ndarray, writable: bool) -> tuple[Kind, list[Any]]:
        address = array.ctypes.data
        self.arrays[address, array.shape] = array
        kind = Kind("array", "Qqq" + "q" * array.ndim, array.dtype, array.ndim, writable)
        return kind, [address, array.size, 0, *array.shape]

    def _find(self, owner: Declared, name: str) -> tuple[Kind, int]:
        _, shape, memory = self.objects[id(owner)]
        kind, word = next((kind, word) for n, kind, word in shape.offsets() if n == name)
        return kind, ctypes.addressof(memory) + 8 * word

    def _tap(self, taps: Taps, owner: Declared, name: str, count: int) -> tuple[int, ...]:
        kind, address = self._find(owner, name)
        if kind.form == "text":  # which compiled code never changes
            return self._array(np.array([taps.code(kind.detail)]), False)[1][0], 0, 1, False
        return address, TAP_DTYPES.index(kind.detail), count, kind.form == "array"

    def _whole(self, owner: Declared, name: str) -> tuple[int, int, int]:
        kind, address = self._find(owner, name)
        if not can_assign(kind):
            return address, 0, 0
        return address, len(kind.codes), kind.detail.itemsize if kind.form == "array" else 0

    def read_back(self, assigned: Collection[str]) -> None:
        """Give each object the values that compiled code left in the `assigned` attributes."""
        arrays: list[Any] = []
        for owner, shape, memory in self.objects.values():
            for name, kind, word in shape.offsets():
                if not (kind.targeted or (name in assigned and can_assign(kind))):
                    continue
                words = struct.unpack_from("=" + kind.codes, memory, 8 * word)
                values = owner.__dict__ if name in owner.__dict__ else owner.__pydantic_private__
                if kind.form == "array":
                    arrays.append((values, name, kind.detail, *words))
                elif values is not None:
                    present = kind.form == "number" or words[1]
                    values[name] = kind.holds[0](words[0]) if present else None
        self._take_arrays(arrays)

    def _take_arrays(self, arrays: list[Any]) -> None:
        spans: dict[int, tuple[int, int]] = {}  # of each allocation that compiled code made
        for _, _, dtype, address, size, allocation, *_ in arrays:
            start, end = spans.get(allocation, (address, address))
            spans[allocation] = min(start, address), max(end, address + size * dtype.itemsize)
        blocks = [(address, array) for (address, _), array in self.arrays.items()]
        for allocation, (start, end) in spans.items():
            if allocation:
                blocks.append(
                    (start, np.frombuffer(bytearray(ctypes.string_at(start, end - start)), "B"))
                )
        for values, name, dtype, address, size, allocation, *shape in arrays:
            values[name] = self._adopt(blocks, dtype, address, size, tuple(shape))
            if allocation:
                _release(allocation)

    def _adopt(self, blocks: Any, dtype: np.dtype, address: int, size: int, shape: Any) -> Any:
        """The array at an address. Arrays that shared memory in compiled code still do."""
        known = self.arrays.get((address, shape))
        if known is not None and known.dtype == dtype:
            return known
        for start, block in blocks:
            if size and start <= address <= start + block.nbytes - size * dtype.itemsize:
                return np.ndarray(shape, dtype, block, address - start)
        return np.zeros(shape, dtype)

    def keep(self) -> Callable[[], None]:
        """Copy what compiled code may change, and return a function that puts it back.

        Large scratch arrays, which have a row for each tick of a trial, are left out.
        """
        tables, contents = [], []
        for owner, shape, _ in self.objects.values():
            spare = owner.declared("scratch")
            for values in (owner.__dict__, owner.__pydantic_private__ or {}):
                tables.append((values, values.copy()))
            for name, kind in shape.kinds:
                if kind.form == "array" and kind.writable:
                    array = getattr(owner, name)
                    if (
                        array.nbytes < _LARGE
                        or name not in spare
                        or (id(owner), name) in self._targeted
                    ):
                        contents.append((array, array.copy()))

        def put_back() -> None:
            for values, before in tables:
                values.update(before)
            for array, numbers in contents:
                array[...] = numbers

        return put_back


def _fits(value: Any) -> bool:
    return type(value) is not int or -(2**63) <= value < 2**63


def can_assign(kind: Kind) -> bool:
    """Whether compiled code can give such an attribute a new value."""
    return kind.form in ("number", "optional", "array") and kind.writable
