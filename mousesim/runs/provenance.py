"""What a run was made from, so that it can be repeated and safely resumed."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mousesim.engine.driver import Engine
from mousesim.runs import fingerprints, folder
from mousesim.scenario import Scenario
from mousesim.scenario.document import Place, leaves, parse
from mousesim.scenario.model import Fitting
from mousesim.scenario.plugins import Plugin
from mousesim.scenario.recipe import plain
from mousesim.simulation import assembly, drawing
from mousesim.support import files, layout
from mousesim.support.errors import InputError

_CHANGES = {
    "plugins": "the plugin {} has changed",
    "data": "the data file {} has changed",
    "code": "the code of {} has changed, or a helper or a constant that it uses",
    "behaviour": "the group {!r} now behaves differently; has a file that it reads changed?",
}


def plugin_copies(plugins: Sequence[Plugin]) -> tuple[list[str], dict[str, bytes]]:
    """The `plugins` of the run's own scenario file, and the files that they name."""
    entries: list[str] = []
    copies: dict[str, bytes] = {}
    sources = list(dict.fromkeys(p.path.parent for p in plugins if p.path))
    for plugin in plugins:
        if plugin.path is None:
            entries.append(plugin.name)
            continue
        place = sources.index(plugin.path.parent)
        target = layout.PLUGINS + (f"/{place + 1}" if place else "")
        entries.append(f"{target}/{plugin.path.name}")
        copies |= {f"{target}/{name}": source for name, source in plugin.files.items()}
    return entries, copies


def data_paths(scenario: Scenario) -> list[Path]:
    """The files and folders that the scenario reads."""
    values = [v for g in scenario.cohort for _, r in g.recipes() for _, v in leaves(r.values)]
    values += [group.start_from for group in scenario.cohort]
    return sorted({value for value in values if isinstance(value, Path) and value.exists()})


def inputs(scenario: Scenario) -> list[Path]:
    """Everything on disk that a scenario is made from: YAML files, plugins and data."""
    code = [p.path.parent / name for p in scenario.plugins if p.path for name in p.files]
    return scenario.files() + code + data_paths(scenario)


def hashes(
    scenario: Scenario, engine: Engine, variants: Sequence[Scenario] = ()
) -> dict[str, dict[str, str]]:
    """Of each plugin and data file, and of the code and behaviour of the user's classes.

    `variants` are other forms of the scenario that will be run, such as a sweep's points.
    """
    scenarios = [scenario, *variants]
    paths = {path for one in scenarios for path in data_paths(one)}
    groups = [group for one in scenarios for group in one.cohort]
    classes = {cls.__name__: cls for group in groups for cls in fingerprints.own_classes(group)}
    return {
        "code": {name: fingerprints.code(classes[name]) for name in sorted(classes)},
        "behaviour": fingerprints.behaviour(scenarios, engine),
        "plugins": {k: v for plugin in scenario.plugins for k, v in plugin.hashes().items()},
        "data": {str(path): files.fingerprint(path) for path in sorted(paths)},
    }


def _cell(value: Any) -> Any:
    value = plain(value)
    return json.dumps(value) if isinstance(value, list | dict) else value


def drawn_parameters(scenario: Scenario) -> dict[str, list[Any]]:
    """The columns of `mice.parquet`: one for each parameter that any group draws, or None."""
    drawn = {
        keys + at for g in scenario.cohort for keys, r in g.recipes() for at, _ in r.distributions()
    }
    tables = []
    for group in scenario.cohort:
        names = [assembly.mouse_name(group.name, n) for n in range(1, group.size + 1)]
        tables.append(table := {"mouse": names, "group": [group.name] * group.size})
        own = drawing.drawn_in(scenario, group)
        for keys, recipe in group.recipes():
            for at, value in (leaf for leaf in leaves(recipe.values) if keys + leaf[0] in drawn):
                cells = own.get(keys + at) or [value] * group.size
                numbers = set(map(type, cells)) <= {float, int}
                table[".".join(map(str, keys + at))] = cells if numbers else [*map(_cell, cells)]
    return {
        name: [cell for table in tables for cell in table.get(name, [None] * len(table["mouse"]))]
        for name in dict.fromkeys(name for table in tables for name in table)
    }


def _differences(before: Any, now: Any, path: str) -> Iterator[str]:
    if isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _differences(before.get(key), now.get(key), f"{path}.{key}".lstrip("."))
    elif before != now and (before, now) != (None, {}):
        yield f"{path} was {before!r:.80} and is now {now!r:.80}"


def require_unchanged(run: folder.Run, text: str, record: dict[str, Any]) -> None:
    """Refuse to mix mice from two different experiments in one folder."""
    changes: list[str] = []
    if (run.path / layout.SCENARIO).exists():
        place = Place(layout.SCENARIO, run.path)
        before, now = parse((run.path / layout.SCENARIO).read_bytes(), place), parse(text, place)
        alike = dict.fromkeys(("description", "format"))
        before["fit"] = Fitting().model_dump() | (before.get("fit") or {})  # format 1 has fewer
        changes += _differences(before | alike, now | alike, "")
    for kind, message in _CHANGES.items():
        before, now = run.info.get(kind, {}), record[kind]
        changes += [message.format(name) for name in before if before[name] != now.get(name)]
    for key in ("kind", "sweep", "fit"):
        changes += _differences(run.info.get(key), record.get(key), key)
    for package in ("mousesim-neuro", "numpy", "numba"):
        old, new = (r.get("versions", {}).get(package) for r in (run.info, record))
        changes += _differences(old, new, package)
    if changes:
        raise InputError("\n  ".join([f"{run.path} cannot be resumed:", *changes[:20]]))
