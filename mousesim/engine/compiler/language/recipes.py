# mypy: allow-untyped-defs
"""Rules that are written in the language itself, for common calls that must be quick.

A `raise` hands the trial back to Python, like any other.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

from numba import types

from mousesim.engine.compiler.language import pipeline, views
from mousesim.engine.compiler.language.emitter import Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import kinds_of
from mousesim.engine.compiler.language.sequences import SEQUENCES
from mousesim.engine.compiler.language.views import is_array


def recipe(*functions: Any, when: Callable[..., object]) -> Callable[[Any], Any]:
    """Offer a function as the rule for calls whose arguments satisfy `when`."""

    def register(function: Any) -> Any:
        dispatcher = pipeline.fragment(function)

        @rule(*functions)
        def call(e: Emitter, *arguments: Value, **keywords: Value) -> Value:
            only(arguments and when(*arguments, *keywords.values()))
            return e.compiled(dispatcher, *arguments, **keywords)

        return dispatcher

    return register


def is_sequence(a: Value, *rest: Value) -> bool:
    return isinstance(a.type, SEQUENCES) or (is_array(a) and a.type.ndim == 1)


def _loopable(a: Value, *rest: Value) -> bool:
    return is_sequence(a) or isinstance(a.type, types.RangeType | types.IteratorType)


def are_rows(*values: Value) -> bool:
    return all(is_array(value) and value.type.ndim == 1 for value in values)


def _plainly_summed(a: Value, *rest: Value) -> bool:
    """From Python 3.12, `sum` makes up for the rounding of Python floats."""
    if isinstance(a.type, types.RangeType):
        return not rest
    kinds = [kind for value in (a, *rest) for kind in views.item_kinds(value)]
    return is_sequence(a) and (sys.version_info < (3, 12) or float not in kinds)


@recipe(sum, when=_plainly_summed)
def _sum(items, /, start=0):
    for item in items:
        start = start + item
    return start


@recipe(min, when=is_sequence)
def _min(items, /):
    best = items[0]
    for item in items:
        best = min(best, item)
    return best


@recipe(max, when=is_sequence)
def _max(items, /):
    best = items[0]
    for item in items:
        best = max(best, item)
    return best


@recipe(any, when=_loopable)
def _any(items, /):
    found = False
    for item in items:
        found |= bool(item)
    return found


@recipe(all, when=_loopable)
def _all(items, /):
    found = True
    for item in items:
        found &= bool(item)
    return found


@recipe(operator.contains, when=lambda a, item: _loopable(a) and kinds_of(item.type))
def _contains(items, wanted):
    if wanted != wanted:
        raise ValueError
    found = False
    for item in items:
        found |= bool(item == wanted)
    return found


@recipe(list, when=_loopable)
def _list(items, /):
    return [item for item in items]  # noqa: C416
