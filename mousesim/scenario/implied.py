"""What comes and goes with a class that a file, group or command names."""

import functools
import inspect
from pathlib import Path
from typing import Any

from mousesim.components import SLOTS
from mousesim.components.base import is_a, is_built_in
from mousesim.components.mechanism import Mechanism
from mousesim.components.policy import MLPPolicy
from mousesim.scenario.document import Items, Place, Table, adopt, entry, read
from mousesim.scenario.merge import Classes, Whole, class_of, merge, spell_out


@functools.cache
def defaults() -> Table:
    return read(Path(__file__).with_name("defaults.yaml"), "the defaults")


def _class(given: Any, classes: Classes) -> Any:
    return class_of(given if isinstance(given, dict) else {"type": given}, classes)


def default_schedule(task: Any, classes: Classes) -> Any:
    """The class, or its name, for a phase that names none."""
    usual = (name for name in defaults()["blocks"] if not task or _suits(name, task, classes))
    return getattr(task, "default_blocks", None) or next(usual)


def _suits(schedule: Any, task: Any, classes: Classes) -> bool:
    suits = getattr(_class(schedule, classes), "suits", None)
    return suits is None or bool(suits(task))


def _linked(cls: Any, slot: str) -> Any:
    """The class that `cls` needs in a slot, if it needs one."""
    needed = getattr(cls.declared("link").get(slot), "annotation", None) if cls else None
    return needed if isinstance(needed, type) else None


def _for_task(document: Table, layer: Any, classes: Classes) -> dict[str, Any]:
    """A new task's own parts, in place of those that the old one had by default."""
    old, new = (class_of(entry(part, "task"), classes) for part in (document, layer))
    found: dict[str, Any] = {}
    for slot in SLOTS if new and hasattr(new, "default_mouse") else ():
        now = class_of(entry(document, "mouse", slot), classes)
        usual, wanted = (
            getattr(task, "default_mouse", {}).get(slot, defaults()["mouse"][slot])
            for task in (old, new)
        )
        needed = _linked(new, slot)
        if not now or not is_built_in(now) or entry(layer, "mouse", slot, "type"):
            continue
        if wanted != usual and issubclass(now, _class(usual, classes) or ()):
            found[slot], now = wanted, _class(wanted, classes)
        if now and needed and not is_a(now, needed):
            suits = is_a(_class(wanted, classes) or object, needed) or inspect.isabstract(needed)
            found[slot] = wanted if suits else needed
    return found


def _for_rule(document: Table, layer: Any, classes: Classes) -> dict[str, Any]:
    """The policy that a learning rule needs. A user's own is never replaced."""
    needed = _linked(class_of(entry(layer, "mouse", "learning_rule"), classes), "policy")
    policy = class_of(entry(document, "mouse", "policy"), classes)
    if not (needed and policy and is_built_in(policy)) or entry(layer, "mouse", "policy", "type"):
        return {}
    chosen = MLPPolicy if issubclass(MLPPolicy, needed) else needed
    return {} if issubclass(policy, needed) or inspect.isabstract(chosen) else {"policy": chosen}


def _orphans(document: Table, layer: Any, classes: Classes) -> dict[str, Any]:
    """A mechanism leaves with the class that it is part of, unless the layer mentions it."""
    mechanisms, mentioned = (entry(part, "mouse", "mechanisms") for part in (document, layer))
    named = [entry(layer, "mouse", slot) for slot in SLOTS]
    if not isinstance(mechanisms, dict) or not any(entry(given, "type") for given in named):
        return {}
    slots = [
        class_of(given, classes) or class_of(entry(document, "mouse", slot), classes) or object
        for slot, given in zip(SLOTS, named, strict=True)
        if not isinstance(given, Whole)
    ]
    return {
        name: None if entry(mentioned, name) is None else {"part_of": None}
        for name, written in mechanisms.items()
        if not Mechanism.belongs(entry(written, "part_of"), slots)
    }


def with_implied(document: Table, layer: Any, classes: Classes) -> Table:
    """`document`, made ready for the classes that `layer` names."""
    if not isinstance(layer, Table) or not {"task", "mouse"} & layer.keys():
        return document
    place: Place = layer.places["task" if "task" in layer else "mouse"]
    brought = Table()
    for find in (_for_task, _for_rule, _orphans):
        found = find(document, merge(brought, layer, classes), classes)
        found = {"mechanisms": found} if find is _orphans and found else found
        brought = merge(brought, spell_out(adopt({"mouse": found}, place), place), classes)
    document = merge(document, brought, classes) if brought["mouse"] else document
    task, phases = class_of(layer.get("task"), classes), document.get("protocol")
    if task and isinstance(phases, Items):  # an inherited schedule may be for another task
        suited = (
            phase
            if _suits(entry(phase, "blocks"), task, classes)
            else Table({k: v for k, v in phase.items() if k != "blocks"}, phase.places)
            for phase in phases
        )
        document = Table(document | {"protocol": Items(suited, phases.places)}, document.places)
    return document
