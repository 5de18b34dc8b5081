"""Finds the saved mouse that a new one starts from."""

import functools
from pathlib import Path

from mousesim.scenario import Group
from mousesim.simulation import checkpoint
from mousesim.support import files, layout
from mousesim.support.errors import InputError

_read = functools.lru_cache(maxsize=2)(lambda path, version: checkpoint.read(path))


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


def ancestor(group: Group, number: int) -> checkpoint.Saved | None:
    if group.start_from is None:
        return None
    path = files.nearby(group.start_from)
    if path.is_dir():
        path = saved_in(path, path.stat().st_mtime_ns, group.name, max(group.size, number))[
            number - 1
        ]
    return _read(path, files.fingerprint(path))
