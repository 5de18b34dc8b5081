"""Real mice into a run folder, or into a table."""

import functools
import logging
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mousesim.components.task import Task
from mousesim.importing import mapping as mappings
from mousesim.importing import mice
from mousesim.importing.choosing import TaskName, choose_task
from mousesim.importing.mapping import Given
from mousesim.importing.plan import Plan
from mousesim.importing.sources import Data, Search
from mousesim.importing.summary import MAX_LINES, Summary
from mousesim.runs import claims, provenance, running, writing
from mousesim.runs.folder import Run
from mousesim.runs.tasks import describe_task
from mousesim.support import files, layout
from mousesim.support.errors import InputError

_OWN_FILES = layout.MICE, layout.SESSIONS, layout.SUMMARY
_PLAINLY = {"store_schema": False, "write_statistics": False}  # text stays text


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Holds the imports that were given no folder, until Python exits."""
    return tempfile.TemporaryDirectory(prefix="mousesim-")


def is_temporary(run: Run) -> bool:
    return bool(_scratch.cache_info().currsize) and run.path.is_relative_to(_scratch().name)


def _tell(notes: Sequence[str], skipped: Sequence[str]) -> None:
    more = [f"{len(skipped) - MAX_LINES:,} more"] * (len(skipped) > MAX_LINES)
    for line in [*notes, *(f"skipped {line}" for line in [*skipped[:MAX_LINES], *more])]:
        logging.getLogger("mousesim").warning("%s", line)


def _write_recording(who: dict[str, str], table: pd.DataFrame, file: Path) -> None:
    first = np.zeros(len(table), np.int8)
    labels = {key: pa.DictionaryArray.from_arrays(first, [text]) for key, text in who.items()}
    rows = pa.table(labels | {key: pa.array(own) for key, own in table.items()})
    pq.write_table(rows, file, **_PLAINLY)


def write_import(
    data: Data,
    out: str | Path | None,
    task: TaskName,
    mapping: Given,
    group: str | None,
    overwrite: bool,
    progress: Callable[[float, int], None] | None = None,
) -> tuple[Run, Summary, str]:
    """The folder, what it holds, and that in brief."""
    target = Path(tempfile.mkdtemp(dir=_scratch().name), "data") if out is None else Path(out)
    claims.holds_result(target, overwrite)
    if group is not None and not group.strip():
        raise InputError("the group needs a name")
    cls, plugins = choose_task(task)
    plan = Plan(cls, mappings.read(mapping))
    search, summary = Search(data, plan), Summary(cls)
    inputs = [path for source in search.sources for path in source.inputs()]
    inputs += [Path(mapping)] if isinstance(mapping, str | Path) else []
    inputs += [plugin.path for plugin in plugins if plugin.path]
    entries, copies = provenance.plugin_copies(plugins)
    needs = [*_OWN_FILES, *copies, *running.recording_needs(target, cls.imported_recordings, 1)]
    with (
        claims.claim(target, needs, inputs, overwrite) as draft,
        mice.reading(plan, search, progress) as pieces,
    ):
        for position, mouse in enumerate(mice.each_mouse(pieces, group)):
            name, who = layout.file_name(position), {"mouse": mouse.name, "group": mouse.group}
            with files.replacing(draft.inbox / layout.TRIALS / name) as partial:
                few = [n for n in mouse.trials.column_names if cls.roles.get(n) != "time"]
                pq.write_table(mouse.trials, partial, use_dictionary=few, **_PLAINLY)
            for kind, table in mouse.recordings.items():
                with files.replacing(draft.inbox / layout.RECORDINGS / kind / name) as partial:
                    _write_recording(who, table, partial)
            summary.add(mouse)
        about = "a temporary folder" if out is None else str(out), [*pieces.read_as], pieces.skipped
        contents: dict[str, str | bytes] = {
            layout.MICE: pd.DataFrame(summary.mice).drop(columns="median_time").to_parquet(),
            layout.SESSIONS: pd.DataFrame(summary.sessions).to_parquet(),
            layout.SUMMARY: summary.text("this folder", *about[1:], brief=False) + "\n",
        }
        for name, content in (contents | copies).items():
            files.write(draft.inbox / name, content)
        notes = {
            mouse: [f"{count:,} {text}" if count else text for text, count in own.items()]
            for mouse, own in summary.notes.items()
        }
        record = {"complete": True, "kind": "imported", "name": group or mice.GROUP}
        record |= {"mice": len(notes), "recordings": cls.imported_recordings}
        record |= {"sources": search.named, "notes": notes, "skipped": pieces.skipped}
        described = describe_task(cls) | ({"plugins": entries} if entries else {})
        writing.write_record(draft, record | {"task": described})
    return Run(target), summary, summary.text(*about, brief=True)


def import_mice(
    paths: Data,
    out: str | Path | None = None,
    *,
    task: TaskName = None,
    mapping: Given = None,
    group: str | None = None,
    overwrite: bool = False,
) -> Run:
    """Read files, folders or tables into `out`, as `mousesim import` does.

    Nothing in `out` is touched unless every trial can be read. Without `out`, the folder lasts
    until Python exits. `print(run.summary)` shows what was read.
    """
    run, summary, _ = write_import(paths, out, task, mapping, group, overwrite)
    _tell(summary.remarks(), run.info["skipped"])
    return run


def stored_in(data: Data) -> Path | None:
    """The run folder that the data are, if they are one."""
    path = data.path if isinstance(data, Run) else data
    return Path(path) if isinstance(path, str | Path) and files.has_record(Path(path)) else None


def as_run(
    data: Data, task: TaskName = None, mapping: Given = None, out: str | Path | None = None
) -> Run:
    """A run folder as it is, and any other data as a new one."""
    if (folder := stored_in(data)) and mapping is None and out is None:
        return data if isinstance(data, Run) and data.complete else Run(folder)
    run, summary, _ = write_import(data, out, task, mapping, None, False)
    _tell([summary.headline("the data"), *summary.remarks()], run.info["skipped"])
    return run


def as_table(data: Data, task: type[Task]) -> pd.DataFrame:
    """The trials of a run folder, or of any other data, which are not stored."""
    if folder := stored_in(data):
        return Run(folder).trials
    plan = Plan(task, {})
    with mice.reading(plan, Search(data, plan)) as pieces:
        tables = [mice.as_frame(mouse) for mouse in mice.each_mouse(pieces, None, recorded=False)]
    _tell([], pieces.skipped)
    return pd.concat(tables, ignore_index=True)


def copied_files(run: Run) -> list[str]:
    """What a folder needs of an import, to keep its own copy."""
    trials = [f"{layout.TRIALS}/{file.name}" for file in run.files()]
    return [layout.RECORD, *_OWN_FILES, *trials]
