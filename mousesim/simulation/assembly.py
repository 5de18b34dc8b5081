"""Makes one mouse's components from its group's recipes, and connects them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mousesim.components.base import Component, Declared
from mousesim.components.faults import describe_exception
from mousesim.engine.loop import Rig
from mousesim.engine.recorder import template
from mousesim.engine.seeding import seeded
from mousesim.engine.streams import stream
from mousesim.scenario import Group, Scenario
from mousesim.scenario.document import Keys
from mousesim.scenario.fields import Problems
from mousesim.scenario.recipe import Recipe
from mousesim.simulation.start_from import ancestor
from mousesim.support.errors import InputError, suggest

MAX_TICKS = 1_000_000


def mouse_name(group: str, number: int) -> str:
    return f"{group}-{number:03d}"


def draw_value(scenario: Scenario, group: Group, number: int, keys: Keys, law: Any) -> Any:
    """One mouse's value of a parameter: its ancestor's, or one from the parameter's stream."""
    if (saved := ancestor(group, number)) and (value := saved.parameter(keys)) is not None:
        return value
    return law.quantile(stream(scenario.seed, group.name, number, "draw", *keys).random())


def draw(scenario: Scenario, group: Group, number: int, keys: Keys, recipe: Recipe) -> Component:
    """One mouse's component, with its parameters drawn."""
    try:
        with seeded([recipe.cls], scenario.seed, group.name, number, "make", *keys):
            return recipe.make(lambda at, law: draw_value(scenario, group, number, keys + at, law))
    except Problems as found:
        who = f"as drawn for {mouse_name(group.name, number)}"
        raise group_error(
            scenario, group, [((*keys, *at), f"{text}, {who}") for at, text in found.problems]
        ) from None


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
        if isinstance(field.annotation, type) and not isinstance(parts[name], field.annotation):
            raise InputError(
                f"{owner}: needs a {field.annotation.__name__}, not {type(parts[name]).__name__}; "
                "change one of the two"
            )
        setattr(component, name, parts[name])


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
