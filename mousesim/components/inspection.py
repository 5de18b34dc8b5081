"""Reads the code of a user's component class."""

import contextlib
import dis
import functools
import inspect
import sysconfig
import types
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel

from mousesim.components.base import is_built_in

LIBRARIES = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<frozen")

REFLECTION = {"getattr", "setattr", "vars", "__dict__", "attrgetter", "eval", "exec"}
REFLECTION |= {"parameters", "model_dump", "model_copy", "deepcopy"}
"""Code that mentions one of these may reach attributes that it does not mention."""


class Use(NamedTuple):
    """A global that a function reads, such as `np.random.normal`."""

    name: str
    value: Any
    line: int | None
    called_bare: bool  # at once, and with no arguments


def own_bases(cls: type) -> list[type]:
    """The classes among `cls` and its bases that a user wrote."""
    return [base for base in cls.__mro__ if not is_built_in(base) and base not in BaseModel.__mro__]


def _function_in(member: Any) -> Any:
    if inspect.isfunction(member):
        return inspect.unwrap(member)
    for holder in ("fget", "func", "__func__", "py_func"):  # the last is Numba's
        if inspect.getattr_static(member, holder, None) is not None:
            member = getattr(member, holder)
    return inspect.unwrap(member) if callable(member) else member


def methods(cls: type) -> dict[str, types.FunctionType]:
    """The functions in a class's own body, properties and the like included."""
    made = ("__pyd", "__annotate")  # by pydantic, and by Python from 3.14
    own = {k: m for k, m in vars(cls).items() if callable(m) or hasattr(type(m), "__get__")}
    found = {k: _function_in(member) for k, member in own.items() if not k.startswith(made)}
    return {name: function for name, function in found.items() if inspect.isfunction(function)}


def cached_properties(owner: object) -> Iterator[str]:
    """The names of those that a user gave it, and that can be worked out now."""
    for base in own_bases(type(owner)):
        for name, member in vars(base).items():
            if isinstance(member, functools.cached_property):
                with contextlib.suppress(Exception):  # it may need state that only a trial sets
                    getattr(owner, name)
                    yield name


def nested(code: types.CodeType) -> Iterator[types.CodeType]:
    """The code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested(constant)


def instructions(*codes: types.CodeType) -> list[dis.Instruction]:
    found = (i for code in codes for i in dis.get_instructions(code))
    return [i for i in found if i.opname not in ("PUSH_NULL", "PRECALL", "EXTENDED_ARG")]


def names(function: types.FunctionType) -> set[str]:
    """The attributes and globals that it mentions, and its texts, which `getattr` may take."""
    codes = list(nested(function.__code__))
    return {n for code in codes for n in (*code.co_names, *code.co_consts) if isinstance(n, str)}


def attributes(
    function: types.FunctionType, read: bool = False
) -> Iterator[tuple[str, int | None]]:
    """Each attribute of `self` that a method assigns to, or also reads, with the line."""
    code, steps = function.__code__, instructions(function.__code__)
    self = code.co_varnames[0] if code.co_argcount else None
    for i, step in enumerate(steps):
        augmented = step.opname == "LOAD_ATTR" and steps[i - 1].opname == "COPY"
        if step.opname == "STORE_ATTR" or augmented or (read and step.opname == "LOAD_ATTR"):
            owner = steps[i - 1 - augmented]
            variable = (
                owner.argval[-1]
                if isinstance(owner.argval, tuple) and owner.argval
                else owner.argval
            )
            if ("LOAD_FAST" in owner.opname or owner.opname == "LOAD_DEREF") and variable == self:
                yield step.argval, step.positions and step.positions.lineno


def uses(function: types.FunctionType) -> Iterator[Use]:
    """What it reads from its module and its closure, followed through modules and classes."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    free = {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}
    scopes = {"LOAD_GLOBAL": function.__globals__, "LOAD_DEREF": free}
    steps = instructions(*nested(function.__code__))
    for i, step in enumerate(steps):
        scope = scopes.get(step.opname)
        if not scope or step.argval not in scope:
            continue
        name, value = step.argval, scope[step.argval]
        while steps[(i := i + 1)].opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(
            value, types.ModuleType | type | types.SimpleNamespace
        ):
            name, value = f"{name}.{steps[i].argval}", getattr(value, steps[i].argval, None)
        bare = steps[i].opname == "CALL" and steps[i].arg == 0
        yield Use(name, value, step.positions and step.positions.lineno, bare)


def functions(cls: type, only: Collection[str] | None = None) -> list[types.FunctionType]:
    """The methods that a user wrote for a class, and the user's functions that they reach."""
    own = (method for base in own_bases(cls) for method in methods(base).items())
    found = [function for name, function in own if only is None or name in only]
    for function in found:  # which grows
        for use in uses(function):
            helper = _function_in(use.value)
            if (
                inspect.isfunction(helper)
                and helper not in found
                and not is_built_in(helper)
                and not helper.__code__.co_filename.startswith(LIBRARIES)
            ):
                found.append(helper)
    return found


def mentioned(classes: Iterable[type], start: Iterable[str]) -> set[str]:
    """The names in these classes' methods of the names `start`, and in all that those may call."""
    classes, found, seen = set(classes), set(start), set[str]()
    bases = {base for cls in classes for base in cls.__mro__} - set(BaseModel.__mro__)
    bodies = [methods(base) for base in bases]
    while new := found - seen:
        seen |= new
        code = [body[name] for body in bodies for name in new & body.keys()]
        code += [function for cls in classes for function in functions(cls, new)]
        found.update(*map(names, code))
    return found


@functools.lru_cache(maxsize=256)
def imports(cls: type) -> set[str]:
    """The packages that a class's code imports as it runs."""
    steps = instructions(*(code for f in functions(cls) for code in nested(f.__code__)))
    return {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"}
