"""Applies a file to its parent, a group to what groups share, and a command's changes to all."""

from collections.abc import Iterator
from typing import Any

from mousesim.components import SLOTS
from mousesim.scenario import migration
from mousesim.scenario.document import Items, Place, Table, adopt, entry
from mousesim.scenario.free import MARKS
from mousesim.scenario.implied import with_implied
from mousesim.scenario.merge import (
    SECTIONS,
    Classes,
    Keys,
    class_of,
    holds_component,
    is_one_value,
    merge,
    passes,
    spell_out,
)
from mousesim.support.errors import InputError, suggest

_MAY_BE_EMPTY = ("format", "mouse", "task", "protocol", "cohort")  # and are then inherited

Change = tuple[str, Any, Place]
"""A dotted path, its new value, and where that was given."""


def _mechanisms(holder: Any) -> Table:
    """Those of a file or group, among which a null stands for one that was removed."""
    found = entry(holder, "mouse", "mechanisms")
    return found if isinstance(found, Table) else Table()


def _require_removable(layer: Any, known: list[str]) -> None:
    for name, written in (own := _mechanisms(layer)).items():
        if written is None and name not in known:
            hint = suggest(name, known)
            raise InputError(
                f"{own.places[name]}: there is no mechanism {name!r} to remove; {hint}"
            )


def _upgraded(document: Table, classes: Classes) -> Table:
    """With whatever of format 1 is still in a merged document, or in its groups, made new."""
    document = migration.with_mechanisms(document, document, classes)
    if isinstance(groups := document.get("cohort"), Items):
        own = (migration.with_mechanisms(group, document, classes) for group in groups)
        document = Table(document | {"cohort": Items(own, groups.places)}, document.places)
    return migration.with_new_paths(document, classes)


def lay(document: Table, layer: Any, classes: Classes) -> Any:
    """A file laid on its parent, or a group on what the groups share."""
    if not isinstance(layer, Table):
        return layer
    written = {k: v for k, v in layer.items() if v is not None or k not in _MAY_BE_EMPTY}
    layer = migration.with_mechanisms(Table(written, layer.places), document, classes)
    _require_removable(layer, [*_mechanisms(document)])
    return _upgraded(merge(with_implied(document, layer, classes), layer, classes), classes)


def _groups(document: Table) -> list[Any]:
    return document["cohort"] if isinstance(document.get("cohort"), list) else []


def _added(path: str, value: Any) -> Iterator[str]:
    """The mechanisms to which a change gives a class, for all groups."""
    for key in reversed(path.removeprefix("mouse.").split(".")):
        value = {key: value}
    found = entry(value, "mechanisms") or entry(value, "mouse", "mechanisms")
    for name, given in found.items() if isinstance(found, dict) else ():
        if given is not None and (not isinstance(given, dict) or "type" in given):
            yield name


def _spelt(document: Table, changes: list[Change]) -> Iterator[tuple[Keys, Any, Place]]:
    """With whole paths, where a slot or a mechanism was given by its name alone."""
    shared = [
        *_mechanisms(document),
        *(n for path, value, _ in changes for n in _added(path, value)),
    ]
    groups = {str(i): _mechanisms(group) for i, group in enumerate(_groups(document))}
    known = [*shared, *(name for own in groups.values() for name in own)]
    retyped = {path.removesuffix(".type").rpartition(".")[2] for path, _, _ in changes}
    for path, value, place in changes:
        keys = tuple(path.split("."))
        if keys[0] in (*SLOTS, "mechanisms", *known):
            keys = "mouse", *keys
        elif keys[0] not in SECTIONS:
            hint = suggest(keys[0], [*SECTIONS, *SLOTS, *known])
            raise InputError(f"{place}: the scenario has no {keys[0]!r}; {hint}")
        if value is None and keys[-2:] == ("mouse", "mechanisms"):
            raise InputError(f"{place}: remove mechanisms one by one, as in NAME=null")
        moved = migration.MOVED.get(keys[1], {}).get(keys[2]) if len(keys) > 2 else None
        owner = moved and entry(document, "mouse", "mechanisms", moved.partition(".")[0], "part_of")
        if moved and owner and keys[0] == "mouse" and keys[1] not in retyped:
            keys = "mouse", *moved.split("."), *keys[3:]
        at = 3 if keys[0] == "cohort" else 1
        if len(keys) > at and keys[at - 1] == "mouse" and keys[at] in known:
            keys = *keys[:at], "mechanisms", *keys[at:]
        owners: list[Keys] = []
        if len(keys) > 2 and keys[:2] == ("mouse", "mechanisms") and keys[2] not in shared:
            owners = [("cohort", i) for i, own in groups.items() if keys[2] in own]
        if value is None and keys[-2:-1] == ("mechanisms",) and keys[-1] in {*known} - {*shared}:
            yield ("mouse", *keys[-2:]), None, place  # so that the groups' nulls are known names
        for group in owners or [()]:
            yield (*group, *keys), spell_out(value, place, keys), place


def _types(keys: Keys, value: Any) -> Iterator[tuple[Keys, Any]]:
    """Each `type` that a spelt-out value gives, with the keys of its component."""
    if keys[-1] == "type" and holds_component(keys[:-1]) and "set" not in keys:
        yield keys[:-1], value
    for key, item in value.items() if isinstance(value, Table) else ():
        yield from _types((*keys, key), item)


def override(document: Table, changes: list[Change], classes: Classes) -> Table:
    """`document` with the changes of one command or call.

    Like those of one file, they are meant together: a parameter that is listed before its
    component's `type` is for that class.
    """
    spelt = list(_spelt(document, changes))
    types: dict[Keys, tuple[Any, Place]] = {}
    layer = Table()
    for keys, value, place in spelt:
        for component, named in _types(keys, value):
            types.setdefault(component, (named, place))
        if keys[0] in ("mouse", "task"):
            layer = _assign(layer, keys, value, place, classes)
    _require_removable(
        layer, [k for part in (document, *_groups(document)) for k in _mechanisms(part)]
    )
    document = with_implied(document, layer, classes)
    for component, (named, place) in types.items():
        if moved := migration.moved_defaults(class_of({"type": named}, classes)):
            given = adopt({"type": named, **moved}, place)
            document = _upgraded(_assign(document, component, given, place, classes), classes)
    for keys, value, place in spelt:
        for component, _ in _types(keys, value):
            types.pop(component, None)
        for component in [c for c in types if keys[: len(c)] == c]:
            document = _assign(document, (*component, "type"), *types.pop(component), classes)
        _require_effect(document, keys, value, place, classes)
        document = _assign(document, keys, value, place, classes)
    return _upgraded(document, classes) if changes else document


def _assign(document: Any, path: Keys, value: Any, place: Place, classes: Classes) -> Any:
    """`document` with `value` merged in at `path`. Lists take a name, index or `*`."""

    def descend(current: Any, keys: Keys, parent: str, under: Any) -> Any:
        if not keys:
            return merge(current, value, classes, under)
        key, rest = keys[0], keys[1:]
        if parent == "set":  # an intervention's keys are dotted paths themselves
            key, rest = ".".join(keys), ()
        if isinstance(current, Items):
            changed = Items(current, current.places)
            shared = document if parent == "cohort" else None
            for index in _indices(current, key, place):
                changed[index] = descend(current[index], rest, "", shared)
            return changed
        if rest or key not in MARKS:  # a mark keeps the value that is there
            current = current if isinstance(current, Table) else Table()
        if not rest:
            return merge(current, Table({key: value}, {key: place}), classes, under)
        inner = descend(current.get(key), rest, key, entry(under, key))
        changed_table = Table(current, current.places)
        changed_table.put(key, inner, current.places.get(key, place))
        return changed_table

    return descend(document, path, "", None)


def _indices(items: Items, key: str, place: Place) -> list[int]:
    names = [
        str(item.get("name", i)) if isinstance(item, dict) else str(i)
        for i, item in enumerate(items)
    ]
    if key in names:
        return [names.index(key)]
    if key == "*":
        return list(range(len(items)))
    if key.isdecimal() and int(key) < len(items):
        return [int(key)]
    raise InputError(f"{place}: the list has no entry {key!r}; {suggest(key, names)}")


def _require_effect(
    document: Table, keys: Keys, value: Any, place: Place, classes: Classes
) -> None:
    """Refuse a shared value that every group replaces, since it would change nothing."""
    groups = document.get("cohort")
    if keys[0] not in ("mouse", "task", "protocol") or not groups or not isinstance(groups, list):
        return

    def replaces(own: Any) -> bool:
        shared = document
        for key in keys:
            if not isinstance(own, dict) or is_one_value(own):
                break
            if key not in own:
                old, new = class_of(shared, classes), class_of(own, classes)
                return bool(old and new and key in old.model_fields and not passes(key, old, new))
            own, shared = own[key], entry(shared, key)
        if (old := class_of(value, classes)) and (new := class_of(own, classes)):
            return not any(passes(name, old, new) for name in value)
        return not isinstance(own, dict) or is_one_value(own)

    def loses(group: Any) -> bool:
        """A mechanism, along with the class that it is part of."""
        before, after = (
            entry(d, *keys[:3]) for d in (document, with_implied(document, group, classes))
        )
        return keys[1:2] == ("mechanisms",) and before is not None and after is None

    if all(replaces(group) or loses(group) for group in groups):
        raise InputError(
            f"{place}: every group gives its own value or class for this, so it would have no "
            f"effect; set cohort.*.{'.'.join(keys)}"
        )
