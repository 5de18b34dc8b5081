"""What a scenario holds, once its files are merged and checked."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from mousesim.components import SLOTS
from mousesim.components.base import Component
from mousesim.components.mechanism import Mechanism
from mousesim.components.schedule import BlockSchedule
from mousesim.components.task import Task
from mousesim.scenario.document import Keys, Table, dump, locate, sources
from mousesim.scenario.fields import Problem, Problems
from mousesim.scenario.plugins import Plugin
from mousesim.scenario.recipe import Recipe, plain
from mousesim.scenario.selection import Intervention, Names, Recording, Section
from mousesim.support.errors import InputError, suggest

MAX_MICE = 1_000_000
MAX_MECHANISMS = 32
BASES: dict[str, type[Component]] = {
    **SLOTS,
    "mechanism": Mechanism,
    "task": Task,
    "blocks": BlockSchedule,
}


def _recipe(slot: str) -> PlainValidator:
    def parse(written: Any, info: ValidationInfo) -> Recipe:
        assert info.context is not None
        return Recipe.parse(written, BASES[slot], info.context["classes"])

    return PlainValidator(parse, json_schema_input_type=Annotated[Any, Field(title=f"@{slot}")])


def _distinct(items: list[Any]) -> list[Any]:
    for name, count in Counter(item.name for item in items).items():
        if count > 1:
            raise ValueError(f"the name {name!r} is used {count} times")
    return items


Name = Annotated[str, Field(min_length=1, max_length=200)]
Key = Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,60}$")]


class Phase(Section):
    """Sessions under one block schedule."""

    name: Name
    sessions: int | None = Field(None, ge=1, le=100_000, description="Number of sessions")
    trials: int | None = Field(None, ge=1, le=100_000_000, description="Trials in each session")
    blocks: Annotated[Recipe, _recipe("blocks")]


Protocol = Annotated[list[Phase], Field(min_length=1), AfterValidator(_distinct)]


class Parts(Section):
    """One component for each slot, and any number of mechanisms."""

    sensor: Annotated[Recipe, _recipe("sensor")]
    attention: Annotated[Recipe, _recipe("attention")]
    plant: Annotated[Recipe, _recipe("plant")]
    belief: Annotated[Recipe, _recipe("belief")]
    policy: Annotated[Recipe, _recipe("policy")]
    learning_rule: Annotated[Recipe, _recipe("learning_rule")]
    mechanisms: dict[str, Annotated[Recipe, _recipe("mechanism")]] = Field(
        {}, max_length=MAX_MECHANISMS
    )

    @model_validator(mode="after")
    def _held(self) -> Self:
        slots = [getattr(self, slot).cls for slot in SLOTS]
        for name, recipe in self.mechanisms.items():
            if not Mechanism.belongs(owner := recipe.values["part_of"], slots):
                raise Problems([(("mechanisms", name, "part_of"), f"no slot holds a {owner}")])
        return self


class Group(Section):
    """Mice that share their components. What a group leaves out comes from the scenario."""

    name: Name
    size: int = Field(1, ge=1, le=MAX_MICE, description="Number of mice")
    mouse: Parts
    task: Annotated[Recipe, _recipe("task")]
    protocol: Protocol
    start_from: Path | None = Field(None, description="A saved mouse, or a run with save_mice")

    def recipes(self) -> Iterator[tuple[Keys, Recipe]]:
        """Every component, with its keys in the group."""
        yield from ((("mouse", slot), getattr(self.mouse, slot)) for slot in SLOTS)
        yield from ((("mouse", "mechanisms", k), r) for k, r in self.mouse.mechanisms.items())
        yield ("task",), self.task
        yield from ((("protocol", p.name, "blocks"), p.blocks) for p in self.protocol)

    def with_recipes(self, recipes: Mapping[Keys, Recipe]) -> "Group":
        """With these in place of some of its own, by the keys that `recipes` gives."""
        own = dict(self.recipes()) | dict(recipes)
        parts: dict[str, Any] = {slot: own["mouse", slot] for slot in SLOTS}
        parts["mechanisms"] = {k: own["mouse", "mechanisms", k] for k in self.mouse.mechanisms}
        phases = [
            p.model_copy(update={"blocks": own["protocol", p.name, "blocks"]})
            for p in self.protocol
        ]
        mouse = self.mouse.model_copy(update=parts)
        return self.model_copy(update={"mouse": mouse, "task": own["task",], "protocol": phases})


class Comparison(Section):
    """A measurement by which the report tries to tell two groups apart."""

    statistic: str | None = Field(None, description="In mice.parquet; the task's first by default")
    groups: list[str] = Field(min_length=2, max_length=2)
    phases: Names | None = Field(None, max_length=1, description="By default, the test phase")


class Fitting(Section):
    """How `mousesim fit` trains a twin, and what it fits the twin to."""

    shared_training: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Train one mouse, for this many times the sessions, and start all from it",
    )
    time_weight: float = Field(
        1.0, ge=0, le=1, description="What response times count for in the search, beside choices"
    )
    time_bins: Literal[3, 6, 12] = Field(3, description="To an octave of time, in the search")
    seed: int = Field(0, ge=0, description="Of that training and of the learned likelihood")


class Scenario(Section):
    """An experiment: who runs, on what, and what is recorded. `load_scenario` makes one."""

    format: Annotated[Literal[1, 2], AfterValidator(lambda _: 2)] = Field(
        2, description="Version of the scenario format"
    )
    name: Name = Field("scenario", description="By default, the file's name")
    description: str = ""
    seed: int = Field(0, ge=0, description="Root of every random stream")
    sample: int = Field(5, ge=0, description="Mice a group that the report records in detail")
    task: Annotated[Recipe, _recipe("task")]
    protocol: Protocol | None = Field(None, description="The phases, in order")
    mouse: Parts
    cohort: Annotated[list[Group], Field(min_length=1), AfterValidator(_distinct)]
    record: dict[Key, Recording] = Field({})
    interventions: dict[Key, Intervention] = Field({})
    compare: dict[Name, Comparison] = Field({})
    fit: Fitting = Fitting()
    save_mice: bool = Field(False, description="Whether each mouse is saved when it finishes")

    _document: Table = PrivateAttr()  # as merged, before groups inherit
    _expanded: Table = PrivateAttr()
    _plugins: list[Plugin] = PrivateAttr()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        problems: list[Problem] = []
        if self.size > MAX_MICE:
            problems.append((("cohort",), f"a run may have at most {MAX_MICE:,} mice"))
        if len({getattr(group.task.cls, "columns", ()) for group in self.cohort}) > 1:
            problems.append((("cohort",), "the groups' tasks must have the same columns"))
        groups = [group.name for group in self.cohort]
        phases = [phase.name for group in self.cohort for phase in group.protocol]
        for section in ("record", "interventions", "compare"):
            for name, entry in getattr(self, section).items():
                for key, known in [("groups", groups), ("phases", phases)]:
                    problems += [
                        ((section, name, key), f"there is no {given!r}; {suggest(given, known)}")
                        for given in getattr(entry, key) or ()
                        if given not in known
                    ]
        if problems:
            raise Problems(problems)
        return self

    @property
    def size(self) -> int:
        """The number of mice."""
        return sum(group.size for group in self.cohort)

    @property
    def plugins(self) -> list[Plugin]:
        return self._plugins

    def files(self) -> list[Path]:
        """The YAML files that its values come from."""
        paths = {folder / Path(source).name for source, folder in set(sources(self._document))}
        return sorted(filter(os.path.isfile, paths))

    def reseeded(self, seed: int) -> Self:
        """With another seed, on which no check depends."""
        made = self.model_copy(update={"seed": seed})
        made._document = Table(self._document | {"seed": seed}, self._document.places)
        return made

    def group(self, name: str) -> Group:
        for group in self.cohort:
            if group.name == name:
                return group
        raise InputError(
            f"there is no group {name!r}; {suggest(name, (g.name for g in self.cohort))}"
        )

    def recording(self, name: str) -> str:
        """`name`, checked to be a recording's."""
        if name not in self.record:
            raise InputError(f"there is no recording {name!r}; {suggest(name, self.record)}")
        return name

    def members(self) -> Iterator[tuple[Group, int]]:
        """Each mouse's group and its number there."""
        return ((group, n) for group in self.cohort for n in range(1, group.size + 1))

    def error(self, problems: list[Problem]) -> InputError:
        """An error that says where in the scenario each problem lies."""
        return report(problems, self._expanded, self.name)

    def resolved(self, plugins: list[str] | None = None) -> dict[str, Any]:
        """Everything as plain data, defaults included, that loads as this scenario again."""
        data: dict[str, Any] = plain(self)
        data["cohort"] = [_difference(group, data, ("name", "size")) for group in data["cohort"]]
        if plugins is None:
            plugins = [str(plugin.path or plugin.name) for plugin in self.plugins]
        first = {key: data.pop(key) for key in ("format", "name", "description")}
        return first | {"plugins": plugins} | data

    def to_yaml(self, plugins: list[str] | None = None) -> str:
        return dump(self.resolved(plugins))

    def __repr__(self) -> str:
        return f"<Scenario {self.name!r}: {self.size} mice, seed {self.seed}>"


def _difference(own: dict[str, Any], shared: Any, always: tuple[str, ...] = ()) -> dict[str, Any]:
    """What, laid on `shared`, gives `own`."""
    changed: dict[str, Any] = (
        {} if always or "type" in own else {k: None for k in shared if k not in own}
    )
    for key, value in own.items():
        other = shared.get(key)
        if key in always or repr(value) != repr(other):
            holds = "type" not in own and isinstance(value, dict) and isinstance(other, dict)
            alike = holds and other.get("type") == value.get("type")
            changed[key] = _difference(value, other) if alike else value
        if key == "mechanisms" and [k for k in other | value if k in value] != [*value]:
            changed[key] = (
                dict.fromkeys(k for k in other if k not in value) | value
            )  # for the order
    return changed


def report(problems: list[Problem], document: Table, source: str) -> InputError:
    """One line for each problem: file, line, path and message."""
    lines: dict[Any, str] = {}
    for keys, message in problems:
        place = locate(document, keys) or source
        path = ".".join(map(str, keys))
        # Groups inherit the shared values, and with them the same mistakes.
        lines.setdefault(
            (place, keys[-1:], message), f"{place}: {path + ': ' if path else ''}{message}"
        )
    return InputError("\n".join(list(lines.values())[:20]))
