"""A mouse in a file: a NumPy `.npz` archive of its arrays, with the rest as JSON inside it."""

import functools
import json
import zipfile
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mousesim.components.base import Declared, private
from mousesim.scenario import Group
from mousesim.scenario.migration import saved_for, upgrade_saved
from mousesim.support import files, layout
from mousesim.support.errors import InputError
from mousesim.support.files import replacing, require_replaceable

FORMAT = 2
MAX_BYTES = 4_000_000_000
_CONTAINERS: dict[str, Any] = {
    cls.__name__: cls for cls in (tuple, list, set, deque, dict, defaultdict, Counter, OrderedDict)
}
_FACTORIES = {cls.__name__: cls for cls in (int, float, bool, list, set, dict)}
_KEPT = {"kept": None}  # a parameter, such as a path, that comes back with the scenario


def _encode(value: Any, name: str, arrays: dict[str, np.ndarray], required: bool = True) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[key := f"array{len(arrays)}"] = value
        return {"array": key}
    if isinstance(value, Declared):
        fields = {k: (getattr(value, k), False) for k in value.declared("parameter")}
        fields |= {k: (getattr(value, k), True) for k in value.declared("state")}
        fields |= {
            k: (v, True)
            for k, v in private(value).items()
            if k in value.__private_attributes__ or _can_be_saved(v)
        }
        label = type(value).__name__
        encoded = {k: _encode(v, f"{label}.{k}", arrays, must) for k, (v, must) in fields.items()}
        return {"object": encoded, "type": label}
    if type(value) in _CONTAINERS.values():
        pairs = value.items() if isinstance(value, dict) else value
        saved: dict[str, Any] = {
            type(value).__name__: [_encode(v, name, arrays, required) for v in pairs]
        }
        if isinstance(value, deque):
            saved["maxlen"] = value.maxlen
        if (factory := getattr(value, "default_factory", None)) in _FACTORIES.values():
            saved["factory"] = getattr(factory, "__name__", "")
        return saved
    if required:
        raise InputError(
            f"{name} holds a {type(value).__name__}, which cannot be saved; keep state in numbers, "
            "arrays, lists and dicts, or declare it Scratch"
        )
    return _KEPT


def _can_be_saved(value: Any) -> bool:
    try:
        _encode(value, "", {})
    except InputError:
        return False
    return True


def _decode(saved: Any, current: Any, arrays: Any) -> Any:
    """The saved value. Arrays and objects are filled in place, since others may share them."""
    if not isinstance(saved, dict):
        return saved
    if saved == _KEPT:
        return current
    if "array" in saved:
        array = arrays[saved["array"]]
        if getattr(current, "shape", None) != array.shape or current.dtype != array.dtype:
            return array.copy()
        current[...] = array
        return current
    if "object" in saved:
        if type(current).__name__ != saved["type"]:
            raise InputError(
                f"the mouse was saved with a {saved['type']}, not {type(current).__name__}"
            )
        for name, value in saved["object"].items():
            if not hasattr(current, name) and not name.startswith("_"):
                raise InputError(f"the mouse was saved with {saved['type']}.{name}, which is gone")
            setattr(current, name, _decode(value, getattr(current, name, None), arrays))
        return current
    (kind,) = saved.keys() & _CONTAINERS
    items = saved[kind]
    alike = isinstance(current, list | tuple) and len(current) == len(items)
    values = [_decode(item, current[i] if alike else None, arrays) for i, item in enumerate(items)]
    if kind == "deque":
        return deque(values, saved.get("maxlen", getattr(current, "maxlen", None)))
    if kind == "defaultdict":  # a function of the user's is not saved, so `setup` must give it
        own = getattr(current, "default_factory", None)
        return defaultdict(_FACTORIES.get(saved.get("factory", ""), own), values)
    return (cls := _CONTAINERS[kind])(dict(values) if issubclass(cls, dict) else values)


@dataclass
class Saved:
    scenario: dict[str, Any]
    group: str
    number: int
    position: list[int]
    components: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def write(self, path: Path, overwrite: bool) -> None:
        require_replaceable(path, overwrite, _is_saved_mouse)
        record: dict[str, Any] = {"format_version": FORMAT, **vars(self)}
        arrays = record.pop("arrays")
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, mouse=np.frombuffer(json.dumps(record).encode(), np.uint8), **arrays)

    @classmethod
    def of(
        cls, scenario: Any, group: str, number: int, position: list[int], parts: Mapping[str, Any]
    ) -> "Saved":
        """The result shares the components' arrays."""
        arrays: dict[str, Any] = {}
        components = {name: _encode(part, name, arrays) for name, part in parts.items()}
        return cls(scenario, group, number, position, components, arrays)

    def restore(self, parts: Mapping[str, Declared]) -> None:
        for name, saved in saved_for(parts, self.components).items():
            if name in parts:
                _decode(saved, parts[name], self.arrays)

    def parameter(self, keys: tuple[str | int, ...]) -> Any:
        """The saved value of a single parameter, such as ("mouse", "sensor", "noise"), or None."""
        slot, *names = keys[1 + (keys[1] == "mechanisms") :] if keys[0] == "mouse" else keys
        value = self.components.get(str(slot))
        for name in names:
            value = value.get("object", {}).get(name) if isinstance(value, dict) else None
        return None if isinstance(value, dict) else value

    def pass_on(self, parts: Mapping[str, Declared]) -> None:
        """Give new components the saved state that they also declare. Parameters stay theirs."""
        components = saved_for(parts, self.components)
        for slot, part in parts.items():
            names = {*part.declared("state"), *(part.__pydantic_private__ or ())}
            for name, saved in components.get(slot, {}).get("object", {}).items():
                if name in names and slot != "task":
                    current = getattr(part, name)
                    value = _decode(saved, current, self.arrays)
                    sized = isinstance(current, np.ndarray) or name in ("n_inputs", "n_actions")
                    if (
                        sized
                        and value is not current
                        and np.any(np.shape(value) != np.shape(current) or value != current)
                    ):
                        raise InputError(f"the saved mouse's {slot}.{name} is of another size")
                    setattr(part, name, value)


def _is_saved_mouse(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("mouse.npy") as member:
            return b'{"format_version": ' in member.read(1000)
    except (OSError, KeyError, zipfile.BadZipFile):
        return False


def read(path: Path) -> Saved:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        record = json.loads(arrays.pop("mouse").tobytes())
        if (version := record.pop("format_version")) > FORMAT:
            raise ValueError("it was written by a newer mousesim")
        if version == 1:
            upgrade_saved(record["components"], arrays)
        return Saved(**record, arrays=arrays)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a saved mouse: {error}") from None


_read = functools.lru_cache(maxsize=2)(lambda path, version: read(path))


@functools.lru_cache(maxsize=8)
def saved_in(run: Path, version: int, group: str, size: int) -> list[Path]:
    mice = files.read_parquet(run / layout.MICE)
    own = mice.index[mice.group == group] if (mice.group == group).any() else mice.index
    paths = [run / layout.SAVED / layout.file_name(position, ".npz") for position in own[:size]]
    if len(paths) < size or not all(path.exists() for path in paths):
        raise InputError(
            f"group {group!r} needs {size} saved mice from {run}; "
            "was it run to the end with 'save_mice: true'?"
        )
    return paths


def starting_mouse(group: Group, number: int) -> Saved | None:
    """The saved mouse that this one starts from, if its group has `start_from`."""
    if group.start_from is None:
        return None
    path = files.nearby(group.start_from)
    if path.is_dir():
        path = saved_in(path, path.stat().st_mtime_ns, group.name, max(group.size, number))[
            number - 1
        ]
    return _read(path, files.fingerprint(path))
