"""The trial loop for a twin that predicts its mouse's choices, and then lives them."""

import numpy as np

from mousesim.components.task import Task
from mousesim.engine.loop import Batch
from mousesim.engine.rewinding import Snapshot
from mousesim.engine.stacking import BadValue
from mousesim.engine.transfer import Targets, copy_taps, paste_taps

ROLLOUTS = 20  # of each trial that is predicted
_TRIES = 100  # to find the real ending
_SESSION_BITS = 17  # a roll-out's number goes above its session's, in the streams' position
_CHANGED = "conclude or end_trial changed an imposed choice or outcome; settle both in step"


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
