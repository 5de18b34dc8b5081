"""Puts a whole result in the place of an earlier one.

One rename decides it. Before that, the old result is untouched. After it, whoever next opens the
folder carries out what remains, so a kill at any moment leaves one result or the other.
"""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from mousesim.support import layout, ledger
from mousesim.support.errors import InputError

_READY, _LEAVING, _GONE = (f"{layout.OWN}/{name}" for name in ("ready", "leaving", "gone"))


def discard(folder: Path) -> None:
    """Delete one of the folders in `layout.OWN`. It is never seen half deleted."""
    gone = folder.with_name(Path(_GONE).name)
    shutil.rmtree(gone, ignore_errors=True)
    with contextlib.suppress(FileNotFoundError):
        folder.replace(gone)
    shutil.rmtree(gone, ignore_errors=True)


def commit(out: Path, draft: Path, leaving: Iterable[ledger.Entry]) -> None:
    """Replace the files `leaving` by those in `draft`. The caller holds `out`."""
    ledger.write(out / _LEAVING, leaving)
    draft.replace(out / _READY)
    _finish(out)


def _finish(out: Path) -> None:
    if (out / _LEAVING).exists():
        names = set(ledger.unchanged(out, ledger.read(out / _LEAVING)))
        holders = {holder for name in names for holder in ledger.parents(name)}
        tops = {name.partition("/")[0] for name in names}
        for name in sorted(tops, key=lambda name: name != layout.RECORD):
            _remove(out, name, names, holders)
        (out / _LEAVING).unlink()  # from here on, a file with an old one's name is the new one
    _move_in(out / _READY, out)
    discard(out / _READY)


def _remove(out: Path, name: str, names: set[str], holders: set[str]) -> None:
    """A folder with nothing of the user's goes at once, so no reader finds part of a table."""
    if name in names:
        os.unlink(os.path.join(out, name))
    elif name in holders and names.issuperset(ledger.walk(out, f"{name}/")):
        shutil.rmtree(out / _GONE, ignore_errors=True)
        (out / name).replace(out / _GONE)
    elif name in holders:
        for inner in os.listdir(out / name):
            _remove(out, f"{name}/{inner}", names, holders)


def _move_in(source: Path, target: Path) -> None:
    for name in sorted(os.listdir(source), key=lambda name: (name == layout.RECORD, name)):
        new, place = source / name, target / name
        if not os.path.lexists(place) or target.name == layout.OWN:
            new.replace(place)
        elif new.is_dir() and place.is_dir() and not place.is_symlink():
            _move_in(new, place)
        elif name != layout.LOCK:
            raise InputError(f"{place} is in the way of a finished result; move it, and try again")


@contextlib.contextmanager
def held(out: Path) -> Iterator[None]:
    """Keep other processes from writing to `out`."""
    lock = filelock.FileLock(out / layout.LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another process is writing to {out}") from None
    try:
        if (out / _READY).exists():
            _finish(out)
        yield
    finally:
        lock.release()


def settle(out: Path) -> None:
    """Wait for a swap that is under way in `out`, or finish one that was cut short."""
    while os.path.isdir(out / _READY):
        if any((out / name).is_symlink() for name in (layout.OWN, _READY)):
            raise InputError(f"{out / layout.OWN} is or holds a link; remove the link")
        try:
            with filelock.FileLock(out / layout.LOCK, timeout=0.1):
                if (out / _READY).exists():
                    _finish(out)
        except filelock.Timeout:
            continue
        except OSError as error:
            raise InputError(
                f"{out} has a finished result that is still to be moved into place: {error}"
            ) from None
