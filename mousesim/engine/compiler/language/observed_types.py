"""The types that have been found in attributes that stay Python's, and in Python hooks' results.

Compiled code checks each value that it takes from there. One that does not fit is a `Surprise`: its
type is added here, and the work is done again with code that expects it. A type that is missing
thus costs time, but never changes a result.
"""

import collections
from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import types

from mousesim.engine.compiler.language.kinds import (
    ITEM,
    KEY,
    KINDS,
    TEXT,
    Fields,
    Frozen,
    Held,
    Place,
    Unsupported,
    general,
    is_text,
    kinds_of,
    numpy_kind,
    plain,
    scalar,
    unify,
    unify_all,
)
from mousesim.engine.surprises import Surprise

MAPPINGS = dict, collections.defaultdict, collections.Counter, collections.OrderedDict
CONTAINERS = (list, collections.deque, set, *MAPPINGS)
_MAX_DEPTH, _MAX_LENGTH = 4, 16  # of containers in containers, and of a tuple

found: dict[str, Any] = {}
"""By attribute. None stands for values that compiled code cannot use."""


def unified(kinds: Iterable[Any]) -> Any:
    """As `unify_all`, where None stays None."""
    kinds = sorted(set(kinds), key=str)
    return None if None in kinds else unify_all(kinds)


def mapping(cls: type, keys: list[Any], items: list[Any], names: list[Any]) -> Any:
    """The type of a dict, from those of its keys and items. `names` are the keys that are texts."""
    key, item = unified(keys), unified(items)
    if item is None and None not in items and len(names) == len(items):
        item = Fields(dict(zip(map(repr, names), items, strict=True)))
    return None if None in (key, item) else Held(cls, key, item)


def of_value(value: Any, depth: int = 0) -> Any:
    """The type of one of Python's values, or None."""
    cls = type(value)
    if cls in KINDS:
        return scalar(cls) if cls is not int or -(2**63) <= value < 2**63 else None
    if value is None or cls is str:
        return types.none if value is None else TEXT
    if cls is np.ndarray:
        try:
            item = plain(numpy_kind(value.dtype))
        except Unsupported:
            return None
        layout = "C" if value.flags.c_contiguous else "A"
        return types.Array(item, value.ndim, layout, readonly=not value.flags.writeable)
    if depth == _MAX_DEPTH or cls not in (*CONTAINERS, tuple):
        return None
    inside = [of_value(item, depth + 1) for item in value]
    if cls is tuple:
        fits = len(value) <= _MAX_LENGTH and not any(isinstance(k, Held | None) for k in inside)
        return types.Tuple(inside) if fits else None
    if cls in MAPPINGS:
        items = [of_value(item, depth + 1) for item in value.values()]
        return mapping(cls, inside, items, [key for key in value if type(key) is str])
    return None if (item := unified(inside)) is None else Held(cls, items=item)


def of_compiled(kind: Any) -> Any:
    """The type that a compiled value has once it is Python's. Raises `Unsupported` for none."""
    if kinds_of(kind) or kind == types.none or (isinstance(kind, Held) and not kind.view):
        return general(kind)
    if is_text(kind):
        return TEXT
    if isinstance(kind, types.Array):
        return kind.copy(layout="C" if kind.layout == "C" else "A")
    if isinstance(kind, types.Optional):
        return types.Optional(of_compiled(kind.type))
    is_tuple = isinstance(kind, types.BaseAnonymousTuple) and len(kind) <= _MAX_LENGTH
    if is_tuple and not any(isinstance(item, types.List | Held | Frozen) for item in kind):
        return types.Tuple([of_compiled(item) for item in kind])
    if isinstance(kind, types.List) and not isinstance(kind.dtype, types.List):
        return Held(
            list, items=kind.dtype if kind.dtype == types.undefined else of_compiled(kind.dtype)
        )
    what = "a list of lists" if isinstance(kind, types.List) else "a named tuple or such a value"
    raise Unsupported(f"compiled code cannot keep {what}; use an array, or plain tuples of numbers")


def placed(kind: Any, place: Place | None) -> Any:
    """The type of what is at this place, with every container in it told where it is."""
    if isinstance(kind, types.Optional):
        return types.Optional(placed(kind.type, place))
    if not isinstance(kind, Held):
        return kind

    def inside(item: Any, step: str) -> Any:
        return placed(item, place and (place[0], (*place[1], step)))

    if isinstance(kind.items, Fields):
        items = Fields({name: inside(item, name) for name, item in kind.items.fields.items()})
    else:
        items = inside(kind.items, ITEM)
    return kind.but(items=items, places=[place] if place else [])


def note(place: Place, kind: Any) -> None:
    """Add a type to those of a place."""
    root, steps = place
    kind = None if len(steps) > _MAX_DEPTH else placed(kind, None)
    for step in steps[::-1] if kind is not None else ():
        if step == KEY:
            kind = Held(None, keys=kind)
        else:
            kind = Held(None, items=kind if step == ITEM else Fields({step: kind}))
    before = found.get(root, types.undefined)
    found[root] = None if None in (before, kind) else unify(before, kind)


def surprised(places: tuple[Place, ...], value: Any) -> None:
    """Compiled code calls this with a value that it did not expect at one of these places."""
    for place in places:
        note(place, of_value(value))
    raise Surprise(*(root for root, _ in places))
