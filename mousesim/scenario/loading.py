"""From a name, file or mapping, with its parents and overrides, to a `Scenario`."""

import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mousesim.scenario.document import MAX_DEPTH, Items, Place, Table, adopt, entry, parse, read
from mousesim.scenario.fields import describe
from mousesim.scenario.implied import default_schedule, defaults
from mousesim.scenario.merge import class_of, merge, spell_out
from mousesim.scenario.model import Scenario, report
from mousesim.scenario.overrides import Change, lay, override
from mousesim.scenario.plugins import Plugin, catalogue, load_plugin
from mousesim.support.errors import InputError, suggest

DEFAULT = "ibl"

Source = str | Path | Mapping[str, Any] | Scenario
Overrides = Mapping[str, Any] | Iterable[str]

_PACKAGE = Path(__file__).parent.parent
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent / "scenarios"


def bundled() -> dict[str, Path]:
    """The scenarios that ship with mousesim, by name."""
    return dict(_bundled())


@functools.cache
def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.rglob("*.yaml"))}


def load_scenario(
    source: Source = DEFAULT,
    overrides: Overrides | None = None,
    *,
    mice: int | None = None,
    seed: int | None = None,
) -> Scenario:
    """Read and check a scenario, running its plugins.

    `source` is a bundled name, a path, a mapping or a `Scenario`. `overrides` maps dotted paths
    to values, or lists texts such as "mouse.sensor.noise=0.3". `mice` sets each group's size.
    """
    changes = list(_changes(overrides or {}))
    for path, value, option in [("cohort.*.size", mice, "mice"), ("seed", seed, "seed")]:
        if value is not None:
            place = Place(f"--{option}", Path.cwd())
            changes.append((path, adopt(value, place), place))
    if isinstance(source, str) and source in _bundled() and not os.path.isfile(source):
        shared = _shared(source, _bundled()[source].stat().st_mtime_ns)
        source = shared.model_copy() if shared else source
    return _load(source, changes)


@functools.lru_cache(maxsize=8)
def _shared(name: str, version: int) -> Scenario | None:
    """A bundled scenario that stands alone, so that nothing but its file can change it."""
    document = read(_bundled()[name], name)
    return None if document.keys() & {"plugins", "extends"} else _load(name, [])


def _load(source: Source, changes: list[Change]) -> Scenario:
    if isinstance(source, Scenario):
        if not changes:
            return source
        (path, seed, _), *others = changes
        if path == "seed" and type(seed) is int and seed >= 0 and not others:
            return source.reseeded(seed)
        document, layers, plugins = source._document, [], list(source.plugins)
    else:
        place, usual = Place("the defaults", Path.cwd()), defaults()
        document = spell_out(adopt({k: usual[k] for k in usual if k != "blocks"}, place), place)
        layers, plugins = _layers(source), []
    extra = [Table({p: value}, {p: place}) for p, value, place in changes if p == "plugins"]
    for layer in layers + extra:
        plugins += _plugins(layer, plugins)
    classes = catalogue(plugins)
    for layer in layers:
        document = lay(document, spell_out(layer, Place("", Path.cwd())), classes)
    document = override(document, [change for change in changes if change[0] != "plugins"], classes)
    return _validate(document, plugins, classes)


def _changes(overrides: Overrides) -> Iterable[Change]:
    if isinstance(overrides, Mapping):
        for path, value in overrides.items():
            place = Place("in Python", Path.cwd())
            yield path, adopt(value, place), place
        return
    for text in [overrides] if isinstance(overrides, str) else overrides:
        path, equals, written = text.partition("=")
        place = Place(f"--set {text}", Path.cwd())
        if not equals or not written.strip() or not all(path.strip().split(".")):
            raise InputError(f"{place}: expected path=value, such as mouse.sensor.noise=0.3")
        yield path.strip(), parse(written, place), place


def _find(name: str | Path, folder: Path, asker: str, child: Path | None) -> tuple[Path, str]:
    """The file for a path or a bundled name, and what to call it."""
    path = folder / Path(name).expanduser()
    ours = bundled().get(str(name).lower())
    if ours and (not path.is_file() or path.resolve() == child):
        return ours, f"{name} (bundled)"
    path = path / "scenario.yaml" if path.is_dir() else path
    if not path.is_file():
        nearby = [file.name for file in path.parent.glob("*.y*ml")]
        hint = suggest(Path(name).name, [*bundled(), *nearby])
        raise InputError(f"{asker}{name} is neither a file nor a bundled scenario; {hint}")
    return path, str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _layers(source: str | Path | Mapping[str, Any]) -> list[Table]:
    """The documents of `source` and its parents, the eldest first."""
    files: dict[Path, str] = {}
    place = Place("in Python", Path.cwd())
    if isinstance(source, Mapping):
        layers = [adopt(source, place)]
        name = "scenario"
    else:
        path, label = _find(source, Path.cwd(), "", None)
        files[path.resolve()] = label
        layers, name = [read(path, label)], path.stem
    layers[0].put("name", layers[0].get("name") or name, layers[0].places.get("name", place))
    layers[0].put("description", layers[0].get("description"), place)
    while (parent := layers[0].pop("extends", None)) is not None:
        place = layers[0].places["extends"]
        if not isinstance(parent, str | Path):
            raise InputError(f"{place}: extends takes one bundled name or path")
        path, label = _find(
            parent, place.folder, f"{place}: extends: ", next(reversed(files), None)
        )
        if path.resolve() in files:
            raise InputError(
                f"{place}: extends goes in a circle: {' → '.join([*files.values(), label])}"
            )
        if len(files) >= MAX_DEPTH:
            raise InputError(f"{place}: extends goes more than {MAX_DEPTH} files deep")
        files[path.resolve()] = label
        layers.insert(0, read(path, label))
    return layers


def _plugins(layer: Table, loaded: list[Plugin]) -> list[Plugin]:
    entries = layer.pop("plugins", None) or []
    found: list[Plugin] = []
    for name in entries if isinstance(entries, list) else [entries]:
        place, worked = layer.places["plugins"], BUNDLED / "hypotheses" / str(name)
        if worked.is_file() and not (place.folder / str(name)).is_file():
            place = place._replace(folder=worked.parent)
        if not any(plugin.path == place.folder / str(name) for plugin in loaded + found):
            found.append(load_plugin(name, place, loaded + found))
    return found


def _filled(table: Any) -> Any:
    """`table` without the keys that were left empty."""
    if not isinstance(table, Table):
        return table
    return Table({key: value for key, value in table.items() if value is not None}, table.places)


def _with_default_blocks(protocol: Any, task: Any, classes: dict[str, Any]) -> Any:
    if not isinstance(protocol, Items):
        return protocol
    default = default_schedule(class_of(task, classes), classes)
    phases = [
        merge(adopt({"blocks": {"type": default}}, protocol.places[i]), _filled(phase), classes)
        for i, phase in enumerate(protocol)
    ]
    return Items(phases, protocol.places)


def _validate(document: Table, plugins: list[Plugin], classes: dict[str, Any]) -> Scenario:
    expanded = Table(document, document.places)
    shared = Table(
        {k: v for k, v in expanded.items() if k in ("mouse", "task", "protocol")}, document.places
    )
    for section in ("record", "interventions", "compare"):  # null removes what was inherited
        expanded[section] = _filled(expanded.get(section))
    groups = document["cohort"]
    if isinstance(groups, Items):
        expanded["cohort"] = Items([lay(shared, g, classes) for g in groups], groups.places)
    for holder in [expanded, *(expanded["cohort"] if isinstance(groups, Items) else ())]:
        if isinstance(entry(holder, "mouse"), Table) and "mechanisms" in holder["mouse"]:
            left = {"mechanisms": _filled(holder["mouse"]["mechanisms"])}
            holder["mouse"] = Table(holder["mouse"] | left, holder["mouse"].places)
        if isinstance(holder, Table) and "protocol" in holder:
            holder["protocol"] = _with_default_blocks(holder["protocol"], holder["task"], classes)
        if isinstance(holder, Table) and isinstance(holder.get("start_from"), str | Path):
            start = holder.places["start_from"].folder
            holder["start_from"] = start / Path(holder["start_from"]).expanduser()
    try:
        scenario = Scenario.model_validate(expanded, context={"classes": classes})
    except ValidationError as error:
        raise report(describe(error, Scenario), expanded, str(document["name"])) from None
    scenario._document, scenario._expanded, scenario._plugins = document, expanded, plugins
    return scenario
