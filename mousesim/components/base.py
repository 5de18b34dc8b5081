"""What every component shares: declared parameters, declared state and the hooks of a trial."""

import functools
import inspect
import math
import sys
import threading
import weakref
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic.fields import FieldInfo

from mousesim.components.numbers import as_declared, number_types
from mousesim.support.errors import UndeclaredError, suggest

Role = Literal["parameter", "state", "scratch", "link"]
Rng = np.random.Generator

GLOBAL_GENERATORS = threading.RLock()
"""Held by whoever has seeded NumPy's, torch's or `random`'s generator, which all threads share."""


def _declare(role: Role, default: Any, description: str | None, fixed: bool = False) -> Any:
    extra: Any = {"role": role, "fixed": fixed}
    return Field(
        default, description=description, exclude=True, repr=False, json_schema_extra=extra
    )


def State(default: Any = None, description: str | None = None, fixed: bool = False) -> Any:
    """Declare a variable that changes as the mouse runs. It can be recorded, and is saved.

    An array whose size depends on a parameter takes no default here; `setup` creates it.
    `fixed` compiles in an integer's value or the length of an array's last axis, which makes
    short loops over it faster, and recompiles if it differs.
    """
    return _declare("state", default, description, fixed)


def Scratch(default: Any = None, description: str | None = None, fixed: bool = False) -> Any:
    """Declare working memory that means nothing between trials, and so is never saved."""
    return _declare("scratch", default, description, fixed)


def Link(default: Any = None) -> Any:
    """Declare a reference to the mouse's component in the slot with this field's name.

    `default` serves a component that is in no mouse.
    """
    return _declare("link", default, None)


def role(field: FieldInfo) -> Role:
    """How a field was declared."""
    extra: Any = field.json_schema_extra
    return extra.get("role", "parameter") if isinstance(extra, dict) else "parameter"


def is_fixed(field: FieldInfo) -> bool:
    extra: Any = field.json_schema_extra
    return isinstance(extra, dict) and bool(extra.get("fixed"))


@functools.lru_cache(maxsize=1024)
def fields_of(cls: type[BaseModel], *roles: Role) -> dict[str, FieldInfo]:
    """The fields that have one of these roles, of a component or of a model inside one."""
    return {name: field for name, field in cls.model_fields.items() if role(field) in roles}


def parameters_of(model: BaseModel, nested: bool = False) -> dict[str, Any]:
    """The value of each parameter. With `nested`, one that is a model becomes a dict too."""
    values = {name: getattr(model, name) for name in fields_of(type(model), "parameter")}
    inner = (name for name, value in values.items() if nested and isinstance(value, BaseModel))
    return values | {name: parameters_of(values[name], True) for name in inner}


def is_built_in(cls: Any) -> bool:
    """Whether a class or a function is mousesim's own."""
    return str(cls.__module__).startswith("mousesim.")


def declarer(cls: type, name: str) -> type | None:
    """The class whose declaration of a field, or whose new default for it, holds in `cls`."""
    mixins = (base for base in cls.__mro__ if name in vars(base))  # pydantic's classes keep none
    annotated = (base for base in cls.__mro__ if name in inspect.get_annotations(base))
    return next(mixins, None) or next(annotated, None)


def is_undeclared(cls: type[BaseModel], name: str) -> bool:
    return name not in cls.model_fields and not name.startswith("_") and not hasattr(cls, name)


def undeclared(cls: type[BaseModel], name: str, file: str, line: int | None) -> UndeclaredError:
    """The error for an assignment to `name` on this line."""
    hint = suggest(name, cls.model_fields)
    return UndeclaredError(
        f"{cls.__name__}.{name} is assigned at {Path(file).name}, line {line}, but not declared. "
        f"Declare it in the class, as in `{name}: float = State(0.0)` or "
        f"`{name}: np.ndarray = State()`" + (f"; or {hint}" if hint.endswith("?") else "")
    )


class Declared(BaseModel):
    """An object whose attributes are all declared, so that both engines can hold it."""

    model_config = ConfigDict(
        extra="forbid", arbitrary_types_allowed=True, allow_inf_nan=False, defer_build=True
    )

    __iter__: ClassVar[None] = None  # type: ignore[assignment]  # or mesa.batch_run sweeps it

    @classmethod
    def declared(cls, *roles: Role) -> dict[str, FieldInfo]:
        """The fields that have one of these roles."""
        return fields_of(cls, *roles)

    @field_validator("*", mode="wrap")
    @classmethod
    def _refuse_truth_as_number(cls, value: Any, validate: Any) -> Any:
        result = validate(value)
        if isinstance(value, bool) and not isinstance(result, bool):
            raise ValueError("expected a number, not true or false")
        return result

    @model_validator(mode="after")
    def _convert_defaults(self) -> Self:
        numbers = number_types(type(self))
        for values in (self.__dict__, self.__pydantic_private__ or {}):
            for name in values.keys() & numbers.keys():
                if type(values[name]) is not numbers[name][0]:
                    values[name] = as_declared(values[name], numbers[name][0])
        return self

    def _setattr_handler(self, name: str, value: Any) -> Any:
        """pydantic asks this once for each name, where `__setattr__` would run on every tick."""
        store = super()._setattr_handler(name, value)  # type: ignore[misc]
        number, _ = number_types(type(self)).get(name, (None, False))
        if number is None or store is None:
            return store
        return lambda owner, name, value: store(
            owner, name, value if type(value) is number else as_declared(value, number)
        )


def private(owner: Declared) -> dict[str, Any]:
    """The attributes that start with an underscore, which pydantic allows without a declaration."""
    undeclared = {
        name: value
        for name, value in vars(owner).items()
        if name.startswith("_") and not isinstance(value, Declared)
    }
    return undeclared | (owner.__pydantic_private__ or {})


class Outcome(Declared):
    """What a mouse knows when a trial ends. It holds nothing of the stimulus or its schedule."""

    choice: int = State(0, "-1 left, +1 right, 0 none")
    rewarded: bool = State(False, "Whether the trial ended in success")
    reward: float = State(0.0, "Total reward of the trial")
    n_ticks: int = State(0, "Length of the trial (ticks)")
    reached: int = State(0, "Where the choice led, in a task with a second step; otherwise 0")
    forced: bool = State(False, "Whether only one option was open, as in a real forced trial")


class Component(Declared):
    """Base of the six slots of a mouse, of mechanisms, of tasks and of their schedules."""

    defined: ClassVar[list[weakref.ref[type["Component"]]]] = []

    __written_at__: ClassVar[tuple[str, str]] = (
        "",
        "",
    )  # its file and name, however often that is run

    tick: float = Scratch(0.01, "Length of a tick (s), copied from the task")

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        Component.defined.append(weakref.ref(cls, Component.defined.remove))
        file = getattr(sys.modules.get(cls.__module__), "__file__", None)
        cls.__written_at__ = str(Path(file).resolve()) if file else cls.__module__, cls.__qualname__
        for name in {name for base in cls.__bases__ for name in _fields(base)}:
            if field := _inherited(cls, name):
                setattr(cls, name, field)  # pydantic reads the fields next

    def _setattr_handler(self, name: str, value: Any) -> Any:
        if is_undeclared(cls := type(self), name):
            caller = sys._getframe(2)
            raise undeclared(cls, name, caller.f_code.co_filename, caller.f_lineno)
        return super()._setattr_handler(name, value)

    @model_validator(mode="before")
    @classmethod
    def _refuse_state(cls, values: Any) -> Any:
        others = fields_of(cls, "state", "scratch", "link")
        for name in values if isinstance(values, dict) else ():
            if name in others:
                raise ValueError(f"{cls.__name__}.{name} is state, not a parameter")
        return values

    def parameters(self) -> dict[str, Any]:
        """The current value of each parameter."""
        return parameters_of(self)

    def setup(self, rng: Rng) -> None:
        """Create the initial state. Runs once, in Python, so it may use any library."""

    def reserve(self, max_ticks: int) -> None:
        """Size any scratch arrays for trials of up to `max_ticks`. Runs in Python, often."""

    def start_session(self, rng: Rng) -> None:
        """Called before a session's first trial."""

    def start_trial(self, rng: Rng) -> None:
        """Called before a trial's first tick."""

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        """Called after a trial's last tick."""


def _fields(cls: type) -> dict[str, FieldInfo]:
    return cls.model_fields if issubclass(cls, BaseModel) else {}


def _inherited(cls: type, name: str) -> FieldInfo | None:
    """The declaration that a class in the making needs, where pydantic would give it another.

    pydantic makes a parameter of state that is given a new default, and takes a field from the
    first base that has it, even if a later one declares it anew.
    """
    first = next(base for base in cls.__bases__ if name in _fields(base))
    if name in vars(cls):
        default, field = vars(cls)[name], _fields(first)[name]
        is_value = not isinstance(default, FieldInfo | property) and not callable(default)
        if is_value and role(field) != "parameter":
            return _declare(role(field), default, field.description, is_fixed(field))
    elif len(cls.__bases__) > 1:
        owner = declarer(cls, name)
        if owner and owner not in (cls, declarer(first, name)):
            return _fields(owner).get(name)
    return None


def is_a(cls: type, base: type) -> bool:
    """`issubclass`, for which a class is the same class when its file has been run again."""
    origins = (vars(own).get("__written_at__") for own in cls.__mro__)
    return issubclass(cls, base) or vars(base).get("__written_at__", "") in origins


def with_rows(array: np.ndarray | None, rows: int, *row: int, dtype: Any = np.float32) -> Any:
    """`array` if it has at least `rows` rows, and otherwise a new one. For use in `reserve`."""
    if array is not None and len(array) >= rows:
        return array
    return aligned_zeros((rows, *row), dtype)


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, where vector loads are fastest."""
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.__array_interface__["data"][0] % 64
    return memory[start : start + size].view(dtype).reshape(shape)
