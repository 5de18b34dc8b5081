"""Real mice into a run folder."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mousesim import files, layout
from mousesim.realdata.reading import read_mice
from mousesim.runs import writing
from mousesim.runs.folder import Run


def import_mice(
    paths: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    mapping: str | Path | Mapping[str, Any] | None = None,
    group: str = "real",
    overwrite: bool = False,
) -> Run:
    """Read ALF sessions, CSV files and NWB files into `out`, as `mousesim import` does.

    Nothing in `out` is touched unless every trial can be read.
    """
    sources, target = [paths] if isinstance(paths, str | Path) else list(paths), Path(out)
    writing.holds_run(target, overwrite, False)
    rows, notes = [], {}
    with tempfile.TemporaryDirectory() as temporary:
        for position, mouse in enumerate(read_mice(sources, mapping, group)):
            trials, name = mouse.trials, layout.file_name(position)
            files.write(Path(temporary, layout.TRIALS, name), trials.to_parquet(index=False))
            if mouse.wheel is not None:
                wheel = Path(temporary, layout.RECORDINGS, layout.WHEEL, name)
                files.write(wheel, mouse.wheel.to_parquet(index=False))
            counts = {
                "sessions": trials.session.nunique(),
                "trials": len(trials),
                "rightward": (trials.choice == 1).sum(),
                "no_choice": (trials.choice == 0).sum(),
                "correct": trials.correct.sum(),
            }
            rows.append({"mouse": mouse.name, "group": group, **counts})
            notes[mouse.name] = mouse.notes
        record = {"complete": False, "kind": "imported", "name": group, "mice": len(rows)}
        record |= {
            "versions": writing.versions(),
            "sources": [Path(s).name for s in sources],
            "notes": notes,
        }
        with writing.claim(target, overwrite):
            writing.write_record(target, record)
            files.write(target / layout.MICE, pd.DataFrame(rows).to_parquet())
            for file in Path(temporary).rglob("*.parquet"):
                files.write(target / file.relative_to(temporary), file.read_bytes())
            writing.write_record(target, record | {"complete": True})
    return Run(target)
