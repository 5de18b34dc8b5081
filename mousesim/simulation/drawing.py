"""Draws the parameters that differ between a group's mice, for many mice at a time."""

import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mousesim.components.base import Component, parameters_of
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
    first = max(number - (number - 2) % _NEIGHBOURS, 1)  # the first mouse is often the only one
    last = min(first + _NEIGHBOURS - 1, max(group.size, number)) if first > 1 else 1
    numbers = range(first, last + 1)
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
        if recipe.can_be_copied and not group.start_from:
            yield keys, recipe.copied({at[0]: drawn[keys + at] for at, _ in recipe.distributions()})
            continue
        try:
            with seeded([recipe.cls], scenario.seed, group.name, number, "make", *keys):
                made = recipe.make(lambda at, law: drawn[keys + at])  # noqa: B023
        except Problems as found:
            who = f"as drawn for {mouse_name(group.name, number)}"
            problems = [((*keys, *at), f"{text}, {who}") for at, text in found.problems]
            raise group_error(scenario, group, problems) from None
        yield keys, made


def drawn_in(
    scenario: Scenario, group: Group, names: Collection[str] | None = None
) -> dict[Keys, list[Any]]:
    """All its mice's values, or at least those of the parameters with these `names`.

    Components that may refuse or change a value are made, to find out.
    """
    made = {
        keys: recipe
        for keys, recipe in group.recipes()
        if any(recipe.distributions()) and (group.start_from or not recipe.takes_any_draw)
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
