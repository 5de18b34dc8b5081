"""What the controls have changed. The changes make a short scenario, which is run and saved."""

import contextlib
import copy
import json
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from mousesim.components import SLOTS
from mousesim.components.task import Task
from mousesim.engine.driver import Engine
from mousesim.scenario import Scenario, bundled, load_scenario
from mousesim.scenario.distributions import is_distribution
from mousesim.scenario.document import Keys, dump
from mousesim.scenario.loading import BUNDLED
from mousesim.scenario.model import BASES
from mousesim.scenario.plugins import catalogue, usable
from mousesim.scenario.recipe import Recipe, plain
from mousesim.simulation.lone import LoneMouse
from mousesim.support.errors import InputError, MousesimError

MECHANISMS = "mouse", "mechanisms"
_TRIED = 4  # groups, to see whether a class works
Place = tuple[str | None, Keys]
"""A group's name, or None for what all share; and the keys of a value or a component there."""
_loading = threading.Lock()  # running a plugin changes `sys.modules` for a moment


def _loaded(document: dict[str, Any]) -> Scenario:
    try:
        with _loading:
            return load_scenario(document)
    except InputError as error:
        raise InputError(re.sub(r"(?m)^in Python: ", "", str(error))) from None


def _stamp(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime_ns, path.stat().st_size
    return None


def _whole(name: str | Path, is_ours: bool) -> str:
    """A path that holds wherever the scenario is saved, or else the bundled name."""
    path = Path(name).expanduser()
    return (
        str(name) if not path.is_file() and (is_ours or not path.exists()) else str(path.absolute())
    )


def _named(items: list[Any], name: Any) -> Any:
    for item in items:
        if item["name"] == name:
            return item
    raise InputError(f"there is no {name!r} any more")


class Setting:
    """Changes go to the `group` of that name, or to what all share if it is None.

    They are kept one by one, and laid on the files anew each time, so that edits there hold too.
    """

    def __init__(self, source: str | Path, plugins: Sequence[str] = ()) -> None:
        load_scenario(source)  # so that a mistake is reported under the file's own name
        self.start: dict[str, Any] = {"extends": _whole(source, str(source).lower() in bundled())}
        self.start |= {"plugins": [_whole(name, False) for name in plugins]} if plugins else {}
        self.name = Path(source).absolute().stem
        self.edits: dict[Place, Any] = {}
        self.off: dict[Place, str] = {}  # the mechanisms that are "off" or "removed"
        self.group: str | None = None
        self.spec = self.base = _loaded(self.start)
        self._stamps = self._watched()

    def copy(self) -> Self:
        made = copy.copy(self)
        made.edits, made.off = dict(self.edits), dict(self.off)
        return made

    @property
    def task(self) -> type[Task]:
        task: Any = self.spec.cohort[0].task.cls
        return task

    @property
    def changed(self) -> bool:
        return bool(self.edits or self.off)

    @property
    def shown(self) -> Any:
        """The scenario or the group whose values the controls show."""
        return self.spec if self.group is None else self.spec.group(self.group)

    def recipes(self) -> dict[Keys, Recipe]:
        shown = self.shown
        found: dict[Keys, Recipe] = {("mouse", slot): getattr(shown.mouse, slot) for slot in SLOTS}
        found |= {(*MECHANISMS, name): own for name, own in shown.mouse.mechanisms.items()}
        found["task",] = shown.task
        return found | {("protocol", p.name, "blocks"): p.blocks for p in shown.protocol or ()}

    def overruling(self, keys: Keys) -> list[str]:
        """The groups that have their own class or values for a shared component."""
        shared = repr(self.recipes()[keys].written())
        own = {g.name: dict(g.recipes()).get(keys) for g in self.spec.cohort if not self.group}
        return [
            name for name, recipe in own.items() if not recipe or repr(recipe.written()) != shared
        ]

    def mechanisms(self) -> list[str]:
        """In the order in which they act. One that is switched off keeps its place."""
        acting = self.shown.mouse.mechanisms
        known = [*self.base.mouse.mechanisms, *self._added(None)]
        if self.group is not None:
            known += [*self.base.group(self.group).mouse.mechanisms, *self._added(self.group)]
        turn = iter(acting)
        return [
            next(turn) if name in acting else name
            for name in dict.fromkeys([*known, *acting])
            if name in acting or self.off.get((self.group, (*MECHANISMS, name))) == "off"
        ]

    def _added(self, group: str | None) -> list[str]:
        places = (keys for own, keys in self.edits if own == group)
        return [str(keys[-1]) for keys in places if keys[:-1] == MECHANISMS]

    def under(self, keys: Keys) -> list[Place]:
        """The edits at these keys, and inside them."""
        return [(g, at) for g, at in self.edits if g == self.group and at[: len(keys)] == keys]

    def describe(self, places: Sequence[Place] | None = None) -> str:
        """These changes in words, or else all of them."""
        texts = []
        for group, keys in [*self.edits, *self.off] if places is None else places:
            name = ".".join(str(key) for key in keys if key not in MECHANISMS)
            value: Any = self.edits.get((group, keys))
            if isinstance(value, dict):
                value = value.get("type", value.get("value", value))
            if is_distribution(value):  # it goes by its centre, if it has one
                value = (value.get("normal") or value.get("lognormal") or [value])[0]
            state = self.off.get((group, keys)) or f"= {json.dumps(value, ensure_ascii=False)}"
            texts.append(f"{name} {state}" + f" in {group}" * bool(group))
        return ", ".join(dict.fromkeys(texts))

    def options(self, keys: Keys) -> list[str]:
        """The classes to offer at these keys: the plugins', and then the built-in ones that work.

        A class works if mice that have it get through a trial. If none does, the fault lies
        elsewhere, and all are offered.
        """
        slot = "mechanism" if keys == MECHANISMS else str(keys[-1])
        classes: dict[str, Any] = catalogue(self.spec.plugins)
        names = sorted(usable(classes, BASES[slot]))
        if slot == "task":
            names = [name for name in names if classes[name].columns == self.task.columns]
        own = [name for name in names if any(name in p.classes for p in self.spec.plugins)]
        others = [name for name in names if name not in own]
        return own + ([name for name in others if self._works(keys, name)] or others)

    def _works(self, keys: Keys, name: str) -> bool:
        trial = self.copy()
        try:
            if keys == MECHANISMS:
                trial.add(name)
            else:
                trial.swap(keys, name)
            for group in [trial.shown] if self.group else trial.spec.cohort[:_TRIED]:
                LoneMouse(trial.spec, group.name, 1, Engine("python")).run_trial()
        except MousesimError:
            return False
        return True

    # From the changes to a scenario.

    def document(self) -> dict[str, Any]:
        """The short scenario. What all groups share comes first, since a group may copy it."""
        document = copy.deepcopy(self.start)
        for group in dict.fromkeys([None, *(own for own, _ in [*self.edits, *self.off])]):
            off = [keys for own, keys in self.off if own == group]
            for (own, keys), written in self.edits.items():
                if own == group and keys[:3] not in off and (None, keys[:3]) not in self.off:
                    self._holder(document, group, keys[:-1])[keys[-1]] = copy.deepcopy(written)
            for *_, name in off:
                self._leave_out(document, group, name)
        return document

    def _leave_out(self, document: dict[str, Any], group: str | None, name: Any) -> None:
        added = [own for own in self._added(None) if (None, (*MECHANISMS, own)) not in self.off]
        if name in [*self.base.mouse.mechanisms, *added]:  # it would be inherited
            self._holder(document, group, MECHANISMS)[name] = None
        elif group is not None:
            self._holder(document, group, MECHANISMS).pop(name, None)

    def _holder(self, document: dict[str, Any], group: str | None, keys: Keys) -> dict[Any, Any]:
        """The mapping at these keys, made if need be. A list is written whole, or it is lost."""
        holder: dict[Any, Any] = document
        if group is not None:
            if "cohort" not in document:
                document["cohort"] = self.base.resolved()["cohort"]
            holder = _named(document["cohort"], group)
        if keys[:1] == ("protocol",):
            shared = copy.deepcopy(document.get("protocol")) or plain(self.base.protocol) or []
            holder, keys = _named(holder.setdefault("protocol", shared), keys[1]), keys[2:]
        for key in keys:
            holder[key] = holder.get(key) or {}
            holder = holder[key]
        return holder

    def as_yaml(self) -> str:
        return dump(self.document())

    # Each change is made whole or, with an `InputError`, not at all.

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        before = dict(self.edits), dict(self.off)
        try:
            yield
            self.spec = _loaded(self.document())
        except InputError:
            self.edits, self.off = before
            raise

    def set(self, keys: Keys, written: Any) -> None:
        with self._changing():
            self.edits[None if keys == ("seed",) else self.group, keys] = written

    def undo(self, keys: Keys) -> None:
        """Go back to what the files say, at these keys and inside them."""
        with self._changing():
            for place in self.under(keys):
                del self.edits[place]

    def swap(self, keys: Keys, name: str) -> None:
        """Another class. Changes to the mechanisms that go with the old one go too."""
        with self._changing():
            for place in self.under(keys):
                del self.edits[place]
            self.edits[self.group, keys] = {"type": name}
            bare = self.copy()
            bare.off = {}
            bare.edits = {
                (group, at): written
                for (group, at), written in self.edits.items()
                if at[:2] != MECHANISMS or at[2] in self._added(group)
            }
            bare.spec = _loaded(bare.document())
            left = bare.shown.mouse.mechanisms
            for changes in (self.edits, self.off):
                for group, at in list(changes):
                    if group == self.group and at[:2] == MECHANISMS and at[2] not in left:
                        del changes[group, at]

    def add(self, class_name: str) -> str:
        """A mechanism, under a name that is free, which is returned."""
        taken = {*self.mechanisms(), *(keys[-1] for _, keys in self.off)}
        stem = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", class_name).lower()
        name = next(n for n in (stem, *(f"{stem}_{i}" for i in range(2, 99))) if n not in taken)
        self.set((*MECHANISMS, name), {"type": class_name})
        return name

    def switch(self, name: str, on: bool) -> None:
        with self._changing():
            self.off[self.group, (*MECHANISMS, name)] = "off"
            if on:
                del self.off[self.group, (*MECHANISMS, name)]

    def remove(self, name: str) -> None:
        with self._changing():
            self.off[self.group, (*MECHANISMS, name)] = "removed"
            if name in self._added(self.group):
                del self.off[self.group, (*MECHANISMS, name)]
            for place in self.under((*MECHANISMS, name)):
                del self.edits[place]

    def reset(self) -> None:
        with self._changing():
            self.edits, self.off = {}, {}

    # Following the files.

    def _watched(self) -> dict[Path, Any]:
        plugins = (p.path.parent / name for p in self.spec.plugins if p.path for name in p.files)
        own = (path for path in self.spec.files() if not path.is_relative_to(BUNDLED))
        return {path: _stamp(path) for path in (*plugins, *own)}

    def reload(self) -> str | None:
        """If a plugin or a scenario's file was saved: the changes that no longer suit it, in words.

        Those are dropped. If the file has a fault, the old one holds.
        """
        if (now := {path: _stamp(path) for path in self._stamps}) == self._stamps:
            return None
        self._stamps, before = now, self.copy()
        self.spec = self.base = _loaded(self.start)
        try:
            self.spec = _loaded(self.document())
        except InputError:
            self.edits, self.off = {}, {}
            for place, written in before.edits.items():
                with contextlib.suppress(InputError), self._changing():
                    self.edits[place] = written
            for place, state in before.off.items():
                with contextlib.suppress(InputError), self._changing():
                    self.off[place] = state
        self.group = self.group if self.group in [g.name for g in self.spec.cohort] else None
        self._stamps = self._watched() | now
        return before.describe([place for place in before.edits if place not in self.edits])
