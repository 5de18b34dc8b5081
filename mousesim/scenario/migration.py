"""From format 1 to 2, in which some values of three classes went to mechanisms of their own."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mousesim.components import inspection
from mousesim.components.attention import DrowsyAttention
from mousesim.components.fast_synapses import FastSlowReinforce
from mousesim.components.sensor import DetectingSensor
from mousesim.scenario.document import Keys, Place, Table, adopt, entry, leaves
from mousesim.scenario.merge import Classes, class_of, merge

_FORMER: dict[str, Any] = {
    "sensor": DetectingSensor,
    "attention": DrowsyAttention,
    "learning_rule": FastSlowReinforce,
}
_AS_THEY_WERE: dict[str, dict[str, Any]] = {
    "saturation": {"type": "Saturation", "strength": 0.0},
    "bias": {"type": "Bias"},
    "gain": {"type": "Gain"},
    "patience": {"type": "Patience", "time": None},
    "habit": {"type": "Habit", "rate": 0.0},
    "rut": {"type": "Rut", "rate": 0.0},
}
MOVED = {
    "sensor": {"saturation": "saturation.strength", "bias": "bias.offset", "gain": "gain.factor"},
    "attention": {"patience": "patience.time", "patience_left": "patience.left"},
    "learning_rule": {
        "habit_rate": "habit.rate",
        "habit_lifetime": "habit.lifetime",
        "error_share": "habit.error_share",
        "habit": "habit.push",
        "rut_rate": "rut.rate",
        "rut_lifetime": "rut.lifetime",
        "rut": "rut.push",
    },
}
"""By slot: each parameter and state variable, and where it is now."""

_COOKBOOK = {  # each class that became a mechanism: its slot, what is left there, and the mechanism
    "TiringAttention": ("attention", "MarkovAttention", "Fatigue"),
    "SaturatingSensor": ("sensor", "LapsingSensor", "Ceiling"),
    "SideBiasedSensor": ("sensor", "LapsingSensor", "Lesion"),
}


class _Move(NamedTuple):
    old: str
    mechanism: str
    new: str


def former_keys(keys: Keys) -> Keys:
    """A parameter's keys in format 1. They name its random stream, so each mouse keeps its draw."""
    for slot, names in MOVED.items() if keys[:2] == ("mouse", "mechanisms") else ():
        for old, new in names.items():
            if new == ".".join(map(str, keys[2:])):
                return "mouse", slot, old
    return keys


def moves(cls: Any) -> Iterator[tuple[str, _Move]]:
    """What has left a class, or its base."""
    for slot, former in _FORMER.items():
        if cls and issubclass(cls, former):
            yield from ((slot, _Move(old, *new.split("."))) for old, new in MOVED[slot].items())


@functools.lru_cache(maxsize=256)
def obstacle(cls: type) -> str | None:
    """Why a user's subclass cannot mean what it meant: its code uses a name that has moved."""
    gone = {
        move.old: MOVED[slot][move.old] for slot, move in moves(cls) if not hasattr(cls, move.old)
    }
    for function in inspection.functions(cls) if gone else ():
        for name, line in inspection.attributes(function, read=True):
            if name in gone:
                return (
                    f"{cls.__name__} uses self.{name} on line {line}, which has moved to the "
                    f"mechanism {gone[name]}. Subclass it; or, if the name is yours, change it"
                )
    return None


def moved_defaults(cls: Any) -> dict[str, Any]:
    """The defaults that a user's subclass gives to parameters that have left its base."""
    own = (move.old for _, move in moves(cls) if move.old in cls.declared("parameter"))
    return {name: cls.model_fields[name].default for name in own}


def _paths(document: Table) -> Iterator[str]:
    for section, key in [
        ("record", "variables"),
        *(("interventions", k) for k in ("reset", "set")),
    ]:
        plans = document.get(section)
        for given in (
            (entry(plan, key) for plan in plans.values()) if isinstance(plans, dict) else ()
        ):
            if isinstance(given, dict):
                given = [".".join(map(str, keys)) for keys, _ in leaves(given)]
            yield from (str(path) for path in (given if isinstance(given, list) else [given]))


def _split(holder: Table, slot: str, kept: Table, mechanisms: Table, classes: Classes) -> Table:
    mouse = Table(holder["mouse"] | {slot: Table(kept, kept.places)}, holder["mouse"].places)
    mechanisms = merge(mouse.get("mechanisms"), mechanisms, classes)
    mouse.put("mechanisms", mechanisms, mouse.places[slot])
    return Table(holder | {"mouse": mouse}, holder.places)


def _from_cookbook(holder: Any, under: Table, classes: Classes) -> Any:
    for retired, (slot, rest, name) in _COOKBOOK.items():
        written = entry(holder, "mouse", slot)
        if name not in classes or retired in classes or not isinstance(written, Table):
            continue
        is_named = written.get("type") == retired and holder is not under
        if not is_named and entry(under, "mouse", "mechanisms", name.lower(), "type") != name:
            continue
        own = {k: written[k] for k in written.keys() & classes[name].model_fields.keys()}
        kept = Table({k: v for k, v in written.items() if k not in own}, written.places)
        if is_named:
            kept["type"], own["type"], own["part_of"] = rest, name, rest
        added = adopt({name.lower(): own} if own else {}, holder["mouse"].places[slot])
        holder = _split(holder, slot, kept, added, classes)
    return holder


def with_mechanisms(holder: Any, under: Table, classes: Classes) -> Any:
    """A file or group, which will be laid on `under`, with its values where they now belong."""
    holder = _from_cookbook(holder, under, classes)
    for slot, former in _FORMER.items():
        written = entry(holder, "mouse", slot)
        named = class_of(written, classes)
        cls = named or class_of(entry(under, "mouse", slot), classes)
        if not isinstance(written, Table) or not (own := [move for _, move in moves(cls)]):
            continue
        place: Place = holder["mouse"].places[slot]
        mentioned, defaults = entry(holder, "mouse", "mechanisms"), moved_defaults(named)
        added, kept = Table(), Table(written, written.places)
        for old, name, new in own:
            given = mentioned.get(name, {}) if isinstance(mentioned, dict) else {}
            if old in written:
                value = Table({new: kept.pop(old)}, {new: written.places.get(old, place)})
            elif old in defaults and given is not None and entry(given, new) is None:
                value = adopt({new: defaults[old]}, place)
            else:
                continue
            added.put(name, merge(added.get(name), value, classes), place)
        paths = {path.removeprefix("mouse.") for path in (*_paths(holder), *_paths(under))}
        if not added and paths.isdisjoint(f"{slot}.{move.old}" for move in own):
            continue
        absent = {
            name: _AS_THEY_WERE[name] | {"part_of": former.__name__}
            for _, name, _ in own
            if not any(entry(part, "mouse", "mechanisms", name, "type") for part in (holder, under))
        }
        holder = _split(holder, slot, kept, merge(adopt(absent, place), added, classes), classes)
    return holder


def with_new_paths(document: Table, classes: Classes) -> Table:
    """With the recordings and interventions of a whole scenario naming what they named."""
    groups = document.get("cohort")
    holders = [document, *(groups if isinstance(groups, list) else ())]
    owners = (class_of(entry(h, "mouse", slot), classes) for h in holders for slot in MOVED)
    new = {f"{s}.{move.old}": MOVED[s][move.old] for cls in owners for s, move in moves(cls)}
    if new.keys().isdisjoint(path.removeprefix("mouse.") for path in _paths(document)):
        return document

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {renamed(".".join(map(str, keys))): x for keys, x in leaves(value)}
        if isinstance(value, list):
            return [*map(renamed, value)]
        return new.get(value.removeprefix("mouse."), value) if isinstance(value, str) else value

    document = Table(document, document.places)
    for section in (s for s in ("record", "interventions") if isinstance(document.get(s), Table)):
        plans = document[section] = Table(document[section], document[section].places)
        for name, plan in plans.items():
            for key in (k for k in ("variables", "reset", "set") if entry(plan, k)):
                changed = adopt(renamed(plan[key]), plan.places[key])
                plans[name] = Table(plans[name] | {key: changed}, plan.places)
    return document


def upgrade_saved(components: dict[str, Any], arrays: dict[str, Any]) -> None:
    """A saved mouse's components. Its pushes leave the biases of the read-out."""
    marks = {"sensor": "faintest", "attention": "patience_left", "learning_rule": "_habit_in_use"}
    for slot, mark in marks.items():
        fields = components[slot]["object"]
        for old in MOVED[slot].keys() & fields.keys() if mark in fields else ():
            name, new = MOVED[slot][old].split(".")
            blank = {"object": {}, "type": _AS_THEY_WERE[name]["type"]}
            components.setdefault(name, blank)["object"][new] = fields.pop(old)
    if push := components["learning_rule"]["object"].pop("_habit_in_use", None):
        policy = components["policy"]["object"]
        arrays[policy["weights"]["array"]][[-policy["n_actions"], -1]] += push, -push


def saved_for(parts: Mapping[str, Any], components: dict[str, Any]) -> dict[str, Any]:
    """Saved components, split as the mouse's are if a class of the cookbook has been retired."""
    for retired, (slot, rest, name) in _COOKBOOK.items():
        if components[slot]["type"] == retired and name.lower() in parts.keys() - components.keys():
            fields = dict(components[slot]["object"])
            own = {k: fields.pop(k) for k in fields.keys() & type(parts[name.lower()]).model_fields}
            split = {slot: (rest, fields), name.lower(): (name, own)}
            components = components | {k: {"type": t, "object": o} for k, (t, o) in split.items()}
    return components
