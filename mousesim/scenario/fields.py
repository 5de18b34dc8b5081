"""Reads a parameter's declaration: its range, and what is wrong with a value for it."""

import math
import typing
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from mousesim.components.base import fields_of
from mousesim.scenario.document import Keys
from mousesim.support.errors import suggest

Problem = tuple[Keys, str]


class Problems(ValueError):
    """Mistakes found inside one value, each with its keys from there."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("; ".join(message for _, message in problems))
        self.problems = problems


class Range(NamedTuple):
    """The values that a numeric parameter allows."""

    low: float = -math.inf
    high: float = math.inf
    low_open: bool = False
    high_open: bool = False

    @classmethod
    def of(cls, field: FieldInfo) -> "Range":
        found = cls()
        for rule in field.metadata:
            for name, side in [("ge", "low"), ("gt", "low"), ("le", "high"), ("lt", "high")]:
                if (limit := getattr(rule, name, None)) is not None:
                    found = found._replace(**{side: limit, f"{side}_open": name[1] == "t"})
        return found

    def __str__(self) -> str:
        low = f"{'above' if self.low_open else 'at least'} {self.low:,.10g}"
        high = f"{'below' if self.high_open else 'at most'} {self.high:,.10g}"
        parts = [low] * math.isfinite(self.low) + [high] * math.isfinite(self.high)
        if len(parts) == 2 and not (self.low_open or self.high_open):
            return f"from {self.low:,.10g} to {self.high:,.10g}"
        return " and ".join(parts)


def annotations_in(annotation: Any) -> Iterator[Any]:
    """An annotation, and those inside it, as `float` is inside `list[float] | None`."""
    yield annotation
    for argument in typing.get_args(annotation):
        yield from annotations_in(argument)


def model_in(field: FieldInfo) -> type[BaseModel] | None:
    """The model that a field holds, alone or in a container."""
    classes = (a for a in annotations_in(field.annotation) if type(a) is type(BaseModel))
    return next(classes, None)


def _follow(model: Any, keys: Keys) -> tuple[Any, FieldInfo | None]:
    """The innermost model on the way along `keys`, and the last field passed."""
    field = None
    for key in keys:
        if key in model.model_fields:
            field = model.model_fields[key]
            model = model_in(field) or model
    return model, field


def describe(error: ValidationError, model: type[BaseModel]) -> list[Problem]:
    """pydantic's findings in the user's terms."""
    problems = []
    for item in error.errors():
        keys, kind, given = item["loc"], item["type"], item["input"]
        cause = item.get("ctx", {}).get("error")
        if isinstance(cause, Problems):
            problems += [((*keys, *inner), message) for inner, message in cause.problems]
            continue
        field = _follow(model, keys)[1]
        if kind == "extra_forbidden":
            message = unknown_key(keys[-1], _follow(model, keys[:-1])[0])
        elif kind == "missing":
            message = "is required"
        elif field and kind.startswith(("greater_than", "less_than", "finite_number")):
            allowed = f"must be a finite number {Range.of(field)}".strip()
            message = f"{allowed if kind == 'finite_number' else f'must be {Range.of(field)}'}"
            message = item["msg"] if message == "must be " else f"{message}, not {given}"
        elif cause is not None:
            message = str(cause)
        elif kind in ("model_type", "dict_type"):
            message = f"expected a mapping of keys, not {given!r:.60}"
        else:
            message = f"{item['msg'].replace('Input should', 'must')}, not {given!r:.60}"
        problems.append((keys, message))
    return problems


def unknown_key(key: Any, model: type[BaseModel]) -> str:
    known = fields_of(model, "parameter")
    if key in model.model_fields:
        return f"is state of {model.__name__}, not a parameter"
    return f"{model.__name__} has no {key!r}; {suggest(key, known)}"
