"""Real mice into a run folder."""

from pathlib import Path
from typing import Any

import pandas as pd

from mousesim.components.task import Task
from mousesim.runs import claims, running, writing
from mousesim.runs.folder import Run
from mousesim.runs.tasks import describe_task
from mousesim.support import files, layout


def _counts(task: type[Task], trials: pd.DataFrame) -> dict[str, int]:
    counts = {"sessions": trials.session.nunique(), "trials": len(trials)}
    for name in task.columns_with("choice"):
        counts |= {"rightward": (trials[name] == 1).sum(), "no_choice": (trials[name] == 0).sum()}
    return counts | {name: trials[name].sum() for name in task.columns_with("outcome")}


def import_files(
    task: type[Task], paths: list[Path], out: Path, mapping: Any, group: str, overwrite: bool
) -> Run:
    """Write the mice that the task reads from these paths into `out`, all of them or none."""
    claims.holds_result(out, overwrite)
    found, recordings = task.find_files(paths), task.imported_recordings
    inputs = found + ([Path(mapping)] if isinstance(mapping, str | Path) else [])
    needs = [layout.MICE, *running.recording_needs(out, recordings, 1)]
    rows, notes = [], {}
    with claims.claim(out, needs, inputs, overwrite) as draft:
        for position, mouse in enumerate(task.read_files(found, mapping)):
            who = {"mouse": mouse.name, "group": group}
            tables = {f"{layout.RECORDINGS}/{name}": t for name, t in mouse.recordings.items()}
            for holder, table in ({layout.TRIALS: mouse.trials} | tables).items():
                content = pd.DataFrame(who | dict(table.items())).to_parquet(index=False)
                files.write(draft.inbox / holder / layout.file_name(position), content)
            rows.append(who | _counts(task, mouse.trials))
            notes[mouse.name] = list(mouse.notes)
        files.write(draft.inbox / layout.MICE, pd.DataFrame(rows).to_parquet())
        record = {"complete": True, "kind": "imported", "name": group, "mice": len(rows)}
        record |= {"recordings": recordings, "sources": [path.name for path in paths]}
        writing.write_record(draft, record | {"task": describe_task(task), "notes": notes})
    return Run(out)
