"""The probability of each of a real mouse's choices, given its past."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mousesim.components.task import Task
from mousesim.engine.loop import Batch
from mousesim.engine.rewinding import Snapshot
from mousesim.engine.transfer import Targets
from mousesim.fitting.following import Following
from mousesim.fitting.twins import Twin

TWINS = 15


class Follower(Twin):
    """A twin that lives its mouse's choices."""

    def count(self, wanted: np.ndarray) -> np.ndarray:
        """How many tries of each `wanted` trial end on the left, in no choice and on the right."""
        by_choice_alone = type(self.task).overrule is not Task.overrule
        self.ending = self.task.columns_with("choice", "outcome")[: 1 if by_choice_alone else 2]
        self.real = np.array(self.replay.table()[self.ending], float, order="C")
        self.wanted, self.counts = np.array(wanted, bool), np.zeros((len(wanted), 3), np.int64)
        self.simulate()
        return self.counts

    def batch(self, phase: str, *place: Any) -> tuple[Batch, list[str]]:
        batch, names = super().batch(phase, *place)
        if batch.blocks is not self.replay:
            return batch, names
        done = sum(p.trials for p in self.plan[: self.sessions_done] if p.phase == phase)
        rows = slice(done + self.trials_done, None)
        return Following(
            **vars(batch),
            task=self.task,
            snapshot=Snapshot.of(self.parts().values()),
            ending=Targets((self.task, name, 1) for name in self.ending),
            real=self.real[rows],
            own=np.zeros(len(self.ending)),
            predicted=self.wanted[rows],
            counts=self.counts[rows],
        ), names


def predict(twins: Iterable[Follower], wanted: np.ndarray) -> np.ndarray:
    """The chance of a rightward choice, given that there is one, on the `wanted` trials; or NaN.

    What a twin learns from a trial depends on how it happened to reach the real choice, so the
    roll-outs of several are pooled. Half a roll-out is added to each side, so that no choice is
    called impossible.
    """
    left, _, right = np.transpose(sum(twin.count(wanted) for twin in twins))
    return np.where(wanted, (right + 0.5) / (left + right + 1), np.nan)


def bits(rightward: np.ndarray, choices: np.ndarray) -> float:
    """How much better than a coin these chances predicted the choices, in bits a trial."""
    return float(1 + np.log2(np.where(choices == 1, rightward, 1 - rightward)).mean())
