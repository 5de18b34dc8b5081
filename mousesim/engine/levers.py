"""Changes variables from inside the trial loop, on chosen trials."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from mousesim.components.base import Declared
from mousesim.engine.transfer import Pokes, copy_taps, paste_taps


class Pull(NamedTuple):
    """Give `owner.name` a value on the trials marked `active`. It stays only if `lasting`."""

    owner: Declared
    name: str
    value: Any
    lasting: bool
    active: np.ndarray


class Levers(Declared):
    targets: Pokes
    starts: np.ndarray  # of each target's values
    values: np.ndarray
    before: np.ndarray
    lasting: np.ndarray
    active: np.ndarray  # targets × trials

    @classmethod
    def create(cls, pulls: list[Pull], trials: int) -> "Levers":
        values = [np.ravel(pull.value).astype(float) for pull in pulls]
        return cls(
            targets=Pokes((p.owner, p.name, len(v)) for p, v in zip(pulls, values, strict=True)),
            starts=np.array([0, *itertools.accumulate(map(len, values))]),
            values=np.concatenate([[], *values]),
            before=np.zeros(sum(map(len, values))),
            lasting=np.array([pull.lasting for pull in pulls], bool),
            active=np.array([pull.active for pull in pulls], bool).reshape(len(pulls), trials),
        )

    def pull(self, row: int) -> None:
        for i in range(len(self.lasting)):
            if self.active[i, row]:
                copy_taps(self.targets, i, i + 1, self.before, self.starts[i])
                paste_taps(self.targets, i, self.values, self.starts[i])

    def release(self, row: int) -> None:
        for i in range(len(self.lasting) - 1, -1, -1):
            if self.active[i, row] and not self.lasting[i]:
                paste_taps(self.targets, i, self.before, self.starts[i])
