"""Lays objects out as 64-bit words for compiled code.

An object's words are those of its attributes:

    number      the value
    optional    the value; whether there is one
    array       data address; size; Numba's owner of the data (0 while NumPy's); the shape
    sequence    a list or tuple of numbers, as an array that is only read
    generator   state address; the addresses of its three functions; its own address
    object      its address
    label       a text that may change, as its address; see `texts`
    text        nothing, being a constant of the compiled code
    kept        nothing, since it stays in Python's dict; see `ownership`

A user's object begins with a header: the addresses of its table of hooks and of its two dicts. What
it inherits comes next, so that the trial loop need not know what else it has.

Arrays stay where NumPy keeps them, so only numbers are copied.
"""

import ctypes
import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mousesim.components.base import Declared, is_fixed
from mousesim.components.numbers import number_types
from mousesim.engine import ownership, texts
from mousesim.engine.ownership import PYTHON, fits, is_plain_array, item_of, table_of
from mousesim.engine.snapshots import Memento
from mousesim.engine.streams import generator_words
from mousesim.engine.transfer import TAP_DTYPES, Taps, Targets, Variables
from mousesim.support.errors import CompileError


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
_LABEL = Kind("label", "q", np.dtype(np.int64), holds=(str,))
_LARGE = 2**16  # bytes
HEADER = "@header"


@functools.lru_cache(maxsize=256)
def _fixed_names(cls: type[Declared]) -> frozenset[str]:
    return frozenset(name for name, field in cls.model_fields.items() if is_fixed(field))


class LinksBack(Declared):
    """An object that may refer back to its owner. Seen from there, the owner has no way to it."""


def _targeted(root: Declared) -> set[tuple[int, str]]:
    """The attributes that are set from outside, each with the id of its owner."""
    found, seen, waiting = set(), {id(root)}, [root]
    while waiting:
        for value in vars(waiting.pop()).values():
            if type(value) not in _NUMBERS and id(value) not in seen:
                seen.add(id(value))
                if isinstance(value, Targets):
                    found |= {(id(owner), name) for owner, name, _ in value}
                elif Declared in type(value).__mro__:
                    waiting.append(value)
    return found


class Image:
    """The words for an object and for everything that it refers to."""

    def __init__(self, root: Declared, with_taps: bool = True) -> None:
        self.objects: dict[int, tuple[Declared, Shape, ctypes.Array[Any]]] = {}
        self.arrays: dict[tuple[int, tuple[int, ...]], np.ndarray] = {}
        self.views: dict[Shape, dict[int, Declared]] = {}  # an owner has two if others link back
        self.saves_in_python = False
        self._open: set[int] = set()
        self._stale: set[int] = set()  # whose shapes hold an owner that is seen from behind
        self._taps: list[tuple[Taps, np.ndarray]] = []
        self._variables: list[tuple[Variables, np.ndarray]] = []
        self._targeted = _targeted(root)  # they change the shapes
        self.shape, self.address = self._add(root)
        self.tapped = {(id(owner), name) for taps, _ in self._taps for owner, name, _ in taps}
        for taps, table in self._taps if with_taps else ():
            table[:] = np.reshape([self._tap(*tap) for tap in taps], table.shape)
        for variables, table in self._variables:
            kept = self._divide(variables)
            table[:] = [(kept, 0, 0), *(self._whole(*variable) for variable in variables)]
            self.saves_in_python |= kept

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
        kinds, codes, kept = [], "=", []
        values = owner.__dict__ | (owner.__pydantic_private__ or {})
        if ownership.is_apart(type(owner)):
            kinds, codes = [(HEADER, Kind("header", "QQQ"))], "=QQQ"
            words = [0, id(vars(owner)), id(owner.__pydantic_private__)]
            kept, inherited = ownership.kept_names(owner), ownership.inherited_names(type(owner))
            own = sorted((n for n in values if n not in kept), key=lambda n: n not in inherited)
            values = {name: values[name] for name in own}
        for name, value in values.items():
            number, optional = declared.get(name, (None, False))
            if number and not optional and type(value) is number and fits(value):
                kind, more = _DECLARED[number], [value]
            elif type(value) is str and ownership.is_label(type(owner), name):
                kind, more = _LABEL, [texts.address(value)]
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
        kinds += [
            (name, Kind("kept", "", table_of(owner, name) is not vars(owner))) for name in kept
        ]
        earlier = self.objects.get(id(owner))
        memory = earlier[2] if earlier else (ctypes.c_int64 * len(words))()
        struct.pack_into(codes, memory, 0, *words)
        self.objects[id(owner)] = owner, (shape := Shape(type(owner), tuple(kinds))), memory
        if codes.startswith("=QQQ") and kinds[0][0] == HEADER:
            self.views.setdefault(shape, {})[id(owner)] = owner
        self._open.remove(id(owner))

    def _encode(self, value: Any, number: Any, optional: bool) -> tuple[Kind, list[Any]]:
        if not fits(value):
            return Kind("other", "", "an integer of more than 64 bits"), []
        if isinstance(value, np.ndarray):
            if is_plain_array(value):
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
        if number and (value is None or (optional and type(value) is number)):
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
            self._variables.append((value, np.empty((1 + len(value), 3), np.int64)))
            return self._array(self._variables[-1][1], writable=False)
        if type(value) in (list, tuple):
            if (item := item_of(value)) is None:
                return Kind("other", "", "a sequence that is not of one type of number"), []
            kind, words = self._array(np.array(value, item), writable=False)
            return kind._replace(form="sequence", holds=(item, type(value))), words
        return Kind("other", "", f"a value of type {type(value).__name__}"), []

    def _array(self, array: np.ndarray, writable: bool) -> tuple[Kind, list[Any]]:
        address = array.__array_interface__["data"][0]
        self.arrays[address, array.shape] = array
        kind = Kind("array", "Qqq" + "q" * array.ndim, array.dtype, array.ndim, writable)
        return kind, [address, array.size, 0, *array.shape]

    def _find(self, owner: Declared, name: str) -> tuple[Kind, int]:
        _, shape, memory = self.objects[id(owner)]
        found = ((kind, word) for n, kind, word in shape.offsets() if n == name)
        kind, word = next(found, (Kind("kept"), 0))
        return kind, ctypes.addressof(memory) + 8 * word

    def _tap(self, owner: Declared, name: str, count: int) -> tuple[int, ...]:
        kind, address = self._find(owner, name)
        if kind.form == "text":  # which compiled code never changes
            return (
                self._array(np.array([float(texts.address(kind.detail))]), False)[1][0],
                0,
                1,
                False,
            )
        if kind.form in ("kept", "other"):
            raise CompileError(
                f"{type(owner).__name__}.{name} is recorded or set from outside, and must then "
                "keep to one type of number or of array"
            )
        return address, TAP_DTYPES.index(kind.detail), count, kind.form == "array"

    def _divide(self, variables: Variables) -> bool:
        """Find those that only Python can save, and say whether there are any."""
        variables.not_kept = []
        for owner, left_out in variables.left_out:
            state, kinds = owner.declared("state"), self.objects[id(owner)][1].kinds
            kept = {n for n, k in kinds if k.form == "kept" or (k.form == "other" and n in state)}
            if kept - left_out:
                variables.not_kept.append((owner, left_out | {n for n, _ in kinds} - kept))
        return bool(variables.not_kept)

    def _whole(self, owner: Declared, name: str) -> tuple[int, int, int]:
        kind, address = self._find(owner, name)
        if not can_assign(kind):
            return address, 0, 0
        return address, len(kind.codes), kind.detail.itemsize if kind.form == "array" else 0

    def keep(self, but: Declared | None = None, surely: bool = True) -> Memento:
        """Remember all that a run may change, but for the arrays of one object.

        Large built-in scratch arrays have a row for each tick of a trial, and are left out.
        """
        memento = Memento()
        for owner, shape, _ in self.objects.values():
            spare, state = owner.declared("scratch"), owner.declared("state")
            values, apart = memento.of_table(vars(owner)), HEADER in dict(shape.kinds[:1])
            if owner.__pydantic_private__ is not None:
                values = values | memento.of_table(owner.__pydantic_private__)
            for name, kind in shape.kinds if owner is not but else ():
                if kind.form == "number":
                    continue
                own = apart and name not in ownership.inherited_names(shape.cls)
                if kind.form == "array" and kind.writable:
                    small = values[name].nbytes < _LARGE
                    if small or own or name not in spare or (id(owner), name) in self._targeted:
                        memento.of(values[name])
                elif (own or name in state) and name in values and kind.form != "object":
                    deep = kind.form == "generator" or name not in owner.declared("parameter")
                    memento.of(values[name], deep)
                    if memento.unsure and surely:
                        raise CompileError(
                            f"{shape.cls.__name__}.{name} holds a {memento.unsure}, which cannot "
                            "be put back if a trial is run again; keep it in lists and arrays"
                        )
        return memento


def can_assign(kind: Kind) -> bool:
    """Whether compiled code can give such an attribute a new value."""
    return kind.form in ("number", "optional", "array", "label") and kind.writable
