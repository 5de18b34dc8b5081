from collections import deque

from mousesim import Mechanism, State


class Streak(Mechanism):
    pull: float = 0.3
    recent: deque = State(deque([0.0], maxlen=3))

    def on_logits(self, logits, rng):
        logits[-1] += self.pull * sum(self.recent)

    def end_trial(self, outcome, rng):
        self.recent.append(float(outcome.choice))
