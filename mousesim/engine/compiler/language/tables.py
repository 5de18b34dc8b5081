"""Rules for the dicts that are constants of a module or a class."""

import functools
import operator
from typing import Any

from numba import types

from mousesim.engine.compiler.language.emitter import Emitter, Value, only, rule
from mousesim.engine.compiler.language.kinds import Known, Table, Unsupported, is_text, kinds_of

_MAX_SEARCHED = 64


def _entries(a: Value) -> dict[Any, Any]:
    only(isinstance(a.type, Known) and isinstance(a.type.value, Table))
    return a.type.value.entries


def _constant(e: Emitter, value: Any) -> Value:
    try:
        return e.constant(value)
    except ValueError as error:
        raise Unsupported(f"the dict has an entry that is of no use: {error}") from None


def _look_up(e: Emitter, entries: dict[Any, Any], key: Value, otherwise: Any) -> Value:
    if isinstance(key.type, types.Literal):
        written = key.type.literal_value
        return _constant(e, entries[written]) if written in entries else otherwise()
    only(kinds_of(key.type) or is_text(key.type))
    if len(entries) > _MAX_SEARCHED:
        raise Unsupported(f"a constant dict of over {_MAX_SEARCHED} keys is too long to search")
    arms = [
        (
            e.call(bool, e.call(operator.eq, key, e.constant(k))).ir,
            functools.partial(_constant, e, v),
        )
        for k, v in entries.items()
        if isinstance(k, str) == is_text(key.type)
    ]
    return e.choose([*arms, (None, otherwise)])


@rule(operator.getitem)
def _item(e: Emitter, a: Value, key: Value) -> Value:
    def missing() -> Value:
        raise Unsupported("the dict has no such key")

    return _look_up(e, _entries(a), key, missing)


@rule("table.get")
def _get(e: Emitter, a: Value, key: Value, default: Value | None = None, /) -> Value:
    return _look_up(e, _entries(a), key, lambda: default or e.constant(None))


@rule(operator.contains)
def _contains(e: Emitter, a: Value, key: Value) -> Value:
    return _look_up(e, dict.fromkeys(_entries(a), True), key, lambda: e.constant(False))


def _view(name: str, e: Emitter, a: Value) -> Value:
    """As a tuple, which has no rule that a view would answer otherwise, but for an index."""
    return _constant(e, tuple(getattr(_entries(a), name)()))


METHODS = "get", "keys", "values", "items"
for _name in METHODS[1:]:
    rule(f"table.{_name}")(functools.partial(_view, _name))
rule("iterable")(lambda e, a: e.call("iterable", _view("keys", e, a)))
rule(len)(lambda e, a, /: Value(types.int64, e.constant(len(_entries(a))).ir))
