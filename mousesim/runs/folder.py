"""The run folder's format, and reading it."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mousesim.runs.tasks import Roles, task_of_format_1
from mousesim.scenario import bundled, document
from mousesim.support import files, layout
from mousesim.support.errors import InputError, suggest
from mousesim.support.files import read_parquet
from mousesim.support.layout import MICE, OTHER_KINDS, RECORDINGS, SCENARIO, TRIALS
from mousesim.support.lazy import pd
from mousesim.support.notebooks import Result


class Run(Result):
    """A run folder. Opening one runs no code and reads no trials.

    An unfinished run is refused, unless `partial` is true.
    """

    _plots = "mousesim.report.notebook:RunPlots"

    def __init__(self, path: str | Path, partial: bool = False) -> None:
        self.path = Path(path)
        self.info: dict[str, Any] = files.read_record(self.path)
        self.size = int(self.info["mice"])
        if "task" not in self.info and self.info.get("kind") not in OTHER_KINDS:
            self.info["task"] = task_of_format_1(self.files())
        if not partial and (kind := self.info.get("kind")) in OTHER_KINDS:
            raise InputError(f"{path} is a {kind}, not a run of mice")
        if not partial and not self.complete:
            raise InputError(
                f"{path} is unfinished: it has {len(self.files())} of {self.size} mice. Run the "
                "same command with --resume, or open it in Python with partial=True"
            )

    @property
    def complete(self) -> bool:
        """Whether the run ended, and every mouse's trials are still there."""
        return bool(self.info.get("complete")) and len(self.files()) == self.size

    @property
    def roles(self) -> Roles:
        """The task's columns, each with its role or None."""
        return dict(self.info["task"]["columns"])

    @functools.cached_property
    def _is_one_group(self) -> bool:
        return self.info["kind"] == "simulated" and bool(self.mice.group.nunique() == 1)

    def label(self, group: str) -> str:
        """What figures call a group. An only one with a bundled scenario's name gets the run's."""
        return str(self.info["name"]) if group in bundled() and self._is_one_group else group

    def written_scenario(self) -> dict[str, Any]:
        """`scenario.yaml` as plain data, without running its plugins; empty for real mice."""
        path = self.path / SCENARIO
        simulated = path.exists() and self.info.get("kind") != "imported"
        return document.read(path, SCENARIO) if simulated else {}

    def files(self) -> list[Path]:
        """Each finished mouse's trials file, in order."""
        return files.numbered(self.path / TRIALS, layout.count(self.info))

    @property
    def mice(self) -> pd.DataFrame:
        """A row for each mouse: its name, its group and the parameters drawn for it."""
        return read_parquet(self.path / MICE)

    @property
    def sessions(self) -> pd.DataFrame:
        """For imported mice, a row for each session: its date, label, file and counts."""
        return read_parquet(self._imported(layout.SESSIONS))

    @property
    def summary(self) -> str:
        """For imported mice, what was read and what was skipped, as text."""
        return self._imported(layout.SUMMARY).read_text("utf-8")

    def _imported(self, name: str) -> Path:
        if not (self.path / name).is_file() or self.info.get("kind") != "imported":
            raise InputError(f"{self.path} has no {name}; an import writes one")
        return self.path / name

    @property
    def trials(self) -> pd.DataFrame:
        """Every trial, as one table."""
        return read_parquet(self.path / TRIALS)

    def by_mouse(self) -> Iterator[pd.DataFrame]:
        """One mouse's trials at a time, for runs too large to hold."""
        return map(read_parquet, self.files())

    def recorded_for(self, name: str, trials_file: Path) -> pd.DataFrame | None:
        """One mouse's part of a recording, if it has any."""
        path = self.path / RECORDINGS / name / trials_file.name
        own = name in self.info.get("recordings", [name])
        return read_parquet(path) if own and path.exists() else None

    def recordings(self) -> list[str]:
        found = sorted(path.name for path in (self.path / RECORDINGS).glob("*"))
        own, count = self.info.get("recordings", found), layout.count(self.info)
        return [n for n in found if n in own and files.numbered(self.path / RECORDINGS / n, count)]

    def recording(self, name: str) -> pd.DataFrame:
        """One of the scenario's recordings. `numpy.stack` turns a column of arrays into one."""
        if name not in self.recordings():
            raise InputError(
                f"{self.path} has no recording {name!r}; {suggest(name, self.recordings())}"
            )
        return read_parquet(self.path / RECORDINGS / name)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {self.size} mice>"


def require_columns(run: Run, columns: Iterable[str], task: str) -> None:
    """Refuse a run of another task than the one of this name, which has these columns."""
    if missing := [name for name in columns if name not in run.roles]:
        raise InputError(f"{run.path} is not a run of {task}: it has no {', '.join(missing)}")
