"""Finds the mice under some paths, and reads them one at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mousesim.components.task import RealMouse
from mousesim.paradigms.wheel.formats import alf, ibl
from mousesim.paradigms.wheel.formats.mapping import ColumnMapping
from mousesim.paradigms.wheel.formats.standard import Source, assemble
from mousesim.runs.reading import Columns, normal, read_nwb, read_table
from mousesim.support.errors import InputError
from mousesim.support.files import contents, read_parquet


def _has(names: Collection[str], wanted: Iterable[str]) -> bool:
    return all(normal(name) in names for name in wanted)


def _read_file(path: Path, mapping: ColumnMapping, mapped: bool) -> list[Source]:
    formats: list[Any] = [mapping.required()] if mapped else [*ibl.READERS, mapping.required()]
    wanted = ", ".join(formats[0])
    if not mapped:
        wanted = f"the columns of an IBL export ({wanted}) or of ALF; for others, give --mapping"
    mouse = path.stem
    when: tuple[str, ...] = ()
    if path.suffix.lower() == ".nwb":
        table, mouse, when = read_nwb(path)
    elif path.suffix.lower() in (".pqt", ".parquet"):
        table = Columns.of(path, read_parquet(path))
    else:
        table = read_table(path, lambda names: any(_has(names, f) for f in formats), wanted)
    found = next((f for f in formats if _has(table.cells.columns, f)), None)
    if found is None:
        raise InputError(f"{path}: its trials lack {wanted}")
    sources = (
        mapping.read(table, mouse) if found is formats[-1] else [ibl.READERS[found](table, mouse)]
    )
    for source in sources:
        source.when = when if source.trials.session.nunique() == 1 else ()
    return sources


def _holds_trials(file: Path) -> bool:
    """Text tables inside an ALF session are other things, such as the wheel's raw log."""
    suffix = file.suffix.lower()
    is_text = suffix in (".csv", ".tsv") and not alf.in_session(file)
    return is_text or suffix == ".nwb" or alf.is_dataset(file)


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [*filter(alf.is_dataset, path.parent.iterdir())] if alf.is_dataset(path) else [path]
    if not path.is_dir():
        raise InputError(f"{path} does not exist")
    inside = [file for file in contents(path) if not file.name.startswith((".", "~$"))]
    found = [file for file in inside if _holds_trials(file)]
    if not found:
        raise InputError(f"{path} holds no ALF trials, and no .csv, .tsv or .nwb file")
    return found


def find_files(paths: Sequence[Path]) -> list[Path]:
    """The files that hold these mice."""
    return list(dict.fromkeys(file for path in paths for file in _files(path.absolute())))


def read_mice(
    files: Sequence[Path], mapping: str | Path | Mapping[str, Any] | None
) -> Iterator[RealMouse]:
    """Every mouse in these files, by name."""
    columns = ColumnMapping.load(mapping)
    sources: dict[str, list[Source]] = defaultdict(list)
    sessions: dict[str, list[Any]] = defaultdict(list)
    for folder, datasets in alf.collections(files).items():
        sessions[alf.identify(folder)[0]].append((folder, datasets))  # wheels are large: read later
    for file in (file for file in files if not alf.is_dataset(file)):
        for source in _read_file(file, columns, mapping is not None):
            sources[source.mouse].append(source)
    if not sources and not sessions:
        raise InputError("found no trials")
    for name in sorted(sources.keys() | sessions.keys()):
        own = sources.pop(name, []) + [alf.read_session(*found) for found in sessions[name]]
        yield assemble(name, own)
