"""What the controls have changed. It is a short scenario, which is both shown and saved."""

import contextlib
import copy
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from mousesim.components import SLOTS
from mousesim.components.task import Task
from mousesim.scenario import Scenario, bundled, load_scenario
from mousesim.scenario.document import Keys, dump
from mousesim.scenario.loading import BUNDLED
from mousesim.scenario.model import BASES
from mousesim.scenario.plugins import catalogue, usable
from mousesim.scenario.recipe import Recipe, plain
from mousesim.support.errors import InputError

_MECHANISMS = "mouse", "mechanisms"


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


def _trimmed(value: Any) -> Any:
    """Without the mappings that were left empty."""
    if isinstance(value, dict):
        return {key: own for key, item in value.items() if (own := _trimmed(item)) != {}}
    return [*map(_trimmed, value)] if isinstance(value, list) else value


class Setting:
    """Changes go to the `group` of that name, or to what all share if it is None."""

    def __init__(self, source: str | Path, plugins: Sequence[str] = ()) -> None:
        load_scenario(source)  # so that a mistake is reported under the file's own name
        self.start: dict[str, Any] = {"extends": _whole(source, str(source).lower() in bundled())}
        self.start |= {"plugins": [_whole(name, False) for name in plugins]} if plugins else {}
        self.name = Path(source).absolute().stem
        self.document: dict[str, Any] = copy.deepcopy(self.start)
        self.off: dict[tuple[str | None, str], Any] = {}  # what was written of each that is off
        self.group: str | None = None
        self.spec = self.base = load_scenario(self.start)
        self._stamps = self._watched()

    def copy(self) -> Self:
        made = copy.copy(self)
        made.document, made.off = copy.deepcopy(self.document), dict(self.off)
        return made

    @property
    def task(self) -> type[Task]:
        task: Any = self.spec.cohort[0].task.cls
        return task

    @property
    def changed(self) -> bool:
        return bool(_trimmed(self.document) != self.start)

    @property
    def shown(self) -> Any:
        """The scenario or the group whose values the controls show."""
        return self.spec if self.group is None else self.spec.group(self.group)

    def recipes(self) -> dict[Keys, Recipe]:
        shown = self.shown
        found: dict[Keys, Recipe] = {("mouse", slot): getattr(shown.mouse, slot) for slot in SLOTS}
        found |= {(*_MECHANISMS, name): own for name, own in shown.mouse.mechanisms.items()}
        found["task",] = shown.task
        return found | {("protocol", p.name, "blocks"): p.blocks for p in shown.protocol or ()}

    def overruling(self, keys: Keys) -> list[str]:
        """The groups that have their own class or values for a shared component."""
        shared = repr(self.recipes()[keys].written())
        own = {g.name: dict(g.recipes()).get(keys) for g in self.spec.cohort if not self.group}
        return [
            name for name, recipe in own.items() if not recipe or repr(recipe.written()) != shared
        ]

    def options(self, slot: str) -> dict[str, Any]:
        """The classes that could fill it, by name; the plugins' come first."""
        classes = catalogue(self.spec.plugins)
        own = {name for plugin in self.spec.plugins for name in plugin.classes}
        names = sorted(usable(classes, BASES[slot]), key=lambda name: (name not in own, name))
        found: dict[str, Any] = {name: classes[name] for name in names}
        return {k: c for k, c in found.items() if slot != "task" or c.columns == self.task.columns}

    # Each change is made whole or, with an `InputError`, not at all.

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        before = copy.deepcopy(self.document), dict(self.off)
        try:
            yield
            self.spec = self._loaded()
        except InputError:
            self.document, self.off = before
            raise

    def _loaded(self) -> Scenario:
        try:
            return load_scenario(self.document)
        except InputError as error:
            raise InputError(re.sub(r"(?m)^in Python: ", "", str(error))) from None

    def _holder(self, keys: Keys) -> dict[Any, Any]:
        """The mapping at these keys, made if need be. A list is written whole, or it is lost."""
        holder: dict[Any, Any] = self.document
        if self.group is not None:
            groups = holder.setdefault("cohort", self.base.resolved()["cohort"])
            holder = next(group for group in groups if group["name"] == self.group)
        if keys[:1] == ("protocol",):
            phases = holder.setdefault("protocol", plain(self.shown.protocol))
            holder, keys = next(phase for phase in phases if phase["name"] == keys[1]), keys[2:]
        for key in keys:
            holder = holder.setdefault(key, {})
        return holder

    def set(self, keys: Keys, written: Any) -> None:
        with self._changing():
            self._holder(keys[:-1])[keys[-1]] = written

    def swap(self, keys: Keys, name: str) -> None:
        """Another class. Changes to the mechanisms that go with the old one go too."""
        with self._changing():
            self._holder(keys[:-1])[keys[-1]] = {"type": name}
            edits = self._holder(_MECHANISMS)
            aside = {k: edits.pop(k) for k in list(edits) if "type" not in (edits[k] or {})}
            spec = self._loaded()
            left = (spec if self.group is None else spec.group(self.group)).mouse.mechanisms
            edits |= {k: written for k, written in aside.items() if k in left}
            self.off = {
                k: v
                for k, v in self.off.items()
                if k[0] != self.group or k[1] in left or "type" in v
            }

    def add(self, class_name: str) -> str:
        """A mechanism, under a name that is free, which is returned."""
        taken = {*self.shown.mouse.mechanisms, *self._holder(_MECHANISMS), *self.switched_off()}
        stem = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", class_name).lower()
        name = next(n for n in (stem, *(f"{stem}_{i}" for i in range(2, 99))) if n not in taken)
        self.set((*_MECHANISMS, name), {"type": class_name})
        return name

    def switched_off(self) -> list[str]:
        return [name for group, name in self.off if group == self.group]

    def switch(self, name: str, on: bool) -> None:
        with self._changing():
            edits = self._holder(_MECHANISMS)
            written = edits.pop(name, None) or {}
            if on:
                edits |= {name: kept} if (kept := self.off.pop((self.group, name))) else {}
                return
            self.off[self.group, name] = written
            spec = self._loaded()
            if name in (spec if self.group is None else spec.group(self.group)).mouse.mechanisms:
                edits[name] = None

    def remove(self, name: str) -> None:
        if name not in self.switched_off():
            self.switch(name, False)
        del self.off[self.group, name]

    def reset(self) -> None:
        with self._changing():
            self.document, self.off = copy.deepcopy(self.start), {}

    def as_yaml(self) -> str:
        return dump(_trimmed(self.document))

    def _watched(self) -> dict[Path, Any]:
        plugins = (p.path.parent / name for p in self.spec.plugins if p.path for name in p.files)
        own = (path for path in self.spec.files() if not path.is_relative_to(BUNDLED))
        return {path: _stamp(path) for path in (*plugins, *own)}

    def reload(self) -> bool:
        """Whether a plugin or a scenario's file was saved. If it has a fault, the old one holds."""
        if (now := {path: _stamp(path) for path in self._stamps}) == self._stamps:
            return False
        self._stamps = now
        self.base = load_scenario(self.start)
        self.spec = self._loaded()
        self.group = self.group if self.group in [g.name for g in self.spec.cohort] else None
        self._stamps = self._watched() | now
        return True
