"""Lays one document over another: mappings merge, and everything else replaces."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from mousesim.components import SLOTS
from mousesim.components.base import Component, declarer, is_built_in
from mousesim.components.policy import MLPPolicy
from mousesim.scenario.distributions import is_distribution
from mousesim.scenario.document import Items, Place, Table, adopt
from mousesim.scenario.fields import model_in
from mousesim.scenario.free import is_marked
from mousesim.support.errors import InputError, suggest

_HOLD_COMPONENTS = {*SLOTS, "task", "blocks"}
_MAY_BE_EMPTY = ("format", "mouse", "task", "protocol", "cohort")  # and are then inherited

Classes = Mapping[str, type[Component]]
Keys = tuple[str, ...]
Change = tuple[str, Any, Place]
"""A dotted path, its new value, and where that was given."""


def _is_one_value(value: Any) -> bool:
    return is_distribution(value) or is_marked(value)


def spell_out(value: Any, place: Place, key: str = "") -> Any:
    """`value`, with each component that is given as a name, class or object made a mapping."""
    if key in _HOLD_COMPONENTS and isinstance(value, Component):
        return adopt({"type": type(value), **value.parameters()}, place)
    if key in _HOLD_COMPONENTS and isinstance(value, str | type):
        return adopt({"type": value}, place)
    if key in (*_HOLD_COMPONENTS, "record", "interventions", "compare"):
        return value
    if isinstance(value, Table):
        entries = {k: spell_out(item, value.places[k], k) for k, item in value.items()}
        return Table(entries, value.places)
    if isinstance(value, Items):
        return Items([spell_out(v, value.places[i]) for i, v in enumerate(value)], value.places)
    return value


def class_of(component: Any, classes: Classes) -> Any:
    """The class that a component's mapping names; None if it names none."""
    named = component.get("type") if isinstance(component, dict) else None
    found = named if isinstance(named, type) else classes.get(str(named))
    return found if found and issubclass(found, Component) else None


def _passes(name: str, old: Any, new: Any) -> bool:
    """Whether a value given for the class `old` holds for `new`."""
    if old is new:
        return True
    shared = old and new and all(name in cls.declared("parameter") for cls in (old, new))
    return bool(shared) and declarer(old, name) is declarer(new, name)


def _is_empty_table(cls: Any, name: str, value: Any) -> bool:
    field = cls.model_fields.get(name) if cls and value is None else None
    return field is not None and field.annotation is model_in(field)


def merge(base: Any, over: Any, classes: Classes, under: Any = None) -> Any:
    """`over` laid on `base`, which will in turn be laid on `under`.

    A new `type` keeps the values of the fields that it has from the same declaration as the old.
    """
    if is_marked(base) and isinstance(over, Table) and (is_marked(over) or "value" in over):
        return Table(base | over, base.places | over.places)
    if is_marked(over) and base is not None:  # marking a parameter keeps its value
        return Table({"value": base} | over, over.places)
    if not (isinstance(base, Table) and isinstance(over, Table)) or _is_one_value(base):
        return over
    typed = base if "type" in base else under
    old, new = (class_of(part, classes) for part in (typed, over if "type" in over else typed))
    merged = Table({k: v for k, v in base.items() if _passes(k, old, new)}, base.places)
    for key, value in over.items():
        if not _is_empty_table(new, key, value):
            value = merge(merged.get(key), value, classes, _entry(under, key))
            merged.put(key, value, over.places.get(key))
    return merged


def _entry(table: Any, key: str) -> Any:
    return table.get(key) if isinstance(table, dict) else None


def with_policy(document: Table, layer: Any, classes: Classes) -> Table:
    """`document`, with the policy that is needed by a learning rule that `layer` names alone.

    A user's own policy is never replaced.
    """
    named = _entry(layer, "mouse")
    rule = class_of(_entry(named, "learning_rule"), classes)
    policy = class_of(_entry(document.get("mouse"), "policy"), classes)
    if not rule or not policy or not is_built_in(policy) or _entry(_entry(named, "policy"), "type"):
        return document
    needed = getattr(rule.declared("link").get("policy"), "annotation", None)
    if not isinstance(needed, type) or issubclass(policy, needed):
        return document
    chosen = MLPPolicy if issubclass(MLPPolicy, needed) else needed
    if inspect.isabstract(chosen):
        return document
    place = named.places["learning_rule"]
    return merge(document, adopt({"mouse": {"policy": {"type": chosen}}}, place), classes)


def lay(document: Table, layer: Any, classes: Classes) -> Any:
    """A file laid on its parent, or a group on what the groups share."""
    if isinstance(layer, Table):
        written = {k: v for k, v in layer.items() if v is not None or k not in _MAY_BE_EMPTY}
        layer = Table(written, layer.places)
    return merge(with_policy(document, layer, classes), layer, classes)


def _keys(path: str) -> Keys:
    keys = tuple(path.split("."))
    return ("mouse", *keys) if keys[0] in SLOTS else keys


def _types(keys: Keys, value: Any) -> Iterator[tuple[Keys, Any]]:
    """Each `type` that a spelt-out value gives, with the keys of its component."""
    if keys[-1] == "type" and keys[-2:-1] and keys[-2] in _HOLD_COMPONENTS and "set" not in keys:
        yield keys[:-1], value
    for key, item in value.items() if isinstance(value, Table) else ():
        yield from _types((*keys, key), item)


def override(document: Table, changes: list[Change], classes: Classes) -> Table:
    """`document` with the changes of one command or call.

    Like those of one file, they are meant together: a parameter that is listed before its
    component's `type` is for that class.
    """
    spelt = [(_keys(path), spell_out(v, at, path.split(".")[-1]), at) for path, v, at in changes]
    types: dict[Keys, tuple[Any, Place]] = {}
    layer = Table()
    for keys, value, place in spelt:
        for component, named in _types(keys, value):
            types.setdefault(component, (named, place))
            if component[0] == "mouse":
                layer = _assign(layer, (*component, "type"), named, place, classes)
    document = with_policy(document, layer, classes)
    for keys, value, place in spelt:
        for component, _ in _types(keys, value):
            types.pop(component, None)
        for component in [c for c in types if keys[: len(c)] == c]:
            document = _assign(document, (*component, "type"), *types.pop(component), classes)
        _require_effect(document, keys, value, place, classes)
        document = _assign(document, keys, value, place, classes)
    return document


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
        current = current if isinstance(current, Table) else Table()
        if not rest:
            return merge(current, Table({key: value}, {key: place}), classes, under)
        inner = descend(current.get(key), rest, key, _entry(under, key))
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
            if not isinstance(own, dict) or _is_one_value(own):
                break
            if key not in own:
                old, new = class_of(shared, classes), class_of(own, classes)
                return bool(old and new and key in old.model_fields and not _passes(key, old, new))
            own, shared = own[key], _entry(shared, key)
        if (old := class_of(value, classes)) and (new := class_of(own, classes)):
            return not any(_passes(name, old, new) for name in value)
        return not isinstance(own, dict) or _is_one_value(own)

    if all(map(replaces, groups)):
        raise InputError(
            f"{place}: every group gives its own value or class for this, so it would have no "
            f"effect; set cohort.*.{'.'.join(keys)}"
        )
