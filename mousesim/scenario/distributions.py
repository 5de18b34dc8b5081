"""Parameters that are drawn afresh for each mouse."""

import math
from dataclasses import dataclass
from typing import Any

from pydantic.fields import FieldInfo
from scipy.special import ndtr, ndtri

from mousesim.scenario.fields import Range, annotations_in

ARGUMENTS = {
    "uniform": ("low", "high"),
    "normal": ("mean", "sd"),
    "lognormal": ("median", "sigma"),
    "choice": (),
}


def is_distribution(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)) in ARGUMENTS


@dataclass(frozen=True)
class Distribution:
    """A distribution, truncated to its parameter's range."""

    kind: str
    arguments: tuple[Any, ...]
    allowed: Range
    whole: bool

    @classmethod
    def parse(cls, written: dict[str, Any], field: FieldInfo) -> "Distribution":
        """From `{kind: arguments}`. Raises `ValueError` if nothing could be drawn."""
        ((kind, arguments),) = written.items()
        names, types = ARGUMENTS[kind], list(annotations_in(field.annotation))
        if isinstance(arguments, dict) and names and set(arguments) == set(names):
            arguments = [arguments[name] for name in names]
        if (
            not isinstance(arguments, list)
            or not arguments
            or len(names) not in (0, len(arguments))
        ):
            raise ValueError(f"{kind} takes [{', '.join(names) or 'a, list, of, values'}]")
        made = cls(kind, tuple(arguments), Range.of(field), int in types and float not in types)
        if kind == "choice":
            return made
        if not (int in types or float in types) or any(t is list for t in types):
            raise ValueError(f"{kind} needs a numeric parameter; use choice")
        if not all(type(x) in (int, float) and math.isfinite(x) for x in arguments):
            raise ValueError(f"{kind} takes two finite numbers, not {arguments}")
        if kind == "uniform" and arguments[0] > arguments[1]:
            raise ValueError(f"uniform takes [low, high], not {arguments}")
        if kind != "uniform" and arguments[1] < 0:
            raise ValueError(f"{names[1]} must be at least 0, not {arguments[1]}")
        if kind == "lognormal" and arguments[0] <= 0:
            raise ValueError(f"median must be above 0, not {arguments[0]}")
        made.quantile(0.5)
        return made

    def written(self) -> dict[str, Any]:
        return {self.kind: list(self.arguments)}

    def limits(self) -> tuple[float, float]:
        """The least and the greatest value that could be drawn."""
        low, high, low_open, high_open = self.allowed
        low = math.nextafter(low, math.inf) if low_open else low
        high = math.nextafter(high, -math.inf) if high_open else high
        if self.kind == "uniform":
            low, high = max(low, self.arguments[0]), min(high, self.arguments[1])
        if self.whole:
            low = math.ceil(low) if math.isfinite(low) else low
            high = math.floor(high) if math.isfinite(high) else high
        return low, high

    def quantile(self, u: float) -> Any:
        """The value that a share `u` of the mice fall below."""
        if self.kind == "choice":
            return self.arguments[int(u * len(self.arguments))]
        low, high = self.limits()
        margin = 0.5 if self.whole else 0  # so that rounding gives the end values their full share
        value = self._between(low - margin, high + margin, u) if low <= high else None
        if value is None:
            raise ValueError(f"{self.written()} lies outside the allowed values, {self.allowed}")
        return min(max(round(value) if self.whole else float(value), low), high)

    def _between(self, low: float, high: float, u: float) -> float | None:
        centre, spread = self.arguments
        if self.kind == "uniform":
            return low + u * (high - low)
        if spread == 0:
            return centre if low <= centre <= high else None
        if self.kind == "lognormal":
            centre, low, high = (math.log(x) if x > 0 else -math.inf for x in (centre, low, high))
        below, within = ndtr((low - centre) / spread), ndtr((high - centre) / spread)
        if within - below < 1e-9:
            return None
        value = centre + spread * ndtri(min(max(below + u * (within - below), 1e-300), 1 - 1e-16))
        return math.exp(min(value, 700)) if self.kind == "lognormal" else float(value)
