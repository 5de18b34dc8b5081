"""Finds the mistakes in a user's class that Python lets pass, and says where an error arose."""

import difflib
import functools
import inspect
import random
import re
import sys
import traceback
import types
from collections import ChainMap
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from mousesim.components import inspection, logit_use
from mousesim.components.base import Component, Declared, is_built_in, is_undeclared, undeclared
from mousesim.support.errors import InputError, UndeclaredError

_NOT_THE_USERS = Path(__file__).parent.parent, Path(pydantic.__file__).parent
_MOMENTS = {"start", "begin", "before", "new", "end", "finish", "after"}


def describe_exception(error: BaseException, culprit: Any = None) -> str:
    """Which component raised what, and on which of the user's lines."""
    if isinstance(error, UndeclaredError):
        return str(error)
    line = ""
    for frame, number in traceback.walk_tb(error.__traceback__):
        if isinstance(frame.f_locals.get("self"), Component):
            culprit, file = frame.f_locals["self"], Path(frame.f_code.co_filename)
            if not any(map(file.is_relative_to, _NOT_THE_USERS)):
                line = f" at {file.name}, line {number}"
    who = "the trial loop" if culprit is None else type(culprit).__name__
    return f"{who} raised {type(error).__name__}{line}: {error}"


@functools.lru_cache(maxsize=256)
def check_classes(classes: frozenset[type[Component]]) -> None:
    """Raise `InputError` for the first mistake in the classes of one mouse."""
    own = sorted((cls for cls in classes if not is_built_in(cls)), key=lambda cls: cls.__name__)
    bases = {base for cls in own for base in inspection.own_bases(cls)}
    kin = {relative for base in bases for relative in _with_subclasses(base)}
    code = {function for cls in kin for function in inspection.functions(cls)}
    # A method that names only itself, as in a call of `super()`, is not thereby called.
    used = {name for f in code for name in inspection.names(f) - {f.__name__}}
    for cls in own:
        hooks = hooks_of(cls)
        for base in inspection.own_bases(cls):
            _require_hooks_spelt(base, hooks, used)
        _require_parameters_spelt(cls, used)
        called = used | {*hooks, "__init__", "model_post_init"}
        _require_declared(cls, sorted(called))
        _require_all_run(cls, hooks)
        _require_own_generators(cls, called)
        for function, line in logit_use.lost_changes(cls):
            raise InputError(
                f"{cls.__name__}.on_logits makes new logits ({_place(function, line)}), which the "
                "policy would not see. Change them in place, as in `logits[:] = ...`"
            )


def _with_subclasses(cls: Any) -> Iterator[type]:
    yield cls
    for subclass in cls.__subclasses__():
        yield from _with_subclasses(subclass)


def _called(cls: type) -> dict[str, types.FunctionType]:
    """The methods and class methods in a class's own body."""
    found = {k: m.__func__ if isinstance(m, classmethod) else m for k, m in vars(cls).items()}
    return {name: function for name, function in found.items() if inspect.isfunction(function)}


def hooks_of(cls: type) -> dict[str, types.FunctionType]:
    """The public methods that `cls` has from built-in classes."""
    ours = filter(is_built_in, cls.__mro__)
    found = {name: f for base in ours for name, f in _called(base).items()}
    return {name: f for name, f in found.items() if not name.startswith(("_", "model_"))}


def _place(function: types.FunctionType, line: int | None = None) -> str:
    code = function.__code__
    return f"{Path(code.co_filename).name}, line {line or code.co_firstlineno}"


def _likeness(one: str, other: str) -> float:
    """From 0 to 1, which is for names that differ in case, underscores or the letters' order."""
    one, other = (name.replace("_", "").lower() for name in (one, other))
    ratio = difflib.SequenceMatcher(None, one, other).ratio()
    return 1.0 if sorted(one) == sorted(other) and ratio > 0.7 else ratio


def _arguments(function: types.FunctionType) -> list[str]:
    return list(inspect.signature(function).parameters)[1:]


def _is_meant_for(name: str, method: types.FunctionType, hook: types.FunctionType) -> bool:
    """The less its arguments show, the closer the name must be: `reset(self)` is not `rest`."""
    own, needed = _arguments(method), _arguments(hook)
    if own == needed and own:
        least = 0.7 if "rng" in own else 0.8
    elif own and len(hook.__name__) > 4 and (len(own) == len(needed) or set(own) < set(needed)):
        least = 0.85
    else:
        least = 0.94 if own == needed else 1.0
    return _likeness(name, hook.__name__) >= least


def _moment(name: str, method: types.FunctionType) -> str | None:
    """For a name such as `on_trial_end` or `end_session`, the hook that comes at that moment."""
    words = set(re.findall("[A-Z]?[a-z]+", name))
    words = {word.lower() for word in words} - {"on"}
    if len(words) != 2 or not words & _MOMENTS or "rng" not in _arguments(method):
        return None
    if "trial" in words:
        return "end_trial" if words & {"end", "finish", "after"} else "start_trial"
    return "start_session" if "session" in words else None


def _require_hooks_spelt(base: type, hooks: dict[str, Any], used: Collection[str]) -> None:
    for name, method in _called(base).items():
        if name in hooks or name in used or name[0] == "_":
            continue
        likely = [h for h in hooks if h not in vars(base) and _is_meant_for(name, method, hooks[h])]
        closest = max(likely, key=functools.partial(_likeness, name), default=None)
        if meant := _moment(name, method) or closest:
            raise InputError(
                f"{base.__name__}.{name} ({_place(method)}) is not a hook, and nothing calls it; "
                f"did you mean {meant!r}? If it is a helper, give it a name less like a hook's"
            )


def _require_parameters_spelt(cls: type[Component], used: Collection[str]) -> None:
    for base in inspection.own_bases(cls):
        if not issubclass(base, Component):
            continue
        parents = [parent for parent in base.__bases__ if issubclass(parent, Component)]
        inherited = {name for parent in parents for name in parent.model_fields}
        others = {name for parent in parents for name in parent.declared("parameter")}
        for name in sorted(base.declared("parameter").keys() - inherited - set(used)):
            meant = max(sorted(others), key=functools.partial(_likeness, name), default="")
            if _likeness(name, meant) >= 0.8:
                raise InputError(
                    f"{base.__name__}.{name} is a new parameter, and nothing reads it; "
                    f"did you mean {meant!r}?"
                )


def _require_declared(cls: type[Component], called: Collection[str]) -> None:
    for name in called:
        method = inspect.getattr_static(cls, name, None)
        if not inspect.isfunction(method) or method.__module__.startswith("pydantic"):
            continue
        for attribute, line in inspection.attributes(method):
            if is_undeclared(cls, attribute):
                raise undeclared(cls, attribute, method.__code__.co_filename, line)


def _calls_super(cls: type, hook: str) -> bool:
    return {"super", hook} <= inspection.names(inspection.methods(cls)[hook])


def _require_all_run(cls: type[Component], hooks: Collection[str]) -> None:
    """Where two bases override a hook, the first must pass the call on, or the class choose."""
    family = [base for base in cls.__mro__ if issubclass(base, Declared)]
    for hook in hooks:
        owners = [base for base in family if hook in inspection.methods(base)]
        last = next((base for base in owners if not _calls_super(base, hook)), owners[-1])
        # To override a parent is a choice, and so is what a built-in class makes of its bases.
        choosers = [last, *(b for b in family if is_built_in(b) and issubclass(b, last))]
        for other in owners[owners.index(last) + 1 :]:
            if not any(issubclass(base, other) for base in choosers):
                raise InputError(
                    f"{cls.__name__}: {last.__name__}.{hook} does not call super(), so "
                    f"{other.__name__}.{hook} would never run. Have the first call super(), "
                    f"list the bases the other way round, or define {hook} in {cls.__name__}"
                )


def is_generator(value: Any) -> bool:
    kinds = np.random.Generator, np.random.RandomState, random.Random
    torch = sys.modules.get("torch")
    return isinstance(value, kinds) or bool(torch and isinstance(value, torch.Generator))


def _unseedable(use: inspection.Use) -> str | None:
    if is_generator(use.value):
        return "a generator that all mice share"
    if use.value is random.SystemRandom or (use.value is random.Random and use.called_bare):
        return "a generator without a seed"
    jitted = getattr(use.value, "py_func", None)
    inside = inspection.uses(jitted) if inspect.isfunction(jitted) else ()
    if any(is_generator(getattr(inner.value, "__self__", None)) for inner in inside):
        return "which draws from Numba's own generator"
    return None


def _require_own_generators(cls: type[Component], called: Collection[str]) -> None:
    """The global generators are seeded for each mouse and trial, but these are out of reach."""
    advice = "so a run would not repeat. Draw from the hook's argument `rng`"
    for function in inspection.functions(cls, called):
        for use in inspection.uses(function):
            if problem := _unseedable(use):
                place = _place(function, use.line)
                raise InputError(f"{cls.__name__} uses {use.name} ({place}), {problem}, {advice}")
    fields: dict[str, Any] = cls.model_fields | cls.__private_attributes__
    defaults = {name: field.default for name, field in fields.items()}
    for name, value in ChainMap(defaults, *map(dict, map(vars, inspection.own_bases(cls)))).items():
        if is_generator(value):
            raise InputError(f"{cls.__name__}.{name} is one generator for all mice, {advice}")
