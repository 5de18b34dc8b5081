"""The stimuli that a real mouse saw."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from mousesim.components.base import Rng, Scratch, State
from mousesim.components.task import BlockSchedule
from mousesim.paradigms.wheel.formats.reading import read_mice
from mousesim.support import layout
from mousesim.support.errors import InputError, suggest
from mousesim.support.files import fingerprint, read_parquet


@functools.lru_cache(maxsize=4)
def _trials(path: Path, mouse: str | None, version: object) -> pd.DataFrame:
    tables = {}
    if (path / layout.RECORD).exists():
        names = read_parquet(path / layout.MICE).mouse.to_list()
    else:
        tables = {found.name: found.trials for found in read_mice([path])}
        names = list(tables)
    if mouse is None and len(names) > 1:
        raise InputError(f"{path} holds {len(names)} mice; name one, as in 'mouse: {names[0]}'")
    if mouse is not None and mouse not in names:
        raise InputError(f"{path} has no mouse {mouse!r}; {suggest(mouse, names)}")
    name = mouse or names[0]
    return (
        tables[name]
        if tables
        else read_parquet(path / layout.TRIALS, filters=[("mouse", "==", name)])
    )


class Replay(BlockSchedule):
    """A real mouse's own blocks, sides and contrasts, session by session.

    The phase's `sessions` and `trials`, if given, keep the first sessions and the first trials
    of each. The task's `contrasts` play no part.
    """

    file: Path = Field(description="A run folder, or a file or folder that `import` reads")
    mouse: str | None = Field(
        None, coerce_numbers_to_str=True, description="Which mouse, if it holds several"
    )
    phase: str | None = Field(
        None, coerce_numbers_to_str=True, description="Which of its phases; all by default"
    )

    session: int = State(0, "Sessions started")
    row: int = State(0, "Position of the next trial in the file")
    starts: np.ndarray = Scratch()
    p_rights: np.ndarray = Scratch()
    sides: np.ndarray = Scratch()
    strengths: np.ndarray = Scratch()

    def table(self) -> pd.DataFrame:
        """The trials to replay, in order."""
        trials = _trials(self.file, self.mouse, fingerprint(self.file))
        if self.phase is None:
            return trials
        if self.phase not in (phases := list(trials.phase.unique())):
            raise InputError(
                f"{self.file} has no phase {self.phase!r}; {suggest(self.phase, phases)}"
            )
        return trials[trials.phase == self.phase]

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        trials = self.table()
        self.starts = np.append(np.flatnonzero(trials.session.diff() != 0), len(trials))
        self.p_rights = np.array(trials.p_right, float)
        self.sides = np.array(trials.side, np.int64)
        self.strengths = np.array(trials.contrast.abs(), float)

    def session_lengths(self, sessions: int | None, trials: int | None) -> list[int]:
        lengths = np.diff(self.starts)
        if sessions and sessions > len(lengths):
            raise ValueError(f"{self.file.name} has {len(lengths)} sessions, not {sessions}")
        return [min(int(length), trials or length) for length in lengths[:sessions]]

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.row = self.starts[self.session]
        self.session += 1

    def next_trial(self, task: Any, rng: Rng) -> None:
        row = self.row
        task.present(float(self.p_rights[row]), int(self.sides[row]), float(self.strengths[row]))
        self.row += 1
        super().next_trial(task, rng)
