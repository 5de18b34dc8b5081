"""The list of the files that mousesim wrote in a folder. Any other file is the user's."""

import contextlib
import json
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from mousesim.support.cache import sha256


class Entry(NamedTuple):
    """A file as it was written. `name` starts at the folder, and has forward slashes."""

    name: str
    size: int
    time: int
    sha256: str


def entry(folder: Path, name: str) -> Entry:
    found = os.stat(path := os.path.join(folder, name))
    return Entry(name, found.st_size, found.st_mtime_ns, sha256(path))


def parents(name: str) -> Iterator[str]:
    """The folders on the way to a file, the nearest first."""
    while name := name.rpartition("/")[0]:
        yield name


def walk(folder: Path, inside: str = "") -> Iterator[str]:
    """The name of everything but folders. No link is followed."""
    with contextlib.suppress(FileNotFoundError), os.scandir(os.path.join(folder, inside)) as items:
        for item in items:
            if item.is_dir(follow_symlinks=False):
                yield from walk(folder, f"{inside}{item.name}/")
            else:
                yield inside + item.name


def append(path: Path, entries: Iterable[Entry]) -> None:
    """Each entry begins a line, so one that a kill cut short spoils no other."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines("\n" + json.dumps(one) for one in entries)


def write(path: Path, entries: Iterable[Entry]) -> None:
    (partial := path.with_suffix(".new")).unlink(missing_ok=True)
    append(partial, entries)
    partial.replace(path)


def read(path: Path) -> Iterator[Entry]:
    """A name comes once for each version that was written."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            try:
                found = Entry(*json.loads(line))
                place = PurePath(found.name)
            except (ValueError, TypeError):
                continue
            if not place.anchor and ".." not in place.parts:
                yield found


def unchanged(folder: Path, entries: Iterable[Entry]) -> dict[str, Entry]:
    """Those whose file is still as it was written, and neither a link nor behind one."""
    found: dict[str, Entry] = {}
    linked: dict[str, bool] = {}
    for one in entries:
        if (holder := one.name.rpartition("/")[0]) not in linked:
            linked[holder] = any((folder / name).is_symlink() for name in parents(one.name))
        with contextlib.suppress(OSError):
            now = os.lstat(path := os.path.join(folder, one.name))
            if (
                not linked[holder]
                and stat.S_ISREG(now.st_mode)
                and now.st_size == one.size
                and (now.st_mtime_ns == one.time or sha256(path) == one.sha256)
            ):
                found[one.name] = one._replace(time=now.st_mtime_ns)
    return found
