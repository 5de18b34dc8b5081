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

_REACH = 4  # a slider without a limit goes this many times as far as the value or the default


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
        """What mice get if it is not the one value, and where a fit seeks it."""
        texts, law, mark = [], self.value, self.mark or Mark()
        if self._has_centre:
            texts.append(f"95% of mice get {law.quantile(0.025):.3g} to {law.quantile(0.975):.3g}.")
        elif isinstance(law, Distribution):
            texts.append(f"Mice vary ({law.kind}, {list(law.arguments)}) until it is moved.")
        if mark.by_session:
            texts.append("It changes by session.")
        if mark.bounds:
            texts.append(f"A fit seeks it from {mark.bounds.low:g} to {mark.bounds.high:g}.")
        return " ".join(texts)

    def span(self) -> tuple[float, float, float]:
        """A slider's ends and its step. A free parameter's ends are its bounds."""
        value, allowed = self.number or 0, Range.of(self.field)
        default = self.field.default if type(self.field.default) in (int, float) else 0
        size = _REACH * (max(abs(value), abs(default)) or 0.5)
        low, high = (
            max(allowed.low, -size),
            allowed.high if allowed.high <= 1 else min(allowed.high, size),
        )
        if self.mark and self.mark.bounds:
            low, high = self.mark.bounds[:2]
        elif isinstance(self.value, Distribution) and self.value.within:
            low, high = self.value.limits()
        elif math.isfinite(allowed.high) and allowed.low == 0 < value < allowed.high / 30:
            high = _rounded(10 * value)
        if not self.is_free:
            low, high = min(low, value), max(high, value)
        step = 10.0 ** math.floor(math.log10((high - low) / 100)) if high > low else 1.0
        step = max(round(step), 1) if self.whole else step
        if not self.is_free:
            low = min(low + step * (allowed.low_open and low <= allowed.low), value)
            high = max(high - step * (allowed.high_open and high >= allowed.high), value)
        return _rounded(low, 6), _rounded(high, 6), step

    def written(self, value: float, bounds: tuple[float, float] | None = None) -> Any:
        """What a scenario says for this number. With `bounds`, a fit seeks it between them."""
        exact = round(value) if self.whole else _rounded(value, 10)
        written = plain(self.value) if value == self.number else self._moved(exact)
        if not bounds:
            return written
        drift = {"drift": self.mark.drift} if self.mark and self.mark.drift else {}
        return {"value": written, "free": list(bounds), **drift}

    def _moved(self, centre: float) -> Any:
        """The mice's whole distribution moves with its centre, and so do its ends.

        At or beyond a limit of the parameter, they cannot vary about it, and all get the value.
        """
        law, allowed = self.value, Range.of(self.field)
        if not self._has_centre or not allowed.low < centre < allowed.high:
            return centre
        before, spread = law.arguments
        if law.kind == "normal":
            ends = [end + centre - before for end in law.within]
        elif centre > 0:
            ends = [end * centre / before for end in law.within]
        else:
            return centre
        within = {"within": [_rounded(end, 6) for end in ends]} if ends else {}
        return plain(law) | {law.kind: [centre, spread]} | within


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
