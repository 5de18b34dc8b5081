"""The trial loop for a mouse that predicts a real one's choices, and then lives them."""

import numpy as np

from mousesim.engine.loop import Batch
from mousesim.engine.rewinding import Snapshot

MAX_ROLLOUTS = 10_000
_TRIES = 100  # to find the real choice
_SESSION_BITS = 17  # a roll-out's number goes above its session's, in the streams' position


class Shadowing(Batch):
    """Trials of the wheel task, each tried many times from one state.

    The mouse goes on from the first try that ends in the real choice. If none does, its
    components are told that choice and its reward, and the learning rule is left out.
    """

    snapshot: Snapshot
    rollouts: int
    choices: np.ndarray  # the real ones
    predicted: np.ndarray  # whether the first `rollouts` tries are counted
    counts: np.ndarray  # trials × (left, none, right)

    def roll_out(self, number: int) -> int:
        rig = self.rig
        session = rig.session - self.earlier_sessions
        rig.streams.restart(session + ((number + 1) << _SESSION_BITS), rig.trial)
        rig.play(False)
        return int(rig.task.choice)  # type: ignore[attr-defined]

    def run_trial(self, row: int) -> int:
        rig, match, ticks = self.rig, -1, 0
        self.snapshot.save()
        counted = self.rollouts if self.predicted[row] else 0
        most = max(counted, _TRIES) if self.choices[row] else max(counted, 1)
        for number in range(most):
            choice = self.roll_out(number)
            ticks += rig.outcome.n_ticks
            if number < counted:  # how many more follow depends on the real choice
                self.counts[row, choice + 1] += 1
            if match < 0 and choice == self.choices[row]:
                match = number
            last = number + 1 == most or (match >= 0 and number + 1 >= counted)
            self.snapshot.restore(not last)
            if last:
                break
        self.roll_out(max(match, 0))
        frozen = rig.frozen
        if match < 0:
            rig.task.overrule(self.choices[row])  # type: ignore[attr-defined]
            rig.frozen = True
        rig.end_trial()
        rig.frozen = frozen
        return ticks
