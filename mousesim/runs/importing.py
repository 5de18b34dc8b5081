"""Real mice into a run folder."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mousesim.paradigms.wheel.formats.reading import find_files, read_mice
from mousesim.paradigms.wheel.samples import WHEEL
from mousesim.runs import claims, running, writing
from mousesim.runs.folder import Run
from mousesim.support import files, layout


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
    claims.holds_result(target, overwrite)
    inputs = find_files(sources) + ([Path(mapping)] if isinstance(mapping, str | Path) else [])
    needs = [layout.MICE, *running.recording_needs(target, [WHEEL], 1)]
    rows, notes = [], {}
    with claims.claim(target, needs, inputs, overwrite) as draft:
        for position, mouse in enumerate(read_mice(sources, mapping, group)):
            trials, name = mouse.trials, layout.file_name(position)
            files.write(Path(draft.inbox, layout.TRIALS, name), trials.to_parquet(index=False))
            if mouse.wheel is not None:
                wheel = Path(draft.inbox, layout.RECORDINGS, WHEEL, name)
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
        files.write(draft.inbox / layout.MICE, pd.DataFrame(rows).to_parquet())
        record = {"complete": True, "kind": "imported", "name": group, "mice": len(rows)}
        record |= {"recordings": [WHEEL], "sources": [Path(s).name for s in sources]}
        writing.write_record(draft, record | {"notes": notes})
    return Run(target)
