"""The probability of each of a real mouse's choices, given its past."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mousesim.components.task import Task
from mousesim.engine.loop import Batch
from mousesim.engine.rewinding import Snapshot
from mousesim.engine.stacking import BadValue
from mousesim.engine.transfer import Targets, copy_taps, paste_taps
from mousesim.fitting.twins import Twin

ROLLOUTS = 20  # of each trial that is predicted
_TRIES = 100  # to find the real ending
_SESSION_BITS = 17  # a roll-out's number goes above its session's, in the streams' position
_CHANGED = "conclude or end_trial changed an imposed choice or outcome; settle both in step"
TWINS = 15


class Following(Batch):
    """Trials that are each tried many times from one state.

    The twin goes on from the first try that ends as the real trial did. If none does, its
    components are told the real choice and its reward, and the learning rule is left out.
    """

    task: Task
    snapshot: Snapshot
    ending: Targets  # the task's choice, and its outcome unless that follows from the choice
    real: np.ndarray  # trials × their real values
    own: np.ndarray  # room for their present ones
    predicted: np.ndarray  # whether the first `ROLLOUTS` tries are counted
    counts: np.ndarray  # trials × (left, none, right)

    def roll_out(self, number: int) -> None:
        rig = self.rig
        session = rig.session - self.earlier_sessions
        rig.streams.restart(session + ((number + 1) << _SESSION_BITS), rig.trial)
        rig.play(False)

    def ends_alike(self, row: int) -> bool:
        copy_taps(self.ending, 0, len(self.own), self.own, 0)
        return bool(self.own[0] == self.real[row, 0] and self.own[-1] == self.real[row, -1])

    def run_trial(self, row: int) -> int:
        rig, match, ticks = self.rig, -1, 0
        self.snapshot.save()
        counted = ROLLOUTS if self.predicted[row] else 0
        most = max(counted, _TRIES if self.real[row, 0] else 1)
        for number in range(most):
            self.roll_out(number)
            self.task.conclude(rig.outcome)
            ticks += rig.outcome.n_ticks
            if self.ends_alike(row) and match < 0:
                match = number
            if number < counted:  # how many more follow depends on the real choice
                self.counts[row, int(self.own[0]) + 1] += 1
            last = number + 1 == most or (match >= 0 and number + 1 >= counted)
            self.snapshot.restore(not last)
            if last:
                break
        self.roll_out(max(match, 0))
        frozen = rig.frozen
        if match < 0:
            for i in range(len(self.own)):
                paste_taps(self.ending, i, self.real[row], i)
            self.task.overrule(int(self.real[row, 0]))
            rig.frozen = True
        rig.end_trial()
        rig.frozen = frozen
        if not self.ends_alike(row):
            raise BadValue("task", _CHANGED)
        return ticks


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
        rows = slice(self.replayed, None)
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
