"""Lays objects out as 64-bit words for compiled code, and reads the changes back.

An object's first word is set when one of its methods raises. Its attributes follow:

    number      the value
    optional    the value; whether there is one
    array       data address; size; Numba's owner of the data (0 while NumPy's); the shape
    generator   state address; the addresses of its three functions
    object      its address
    text        nothing, being a constant of the compiled code

Arrays stay where NumPy keeps them, so only numbers are copied.
"""

import ctypes
import functools
import inspect
import struct
import types
import typing
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.core.runtime import _nrt_python

from mousesim.components.base import Declared, is_fixed
from mousesim.engine.transfer import TAP_DTYPES, Pokes, Taps, Variables


class Kind(NamedTuple):
    """What compiled code needs to know of an attribute; `codes` are `struct`'s, one a word."""

    form: str
    codes: str = ""
    detail: Any = None
    ndim: int = 0
    writable: bool = True
    fixed: int | None = None  # an integer's value, or the length of an array's last axis
    poked: bool = False


class Shape(NamedTuple):
    """An object's class and its attributes' kinds. Objects of one shape share compiled code."""

    cls: type
    kinds: tuple[tuple[str, Kind], ...]

    def offsets(self) -> Iterator[tuple[str, Kind, int]]:
        """Each attribute, with the position of its first word."""
        word = 1
        for name, kind in self.kinds:
            yield name, kind, word
            word += len(kind.codes)


_NUMBERS = {
    t: Kind("number", code, np.dtype(t)) for t, code in [(float, "d"), (int, "q"), (bool, "q")]
}
_ACCEPTS: dict[Any, Any] = {
    bool: (bool, np.bool_),
    int: (int, np.integer),
    float: (float, int, np.floating, np.integer, np.bool_),
}
_release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_nrt_python.c_helpers["MemInfo_release"])


@functools.lru_cache(maxsize=256)
def _number_types(cls: type[Declared]) -> dict[str, tuple[type, bool]]:
    """For attributes annotated as numbers: the type, and whether None is allowed."""
    hints: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        private = inspect.get_annotations(base).items()
        hints |= {k: {t.__name__: t for t in _NUMBERS}.get(str(v), v) for k, v in private}
    hints |= {name: field.annotation for name, field in cls.model_fields.items()}
    found = {}
    for name, hint in hints.items():
        union = typing.get_origin(hint) in (typing.Union, types.UnionType)
        options = typing.get_args(hint) if union else (hint,)
        rest = [option for option in options if option is not type(None)]
        if len(rest) == 1 and rest[0] in (float, int, bool):
            found[name] = rest[0], len(options) > 1
    return found


@functools.lru_cache(maxsize=256)
def _fixed_names(cls: type[Declared]) -> frozenset[str]:
    return frozenset(name for name, field in cls.model_fields.items() if is_fixed(field))


class Image:
    """The words for an object and for everything that it refers to."""

    def __init__(self, root: Declared) -> None:
        self.objects: dict[int, tuple[Declared, Shape, ctypes.Array[Any]]] = {}
        self.arrays: dict[tuple[int, tuple[int, ...]], np.ndarray] = {}
        self._open: set[int] = set()
        self._taps: list[tuple[Taps, np.ndarray]] = []
        self._variables: list[tuple[Variables, np.ndarray]] = []
        self._poked: set[tuple[int, str]] = set()
        self.shape, self.address = self._add(root)
        pokes = [taps for taps, _ in self._taps if isinstance(taps, Pokes)]
        if poked := {(id(owner), name) for taps in pokes for owner, name, _ in taps}:
            self.objects, self._taps, self._variables = {}, [], []
            self._poked = poked  # they change the shapes
            self.shape, self.address = self._add(root)
        for taps, table in self._taps:
            table[:] = np.reshape([self._tap(*tap) for tap in taps], table.shape)
        for variables, table in self._variables:
            table[:] = np.reshape([self._whole(*variable) for variable in variables], table.shape)

    def _add(self, owner: Declared) -> tuple[Shape, int]:
        if id(owner) not in self.objects:
            self._open.add(id(owner))
            declared, fixed = _number_types(type(owner)), _fixed_names(type(owner))
            words: list[Any] = [0]
            kinds, codes = [], "=q"
            for name, value in (owner.__dict__ | (owner.__pydantic_private__ or {})).items():
                number, optional = declared.get(name, (None, False))
                if number and not optional and type(value) is number:
                    kind = _NUMBERS[number]
                    words.append(value)
                else:
                    kind, more = self._encode(value, number, optional)
                    words += more
                if name in fixed and (kind.ndim or kind is _NUMBERS[int]):
                    kind = kind._replace(fixed=words[-1])
                if self._poked and kind.form == "number" and (id(owner), name) in self._poked:
                    kind = kind._replace(poked=True)
                kinds.append((name, kind))
                codes += kind.codes
            memory = (ctypes.c_int64 * len(words))()
            struct.pack_into(codes, memory, 0, *words)
            self.objects[id(owner)] = owner, Shape(type(owner), tuple(kinds)), memory
            self._open.remove(id(owner))
        _, shape, memory = self.objects[id(owner)]
        return shape, ctypes.addressof(memory)

    def _encode(self, value: Any, number: Any, optional: bool) -> tuple[Kind, list[Any]]:
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "biuf" and value.dtype != np.float16 and value.flags.carray:
                return self._array(value, writable=True)
            return Kind("other", "", "an array that is not a plain, contiguous one of numbers"), []
        if isinstance(value, np.random.Generator):
            bits = value.bit_generator
            return Kind("generator", "QQQQ", type(bits)), _generator_words(bits.ctypes)
        if isinstance(value, Declared) and id(value) not in self._open:
            shape, address = self._add(value)
            return Kind("object", "Q", shape), [address]
        if optional and (value is None or isinstance(value, _ACCEPTS[number])):
            kind = _NUMBERS[number]
            words = [number(value or 0), value is not None]
            return Kind("optional", kind.codes + "q", kind.detail), words
        for option in (number, bool, int, float):
            if option and isinstance(value, _ACCEPTS[option]):
                return _NUMBERS[option], [option(value)]
        if isinstance(value, str):
            return Kind("text", "", str(value)), []
        if isinstance(value, Taps):
            self._taps.append((value, np.empty((len(value), 4), np.int64)))
            return self._array(self._taps[-1][1], writable=False)
        if isinstance(value, Variables):
            self._variables.append((value, np.empty((len(value), 3), np.int64)))
            return self._array(self._variables[-1][1], writable=False)
        if isinstance(value, list | tuple) and all(isinstance(v, int | float) for v in value):
            return self._array(np.array(value), writable=False)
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

    def _tap(self, owner: Declared, name: str, count: int) -> tuple[int, int, int, bool]:
        kind, address = self._find(owner, name)
        return address, TAP_DTYPES.index(kind.detail), count, kind.form == "array"

    def _whole(self, owner: Declared, name: str) -> tuple[int, int, int]:
        kind, address = self._find(owner, name)
        if not can_assign(kind):
            return address, 0, 0
        return address, len(kind.codes), kind.detail.itemsize if kind.form == "array" else 0

    def read_back(self, assigned: Collection[str]) -> None:
        """Give each object the values that compiled code left in the `assigned` attributes."""
        allocations = []
        for owner, shape, memory in self.objects.values():
            for name, kind, word in shape.offsets():
                if not (kind.poked or (name in assigned and can_assign(kind))):
                    continue
                words = struct.unpack_from("=" + kind.codes, memory, 8 * word)
                if kind.form == "array":
                    value: Any = self._adopt(kind.detail, words[0], words[1], words[3:])
                    allocations.append(words[2])
                else:
                    value = bool(words[0]) if kind.detail.kind == "b" else words[0]
                    value = value if kind.form == "number" or words[1] else None
                public = name in owner.__dict__
                (owner.__dict__ if public else owner.__pydantic_private__ or {})[name] = value
        for allocation in filter(None, allocations):
            _release(allocation)

    def _adopt(self, dtype: np.dtype, address: int, size: int, shape: Any) -> np.ndarray:
        if (address, shape) not in self.arrays:  # compiled code made this one
            data = bytearray(ctypes.string_at(address, size * dtype.itemsize))
            self.arrays[address, shape] = np.frombuffer(data, dtype).reshape(shape)
        return self.arrays[address, shape]

    def failed(self) -> list[Declared]:
        """The objects whose methods an exception passed through, each before its holders."""
        return [owner for owner, _, memory in self.objects.values() if memory[0]]


def can_assign(kind: Kind) -> bool:
    """Whether compiled code can give such an attribute a new value."""
    return kind.form in ("number", "optional", "array") and kind.writable


def _generator_words(interface: Any) -> list[Any]:
    functions = interface.next_uint64, interface.next_uint32, interface.next_double
    return [interface.state_address, *(ctypes.c_void_p.from_buffer(f).value for f in functions)]
