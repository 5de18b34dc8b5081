"""Lays one document over another: mappings merge, and everything else replaces."""

from collections.abc import Iterator, Mapping
from typing import Any

from mousesim.components import SLOTS
from mousesim.components.base import Component
from mousesim.errors import InputError, suggest
from mousesim.scenario.distributions import is_distribution
from mousesim.scenario.document import Items, Place, Table, adopt
from mousesim.scenario.free import is_marked

_HOLD_COMPONENTS = {*SLOTS, "task", "blocks"}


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


def _declarer(cls: Any, name: str) -> Any:
    bases = reversed(getattr(cls, "__mro__", ()))
    return next((base for base in bases if name in getattr(base, "model_fields", ())), None)


def _kept(values: Table, old: Any, new: Any) -> Iterator[tuple[str, Any]]:
    """What a new class keeps of an old one's values. Marks do not pass to a mere namesake."""
    declared = new.declared("parameter") if new and issubclass(new, Component) else {}
    for name, value in values.items():
        if name not in declared:
            continue
        if not is_marked(value) or _declarer(old, name) is _declarer(new, name):
            yield name, value
        elif "value" in value:
            yield name, value["value"]


def merge(base: Any, over: Any, classes: Mapping[str, type[Component]]) -> Any:
    """`over` laid on `base`. A new `type` keeps the inherited values that it also declares."""
    if is_marked(base) and isinstance(over, Table) and (is_marked(over) or "value" in over):
        return Table(base | over, base.places | over.places)
    if is_marked(over) and base is not None:  # marking a parameter keeps its value
        return Table({"value": base} | over, over.places)
    if not (isinstance(base, Table) and isinstance(over, Table)) or _is_one_value(base):
        return over
    merged = Table(base, base.places)
    if "type" in base and over.get("type", base["type"]) != base["type"]:
        old, new = (
            t if isinstance(t, type) else classes.get(str(t)) for t in (base["type"], over["type"])
        )
        merged = Table(_kept(base, old, new), base.places)
    for key, value in over.items():
        merged.put(key, merge(merged.get(key), value, classes), over.places.get(key))
    return merged


def assign(document: Any, path: str, value: Any, place: Place, classes: Any) -> Any:
    """`document` with `value` merged in at a dotted path. Lists take a name, index or `*`."""

    def descend(current: Any, keys: list[str], parent: str) -> Any:
        if not keys:
            return merge(current, spell_out(value, place, parent), classes)
        key, rest = keys[0], keys[1:]
        if parent == "set":  # an intervention's keys are dotted paths themselves
            key, rest = ".".join(keys), []
        if isinstance(current, Items):
            changed = Items(current, current.places)
            for index in _indices(current, key, place):
                changed[index] = descend(current[index], rest, "")
            return changed
        current = current if isinstance(current, Table) else Table()
        if not rest:
            return merge(current, spell_out(Table({key: value}, {key: place}), place), classes)
        changed_table = Table(current, current.places)
        changed_table.put(key, descend(current.get(key), rest, key), current.places.get(key, place))
        return changed_table

    keys = path.split(".")
    keys = ["mouse", *keys] if keys[0] in SLOTS else keys
    _require_effect(document, keys, place)
    return descend(document, keys, "")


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


def _require_effect(document: Table, keys: list[str], place: Place) -> None:
    """Refuse a shared value that every group replaces, since it would change nothing."""
    groups = document.get("cohort")
    if keys[0] not in ("mouse", "task", "protocol") or not groups or not isinstance(groups, list):
        return

    def replaces(value: Any) -> bool:
        for key in keys:
            if not isinstance(value, dict) or _is_one_value(value):
                break
            if key not in value:
                return False
            value = value[key]
        return not isinstance(value, dict) or _is_one_value(value)

    if all(map(replaces, groups)):
        raise InputError(
            f"{place}: every group gives its own value for this, so it would have no effect; "
            f"set cohort.*.{'.'.join(keys)}"
        )
