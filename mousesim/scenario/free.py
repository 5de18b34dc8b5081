"""What a parameter says to `mousesim fit`: `{value: ..., free: [low, high], drift: ...}`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic.fields import FieldInfo

from mousesim.scenario.distributions import Distribution

MARKS = ("free", "by_session")
RETIRED = "twin"
"""Format 1's value for fits alone. It is read and dropped, as a fit and a run have one mouse."""


def is_marked(value: Any) -> bool:
    return isinstance(value, dict) and any(mark in value for mark in (*MARKS, RETIRED))


class Bounds(NamedTuple):
    """Where a free parameter is sought: on a log scale if that is possible, and else a linear."""

    low: float
    high: float
    whole: bool
    open_at_zero: bool

    @classmethod
    def parse(cls, written: Any, field: FieldInfo) -> "Bounds":
        """Cut to the parameter's range, as a distribution is. Raises `ValueError`."""
        try:
            span = Distribution.parse({"uniform": written}, field)
        except ValueError as error:
            text = str(error).replace("uniform", "free").removesuffix("; use choice")
            raise ValueError(text) from None
        low, high = span.limits()
        if low == high:
            raise ValueError(f"free leaves only the value {low:g}")
        is_open = 0 < low < 1e-300
        return cls(0.0 if is_open else low, high, span.whole, is_open)

    @property
    def logarithmic(self) -> bool:
        return self.low > 0

    def value(self, share: float) -> float:
        """The value that lies this share of the way from `low` to `high`."""
        share = min(max(float(share), 1e-6 * self.open_at_zero), 1.0)
        if self.logarithmic:
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + (self.high - self.low) * share
        return round(value) if self.whole else min(max(float(f"{value:.5g}"), self.low), self.high)

    def share(self, value: float) -> float:
        """The inverse of `value`, for the nearest value within the bounds."""
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


class Spread:
    """`Bounds.value` for several parameters, along the last axis, and not rounded."""

    def __init__(self, bounds: Sequence[Bounds]) -> None:
        self.low, self.high, _, is_open = np.reshape(np.array(bounds, float), (-1, 4)).T
        self.least, logarithmic = 1e-9 * is_open, self.low > 0
        self.factor = np.divide(self.high, self.low, np.ones(len(bounds)), where=logarithmic)
        self.span = (self.high - self.low) * ~logarithmic

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        shares = np.maximum(shares, self.least)
        return np.minimum(self.low * self.factor**shares + self.span * shares, self.high)


class Mark(NamedTuple):
    """`drift` is the SD of a fitted value's step between sessions, as a share of the bounds."""

    bounds: Bounds | None = None
    drift: float | None = None
    by_session: tuple[float, ...] = ()
    retired: Any = None

    @classmethod
    def parse(cls, written: dict[str, Any], field: FieldInfo) -> "Mark":
        """Raises `ValueError`."""
        if other := set(written) - {*MARKS, RETIRED, "value", "drift"}:
            raise ValueError(f"free and drift go with value, not with {min(other)}")
        bounds = Bounds.parse(written["free"], field) if "free" in written else None
        if (drift := written.get("drift")) is not None:
            if type(drift) not in (int, float) or not 0 < drift <= 1:
                raise ValueError(
                    "drift is a share of the bounds, above 0 and at most 1, as in 0.05"
                )
            if not bounds:
                raise ValueError("drift goes with free: [low, high]")
        values = written.get("by_session") or []
        if not isinstance(values, list) or any(type(x) not in (int, float) for x in values):
            raise ValueError("by_session takes a list of numbers")
        return cls(bounds, drift, tuple(values), written.get(RETIRED))

    def written(self, value: Any) -> Any:
        marks = self.bounds and list(self.bounds[:2]), list(self.by_session), self.drift
        given = {name: mark for name, mark in zip((*MARKS, "drift"), marks, strict=True) if mark}
        return {"value": value} | given if given else value
