"""Finds the tables in what the user gives: files, folders, DataFrames and dicts of arrays."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mousesim.importing import alf, arrays, grids, patterns
from mousesim.importing.cells import NoTrials, Sheet
from mousesim.importing.plan import Plan
from mousesim.runs.folder import Run
from mousesim.support import files
from mousesim.support.errors import InputError

MAX_FILES = 1_000_000
MAX_BYTES = 500_000_000
"""For a workbook or a MATLAB file, which is read whole."""

TEXT = ".csv", ".tsv", ".htsv", ".txt"
WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
PARQUET = ".parquet", ".pqt"
SUFFIXES = (*TEXT, *WORKBOOKS, *PARQUET, ".mat", ".nwb")
_BINARY = ".pkl", ".pickle", ".npy", ".npz", ".h5", ".hdf5", ".zip", ".gz", ".feather", ".json"

Data: TypeAlias = str | Path | pd.DataFrame | Run | Mapping[str, Any] | Iterable[Any]


@dataclass(eq=False)
class Source:
    """A file, an ALF session or a table in memory.

    Its mouse is `name`, unless a column or `given` says otherwise. `fields` are columns that its
    path gives. If it was `found` in a folder it may hold no trials, and if it is a `session` too
    it may be damaged. Of those with the same `place`, the first that can be read is used.
    """

    label: str
    read: Callable[[Plan], Iterator[Sheet]]
    name: str
    path: Path | None = None
    found: bool = False
    session: bool = False
    given: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, str] = field(default_factory=dict)
    datasets: alf.Datasets = field(default_factory=dict)
    place: Path | None = None

    def inputs(self) -> list[Path]:
        return [*self.datasets.values()] or ([self.path] if self.path else [])


def _read_file(path: Path, label: str, plan: Plan) -> Iterator[Sheet]:
    suffix = path.suffix.lower()
    if suffix in _BINARY:
        raise NoTrials(
            f"{label}: {suffix} files are not read; load it yourself, and pass the table"
        )
    if suffix in (*WORKBOOKS, ".mat") and path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{label}: such a file may have at most {MAX_BYTES:,} bytes; CSV has no limit"
        )
    if suffix in WORKBOOKS:
        return grids.read_workbook(path, label, plan.is_header)
    if suffix in PARQUET:
        return arrays.read_parquet(path, label)
    if suffix in (".mat", ".nwb"):
        return (arrays.read_matlab if suffix == ".mat" else arrays.read_nwb)(
            path, label, plan.known
        )
    return grids.read_text(path, label, plan.is_header, plan.mapping.encoding)


def _read_session(datasets: alf.Datasets, label: str, plan: Plan) -> Iterator[Sheet]:
    return alf.read_trials(datasets, label, plan.known | plan.unmapped.known)


def _read_table(table: Any, label: str, plan: Plan) -> Iterator[Sheet]:
    if isinstance(table, pd.DataFrame):
        return arrays.read_frame(table, label)
    return iter([arrays.read_arrays(table, label, plan.known)])


def _is_result(folder: Path) -> bool:
    try:
        return files.has_record(folder) and bool(files.read_record(folder))
    except InputError:
        return False


class Search:
    """`sources` in order, and a line in `skipped` for all else that the folders hold."""

    def __init__(self, data: Data, plan: Plan) -> None:
        self.pattern = plan.mapping.path
        self.sources: list[Source] = []
        self.skipped: list[str] = []
        self.seen: set[Path] = set()
        self.named: list[str] = []
        self.tables = 0
        self._add(data, None, 0)

    def _add(self, data: Any, mouse: str | None, depth: int) -> None:
        tables, first = (pd.DataFrame, Mapping, str, os.PathLike), len(self.sources)
        if isinstance(data, Run | str | os.PathLike):
            self._add_path(data.path if isinstance(data, Run) else Path(data).expanduser())
        elif isinstance(data, Mapping) and depth == 0 and _by_mouse(data):
            for name, own in data.items():
                self._add(own, str(name), 1)
        elif isinstance(data, tables):
            self.tables += 1
            label = "the table" if depth == 0 else f"table {self.tables}"
            label += f" of {mouse}" if mouse else ""
            self.sources.append(Source(label, functools.partial(_read_table, data, label), "mouse"))
        elif isinstance(data, Iterable) and not isinstance(data, bytes) and depth < 2:
            for one in data:
                self._add(one, mouse, 2)
        else:
            raise InputError(f"expected a path, a DataFrame or a dict of arrays, not {data!r:.60}")
        for source in self.sources[first:] if mouse else ():
            source.fields = {**source.fields, "mouse": str(mouse)}

    def _add_path(self, path: Path) -> None:
        root = Path(os.path.abspath(path))
        if not root.exists():
            raise InputError(f"{path} does not exist")
        self.named.append(root.name)
        start, folders = len(self.sources) + len(self.seen), list[Path]()

        def label(inside: Path) -> str:
            return os.path.normpath(path / os.path.relpath(inside, root))

        if root.is_dir():
            found = Run(root).files() if _is_result(root) else self._walk(root, folders, label)
        elif alf.object_of(root) == "trials":
            found = sorted(filter(alf.object_of, root.parent.iterdir()))
        else:
            found = [root]
        fresh = [file for file in found if file.resolve() not in self.seen]
        self.seen.update(file.resolve() for file in fresh)
        held, earlier = set[Path](), len(self.sources)
        rest = self._add_alf(fresh, held, label, root.is_dir())
        for file in rest:
            if file == root or (file.suffix.lower() in SUFFIXES and not held & {*file.parents}):
                read = functools.partial(_read_file, file, label(file))
                own = Source(label(file), read, file.stem, file, file != root)
                own.given = alf.identify(file.parent)
                own.session = bool(own.given) or file.suffix.lower() == ".nwb"
                self._keep(own)
                held.update(filter(None, [alf.session_of(file.parent)] * (file.suffix == ".nwb")))
            elif root.is_dir() and not held & {*file.parents}:
                self.skipped.append(f"{label(file)}: it is not a kind of file that holds trials")
        busy = {alf.session_of(source.path) for source in self.sources[earlier:] if source.path}
        for folder in folders:
            if alf.session_of(folder) == folder and folder not in busy:
                self.skipped.append(f"{label(folder)}: the session has no trials")
        if len(self.sources) == earlier and (fresh or not start):
            reasons = "".join(f"\n  {line}" for line in self.skipped[:10])
            raise InputError(
                f"{path} holds no ALF trials, and no file to read ({' '.join(SUFFIXES)}){reasons}"
            )

    def _add_alf(self, found: list[Path], held: set[Path], label: Any, walked: bool) -> list[Path]:
        """Gives the files that are left. `held` gets the sessions whose trials are in ALF."""
        used, loaded = set(), set[Path]()
        for folder, datasets in alf.collections(found).items():
            if table := alf.whole_subject(datasets):
                read = functools.partial(_read_file, table, label(table))
                given = {"mouse": folder.name}
                self._keep(Source(label(table), read, folder.name, table, walked, given=given))
                used.add((folder, alf.object_of(table)))
            if any(kind == "trials" for kind, _ in datasets):
                place = folder.parent if folder.name == "task_00" else folder
                name = (place.parent if place.name == "alf" else place).name
                read = functools.partial(_read_session, datasets, label(folder))
                own = Source(label(folder), read, name, folder, walked, True, alf.identify(folder))
                own.datasets, own.place = datasets | alf.settings_of(folder), place
                self._keep(own)
                used |= {(folder, kind) for kind, _ in datasets}
                loaded.update(own.inputs())
                held.update(filter(None, [alf.session_of(folder)]))
        rest = (file for file in found if file not in loaded)
        return [file for file in rest if (alf.folder_of(file), alf.object_of(file)) not in used]

    def _keep(self, source: Source) -> None:
        if self.pattern and (path := source.path):
            names = [path.with_suffix("").as_posix()] * path.is_file() + [path.as_posix()]
            if (fields := patterns.match(self.pattern, names)) is None and not source.given:
                complaint = f"{source.label}: it does not fit the mapping's path, {self.pattern}"
                if not source.found:
                    raise InputError(complaint)
                self.skipped.append(complaint)
                return
            source.fields = fields or {}
        self.sources.append(source)

    def _walk(self, root: Path, folders: list[Path], label: Any) -> list[Path]:
        """Follows links, to each folder once. Leaves out hidden files and mousesim's results."""
        found, visited = list[Path](), set[Path]()

        def refuse(error: OSError) -> None:
            raise InputError(f"{error.filename}: {error.strerror}")

        for place, inside, names in os.walk(root, onerror=refuse, followlinks=True):
            folder = Path(place)
            inside[:] = sorted(n for n in inside if not n.startswith((".", "__MACOSX")))
            if folder.resolve() in visited or _is_result(folder):
                self.skipped.append(
                    f"{label(folder)}: it is a result of mousesim's, or a link back"
                )
                inside.clear()
                continue
            visited.add(folder.resolve())
            folders.append(folder)
            found += [folder / name for name in sorted(names) if not name.startswith((".", "~$"))]
            if len(found) + len(folders) > MAX_FILES:
                raise InputError(f"{label(root)} holds over {MAX_FILES:,} files; name a part of it")
        return found


def _by_mouse(data: Mapping[str, Any]) -> bool:
    """Whether a dict holds mice's tables or paths, and not a table's columns."""
    tables = pd.DataFrame, Mapping, os.PathLike, Run

    def is_data(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return bool(value) and all(map(is_data, value))
        return isinstance(value, tables) or (isinstance(value, str) and os.path.exists(value))

    return bool(data) and all(map(is_data, data.values()))
