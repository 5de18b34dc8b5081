"""Parameters that are drawn afresh for each mouse."""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic.fields import FieldInfo

from mousesim.scenario.fields import Range, annotations_in
from mousesim.support.lazy import special

ARGUMENTS = {
    "uniform": ("low", "high"),
    "normal": ("mean", "sd"),
    "lognormal": ("median", "sigma"),
    "choice": (),
}


EXTRAS = "within", "traits"
MAX_TRAITS = 32


def is_distribution(value: Any) -> bool:
    kinds = value.keys() - EXTRAS if isinstance(value, dict) else ()
    return len(kinds) == 1 and next(iter(kinds)) in ARGUMENTS


def _numbers(given: Any) -> bool:
    return isinstance(given, list) and all(
        type(x) in (int, float) and math.isfinite(x) for x in given
    )


def _extras(written: dict[str, Any]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    within, traits = (written.get(name, []) for name in EXTRAS)
    if not _numbers(within) or len(within) not in (0, 2) or within != sorted(within):
        raise ValueError(f"within takes [low, high], not {within}")
    if not _numbers(traits) or len(traits) > MAX_TRAITS:
        raise ValueError(f"traits takes a list of up to {MAX_TRAITS} numbers, as in [0.6, -0.3]")
    if (total := sum(x * x for x in traits)) > 1 + 1e-9:
        raise ValueError(f"the squares of traits may add up to 1 at most, not {total:.3g}")
    if within and "choice" in written:
        raise ValueError("choice takes no within; list only the values that are wanted")
    return tuple(within), tuple(traits)


@dataclass(frozen=True)
class Distribution:
    """A distribution, truncated to its parameter's range."""

    kind: str
    arguments: tuple[Any, ...]
    allowed: Range
    whole: bool
    within: tuple[float, ...] = ()
    traits: tuple[float, ...] = ()  # its correlation with each of a mouse's

    @classmethod
    def parse(cls, written: dict[str, Any], field: FieldInfo) -> "Distribution":
        """From `{kind: arguments}`. Raises `ValueError` if nothing could be drawn."""
        (kind,) = written.keys() - EXTRAS
        arguments = written[kind]
        names, types = ARGUMENTS[kind], list(annotations_in(field.annotation))
        if isinstance(arguments, dict) and names and set(arguments) == set(names):
            arguments = [arguments[name] for name in names]
        if (
            not isinstance(arguments, list)
            or not arguments
            or len(names) not in (0, len(arguments))
        ):
            raise ValueError(f"{kind} takes [{', '.join(names) or 'a, list, of, values'}]")
        whole = int in types and float not in types
        made = cls(kind, tuple(arguments), Range.of(field), whole, *_extras(written))
        if kind == "choice":
            return made
        if not (int in types or float in types) or any(t is list for t in types):
            raise ValueError(f"{kind} needs a numeric parameter; use choice")
        if not _numbers(arguments):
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
        extras = zip(EXTRAS, (self.within, self.traits), strict=True)
        return {self.kind: list(self.arguments)} | {name: [*x] for name, x in extras if x}

    def limits(self) -> tuple[float, float]:
        """The least and the greatest value that could be drawn."""
        low, high, low_open, high_open = self.allowed
        low = math.nextafter(low, math.inf) if low_open else low
        high = math.nextafter(high, -math.inf) if high_open else high
        for ends in filter(None, [self.within, self.arguments if self.kind == "uniform" else ()]):
            low, high = max(low, ends[0]), min(high, ends[1])
        if self.whole:
            low = math.ceil(low) if math.isfinite(low) else low
            high = math.floor(high) if math.isfinite(high) else high
        return low, high

    def draw(self, u: np.ndarray, traits: np.ndarray) -> list[Any]:
        """Mice's values, from a uniform number each and a row of standard normal `traits`."""
        if self.traits:
            shared = sum(map(operator.mul, self.traits, traits.T))
            rest = math.sqrt(max(1 - sum(x * x for x in self.traits), 0))
            u = np.minimum(special.ndtr(shared + rest * special.ndtri(u.clip(1e-300))), 1 - 1e-16)
        return self._quantiles(u)

    def quantile(self, u: float) -> Any:
        """The value that a share `u` of the mice fall below."""
        return self._quantiles(np.array([u]))[0]

    def _quantiles(self, u: np.ndarray) -> list[Any]:
        if self.kind == "choice":
            return [self.arguments[i] for i in (u * len(self.arguments)).astype(int)]
        low, high = self.limits()
        margin = 0.5 if self.whole else 0  # so that rounding gives the end values their full share
        values = self._between(low - margin, high + margin, u) if low <= high else None
        if values is None:
            raise ValueError(f"{self.written()} lies outside the allowed values, {self.allowed}")
        found = values.clip(low, high).tolist()
        return [*map(round, found)] if self.whole else found

    def _between(self, low: float, high: float, u: np.ndarray) -> np.ndarray | None:
        centre, spread = self.arguments
        if self.kind == "uniform":
            return low + u * (high - low)
        if spread == 0:
            return np.full(len(u), float(centre)) if low <= centre <= high else None
        if self.kind == "lognormal":
            centre, low, high = (math.log(x) if x > 0 else -math.inf for x in (centre, low, high))
        below, within = (special.ndtr((end - centre) / spread) for end in (low, high))
        if within - below < 1e-9:
            return None
        shares = (below + u * (within - below)).clip(1e-300, 1 - 1e-16)
        values: np.ndarray = centre + spread * special.ndtri(shares)
        if self.kind == "lognormal":  # NumPy's exp differs between processors
            return np.array([*map(math.exp, values.clip(max=700).tolist())])
        return values
