"""A component as a scenario gives it: a class, and values of which some may be distributions."""

import copy
import functools
import inspect
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import annotated_types
from pydantic import BaseModel, ValidationError

from mousesim.components import inspection
from mousesim.components.base import Component, is_built_in, parameters_of, role
from mousesim.components.faults import describe_exception
from mousesim.components.numbers import number_types
from mousesim.scenario import migration
from mousesim.scenario.distributions import ARGUMENTS, EXTRAS, Distribution, is_distribution
from mousesim.scenario.document import Keys, leaves, locate
from mousesim.scenario.fields import (
    Problem,
    Problems,
    annotations_in,
    describe,
    model_in,
    unknown_key,
)
from mousesim.scenario.free import MARKS, Mark, is_marked
from mousesim.scenario.plugins import usable
from mousesim.support.errors import suggest
from mousesim.support.files import nearby

Pick = Callable[[Keys, Distribution], Any]

_BOUNDS = annotated_types.Ge, annotated_types.Gt, annotated_types.Le, annotated_types.Lt
_MAX_PARSED = 1000
_parsed: dict[tuple[type, str], "Recipe"] = {}


@dataclass(frozen=True)
class Recipe:
    """How to make one component for each mouse. `values` has every parameter."""

    cls: type[Component]
    values: dict[str, Any]
    marks: dict[Keys, Mark]

    @classmethod
    def parse(cls, written: Any, base: type[Component], classes: dict[str, Any]) -> "Recipe":
        """From a mapping with a `type`. Raises `Problems`."""
        if not isinstance(written, dict) or "type" not in written:
            options = ", ".join(usable(classes, base))
            raise Problems([((), f"needs a type, as in {{type: ...}}; the choices are {options}")])
        component = _find_class(written["type"], base, classes)
        if not _is_self_contained(component):
            return cls._parse(component, written)
        if len(_parsed) >= _MAX_PARSED:
            _parsed.clear()
        key = component, repr(written)
        return _parsed.get(key) or _parsed.setdefault(key, cls._parse(component, written))

    @classmethod
    def _parse(cls, component: type[Component], written: dict[str, Any]) -> "Recipe":
        problems: list[Problem] = []
        marks: dict[Keys, Mark] = {}
        given = _read(component, written, (), problems, marks)
        if problems:
            raise Problems(problems)
        recipe = cls(component, given, marks)
        typical = recipe.make(lambda keys, distribution: distribution.quantile(0.5))
        for keys, distribution in recipe.distributions():
            for option in distribution.arguments if distribution.kind == "choice" else ():
                recipe.make(lambda k, d, at=keys, x=option: x if k == at else d.quantile(0.5))  # type: ignore[misc]
        recipe = cls(component, _complete(typical, given), marks)
        for keys, mark in marks.items():
            for value in mark.by_session:
                recipe.typical({keys: value}).make(lambda keys, distribution: None)
        return recipe

    def make(self, pick: Pick) -> Component:
        """A new component, with `pick` choosing from each distribution. Raises `Problems`."""
        values = _fill(self.values, (), pick)
        try:
            return self.cls(**values)
        except ValidationError as error:
            raise Problems(describe(error, self.cls)) from None
        except Exception as error:
            raise Problems([((), describe_exception(error))]) from error

    @functools.cached_property
    def takes_any_draw(self) -> bool:
        """Whether the class asks nothing of drawn numbers but their ranges, which draws keep to."""
        own = {name for base in inspection.own_bases(self.cls) for name in vars(base)}
        if _validators(self.cls) != _validators(Component) or own & {"__init__", "model_post_init"}:
            return False
        return all(
            law.kind != "choice"
            and at[0] in number_types(self.cls)
            and all(isinstance(r, _BOUNDS) for r in self.cls.model_fields[str(at[0])].metadata)
            for at, law in self.distributions()
        )

    @functools.cached_property
    def can_be_copied(self) -> bool:
        return _is_self_contained(self.cls) and self.takes_any_draw

    @functools.cached_property
    def _pattern(self) -> tuple[Component, dict[str, Any]]:
        made = self.make(lambda keys, law: law.quantile(0.5))
        return made, {
            k: v for k, v in vars(made).items() if copy.copy(v) is not v or type(v) is tuple
        }

    def copied(self, drawn: Mapping[Any, Any]) -> Component:
        """What `make` gives with these draws, several times as fast, if it `can_be_copied`."""
        pattern, mutable = self._pattern
        made = copy.copy(pattern)
        vars(made).update(copy.deepcopy(mutable) if mutable else (), **drawn)
        return made

    def distributions(self) -> Iterator[tuple[Keys, Distribution]]:
        return iter(self._distributions)

    @functools.cached_property
    def _distributions(self) -> list[tuple[Keys, Distribution]]:
        return [(keys, v) for keys, v in leaves(self.values) if isinstance(v, Distribution)]

    def written(self) -> dict[str, Any]:
        """The recipe as it would be typed."""
        moved = {move.old for _, move in migration.moves(self.cls)}
        values = plain({k: v for k, v in self.values.items() if k not in moved})
        for keys, mark in self.marks.items():
            holder = _holder(values, keys)
            holder[keys[-1]] = plain(mark.written(holder[keys[-1]]))
        return {"type": self.cls.__name__, **values}

    def with_value(self, keys: Keys, value: Any) -> "Recipe":
        values = _fill(self.values, (), lambda keys, law: law, lambda path: path)
        _holder(values, keys)[keys[-1]] = value
        return Recipe(self.cls, values, self.marks)

    def typical(self, chosen: Mapping[Keys, Any]) -> "Recipe":
        """With the `chosen` values, and the medians of distributions. A tuple is by session."""
        values = _fill(self.values, (), lambda keys, law: law.quantile(0.5), lambda path: path)
        by_session = {keys: mark.by_session for keys, mark in self.marks.items()}
        for keys, value in chosen.items():
            by_session[keys] = value if isinstance(value, tuple) else ()
            value = value[0] if by_session[keys] else value
            _holder(values, keys)[keys[-1]] = value
        return Recipe(self.cls, values, {k: Mark(by_session=x) for k, x in by_session.items() if x})


@functools.lru_cache(maxsize=256)
def _is_self_contained(cls: type[Component]) -> bool:
    """Whether the same text always makes the same recipe: no user's code, file or object."""
    fields = cls.declared("parameter").values()
    held = [annotation for field in fields for annotation in annotations_in(field.annotation)]
    return is_built_in(cls) and Path not in held and Any not in held


def _validators(cls: Any) -> set[str]:
    own = cls.__pydantic_decorators__
    return {*own.field_validators, *own.model_validators, *own.validators, *own.root_validators}


def _holder(values: Any, keys: Keys) -> Any:
    return functools.reduce(operator.getitem, keys[:-1], values)


def plain(value: Any) -> Any:
    """`value` in the types that YAML has. Any other object leaves only a note of its type."""
    if isinstance(value, Distribution | Recipe):
        return plain(value.written())
    if isinstance(value, BaseModel):
        return plain(parameters_of(value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    value = getattr(value, "_value_", value)  # an Enum's
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return f"<a {type(value).__name__} given in Python>"


def _find_class(name: Any, base: type[Component], classes: dict[str, Any]) -> type[Component]:
    found: Any = name if isinstance(name, type) else classes.get(str(name))
    if found is None:
        problem = f"unknown {base.__name__} {name!r}; {suggest(name, usable(classes, base))}"
        problem += "" if "did you mean" in problem else ", or a class from a file under 'plugins'"
    elif not issubclass(found, base):
        problem = f"{found.__name__} is not a {base.__name__}"
    elif inspect.isabstract(found):
        problem = f"{found.__name__} lacks {', '.join(sorted(found.__abstractmethods__))}"
    elif not (problem := migration.obstacle(found) or ""):
        return found
    raise Problems([(("type",), problem)])


def _read(
    model: Any,
    written: Any,
    keys: Keys,
    problems: list[Problem],
    marks: dict[Keys, Mark],
    default: Any = None,
) -> dict[str, Any]:
    """The values in a mapping. A nested one changes only the entries of `default` that it names."""
    values = parameters_of(default) if isinstance(default, BaseModel) else {}
    for name, value in written.items():
        field = model.model_fields.get(name)
        if name == "type" and not keys:
            continue
        if field and role(field) == "state" and plain(field.default) == value:
            continue  # format 1 may list state that a subclass gives a new default
        if field is None or role(field) != "parameter":
            problems.append(((*keys, name), unknown_key(name, model)))
            continue
        alone = (
            isinstance(value, dict)
            and [*value] == ["value"]
            and {float, int} & {*annotations_in(field.annotation)}
        )
        if (alone or is_marked(value)) and not model_in(field):
            try:
                mark = marks[*keys, name] = Mark.parse(value, field)
            except ValueError as error:
                problems.append(((*keys, name), str(error)))
                continue
            stand_in = (
                mark.bounds.value(0.5) if mark.bounds else [*mark.by_session, mark.retired][0]
            )
            usual = values.get(name, stand_in if field.is_required() else field.default)
            value = value.get("value", usual)
        if is_distribution(value):
            try:
                values[name] = Distribution.parse(value, field)
            except ValueError as error:
                problems.append(((*keys, name), str(error)))
        elif isinstance(value, dict) and field.annotation is model_in(field):
            usual = values.get(name) or field.get_default(
                call_default_factory=True, validated_data={}
            )
            values[name] = _read(field.annotation, value, (*keys, name), problems, marks, usual)
        elif isinstance(value, dict) and value and field.annotation in (float, int):
            first = next((key for key in value if key not in ARGUMENTS), next(iter(value)))
            hint = suggest(first, [*ARGUMENTS, *EXTRAS, *MARKS])
            problem = f"expected a number or one distribution; {hint}"
            problems.append(((*keys, name), problem))
        elif isinstance(value, str | Path) and Path in annotations_in(field.annotation):
            place = locate(written, [name])
            values[name] = (place.folder if place else Path.cwd()) / Path(value).expanduser()
        else:
            values[name] = value
    return values


def _fill(value: Any, keys: Keys, pick: Pick, find: Callable[[Path], Path] = nearby) -> Any:
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, dict):
        return {name: _fill(item, (*keys, name), pick, find) for name, item in value.items()}
    if isinstance(value, Distribution):
        return pick(keys, value)
    if isinstance(value, Path):
        return find(value)
    return copy.deepcopy(value)  # no two mice share a list or an array


def _complete(model: BaseModel, given: Any) -> dict[str, Any]:
    """The validated value of every parameter, or its distribution."""
    values = parameters_of(model)
    for name, value in values.items():
        written = given.get(name) if isinstance(given, dict) else None
        if isinstance(written, Distribution):
            values[name] = written
        elif isinstance(value, BaseModel):
            values[name] = _complete(value, written)
    return values
