"""A mouse in a file: a NumPy `.npz` archive of its arrays, with the rest as JSON inside it."""

import collections
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mousesim.components.base import Declared, private
from mousesim.scenario.recipe import plain
from mousesim.support.errors import InputError
from mousesim.support.files import replacing, require_replaceable

if TYPE_CHECKING:
    from mousesim.simulation.mouse import Mouse

FORMAT = 1
MAX_BYTES = 4_000_000_000
_SEQUENCES: dict[str, Any] = {"tuple": tuple, "list": list}
_KEPT = {"kept": None}  # a parameter, such as a path, that comes back with the scenario


def _components(mouse: "Mouse") -> dict[str, Declared]:
    return {**mouse.parts(), **{f"blocks.{k}": v for k, v in mouse.schedules.items()}}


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
    if type(value) in (tuple, list, collections.deque, dict):
        pairs = value.items() if isinstance(value, dict) else value
        return {type(value).__name__: [_encode(v, name, arrays, required) for v in pairs]}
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
    ((kind, items),) = saved.items()
    alike = isinstance(current, list | tuple) and len(current) == len(items)
    values = [_decode(item, current[i] if alike else None, arrays) for i, item in enumerate(items)]
    if kind == "deque":
        return collections.deque(values, getattr(current, "maxlen", None))
    return dict(values) if kind == "dict" else _SEQUENCES[kind](values)


def capture(mouse: "Mouse") -> "Saved":
    """The mouse as it is now. The result shares its arrays."""
    arrays: dict[str, Any] = {}
    scenario = mouse.spec.resolved()
    group = next(entry for entry in scenario["cohort"] if entry["name"] == mouse.group)
    for entry in scenario["cohort"]:
        entry.pop("start_from", None)  # all that came from there is in this file
    for slot, part in mouse.parts().items():  # one that was swapped in replaces the scenario's
        holder = group if slot == "task" else group.setdefault("mouse", {})
        recipes = mouse.spec.group(mouse.group)
        if type(part) is not getattr(recipes if slot == "task" else recipes.mouse, slot).cls:
            holder[slot] = {"type": type(part).__name__, **plain(part)}
    position = [mouse.sessions_done, mouse.trials_done]
    components = {k: _encode(v, k, arrays) for k, v in _components(mouse).items()}
    return Saved(scenario, mouse.group, mouse.number, position, components, arrays)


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

    def restore(self, mouse: "Mouse") -> None:
        for name, part in _components(mouse).items():
            if name in self.components:
                _decode(self.components[name], part, self.arrays)
        mouse.sessions_done, mouse.trials_done = self.position

    def parameter(self, keys: tuple[str | int, ...]) -> Any:
        """The saved value of a single parameter, such as ("mouse", "sensor", "noise"), or None."""
        slot, *names = keys[1:] if keys[0] == "mouse" else keys
        value = self.components.get(str(slot))
        for name in names:
            value = value.get("object", {}).get(name) if isinstance(value, dict) else None
        return None if isinstance(value, dict) else value

    def pass_on(self, parts: Mapping[str, Declared]) -> None:
        """Give new components the saved state that they also declare. Parameters stay theirs."""
        for slot, part in parts.items():
            names = {*part.declared("state"), *(part.__pydantic_private__ or ())}
            for name, saved in self.components[slot]["object"].items():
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
        if record.pop("format_version") > FORMAT:
            raise ValueError("it was written by a newer mousesim")
        return Saved(**record, arrays=arrays)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a saved mouse: {error}") from None
