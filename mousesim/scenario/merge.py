"""Lays one document over another: mappings merge, and everything else replaces."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from mousesim.components import SLOTS
from mousesim.components.base import Component, declarer
from mousesim.components.mechanism import Mechanism
from mousesim.scenario.distributions import ARGUMENTS, is_distribution
from mousesim.scenario.document import Items, Place, Table, adopt, entry
from mousesim.scenario.fields import model_in
from mousesim.scenario.free import MARKS, RETIRED, is_marked
from mousesim.support.errors import InputError

_HOLD_COMPONENTS = {*SLOTS, "task", "blocks"}
SECTIONS = ["format", "name", "description", "seed", "sample", "task", "protocol", "mouse", "fit"]
SECTIONS += ["cohort", "record", "interventions", "compare", "save_mice", "plugins", "extends"]
_TAKEN = {
    *SECTIONS,
    *_HOLD_COMPONENTS,
    *ARGUMENTS,
    *MARKS,
    RETIRED,
    "value",
    "type",
    "rig",
    "mechanisms",
}

Classes = Mapping[str, type[Component]]
Keys = tuple[str, ...]


class Whole(Table):
    """A component that was given as an object, and so inherits nothing."""


def is_one_value(value: Any) -> bool:
    return is_distribution(value) or is_marked(value)


def holds_component(keys: Keys) -> bool:
    named = len(keys) > 2 and keys[-3:-1] == ("mouse", "mechanisms")
    return named or (bool(keys) and keys[-1] in _HOLD_COMPONENTS)


def spell_out(value: Any, place: Place, keys: Keys = ()) -> Any:
    """`value`, with each component that is given as a name, class or object made a mapping."""
    for outer, name in itertools.pairwise(keys):
        if outer == "mechanisms" and (
            name in _TAKEN or not re.fullmatch(r"(?a)[^\W\d][\w-]*", name)
        ):
            problem = "is taken" if name in _TAKEN else "may have only letters, digits, _ and -"
            raise InputError(f"{place}: the mechanism's name {name!r} {problem}")
    if holds_component(keys) and isinstance(value, Component):
        table = adopt({"type": type(value), **value.parameters()}, place)
        return Whole(table, table.places)
    if holds_component(keys) and isinstance(value, str | type):
        return adopt({"type": value}, place)
    if holds_component(keys) or keys[:1] in [("record",), ("interventions",), ("compare",)]:
        return value
    if isinstance(value, Table):
        entries = {k: spell_out(item, value.places[k], (*keys, k)) for k, item in value.items()}
        return Table(entries, value.places)
    if isinstance(value, Items) and keys[-1:] != ("mechanisms",):
        items = (spell_out(v, value.places[i], (*keys, str(i))) for i, v in enumerate(value))
        return Items(items, value.places)
    return value


def class_of(component: Any, classes: Classes) -> Any:
    """The class that a component's mapping names; None if it names none."""
    named = component.get("type") if isinstance(component, dict) else None
    found = named if isinstance(named, type) else classes.get(str(named))
    return found if found and issubclass(found, Component) else None


def passes(name: str, old: Any, new: Any) -> bool:
    """Whether a value given for the class `old` holds for `new`."""
    if old is new:
        return True
    if name == "part_of" and old and new and issubclass(old, Mechanism):
        return issubclass(new, old)
    shared = old and new and all(name in cls.declared("parameter") for cls in (old, new))
    return bool(shared) and declarer(old, name) is declarer(new, name)


def _is_empty_table(cls: Any, name: str, value: Any) -> bool:
    if name == "mechanisms" and not cls:
        return value is None
    field = cls.model_fields.get(name) if cls and value is None else None
    return field is not None and field.annotation is model_in(field)


def _in_order(mechanisms: Table, named: list[str]) -> Table:
    """Those that are given their classes together swap places, to act in the order given."""
    turn = iter(named)
    order = [next(turn) if name in named else name for name in mechanisms]
    return Table({name: mechanisms[name] for name in order}, mechanisms.places)


def merge(base: Any, over: Any, classes: Classes, under: Any = None) -> Any:
    """`over` laid on `base`, which will in turn be laid on `under`.

    A new `type` keeps the values of the fields that it has from the same declaration as the old.
    """
    if (
        is_marked(base)
        and isinstance(over, Table)
        and (is_marked(over) or over.keys() & {"value", "drift"})
    ):
        return Table(base | over, base.places | over.places)
    if is_marked(over) and base is not None:  # marking a parameter keeps its value
        return Table({"value": base} | over, over.places)
    if not (isinstance(base, Table) and isinstance(over, Table)) or is_one_value(base):
        return over
    typed = base if "type" in base else under
    old, new = (class_of(part, classes) for part in (typed, over if "type" in over else typed))
    merged = Table({k: v for k, v in base.items() if passes(k, old, new)}, base.places)
    for key, value in over.items():
        if not _is_empty_table(new, key, value):
            was_null = merged.get(key, ...) is None
            if was_null and is_marked(value):
                value = Table({"value": None} | value, value.places)
            if was_null and not new:  # a mechanism that comes back goes last
                del merged[key]
            laid = merge(merged.get(key), value, classes, entry(under, key))
            if key == "mechanisms" and isinstance(value, Table):
                laid = _in_order(laid, [name for name in value if entry(value, name, "type")])
            merged.put(key, laid, over.places.get(key))
    return merged
