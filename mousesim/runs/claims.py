"""The one place that decides what a command may replace.

It may replace only files that mousesim wrote and nobody has changed since, none that it reads, and
only once its own result is whole.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock

from mousesim.support import files, layout, ledger, swap
from mousesim.support.errors import InputError
from mousesim.support.ledger import Entry

_LITTER = {layout.OWN, layout.LOCK, ".DS_Store", "Thumbs.db"}
_NEXT, _INBOX, _REPORT = (f"{layout.OWN}/{name}" for name in ("next", "inbox", "report"))
_MARKS = layout.TRIALS, layout.SUMMARIES
"""A mouse that has its file in one of these has all the others, so they arrive last."""


def destination(path: Path) -> Path:
    """Where something in a draft will be once the draft has replaced the earlier result."""
    return Path(f"/{path.as_posix()}/".replace(f"/{_NEXT}/", "/")[1:])


def numbered(out: Path, holder: str, count: int, suffix: str = ".parquet") -> list[str]:
    """Stands for the names of `count` numbered files, by the first and by those that are taken."""
    taken = (path.name for path in files.numbered(out / holder, count, suffix))
    return [f"{holder}/{name}" for name in (layout.file_name(0, suffix), *taken)]


def _record(folder: Path) -> dict[str, Any]:
    """Another program's `run.json` is refused: its files are not ours to delete."""
    return files.read_record(folder) if os.path.lexists(folder / layout.RECORD) else {}


def _parts(folder: Path) -> list[str]:
    """The results inside this one, each of which has its own ledger."""
    record = _record(folder)
    names = {
        "paper": layout.PAPER,
        "pixel study": [f"{layout.MODELS}/{game}" for game in layout.GAMES],
        "recovery": [layout.SYNTHETIC],
    }.get(record.get("kind", ""), ())
    models = record.get("models", [])
    by_number = (f"{layout.MODELS}/{i + 1}" for i in range(len(models)))  # until 0.3.0
    names = sorted({*names, *by_number, *layout.model_folders(models)})
    return [
        name
        for name in names
        if (folder / name).is_dir()
        and not any((folder / step).is_symlink() for step in (name, *ledger.parents(name)))
    ]


def _listed(folder: Path) -> Iterator[Entry]:
    return ledger.read(folder / layout.LEDGER)


def _has_list(folder: Path) -> bool:
    """Whether the ledger covers the result. In a folder of 0.2.0 it has a report at most."""
    return any(one.name == layout.RECORD for one in _listed(folder))


def _ours(folder: Path) -> dict[str, Entry]:
    found = ledger.unchanged(folder, _listed(folder))
    for part in _parts(folder):
        swap.settle(inner := folder / part)
        own = [*ledger.walk(inner, f"{layout.OWN}/"), layout.LOCK]
        kept = [ledger.entry(inner, name) for name in own if (inner / name).is_file()]
        for one in [*_ours(inner).values(), *kept]:
            found[f"{part}/{one.name}"] = one._replace(name=f"{part}/{one.name}")
    return found


def _require_free(out: Path, names: Iterable[str], ours: Iterable[str]) -> None:
    """Refuse if anything of the user's is where one of these files must go."""
    names, ours = set(names), set(ours)
    holders = {holder for name in names for holder in ledger.parents(name)}
    taken = [name for name in names - ours if os.path.lexists(os.path.join(out, name))]
    taken += [n for n in holders if (out / n).is_symlink() or (out / n).is_file()]
    if taken:
        lines = [f"{out / n}{' (a link)' * (out / n).is_symlink()}" for n in sorted(taken)[:20]]
        heading = (
            "the result needs the place of files that mousesim did not write, or that were changed "
            "since. Move them, or choose another folder:"
        )
        raise InputError("\n  ".join([heading, *lines]))


def _require_spared(out: Path, inputs: Iterable[Path], ours: dict[str, Entry]) -> None:
    root = out.resolve()
    for source in inputs:
        if (place := source.resolve()).is_relative_to(root):
            name = place.relative_to(root).as_posix()
            if name == "." or name in ours or any(own.startswith(f"{name}/") for own in ours):
                raise InputError(
                    f"this command reads {source}, which --overwrite would delete. Copy it out of "
                    f"{out}, or choose another folder"
                )


def _require_no_links(out: Path) -> None:
    """Drafts are deleted whole, so none may lie behind a link."""
    _require_free(out, [f"{holder}/-" for holder in (_NEXT, _INBOX, _REPORT)], ())


def is_empty(out: Path) -> bool:
    swap.settle(out)
    return all(path.name in _LITTER or files.is_partial(path.name) for path in out.glob("*"))


def holds_result(out: Path, overwrite: bool, resume: bool = False) -> bool:
    """Whether `out` holds an earlier result. Raises `InputError` if it may not be written to."""
    if overwrite and resume:
        raise InputError(
            "--overwrite and --resume cannot be used together; --resume alone also finishes an "
            "overwrite that was cut short"
        )
    if os.path.lexists(out) and not out.is_dir():
        raise InputError(f"{out} is a file, not a folder")
    _require_no_links(out)
    if is_empty(out):
        return False
    if not (_record(out) or (any(_listed(out)) and not resume)):
        raise InputError(f"{out} holds other files; choose a new or empty folder")
    if _record(out) and not resume and not _has_list(out):
        raise InputError(
            f"{out} holds a result without a list of the files that mousesim wrote (version 0.2.0 "
            "kept none), so your own files cannot be told from them. Choose another folder, or "
            "delete this one yourself"
        )
    if not (overwrite or resume):
        unfinished = not _record(out).get("complete", True) or (out / _NEXT).exists()
        raise InputError(
            f"{out} already holds a run. Choose another folder, or pass --overwrite to replace it"
            + " or --resume to finish it" * unfinished
        )
    return True


def _written(folder: Path) -> list[str]:
    """The finished files in a folder that only mousesim writes to."""
    return [name for name in ledger.walk(folder) if not files.is_partial(name)]


def _replace(out: Path, draft: Path) -> None:
    for name in [name for name in ledger.walk(draft) if files.is_partial(name)]:
        (draft / name).unlink()
    own = {layout.OWN, layout.LOCK}
    names = [name for name in _written(draft) if own.isdisjoint(name.split("/"))]
    parts = tuple(f"{part}/" for part in _parts(draft))
    entries = (ledger.entry(draft, name) for name in names if not name.startswith(parts))
    ledger.write(draft / layout.LEDGER, entries)
    leaving = _ours(out)
    _require_free(out, names, leaving)
    swap.discard(out / _INBOX)
    swap.commit(out, draft, leaving.values())


@dataclass
class Draft:
    """A result in the making. Write its files in `inbox`; `publish` brings them to `path`."""

    path: Path
    inbox: Path
    resuming: bool = False
    _ours: dict[str, Entry] = field(default_factory=dict)

    def publish(self) -> None:
        if self.inbox == self.path:
            return
        # Marks are looked for first, since a worker may finish a mouse in the meantime.
        marks = [f"{m}/{name}" for m in _MARKS[::-1] for name in _written(self.inbox / m)][::-1]
        names = [name for name in _written(self.inbox) if name.partition("/")[0] not in _MARKS]
        names = sorted(names, key=lambda name: name != layout.RECORD) + marks
        entries = [ledger.entry(self.inbox, name) for name in names]
        earlier = [self._ours[name] for name in names if name in self._ours]
        _require_free(self.path, names, ledger.unchanged(self.path, earlier))
        ledger.append(self.path / layout.LEDGER, entries)  # first, so no file of ours is unlisted
        for one in entries:
            if self.resuming or "/" not in one.name:  # no other is written twice
                self._ours[one.name] = one
            os.makedirs(os.path.dirname(os.path.join(self.path, one.name)), exist_ok=True)
            os.replace(os.path.join(self.inbox, one.name), os.path.join(self.path, one.name))


def _is_damaged(path: Path, listed: bool) -> bool:
    """Whether a table or a saved mouse lacks its end, as after a loss of power."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        start, size = file.read(4), file.seek(0, os.SEEK_END)
        file.seek(max(size - 22, 0))
        end = file.read()
    whole = size > 22 and (end.endswith(b"PAR1") or end.startswith(b"PK\5\6"))
    return not whole and (listed or start.rstrip(b"\0") in (b"", b"PAR1", b"PK\3\4"))


def _go_on(out: Path, needs: Sequence[str], ours: dict[str, Entry]) -> Draft:
    """What is finished stays, whoever has changed it; what is damaged is made again."""
    begun = tuple(f"{part}/" for part in _parts(out) if (out / part / layout.RECORD).exists())
    needs = [name for name in needs if not name.startswith(begun)]  # their own claims decide
    if not _has_list(out):  # the command is the same, so it wrote the files that it needs
        ours |= {name: ledger.entry(out, name) for name in needs if (out / name).is_file()}
    edited = {one.name for one in _listed(out) if one.name not in ours}
    changed = {name for name in needs if name not in ours and layout.position(name) is not None}
    again = [layout.RECORD, *(name for name in changed if _is_damaged(out / name, name in edited))]
    ours |= ledger.unchanged(out, (ledger.entry(out, name) for name in again))
    _require_free(out, needs, [*ours, *changed & edited, layout.SCENARIO, layout.MICE])
    return Draft(out, out / _INBOX, True, ours)


def _to_resume(out: Path, require_same: Callable[[Path], None]) -> Path:
    """The draft of an overwrite that was cut short, unless the command is the earlier result's."""
    if (out / _NEXT / layout.RECORD).exists():
        try:
            require_same(out / _NEXT)
            return out / _NEXT
        except InputError as error:
            with contextlib.suppress(InputError):
                require_same(out)
                return out
            raise InputError(str(error).replace(str(out / _NEXT), str(out))) from None
    require_same(out)
    return out


@contextlib.contextmanager
def claim(
    out: Path,
    needs: Sequence[str],
    inputs: Iterable[Path] = (),
    overwrite: bool = False,
    resume: bool = False,
    require_same: Callable[[Path], None] | None = None,
) -> Iterator[Draft]:
    """Hold `out` for a result that is whole when the block succeeds.

    `needs` names the files that it will have, and `inputs` are what the command reads.
    `require_same` raises if the result begun in a folder is another command's. With it, the work
    can be resumed, and appears in a new folder as it is published. Without it, nothing appears
    until the end, and a failure leaves nothing.
    """
    holds_result(out, overwrite, resume)
    made = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as afterwards, swap.held(out):
        existing = holds_result(out, overwrite, resume)
        draft = _begin(out, [*needs, layout.RECORD], inputs, existing, resume, require_same)
        try:
            yield draft
            if draft.path != out:
                _replace(out, draft.path)
            else:
                _end(draft)
        except BaseException:
            if draft.path == out:
                with contextlib.suppress(OSError, InputError):  # the first error says more
                    _end(draft)
            elif require_same is None or not (draft.path / layout.RECORD).exists():
                swap.discard(draft.path)
            if made and set(ledger.walk(out)) <= {layout.LOCK, layout.LEDGER}:
                shutil.rmtree(out, ignore_errors=True)
                afterwards.callback(_remove_if_empty, out)  # Windows keeps a lock that is held
            raise


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _end(draft: Draft) -> None:
    draft.publish()
    swap.discard(draft.inbox)


def _begin(
    out: Path,
    needs: Sequence[str],
    inputs: Iterable[Path],
    existing: bool,
    resume: bool,
    require_same: Callable[[Path], None] | None,
) -> Draft:
    begun = _to_resume(out, require_same) if existing and resume and require_same else None
    ours = _ours(out) if existing else {}
    if begun == out:
        draft = _go_on(out, needs, ours)
        draft.publish()
    else:
        _require_spared(out, inputs if existing else (), ours)
        _require_free(out, needs, ours)
        if existing or require_same is None:
            draft = Draft(out / _NEXT, out / _NEXT, begun is not None)
        else:
            draft = Draft(out, out / _INBOX)
    if not draft.resuming:
        swap.discard(draft.inbox)
    if draft.path == out:
        swap.discard(out / _NEXT)
    draft.inbox.mkdir(parents=True, exist_ok=True)
    return draft


@contextlib.contextmanager
def report(out: Path, adding: bool = False) -> Iterator[None]:
    """What the block writes to `report/` of the result in `out` appears only if it succeeds.

    It replaces the whole earlier report or, if `adding`, the files of the same names.
    """
    files.read_record(out)
    _require_no_links(out)
    draft, inside = out / _REPORT, f"{layout.REPORT}/"
    # Two reports take turns, where any other writer is refused.
    with filelock.FileLock(out / f"{_REPORT}.lock"), swap.held(out):

        def listed(within: bool) -> Iterator[Entry]:
            return (one for one in _listed(out) if one.name.startswith(inside) == within)

        if not adding:
            _require_free(out, [inside + layout.PAGE], ledger.unchanged(out, listed(True)))
        swap.discard(draft)
        try:
            with files.diverted(out / layout.REPORT, draft / layout.REPORT):
                yield
            names, ours = _written(draft), ledger.unchanged(out, listed(True))
            _require_free(out, names, ours)
            staying = [ours.pop(name) for name in list(ours) if adding and name not in names]
            ledger.append(draft / layout.LEDGER, listed(False))
            ledger.append(draft / layout.LEDGER, staying + [ledger.entry(draft, n) for n in names])
            swap.commit(out, draft, ours.values())
        finally:
            swap.discard(draft)
