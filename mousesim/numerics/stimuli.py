"""For mechanisms that are about a stimulus of one number, and must leave any other kind alone."""

import numbers
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload


def _or_else(other: Callable[..., Any]) -> Callable[[Any], Any]:
    """Make a function of a number give way to `other`, when its first argument is none."""

    def decorate(plain: Any) -> Any:
        def either(stimulus: Any, given: Any) -> Any:
            return (plain if isinstance(stimulus, numbers.Real) else other)(stimulus, given)

        def compiled(stimulus: Any, given: Any) -> Any:
            return plain if isinstance(stimulus, types.Number | types.Boolean) else other

        overload(either, jit_options={"forceinline": True}, strict=False)(compiled)
        either.__qualname__, either.has_compiled_form = plain.__name__, True  # type: ignore[attr-defined]
        return either

    return decorate


@_or_else(lambda stimulus, unit: 0.0)
def measured(stimulus: Any, unit: float) -> float:
    """The stimulus in this unit; 0 for any other kind."""
    return float(stimulus) / unit


@_or_else(lambda stimulus, seen: stimulus)
def gated(stimulus: Any, seen: bool) -> Any:
    """The stimulus, or 0 if it is not seen."""
    return stimulus if seen else stimulus - stimulus
