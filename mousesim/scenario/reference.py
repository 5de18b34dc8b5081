"""The reference for components, written from their declarations."""

import inspect
import json
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from mousesim.components.base import Component
from mousesim.scenario.fields import Range, model_in
from mousesim.scenario.model import BASES
from mousesim.scenario.plugins import classes_with, usable
from mousesim.scenario.recipe import plain
from mousesim.support.errors import InputError, suggest


def describe_components(name: str | None = None, plugins: Iterable[str | Path] = ()) -> str:
    """As Markdown: every class by slot, or the parameters and state of the one called `name`."""
    classes = classes_with(plugins)
    if name in BASES or name is None:
        rows = [
            (slot, f"`{option}`", _docstring(classes[option]).partition("\n")[0])
            for slot, base in BASES.items()
            for option in usable(classes, base)
            if name in (None, slot)
        ]
        return _table(("Slot", "Class", "What it does"), rows)
    if name not in classes:
        raise InputError(f"there is no component {name!r}; {suggest(name, classes)}")
    return _page(classes[name])


def _docstring(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or f"A kind of {cls.__mro__[1].__name__}.")


def _page(cls: type[Component]) -> str:
    state = [(f"`{name}`", f.description or "") for name, f in cls.declared("state").items()]
    parts = [
        f"## {cls.__name__}",
        _docstring(cls),
        _table(("Parameter", "Default", "Allowed", "Meaning"), list(_parameters(cls, ""))),
        _table(("State", "Meaning"), state),
    ]
    return "\n\n".join(filter(None, parts))


def _parameters(cls: Any, prefix: str) -> Iterator[tuple[str, ...]]:
    for name, field in cls.declared("parameter").items():
        if field.annotation is model_in(field) and hasattr(field.annotation, "declared"):
            yield from _parameters(field.annotation, f"{prefix}{name}.")
            continue
        value = None if field.is_required() else field.get_default(call_default_factory=True)
        default = "required" if field.is_required() else json.dumps(plain(value))
        yield f"`{prefix}{name}`", default, _allowed(field), field.description or ""


def _allowed(field: FieldInfo) -> str:
    if typing.get_origin(field.annotation) is typing.Literal:
        return ", ".join(map(str, typing.get_args(field.annotation)))
    return str(Range.of(field))


def _table(header: tuple[str, ...], rows: list[Any]) -> str:
    cells = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in cells)
