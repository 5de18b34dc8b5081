"""Calls from compiled code to Python's and NumPy's own functions, for those that have no rule.

A call takes a microsecond or so. Its result's type is found by trying the function on examples,
and is checked on every call.
"""

import math
import operator
import random
import threading
import warnings
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import box, unbox

from mousesim.engine.compiler.language.kinds import (
    KINDS,
    TAGGED,
    Frozen,
    Known,
    Scalar,
    Unsupported,
    describe,
    kind_of,
    kinds_of,
    likeliest,
    machine,
    numpy_kind,
    slot,
    title,
    type_of,
)

_TRIES = 48
_BUILT_IN = (abs, divmod, max, min, print, round, sorted, sum, np.generic.item)
_MAKERS = (np.arange, np.array, np.asarray, np.ascontiguousarray, np.eye, np.full, np.identity)
_UNSAFE_METHODS = {"dump", "resize", "setfield", "setflags", "spawn", "tofile"}


running = threading.local()
"""Its `image` is that of the program which this thread runs."""


def lend(array: np.ndarray, address: int) -> np.ndarray:
    """Compiled code only points to NumPy's memory, so what outlasts it must hold the owner."""
    lent: np.ndarray = running.image.lend(array, address)
    return lent


class HandBack(Exception):
    """Compiled code met something that only Python can be trusted with."""


def allows(function: Any, kinds: list[Any]) -> bool:
    """Whether the function touches nothing but its arguments, and changes no list."""
    name = getattr(function, "__name__", "")
    if name == "shuffle":
        return isinstance(kinds[-1], types.Array)
    if getattr(operator, name, None) is function or function is np.ndarray.__setitem__:
        return not isinstance(kinds[0], types.List | Frozen | Known) and any(
            isinstance(kind, types.Array | Scalar) for kind in kinds
        )
    if any(getattr(cls, name, None) is function for cls in (np.ndarray, np.random.Generator)):
        return name not in _UNSAFE_METHODS and not name.startswith("_")
    return (
        function in (*_BUILT_IN, *_MAKERS, getattr(math, name, None))
        or isinstance(getattr(function, "__self__", function), np.ufunc)
        or (isinstance(function, type(np.sum)) and not name.startswith("save"))
    )


def _example(kind: Any, size: int, dice: random.Random) -> Any:
    """A value of this type, on which most functions work. Each axis has the same `size`."""
    if isinstance(kind, types.Literal):
        return kind.literal_value
    if kinds := kinds_of(kind):
        number = dice.choice(kinds)
        return number(dice.choice([0.25, 0.5, 2.0] if slot(number) == 1 else [0, 1, 2, size]))
    if isinstance(kind, types.Array):
        return _example_array(kind, size, dice)
    if isinstance(kind, Frozen):
        return kind.container(map(kind.kind, _example_array(machine(kind), size, dice)))
    if isinstance(kind, types.List):
        if dice.random() < 0.5 and kinds_of(kind.dtype):
            return _example(Frozen(dice.choice(kinds_of(kind.dtype))), size, dice)
        return [_example(kind.dtype, size, dice) for _ in range(size)]
    if isinstance(kind, types.BaseTuple):
        if dice.random() < 0.5 and all(float in kinds_of(item) for item in kind):
            return tuple(1 / len(kind) for _ in kind)
        return tuple(_example(item, size, dice) for item in kind)
    if isinstance(kind, types.Optional):
        return dice.choice([None, _example(kind.type, size, dice)])
    if isinstance(kind, Known) and isinstance(kind.value, type | np.dtype):
        return kind.value
    others = {
        types.NoneType: None,
        types.EllipsisType: ...,
        types.SliceType: slice(None, dice.choice([None, -1])),
        types.NumPyRandomGeneratorType: np.random.default_rng(0),
    }
    if type(kind) not in others:
        raise Unsupported(f"compiled code cannot pass on {describe(kind)}")
    return others[type(kind)]


def _example_array(kind: Any, size: int, dice: random.Random) -> np.ndarray:
    shape, item = (size,) * kind.ndim, numpy_kind(kind)
    values = np.arange(size**kind.ndim) % max(size, 1)
    if slot(item) == 1:  # probabilities in a row, and a matrix that has an inverse
        values = np.eye(size) + 0.25 if kind.ndim == 2 else (values + 1) / np.sum(values + 1)
    array: Any = np.array(values, item).reshape(shape)
    if kind.layout == "F" or (kind.layout == "A" and dice.random() < 0.5):
        array = array.T
    if kind.layout == "A":
        array = np.repeat(array, 2, axis=-1)[..., ::2] if array.flags.c_contiguous else array
    array.flags.writeable = kind.mutable
    return array


def _sizes(kinds: Any) -> list[int]:
    """The lengths that the arguments hint at."""
    found = []
    for kind in kinds:
        if isinstance(kind, types.BaseTuple):
            found += [len(kind), *_sizes(kind)]
        elif isinstance(kind, types.IntegerLiteral) and abs(kind.literal_value) <= 100:
            found += [abs(kind.literal_value), abs(kind.literal_value) + 1]
    return found


def _type_of_result(value: Any) -> Any:
    if type(value) is np.ndarray:
        layout = "C" if value.flags.c_contiguous else "A"
        return type_of(value).copy(layout=layout, readonly=not value.flags.writeable)
    if isinstance(value, tuple):
        return types.Tuple([_type_of_result(item) for item in value])
    kind = type_of(value)
    if not (value is None or kinds_of(kind) or isinstance(kind, Frozen)):
        raise ValueError(f"compiled code cannot use a {type(value).__name__}")
    return kind


class Slow(NamedTuple):
    """A note that code calls this function of Python's, from the function `place`."""

    function: str
    place: str


class _Call:
    """The Python side of one call."""

    def __init__(self, function: Any, keywords: tuple[str, ...], place: str = "") -> None:
        self.function, self.keywords, self.place = function, keywords, place
        self.result: Any = None
        self.usual: tuple[type, ...] = ()  # a result of this class needs no more checks

    def apply(self, values: Any) -> Any:
        count = len(values) - len(self.keywords)
        named = dict(zip(self.keywords, values[count:], strict=True))
        return self.function(*values[:count], **named)

    def __call__(self, *values: Any) -> Any:
        result = self.apply(values) if self.keywords else self.function(*values)
        return result if type(result) in self.usual else self.checked(result, self.result)

    def checked(self, value: Any, kind: Any) -> Any:
        """The value, ready to be unboxed as `kind`."""
        if type(value) is np.ndarray and type(kind) is types.Array:
            flags = value.flags
            if (
                value.ndim == kind.ndim
                and value.dtype == kind.dtype.name
                and (flags.c_contiguous or kind.layout != "C")
                and (flags.writeable or not kind.mutable)
                and flags.aligned
            ):
                return value if flags.owndata else lend(value, value.__array_interface__["data"][0])
        elif type(value) in (kinds := kinds_of(kind)):
            return value if len(kinds) == 1 else _tagged(value)
        elif isinstance(kind, types.BaseTuple):
            return tuple(self.checked(*pair) for pair in zip(value, kind, strict=True))
        elif isinstance(kind, Frozen) and set(map(kind_of, value)) <= {kind.kind}:
            return np.array(value, kind.kind)
        elif value is None and kind == types.none:
            return None
        raise HandBack(f"{self.place}: {title(self.function)} did not give {describe(kind)}")


def predict(function: Any, kinds: list[Any], keywords: tuple[str, ...] = ()) -> Any:
    """The type of a call's result."""
    dice, sizes, found, problem = random.Random(0), [3, 3, 2, 1, *_sizes(kinds)], [], None
    for attempt in range(_TRIES):
        size = 3 if attempt < 8 else 0 if attempt == _TRIES - 1 else dice.choice(sizes)
        values = [_example(kind, size, dice) for kind in kinds]
        if function is print:
            return types.none
        try:
            with warnings.catch_warnings(action="ignore"):
                kind = _type_of_result(_Call(function, keywords).apply(values))
            if size or kinds_of(kind):  # `sum([])` is an int, but `np.array([])` would mislead
                found.append(kind)
        except Exception as error:
            problem = problem or error
    if not found:
        arguments = ", ".join(map(describe, kinds))
        raise Unsupported(f"{title(function)}({arguments}) fails: {problem}")
    return likeliest(found)


def write(e: Any, function: Any, values: list[Any], keywords: tuple[str, ...]) -> tuple[Any, Any]:
    """Write the call, and return its result's type and a new reference to it."""
    call = _Call(function, keywords, e.place)
    call.result = predict(function, [value.type for value in values], keywords)
    call.usual = kinds if len(kinds := kinds_of(call.result)) == 1 else ()
    if e.dry:
        return e.undefined(call.result)
    context, builder = e.context, e.builder
    context.active_code_library.notes.add(Slow(title(function), e.place))
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    constants = context.get_env_manager(builder)
    boxed = []
    for value in values:
        context.nrt.incref(builder, *value)  # boxing takes a reference
        boxed.append(python.from_native_value(*value, constants))

    def unless_failed(failed: Any) -> None:
        with cgutils.if_unlikely(builder, failed):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)

    unless_failed(python.c_api_error())
    made = python.call_function_objargs(constants.read_const(constants.add_const(call)), boxed)
    for argument in boxed:
        python.decref(argument)
    unless_failed(cgutils.is_null(builder, made))
    native = python.to_native_value(call.result, made)
    python.decref(made)
    unless_failed(native.is_error)
    python.gil_release(lock)
    return call.result, native.value


def _tagged(value: Any) -> tuple[int, float, int]:
    tag = KINDS.index(type(value))
    if isinstance(value, float | np.floating):
        return tag, float(value), 0
    return tag, 0.0, int(value.astype(np.int64)) if isinstance(value, np.generic) else value


def _untagged(tagged: tuple[int, float, int]) -> Any:
    kind = KINDS[tagged[0]]
    return kind(tagged[2] % 2**64 if kind is np.uint64 else tagged[slot(kind)])


class _Restore:
    """Makes an array into the sequence that it stands for."""

    def __init__(self, kind: Frozen) -> None:
        self.kind = kind

    def __call__(self, array: np.ndarray) -> Any:
        return self.kind.container(map(self.kind.kind, array))


@box(Scalar)
@box(Frozen)
def _box(kind: Any, value: Any, c: Any) -> Any:
    if isinstance(kind, Frozen):
        restore: Any = _Restore(kind)
    else:
        restore = _untagged if machine(kind) == TAGGED else kind.kinds[0]
    stored, constants = c.box(machine(kind), value), c.env_manager
    made = c.pyapi.call_function_objargs(
        constants.read_const(constants.add_const(restore)), [stored]
    )
    c.pyapi.decref(stored)
    return made


@box(Known)
def _box_known(kind: Known, value: Any, c: Any) -> Any:
    made = c.env_manager.read_const(c.env_manager.add_const(kind.value))
    c.pyapi.incref(made)
    return made


@unbox(Scalar)
@unbox(Frozen)
def _unbox(kind: Any, value: Any, c: Any) -> Any:
    return c.unbox(machine(kind), value)
