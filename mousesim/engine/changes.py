"""Changes variables from inside the trial loop, on chosen trials."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from mousesim.components.base import Declared
from mousesim.engine.transfer import Targets, copy_taps, paste_taps


class Setting(NamedTuple):
    """Give `owner.name` a value on the trials marked `active`. It stays only if `lasting`."""

    owner: Declared
    name: str
    value: Any
    lasting: bool
    active: np.ndarray


class Changes(Declared):
    targets: Targets
    starts: np.ndarray  # of each target's values
    values: np.ndarray
    before: np.ndarray
    lasting: np.ndarray
    active: np.ndarray  # targets × trials

    @classmethod
    def create(cls, settings: list[Setting], trials: int) -> "Changes":
        values = [np.ravel(setting.value).astype(float) for setting in settings]
        return cls(
            targets=Targets(
                (p.owner, p.name, len(v)) for p, v in zip(settings, values, strict=True)
            ),
            starts=np.array([0, *itertools.accumulate(map(len, values))]),
            values=np.concatenate([[], *values]),
            before=np.zeros(sum(map(len, values))),
            lasting=np.array([setting.lasting for setting in settings], bool),
            active=np.array([setting.active for setting in settings], bool).reshape(
                len(settings), trials
            ),
        )

    def make(self, row: int) -> None:
        for i in range(len(self.lasting)):
            if self.active[i, row]:
                copy_taps(self.targets, i, i + 1, self.before, self.starts[i])
                paste_taps(self.targets, i, self.values, self.starts[i])

    def undo(self, row: int) -> None:
        for i in range(len(self.lasting) - 1, -1, -1):
            if self.active[i, row] and not self.lasting[i]:
                paste_taps(self.targets, i, self.before, self.starts[i])
