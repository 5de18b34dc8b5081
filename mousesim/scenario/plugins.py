"""Runs plugins, and finds component classes by name."""

import importlib
import importlib.machinery
import inspect
import linecache
import sys
import sysconfig
import traceback
import types
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mousesim.components.base import Component, is_built_in
from mousesim.scenario.document import Place
from mousesim.support.cache import checksum
from mousesim.support.errors import InputError

_from_files: weakref.WeakSet[type] = weakref.WeakSet()
_imported: dict[str, bytes] = {}
_INSTALLED = [sysconfig.get_path(name) for name in ("purelib", "platlib")]


@dataclass
class Plugin:
    """A plugin that has run. `files` holds its source, and that of the neighbours it imported."""

    name: str
    path: Path | None  # None for an installed module
    files: dict[str, bytes] = field(default_factory=dict)
    classes: dict[str, type[Component]] = field(default_factory=dict)
    modules: dict[str, types.ModuleType] = field(default_factory=dict)  # of `files`, by import name

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"modules": {}}  # a worker needs only the classes

    def hashes(self) -> dict[str, str]:
        return {name: checksum(data) for name, data in self.files.items()}


class _Neighbours:
    """Imports the modules in a plugin's folder from their source, never from cached bytecode."""

    def __init__(self, folder: Path, files: dict[str, bytes]) -> None:
        self.folder, self.files = folder, files
        self.names: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if path is not None and name.partition(".")[0] not in self.names:
            return None
        finder = importlib.machinery.PathFinder
        finder.invalidate_caches()
        spec = finder.find_spec(name, path or [str(self.folder)])
        if spec is None or (spec.origin is None and path is None and finder.find_spec(name)):
            return None
        if spec.origin is not None and spec.origin.endswith(".py"):
            spec.loader = self  # type: ignore[assignment]
        self.names.add(name)
        return spec

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        path = Path(module.__file__)
        self.files[path.relative_to(self.folder).as_posix()] = source = path.read_bytes()
        linecache.checkcache(str(path))
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))


def _importable(folder: Path, earlier: Sequence[Plugin]) -> dict[str, types.ModuleType]:
    """The modules that a plugin in `folder` shares with earlier ones, so that none runs twice.

    They are what was run from that folder, and the listed files whose names are not taken.
    """
    listed: dict[str, types.ModuleType] = {}
    beside: dict[str, types.ModuleType] = {}
    for plugin in earlier:
        if plugin.path and plugin.path.parent.resolve() == folder.resolve():
            beside |= plugin.modules
        elif plugin.path and (name := plugin.path.stem) in plugin.modules:
            listed[name] = plugin.modules[name]

    def is_free(name: str, places: list[str]) -> bool:
        finder = importlib.machinery.PathFinder
        spec = finder.find_spec(name, places)
        return name not in sys.stdlib_module_names and not (spec and spec.origin)

    listed = {k: m for k, m in listed.items() if is_free(k, [str(folder), *_INSTALLED])}
    return listed | {k: m for k, m in beside.items() if is_free(k, _INSTALLED)}


def _run_file(path: Path, plugin: Plugin, earlier: Sequence[Plugin]) -> types.ModuleType:
    """Run a file afresh. Its modules leave `sys.modules`, so they travel to workers by value."""
    shared = _importable(path.parent, earlier)
    if (known := shared.get(path.stem)) and path.samefile(str(known.__file__)):
        plugin.files[path.name], plugin.modules[path.stem] = path.read_bytes(), known
        return known
    module = types.ModuleType(f"plugin_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    finder = _Neighbours(path.parent, plugin.files)
    stale = {
        name
        for name in (file.stem for file in path.parent.glob("*.py"))
        if getattr(sys.modules.get(name), "__file__", None) == str(path.parent / f"{name}.py")
        and name != "__main__"
    }
    hidden = {name: sys.modules.pop(name) for name in {*stale, *shared} & sys.modules.keys()}
    sys.meta_path.insert(0, finder)
    sys.modules.update(shared | {module.__name__: module})
    try:
        finder.exec_module(module)
    finally:
        sys.meta_path.remove(finder)
        ours = {module.__name__, *finder.names}
        _from_files.update(cls for cls in _defined() if cls.__module__ in ours)
        ran = {name: sys.modules.pop(name) for name in {*ours, *shared} & sys.modules.keys()}
        sys.modules.update(hidden)
    plugin.modules = {name: ran[name] for name in finder.names & ran.keys()} | {path.stem: module}
    return module


def _import(name: str, files: dict[str, bytes]) -> types.ModuleType:
    module = importlib.import_module(name)
    if file := getattr(module, "__file__", None):
        files[name] = source = Path(file).read_bytes()
        if _imported.setdefault(name, source) != source:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
            _imported[name] = source
    return module


def load_plugin(entry: Any, place: Place, earlier: Sequence[Plugin] = ()) -> Plugin:
    """Run the file or import the module that `entry` names. It can import the `earlier` ones."""
    if not isinstance(entry, str | Path) or not str(entry):
        raise InputError(f"{place}: plugins: expected a file or a module name, not {entry!r}")
    name = str(entry)
    is_file = name.lower().endswith(".py")
    path = (place.folder / Path(name if is_file else f"{name}.py").expanduser()).absolute()
    if is_file and not path.is_file():
        raise InputError(f"{place}: the plugin {name} does not exist (looked for {path})")
    plugin = Plugin(name, path if path.is_file() else None)
    try:
        module = _run_file(path, plugin, earlier) if plugin.path else _import(name, plugin.files)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(f"{place}: the plugin {name} is neither a module nor a file") from None
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if f.name == "<module>" or Path(f.filename).parent == path.parent]
        inside = [f for f in own if Path(f.filename).parent == path.parent] or own
        where = f" at {Path(inside[-1].filename).name}, line {inside[-1].lineno}" if inside else ""
        first_line = str(error).partition("\n")[0]
        raise InputError(
            f"{place}: the plugin {name} raised {type(error).__name__}{where}: {first_line}"
        ) from error
    plugin.classes = {
        value.__name__: value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Component) and not is_built_in(value)
    }
    return plugin


def _defined() -> list[type[Component]]:
    return [cls for reference in list(Component.defined) if (cls := reference())]


def catalogue(plugins: list[Plugin]) -> dict[str, type[Component]]:
    """The classes that a scenario can name: its plugins', ours, and any other that is defined."""
    importlib.import_module("mousesim.paradigms.built_in")
    defined = [cls for cls in _defined() if cls not in _from_files]
    # Ours go last, by module: the order of imports varies.
    defined.sort(key=lambda cls: cls.__module__ if is_built_in(cls) else "")
    classes = {cls.__name__: cls for cls in defined}
    for plugin in plugins:
        classes |= plugin.classes
    return classes


def classes_with(
    plugins: Iterable[str | Path], place: Place | None = None
) -> dict[str, type[Component]]:
    """The catalogue, after running these plugins."""
    loaded: list[Plugin] = []
    for name in plugins:
        loaded.append(load_plugin(name, place or Place("--plugin", Path.cwd()), loaded))
    return catalogue(loaded)


def usable(classes: dict[str, type[Component]], base: type[Component]) -> list[str]:
    """The names of the classes that can fill a slot."""
    return [
        name
        for name, cls in classes.items()
        if issubclass(cls, base) and not inspect.isabstract(cls) and cls.__base__ is not Component
        if not name.startswith("_")
    ]
