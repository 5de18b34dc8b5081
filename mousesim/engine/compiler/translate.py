"""Turns ordinary functions, with the helpers and constants that they read, into Numba's.

Each translation carries a hash of all that it was made from, which names its compiled code,
and leaves behind a check that tells whether any of that has changed since.
"""

import collections
import copy
import dis
import enum
import functools
import inspect
import sys
import types
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numba.core.dispatcher import Dispatcher

from mousesim.components.base import is_built_in
from mousesim.components.inspection import LIBRARIES, nested
from mousesim.engine.compiler import copies  # noqa: F401  (it adds the compiled forms)
from mousesim.engine.compiler.language import special
from mousesim.engine.compiler.language.kinds import KINDS, Table
from mousesim.engine.compiler.language.pipeline import fragment, numba_fragment
from mousesim.engine.compiler.rewrite import inherited, rewrite
from mousesim.support.cache import digest

MISSING: Any = object()
_NATIVE = {"builtins", "math", "cmath", "operator", "_operator", "numpy", "numba"}
_compiled: dict[str, Dispatcher] = {}


class Translation(NamedTuple):
    value: Any
    key: str


class Translator:
    """Translates everything that one composition of components can reach."""

    def __init__(self, packages: Collection[str]) -> None:
        self.packages = packages  # those whose helpers are translated even if they are installed
        self.read: set[str] = set()  # every attribute name in the translated code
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
        """A dispatcher for a copy of `function` that sees translated globals.

        With `options` it is a Numba function, which keeps Numba's meaning as it does in Python.
        """
        if function in self.functions:  # None while it is being translated: it calls itself
            return self.functions[function] or Translation(function, "recursive")
        self.functions[function] = None
        closure = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        free = {name: self.watch(_reader(cell)) for name, cell in closure.items()}
        original = self.watch(lambda: function.__code__)
        scope = ChainMap(free, function.__globals__)
        later = is_built_in(function) and "__class__" in free  # rewriting is slow
        code = original if later else rewrite(original, scope)
        names = {name for part in nested(code) for name in part.co_names}
        if later:
            owner = free["__class__"]
            names |= {inherited(n, owner) for n in names if n == code.co_name or hasattr(owner, n)}
        self.read |= names
        used = {
            name: self.value(self.watch(_getter(function.__globals__, name)), names)
            for name in sorted({*operands(original, "LOAD_GLOBAL")} & function.__globals__.keys())
        }
        cells = [self.value(None if n == "__class__" else free[n], names) for n in code.co_freevars]
        defaults = [self.value(v, names) for v in self.watch(lambda: function.__defaults__) or ()]
        keywords = {k: self.value(v, names) for k, v in (function.__kwdefaults__ or {}).items()}
        key = digest(
            [_instructions(part) for part in nested(code)],
            [(name, item.key) for name, item in (used | keywords).items()],
            [item.key for item in cells + defaults],
            options,
            code.co_qualname,
            sorted(names),
        )
        name = f"{code.co_name.strip('<>')}_{key}"  # the linker tells functions apart by name
        place = digest(name, code.co_filename, code.co_firstlineno)
        if place not in _compiled:
            clone = types.FunctionType(
                code,
                {"__name__": __name__} | {name: item.value for name, item in used.items()},
                code.co_name,
                tuple(item.value for item in defaults),
                tuple(types.CellType(item.value) for item in cells),
            )
            clone.__kwdefaults__ = {name: item.value for name, item in keywords.items()}
            clone.__qualname__ = name
            if later:
                vars(clone)["rewrite"] = functools.partial(rewrite, original, scope)
            _compiled[place] = numba_fragment(clone, **options) if options else fragment(clone)
        self.functions[function] = translation = Translation(_compiled[place], key)
        return translation

    def value(self, value: Any, names: Collection[str], depth: int = 0) -> Translation:
        """`value` for code that uses the attribute `names`. What Numba cannot use stays as is."""
        if isinstance(value, list | dict | np.ndarray):
            before = copy.copy(value)
            self.checks.append(lambda: _same(value, before))
        if value is None or isinstance(value, int | float | complex | str | np.generic | range):
            return Translation(value, repr(value))
        if type(value) is np.ndarray:
            return Translation(value.copy(), digest(value.dtype, value.shape, value.tobytes()))
        if depth > 6:
            return Translation(MISSING, "too deep")
        if isinstance(value, list | tuple):
            return self._sequence(value, names, depth)
        if isinstance(value, Mapping):
            if hasattr(value, "__missing__") or not all(map(_is_key, value)):
                return Translation(MISSING, "unusable")
            items = {k: self._item(v, names, depth + 1) for k, v in value.items()}
            key = digest([(k, item.key) for k, item in items.items()])
            return Translation(Table({k: item.value for k, item in items.items()}, key), key)
        if isinstance(value, Dispatcher) and hasattr(value, "is_kernel"):  # `TOOLCHAIN` covers it
            return Translation(_kernel_fragment(value), value.__qualname__)
        if getattr(value, "has_compiled_form", None) is True:
            return Translation(value, value.__qualname__)
        if isinstance(value, Dispatcher):
            kept = ("fastmath", "error_model")
            options = {k: v for k, v in value.targetoptions.items() if k in kept}
            return self.function(value.py_func, options | {"boundscheck": True})
        if isinstance(value, types.FunctionType) and self._is_ours(value):
            return self.function(value)
        if function := special.known(value):
            return Translation(*function)
        if _is_global_random(value):
            return Translation(MISSING, "global random state")
        if isinstance(value, np.dtype):
            return Translation(value, repr(value))
        ufunc = getattr(value, "__self__", value) if inspect.isbuiltin(value) else value
        if isinstance(ufunc, np.ufunc) and getattr(np, ufunc.__name__, None) is not ufunc:
            return Translation(MISSING, "a ufunc that is not NumPy's")  # as `np.frompyfunc` makes
        if (
            any(value is known for known in (collections.deque, np.r_))
            or isinstance(value, np.ufunc)
            or (callable(value) and _package(value) in _NATIVE)
        ):
            return Translation(value, f"{_package(value)}.{getattr(value, '__name__', '')}")
        if isinstance(value, type) and issubclass(value, BaseException | enum.Enum | tuple):
            members = getattr(value, "__members__", None) or getattr(value, "_fields", None)
            return Translation(value, digest(value.__qualname__, members))
        return self._namespace(value, names, depth)

    def _is_ours(self, function: types.FunctionType) -> bool:
        installed = function.__code__.co_filename.startswith(LIBRARIES)
        return not installed or _package(function) in self.packages

    def _item(self, value: Any, names: Collection[str], depth: int) -> Translation:
        """An object of plain values becomes a named tuple, so that the code can pick among them."""
        item = self.value(value, names, depth)
        if item.value is MISSING and hasattr(value, "__dict__") and not callable(value):
            return Translation(_record(())(), item.key)  # none of its attributes is used
        if isinstance(item.value, types.ModuleType) and not isinstance(value, types.ModuleType):
            own = {k: v for k, v in vars(item.value).items() if not k.startswith("__")}
            if all(k[0] != "_" and type(v) in (*KINDS, str) for k, v in own.items()):
                return Translation(_record(tuple(own))(**own), item.key)
        return item

    def _sequence(self, sequence: Any, names: Collection[str], depth: int) -> Translation:
        items = [self._item(item, names, depth + 1) for item in sequence]
        values = [item.value for item in items]
        fields = getattr(sequence, "_fields", None)
        result: Any = sequence._make(values) if fields else tuple(values)
        classes = set(map(type, values))
        if isinstance(sequence, list) and len(classes) <= 1 and classes <= set(KINDS):
            result = values
        return Translation(result, digest(fields, type(result) is list, [i.key for i in items]))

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
            vars(stand_in)[name] = item.value
            keys.append((name, item.key))
        if not keys and not isinstance(holder, types.ModuleType):
            return Translation(MISSING, "unusable")
        return Translation(stand_in, digest(keys))


@functools.cache
def _record(fields: tuple[str, ...]) -> Any:
    return collections.namedtuple(f"Record_{digest(fields)}", fields)


@functools.cache
def _kernel_fragment(kernel: Any) -> Any:
    return numba_fragment(kernel.py_func, error_model="numpy")


def _is_key(value: Any) -> bool:
    return type(value) in (str, int, bool, float)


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


def operands(code: types.CodeType, operation: str) -> Iterator[str]:
    """The name of each LOAD_GLOBAL or STORE_ATTR. `dis` takes many times as long."""
    wanted, shift = dis.opmap[operation], operation == "LOAD_GLOBAL"
    for part in nested(code):
        high = 0
        for step, argument in zip(part.co_code[::2], part.co_code[1::2], strict=True):
            if step == wanted:
                yield part.co_names[(high | argument) >> shift]
            high = (high | argument) << 8 if step == dis.EXTENDED_ARG else 0


def _instructions(code: types.CodeType) -> tuple[Any, ...]:
    constants = [
        sorted(map(repr, c)) if isinstance(c, frozenset) else "" if inspect.iscode(c) else c
        for c in code.co_consts
    ]
    signature = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames
    return code.co_code, code.co_exceptiontable, code.co_names, constants, signature
