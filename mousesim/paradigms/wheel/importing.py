"""Real mice on the wheel into a run folder."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mousesim.paradigms.wheel.task import WheelTask
from mousesim.runs.folder import Run
from mousesim.runs.importing import import_files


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
    sources = [paths] if isinstance(paths, str | Path) else paths
    return import_files(WheelTask, [*map(Path, sources)], Path(out), mapping, group, overwrite)
