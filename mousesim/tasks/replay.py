"""The stimuli that a real mouse saw."""

import functools
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from mousesim.components.base import Rng, Scratch, State
from mousesim.files import fingerprint
from mousesim.realdata.reading import read_stimuli
from mousesim.tasks.base import BlockSchedule
from mousesim.tasks.wheel import WheelTask


@functools.lru_cache(maxsize=4)
def _stimuli(file: Path, content: str) -> pd.DataFrame:
    return read_stimuli(file)


class Replay(BlockSchedule):
    """A real mouse's own blocks, sides and contrasts, session by session.

    The phase's `sessions` and `trials`, if given, keep the first sessions and the first trials
    of each. The task's `contrasts` play no part.
    """

    file: Path = Field(description="A real mouse's trials")

    session: int = State(0, "Sessions started")
    row: int = State(0, "Position of the next trial in the file")
    starts: np.ndarray = Scratch()
    p_rights: np.ndarray = Scratch()
    sides: np.ndarray = Scratch()
    strengths: np.ndarray = Scratch()

    def setup(self, rng: Rng) -> None:
        trials = _stimuli(self.file, fingerprint(self.file))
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
        self.row = self.starts[self.session]
        self.session += 1

    def next_trial(self, task: WheelTask, rng: Rng) -> None:
        row = self.row
        task.present(float(self.p_rights[row]), int(self.sides[row]), float(self.strengths[row]))
        self.row += 1
