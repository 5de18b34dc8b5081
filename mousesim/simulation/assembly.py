"""The steps of making a mouse: drawing, linking and checking its components."""

import contextlib
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mousesim.components import SLOTS, inspection
from mousesim.components.base import Component, Declared, is_a
from mousesim.components.faults import describe_exception
from mousesim.components.mechanism import Mechanism
from mousesim.components.policy import LogitPolicy
from mousesim.components.schedule import BlockSchedule
from mousesim.components.task import ROLES
from mousesim.engine.loop import Rig
from mousesim.engine.recorder import template
from mousesim.scenario import Group, Scenario
from mousesim.scenario.document import Keys
from mousesim.support.errors import InputError, suggest

MAX_TICKS = 1_000_000
_KEYS = "mouse", "group", "phase", "session", "trial", "intervention"


def mouse_name(group: str, number: int) -> str:
    return f"{group}-{number:03d}"


def group_error(
    scenario: Scenario, group: Group, problems: Iterable[tuple[Keys, str]]
) -> InputError:
    """An error for problems whose keys start at a group and name phases by name."""
    index = [other.name for other in scenario.cohort].index(group.name)
    phases: list[Any] = [phase.name for phase in group.protocol]
    located = [
        ((keys[0], phases.index(keys[1]), *keys[2:]) if keys[0] == "protocol" else keys, text)
        for keys, text in problems
    ]
    return scenario.error([(("cohort", index, *keys), text) for keys, text in located])


def link(component: Component, parts: Mapping[str, Component], tick: float) -> None:
    """Give a component the tick, and the `parts` of the mouse that it declares links to."""
    component.tick = tick
    for name, field in component.declared("link").items():
        owner = f"{type(component).__name__}.{name}"
        if name not in parts:
            raise InputError(f"{owner}: a link is named after a slot; {suggest(name, parts)}")
        if isinstance(field.annotation, type) and not is_a(type(parts[name]), field.annotation):
            raise InputError(
                f"{owner}: needs a {field.annotation.__name__}, not {type(parts[name]).__name__}; "
                "change one of the two"
            )
        setattr(component, name, parts[name])


@functools.lru_cache(maxsize=256)
def _reaches_mechanisms(policy: type) -> bool:
    for base in policy.__mro__:
        if act := inspection.methods(base).get("act"):
            names = inspection.names(act)
            if not {"super", "act"} <= names or "mechanisms" in names:
                helpers = inspection.functions(policy, names)
                return any({"mechanisms", "act"} & inspection.names(f) for f in (act, *helpers))
    return False


def check_fit(parts: Mapping[str, Any], schedules: Iterable[BlockSchedule]) -> None:
    """Raise `InputError` if components that are set up cannot work together."""
    task, policy, name = parts["task"], type(parts["policy"]), type(parts["task"]).__name__
    for key, part in parts.items():
        if not (isinstance(part, Mechanism) and part.has("on_logits")):
            continue
        if not issubclass(policy, LogitPolicy) or not _reaches_mechanisms(policy):
            raise InputError(
                f"the mechanism {key!r} changes logits, which {policy.__name__}.act does not offer "
                f"it. Derive the policy from SoftmaxPolicy and call super().act, or set {key}=null"
            )
    kind: type = type(task)
    for schedule in (schedule for schedule in schedules if not schedule.suits(kind)):
        raise InputError(
            f"{type(schedule).__name__} calls the task's {schedule.calls}, which {name} lacks; "
            "leave out the phase's 'blocks', or name a schedule for this task"
        )
    if isinstance(task.columns, str):
        raise InputError(f'{name}.columns is a tuple of names, as in ("{task.columns}",)')
    for slot in task.default_mouse.keys() - SLOTS.keys():
        raise InputError(f"{name}.default_mouse: there is no slot {slot!r}; {suggest(slot, SLOTS)}")
    known = [key for key in task.declared("state", "parameter") if template(task, key) is not None]
    for column in task.columns:
        if column in _KEYS:
            raise InputError(f"{name}.columns: every table has a {column!r}; choose another name")
        if column not in known:
            problem = f"is not declared; {suggest(column, known)}"
            if column in type(task).model_fields:
                problem = "must be state that holds a number, a text or an array; use NaN for none"
            raise InputError(f"{name}.columns: {column!r} {problem}")
    for column, role in task.roles.items():
        if role not in ROLES:
            raise InputError(f"{name}.roles: there is no role {role!r}; {suggest(role, ROLES)}")
        if role != "condition" and [*task.roles.values()].count(role) > 1:
            raise InputError(f"{name}.roles: only one column can be the {role}")
        if column not in task.columns and "roles" in vars(type(task)):
            hint = suggest(column, task.columns)
            raise InputError(f"{name}.roles: {column!r} is not among the columns; {hint}")


def call(method: Any, *arguments: Any) -> Any:
    """Call a component's Python-side method, turning its failure into a plain message."""
    try:
        return method(*arguments)
    except InputError:
        raise
    except Exception as error:
        raise InputError(describe_exception(error, method.__self__)) from error


def max_ticks(task: Any) -> int:
    ticks = int(call(task.max_ticks))
    if not 1 <= ticks <= MAX_TICKS:
        raise InputError(
            f"{type(task).__name__}: a trial may have 1 to {MAX_TICKS:,} ticks, not {ticks:,}"
        )
    return ticks


def most_ticks(task: Any, varying: Iterable[tuple[Declared, str, Iterable[Any]]]) -> int:
    """`max_ticks`, with each of these variables at that of its values which allows the most."""
    most = max_ticks(task)
    with contextlib.ExitStack() as undo:
        for owner, name, values in varying:
            undo.callback(setattr, owner, name, best := getattr(owner, name))
            for value in values:
                setattr(owner, name, value)
                with contextlib.suppress(InputError):  # a trial with that value will say so
                    if (ticks := max_ticks(task)) > most:
                        most, best = ticks, value
            setattr(owner, name, best)
    return most


def watched(parts: Iterable[Component]) -> list[tuple[Declared, str, int]]:
    """The numbers in the state that must never be NaN: those that do not start as NaN."""
    return [
        (part, name, 1)
        for part in parts
        for name, field in part.declared("state").items()
        if field.annotation is float
        and field.default == field.default
        and isinstance(getattr(part, name), float | int | np.floating)
    ]


def variables(parts: Mapping[str, Component]) -> list[str]:
    """Everything that can be recorded."""
    return list(Rig.declared("state")) + [
        f"{slot}.{name}"
        for slot, part in parts.items()
        for name in part.declared("state", "parameter")
        if template(part, name) is not None
    ]
