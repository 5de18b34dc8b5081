"""ALF, the format of a ONE cache: a file for each of an object's columns, in a session's folder."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mousesim.importing import arrays
from mousesim.importing.cells import Sheet, normal
from mousesim.support.errors import InputError
from mousesim.support.files import read_parquet

_DATASET = re.compile(r"(?:_[a-z]+_)?([A-Za-z]+)\.([A-Za-z_]+)(?:\.[\w-]+)*\.(?:npy|pqt)")
_SESSION = re.compile(r"(.*?([^/]+)/(\d{4}-\d\d-\d\d)/(\d{1,3}))(?:/(.*))?")
_ALL_SESSIONS = "subjectTrials"

Datasets = dict[tuple[str, str], Path]
"""Files, by object and attribute."""


def object_of(path: Path) -> str | None:
    return named[1] if (named := _DATASET.fullmatch(path.name)) else None


def folder_of(file: Path) -> Path:
    """The one that holds it, or holds its revision."""
    return file.parent.parent if file.parent.name.startswith("#") else file.parent


def session_of(folder: Path) -> Path | None:
    """The folder subject/date/number that this is, or is in."""
    return Path(named[1]) if (named := _SESSION.fullmatch(folder.as_posix())) else None


def identify(folder: Path) -> dict[str, str]:
    """The `mouse` and the `date`, if the folder is in a session's."""
    if named := _SESSION.fullmatch(folder.as_posix()):
        return {"mouse": named[2], "date": f"{named[3]} / {int(named[4])}"}
    return {}


def collections(files: Iterable[Path]) -> dict[Path, Datasets]:
    """Each folder's datasets, at their latest revisions."""
    found: dict[Path, Datasets] = defaultdict(dict)
    for _, file in sorted((f.parent.name.startswith("#") * f.parent.name, f) for f in files):
        if named := _DATASET.fullmatch(file.name):
            found[folder_of(file)][named[1], named[2]] = file
    return found


def whole_subject(datasets: Datasets) -> Path | None:
    """The table of all a subject's trials, which lies in a folder of the subject's name."""
    return datasets.get((_ALL_SESSIONS, "table"))


def settings_of(folder: Path) -> Datasets:
    """The rig's settings, which lie beside `alf`: those of `alf/task_01` in raw_task_data_01."""
    task = re.fullmatch(r"task_(\d\d)", folder.name)
    number, session = (task[1], folder.parent.parent) if task else ("00", folder.parent)
    places = f"raw_task_data_{number}", "raw_behavior_data"
    files = (f for place in places for f in session.glob(f"{place}/_iblrig_taskSettings.raw*.json"))
    return {("taskSettings", "raw"): file} if (file := next(files, None)) else {}


def load(path: Path) -> Any:
    try:
        if path.suffix == ".json":
            return json.loads(path.read_bytes())
        return np.array(np.load(path, allow_pickle=False, mmap_mode="r"), ndmin=1)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None


def read_trials(datasets: Datasets, label: str, known: Collection[str]) -> Iterator[Sheet]:
    """A table's column stands, unless a later revision has a file for it."""
    table, unread = datasets.get(("trials", "table")), []
    columns = dict(arrays.columns_of(read_parquet(table))) if table else {}
    columns = {name: own.to_numpy() for name, own in columns.items()}
    for (kind, name), path in datasets.items():
        revised = table and path.parent.name.startswith("#") and path.parent > table.parent
        if kind == "trials" and path != table and (name not in columns or revised):
            try:
                columns[name] = load(path)
            except InputError as error:
                if normal(name) in known:
                    raise InputError(f"{label}: {error}") from None
                unread.append(name)
    yield arrays.read_arrays(columns, label, known, unread=unread)
