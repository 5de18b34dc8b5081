"""Draws the parameters that differ between a group's mice, for many mice at a time."""

import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import annotated_types
import numpy as np

from mousesim.components import inspection
from mousesim.components.base import Component, parameters_of
from mousesim.components.numbers import number_types
from mousesim.engine.seeding import seeded
from mousesim.scenario import Group, Scenario
from mousesim.scenario.distributions import Distribution
from mousesim.scenario.document import Keys, leaves
from mousesim.scenario.fields import Problems
from mousesim.scenario.migration import former_keys
from mousesim.scenario.recipe import Recipe
from mousesim.simulation.assembly import group_error, mouse_name
from mousesim.simulation.checkpoint import starting_mouse
from mousesim.support.chance import first_uniforms, stream

_NEIGHBOURS, _AT_ONCE = 32, 2048  # mice that are drawn along with one, and for a table
_BOUNDS = annotated_types.Ge, annotated_types.Gt, annotated_types.Le, annotated_types.Lt


@dataclass(frozen=True)
class _Laws:
    """A group's distributions, as a key that is equal only for the very same ones."""

    identities: tuple[tuple[Keys, int], ...]
    laws: dict[Keys, Distribution] = field(compare=False)

    @classmethod
    def of(cls, group: Group, wanted: Callable[[Keys], bool] = bool) -> "_Laws":
        laws = {keys + at: law for keys, r in group.recipes() for at, law in r.distributions()}
        laws = {keys: law for keys, law in laws.items() if wanted(keys)}
        return cls(tuple((keys, id(law)) for keys, law in laws.items()), laws)


@functools.lru_cache(maxsize=4)
def _values(seed: int, group: str, own: _Laws, numbers: range) -> dict[Keys, list[Any]]:
    """Each parameter has a stream for each mouse, and a mouse has one for all its traits."""
    names = [("draw", *former_keys(keys)) for keys in own.laws]
    if not names:
        return {}
    uniforms = first_uniforms([(seed, group, n, *name) for name in names for n in numbers])
    count = max(len(law.traits) for law in own.laws.values())
    traits = [stream(seed, group, n, "traits").standard_normal(count) for n in numbers if count]
    table = np.array(traits)
    rows = zip(own.laws.items(), uniforms.reshape(len(names), -1), strict=True)
    return {keys: law.draw(u, table) for (keys, law), u in rows}


def drawn_for(scenario: Scenario, group: Group, number: int) -> dict[Keys, Any]:
    """One mouse's value of each parameter that has a distribution: inherited, or drawn."""
    first = number - (number - 1) % _NEIGHBOURS
    numbers = range(first, min(first + _NEIGHBOURS, max(group.size, number) + 1))
    values = _values(scenario.seed, group.name, _Laws.of(group), numbers)
    saved = starting_mouse(group, number)
    inherited = {keys: saved.parameter(keys) for keys in values} if saved else {}
    drawn = {keys: own[number - first] for keys, own in values.items()}
    return drawn | {keys: value for keys, value in inherited.items() if value is not None}


def make(
    scenario: Scenario, group: Group, number: int, recipes: dict[Keys, Recipe]
) -> Iterator[tuple[Keys, Component]]:
    """One mouse's components, of these recipes of its group."""
    drawn = drawn_for(scenario, group, number)
    for keys, recipe in recipes.items():
        try:
            with seeded([recipe.cls], scenario.seed, group.name, number, "make", *keys):
                made = recipe.make(lambda at, law: drawn[keys + at])  # noqa: B023
        except Problems as found:
            who = f"as drawn for {mouse_name(group.name, number)}"
            problems = [((*keys, *at), f"{text}, {who}") for at, text in found.problems]
            raise group_error(scenario, group, problems) from None
        yield keys, made


def _validators(cls: Any) -> set[str]:
    own = cls.__pydantic_decorators__
    return {*own.field_validators, *own.model_validators, *own.validators, *own.root_validators}


def _takes_any_draw(recipe: Recipe) -> bool:
    """Whether its class asks nothing of the drawn numbers but their ranges, which draws keep to."""
    cls = recipe.cls
    hooks = {name for base in inspection.own_bases(cls) for name in vars(base)}
    if _validators(cls) != _validators(Component) or hooks & {"__init__", "model_post_init"}:
        return False
    return all(
        law.kind != "choice"
        and at[0] in number_types(cls)
        and all(isinstance(rule, _BOUNDS) for rule in cls.model_fields[str(at[0])].metadata)
        for at, law in recipe.distributions()
    )


def drawn_in(
    scenario: Scenario, group: Group, names: Collection[str] | None = None
) -> dict[Keys, list[Any]]:
    """All its mice's values, or at least those of the parameters with these `names`.

    Components that may refuse or change a value are made, to find out.
    """
    made = {
        keys: recipe
        for keys, recipe in group.recipes()
        if any(recipe.distributions()) and (group.start_from or not _takes_any_draw(recipe))
    }
    tried = {keys + at for keys, recipe in made.items() for at, _ in recipe.distributions()}
    laws = _Laws.of(group, lambda keys: names is None or keys[-1] in names or keys in tried)
    numbers, columns = range(1, group.size + 1), {keys: list[Any]() for keys in laws.laws}
    for block in (numbers[i : i + _AT_ONCE] for i in range(0, group.size, _AT_ONCE)):
        for keys, values in _values(scenario.seed, group.name, laws, block).items():
            columns[keys] += values
        for number in block if made else ():
            for keys, part in make(scenario, group, number, made):
                own = dict(leaves(parameters_of(part, True)))
                for at, _ in made[keys].distributions():
                    columns[keys + at][number - 1] = own[at]
    return columns
