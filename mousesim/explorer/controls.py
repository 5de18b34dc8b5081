"""What a component's declarations say about a control for each of its parameters."""

import math
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic.fields import FieldInfo

from mousesim.scenario.distributions import Distribution
from mousesim.scenario.document import Keys
from mousesim.scenario.fields import Range, annotations_in, model_in
from mousesim.scenario.free import Mark
from mousesim.scenario.recipe import Recipe, plain

_REACH = 4  # a slider without a limit goes this many times as far as the value


def _rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


@dataclass
class Control:
    """`value` may be a distribution, and `keys` lead to it from its component."""

    keys: Keys
    field: FieldInfo
    value: Any
    mark: Mark | None

    @property
    def options(self) -> list[Any]:
        """Those of a parameter that takes one of a few values."""
        kind = self.field.annotation
        return list(typing.get_args(kind)) if typing.get_origin(kind) is typing.Literal else []

    @property
    def whole(self) -> bool:
        return float not in annotations_in(self.field.annotation)

    @property
    def number(self) -> float | None:
        """Its value, or that of a typical mouse; None if it is no number."""
        typical = self.value
        if isinstance(law := self.value, Distribution):
            typical = law.arguments[0] if self._has_centre else law.quantile(0.5)
        return typical if type(typical) in (int, float) and not self.options else None

    @property
    def _has_centre(self) -> bool:
        return isinstance(self.value, Distribution) and self.value.kind in ("normal", "lognormal")

    @property
    def is_free(self) -> bool:
        return bool(self.mark and self.mark.bounds)

    @property
    def remark(self) -> str:
        if not isinstance(law := self.value, Distribution):
            return "It changes by session." if self.mark and self.mark.by_session else ""
        if self._has_centre:
            return f"Mice vary about it ({law.kind}, {law.arguments[1]:g})."
        return f"Mice vary ({law.kind}, {list(law.arguments)}) until it is moved."

    def span(self) -> tuple[float, float, float]:
        """A slider's ends and its step. Other values can be typed."""
        value, allowed = self.number or 0, Range.of(self.field)
        size = _REACH * (abs(value) or 0.5)
        low, high = (
            max(allowed.low, -size),
            allowed.high if allowed.high <= 1 else min(allowed.high, size),
        )
        if self.mark and self.mark.bounds:
            low, high = self.mark.bounds[:2]
        elif isinstance(self.value, Distribution) and self.value.within:
            low, high = self.value.within
        elif math.isfinite(allowed.high) and allowed.low == 0 < value < allowed.high / 30:
            high = _rounded(10 * value)
        low, high = min(low, value), max(high, value)
        step = 10.0 ** math.floor(math.log10((high - low) / 100)) if high > low else 1.0
        step = max(round(step), 1) if self.whole else step
        low += step * (allowed.low_open and low <= allowed.low)
        high -= step * (allowed.high_open and high >= allowed.high)
        return _rounded(low, 6), _rounded(high, 6), step

    def written(self, value: Any) -> Any:
        """What a scenario says for this value. Mice that varied keep their spread."""
        if self.number is not None:
            value = round(value) if self.whole else _rounded(value, 10)
        if self._has_centre:
            law = plain(self.value)
            value = law | {self.value.kind: [value, self.value.arguments[1]]}
        return Mark(self.mark.bounds, self.mark.drift).written(value) if self.mark else value

    def freed(self, free: bool) -> Any:
        """What a scenario says for a fit to seek it along the slider, or to leave it."""
        low, high, _ = self.span()
        return {"value": plain(self.value), "free": [low, high]} if free else plain(self.value)


def controls(recipe: Recipe) -> list[Control]:
    def within(model: Any, values: dict[str, Any], keys: Keys) -> Iterator[Control]:
        for name, field in model.declared("parameter").items():
            here, value = (*keys, name), values.get(name)
            if field.annotation is model_in(field) and hasattr(field.annotation, "declared"):
                yield from within(field.annotation, value or {}, here)
            elif (name in written or keys) and (allowed := Range.of(field)).low < allowed.high:
                yield Control(here, field, value, recipe.marks.get(here))

    written = recipe.written()
    found = within(recipe.cls, recipe.values, ())
    return [one for one in found if one.keys != ("part_of",) and one.field.annotation is not Any]
