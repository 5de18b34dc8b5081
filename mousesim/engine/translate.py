"""Turns ordinary functions, with the helpers and constants that they read, into Numba's.

Each translation carries a hash of all that it was made from, which names its compiled code,
and leaves behind a check that tells whether any of that has changed since.
"""

import copy
import dis
import enum
import functools
import inspect
import sys
import sysconfig
import types
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numba.core.dispatcher import Dispatcher

from mousesim.engine import idioms
from mousesim.engine.pipeline import fragment
from mousesim.engine.rewrite import rewrite
from mousesim.numerics.cache import digest, is_kernel

MISSING: Any = object()
_NATIVE = {"builtins", "math", "cmath", "operator", "_operator", "numpy", "numba"}
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_compiled: dict[str, Dispatcher] = {}


class Translation(NamedTuple):
    value: Any
    key: str


class Translator:
    """Translates everything that one composition of components can reach."""

    def __init__(self, packages: Collection[str]) -> None:
        self.packages = packages  # those whose helpers are translated even if they are installed
        self.read: set[str] = set()  # every attribute name in the translated code
        self.assigned: set[str] = set()  # those among them that it assigns to
        self.checks: list[Callable[[], bool]] = []
        self.functions: dict[Any, Translation | None] = {}

    def is_current(self) -> bool:
        """Whether everything that was read still has the value that it had."""
        return all(check() for check in self.checks)

    def watch(self, get: Callable[[], Any]) -> Any:
        """`get()`, remembered for `is_current`."""
        value = get()
        self.checks.append(lambda: get() is value)
        return value

    def function(self, function: Any, options: Mapping[str, Any] | None = None) -> Translation:
        """A dispatcher for a copy of `function` that sees translated globals."""
        if function in self.functions:  # None while it is being translated: it calls itself
            return self.functions[function] or Translation(function, "recursive")
        self.functions[function] = None
        closure = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        free = {name: self.watch(_reader(cell)) for name, cell in closure.items()}
        original = self.watch(lambda: function.__code__)
        scope = ChainMap(free, function.__globals__)
        code = rewrite(original, scope)
        names = {name for part in _nested(code) for name in part.co_names}
        self.read |= names
        self.assigned |= _arguments(code, "STORE_ATTR")
        used = {
            name: self.value(self.watch(_getter(function.__globals__, name)), names)
            for name in sorted(_arguments(original, "LOAD_GLOBAL") & function.__globals__.keys())
        }
        if "setattr" in names:  # Numba has one, but `assigned` would not know what it writes
            used["setattr"] = Translation(MISSING, "unusable")
        cells = [self.value(None if n == "__class__" else free[n], names) for n in code.co_freevars]
        defaults = [self.value(v, names) for v in self.watch(lambda: function.__defaults__) or ()]
        keywords = {k: self.value(v, names) for k, v in (function.__kwdefaults__ or {}).items()}
        key = digest(
            [_instructions(part) for part in _nested(code)],
            [(name, item.key) for name, item in (used | keywords).items()],
            [item.key for item in cells + defaults],
            options,
        )
        name = f"{code.co_name.strip('<>')}_{key}"  # the linker tells functions apart by name
        place = digest(name, code.co_filename, code.co_firstlineno)
        if place not in _compiled:
            twin = types.FunctionType(
                code,
                {"__name__": __name__} | {name: item.value for name, item in used.items()},
                code.co_name,
                tuple(item.value for item in defaults),
                tuple(types.CellType(item.value) for item in cells),
            )
            twin.__kwdefaults__ = {name: item.value for name, item in keywords.items()}
            twin.__qualname__ = name
            _compiled[place] = fragment(twin, **(options or {}))
        self.functions[function] = translation = Translation(_compiled[place], key)
        return translation

    def value(self, value: Any, names: Collection[str], depth: int = 0) -> Translation:
        """`value` for code that uses the attribute `names`. What Numba cannot use stays as is."""
        if isinstance(value, list | dict | np.ndarray):
            before = copy.copy(value)
            self.checks.append(lambda: _same(value, before))
        if value is None or isinstance(value, int | float | complex | str | np.generic | range):
            return Translation(value, repr(value))
        if isinstance(value, np.ndarray):
            return Translation(value.copy(), digest(value.dtype, value.shape, value.tobytes()))
        if depth > 6:
            return Translation(MISSING, "too deep")
        if isinstance(value, list | tuple):
            return self._sequence(value, names, depth)
        if isinstance(value, Mapping):  # `rewrite` has put what it could into the code
            return Translation(
                value, digest([self.value(v, (), depth + 1).key for v in value.values()])
            )
        value = idioms.where if value is np.where else value
        if is_kernel(value):
            return Translation(_kernel_fragment(value), value.__qualname__)
        if getattr(value, "has_compiled_form", None) is True:
            return Translation(value, value.__qualname__)
        if isinstance(value, Dispatcher):
            kept = ("fastmath", "error_model")
            options = {k: v for k, v in value.targetoptions.items() if k in kept}
            return self.function(value.py_func, options)
        if isinstance(value, types.FunctionType) and self._is_ours(value):
            return self.function(value)
        if _is_global_random(value):
            return Translation(MISSING, "global random state")
        if isinstance(value, np.dtype):
            return Translation(value, repr(value))
        if isinstance(value, np.ufunc) or (callable(value) and _package(value) in _NATIVE):
            return Translation(value, f"{_package(value)}.{getattr(value, '__name__', '')}")
        if isinstance(value, type) and issubclass(value, BaseException | enum.Enum | tuple):
            members = getattr(value, "__members__", None) or getattr(value, "_fields", None)
            return Translation(value, digest(value.__qualname__, members))
        return self._namespace(value, names, depth)

    def _is_ours(self, function: types.FunctionType) -> bool:
        installed = function.__code__.co_filename.startswith((*_INSTALLED, "<frozen"))
        return not installed or _package(function) in self.packages

    def _sequence(self, sequence: Any, names: Collection[str], depth: int) -> Translation:
        items = [self.value(item, names, depth + 1) for item in sequence]
        values = [item.value for item in items]
        fields = getattr(sequence, "_fields", None)
        if not fields and {type(value) for value in values} == {int, float}:
            values = [float(value) for value in values]  # a loop cannot index mixed types
        result = sequence._make(values) if fields else tuple(values)
        return Translation(result, digest(fields, [item.key for item in items]))

    def _namespace(self, holder: Any, names: Collection[str], depth: int) -> Translation:
        """A module, class or settings object, as a module of the attributes that are used."""
        stand_in = types.ModuleType(getattr(holder, "__name__", type(holder).__name__))
        keys = []
        for name in sorted(names):
            member = inspect.getattr_static(holder, name, MISSING)
            bound = inspect.isfunction(member) and not isinstance(holder, type | types.ModuleType)
            if member is MISSING or bound:
                continue
            if isinstance(holder, types.ModuleType):
                self.watch(_getter(vars(holder), name))
            else:
                self.watch(lambda name=name: inspect.getattr_static(holder, name, MISSING))  # type: ignore[misc]
            member = member.__func__ if isinstance(member, staticmethod) else member
            item = self.value(member, [other for other in names if other != name], depth + 1)
            setattr(stand_in, name, item.value)
            keys.append((name, item.key))
        if not keys and not isinstance(holder, types.ModuleType):
            return Translation(MISSING, "unusable")
        return Translation(stand_in, digest(keys))


@functools.cache
def _kernel_fragment(kernel: Any) -> Any:
    return fragment(kernel.py_func, boundscheck=False, error_model="numpy")


def _reader(cell: types.CellType) -> Callable[[], Any]:
    return lambda: MISSING if cell == types.CellType() else cell.cell_contents


def _getter(namespace: Mapping[str, Any], name: str) -> Callable[[], Any]:
    return lambda: namespace.get(name, MISSING)


def _same(now: Any, before: Any) -> bool:
    if isinstance(now, np.ndarray):
        return now.shape == before.shape and now.tobytes() == before.tobytes()
    if isinstance(now, dict):
        return now.keys() == before.keys() and all(now[key] is before[key] for key in now)
    return len(now) == len(before) and all(a is b for a, b in zip(now, before, strict=True))


def _package(value: Any) -> str:
    return str(getattr(value, "__module__", None) or type(value).__module__).partition(".")[0]


def _is_global_random(value: Any) -> bool:
    generators = (np.random.RandomState, sys.modules["random"].Random)
    return isinstance(getattr(value, "__self__", None), generators)


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _arguments(code: types.CodeType, operation: str) -> set[str]:
    instructions = (i for part in _nested(code) for i in dis.get_instructions(part))
    return {i.argval for i in instructions if i.opname == operation}


def _instructions(code: types.CodeType) -> tuple[Any, ...]:
    constants = [
        sorted(map(repr, c)) if isinstance(c, frozenset) else "" if inspect.iscode(c) else c
        for c in code.co_consts
    ]
    signature = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames
    return code.co_code, code.co_exceptiontable, code.co_names, constants, signature
