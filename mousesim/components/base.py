"""What every component shares: declared parameters, declared state and the hooks of a trial."""

import functools
import weakref
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic.fields import FieldInfo

Role = Literal["parameter", "state", "scratch", "link"]
Rng = np.random.Generator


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
def _with_roles(cls: type[BaseModel], roles: tuple[Role, ...]) -> dict[str, FieldInfo]:
    return {name: field for name, field in cls.model_fields.items() if role(field) in roles}


class Declared(BaseModel):
    """An object whose attributes are all declared, so that both engines can hold it."""

    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, allow_inf_nan=False)

    __iter__: ClassVar[None] = None  # type: ignore[assignment]  # or mesa.batch_run sweeps it

    @classmethod
    def declared(cls, *roles: Role) -> dict[str, FieldInfo]:
        """The fields that have one of these roles."""
        return _with_roles(cls, roles)

    @field_validator("*", mode="wrap")
    @classmethod
    def _refuse_truth_as_number(cls, value: Any, validate: Any) -> Any:
        result = validate(value)
        if isinstance(value, bool) and not isinstance(result, bool):
            raise ValueError("expected a number, not true or false")
        return result


class Outcome(Declared):
    """What a mouse knows when a trial ends. It holds neither the block nor the stimulus."""

    choice: int = State(0, "-1 left, +1 right, 0 none")
    rewarded: bool = State(False, "Whether the trial ended in success")
    reward: float = State(0.0, "Total reward of the trial")
    n_ticks: int = State(0, "Length of the trial (ticks)")


class Component(Declared):
    """Base of the six slots of a mouse, of tasks and of block schedules."""

    defined: ClassVar[list[weakref.ref[type["Component"]]]] = []

    tick: float = Scratch(0.01, "Length of a tick (s), copied from the task")

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        Component.defined.append(weakref.ref(cls, Component.defined.remove))

    @model_validator(mode="before")
    @classmethod
    def _refuse_state(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name in cls.model_fields and role(cls.model_fields[name]) != "parameter":
                raise ValueError(f"{cls.__name__}.{name} is state, not a parameter")
        return values

    def parameters(self) -> dict[str, Any]:
        """The current value of each parameter."""
        return {name: getattr(self, name) for name in self.declared("parameter")}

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


def with_rows(array: np.ndarray | None, rows: int, *row: int, dtype: Any = np.float32) -> Any:
    """`array` if it has at least `rows` rows, and otherwise a new one. For use in `reserve`."""
    if array is not None and len(array) >= rows:
        return array
    return aligned_zeros((rows, *row), dtype)


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, where vector loads are fastest."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
