from pydantic import Field

from mousesim import Policy, State


class Sticky(Policy):
    stick: float = Field(0.0, ge=-1, le=1)
    last: int = State(0)

    def act(self, inputs, rng):
        return 2 if inputs[0] + self.stick * self.last > 0 else 0

    def end_trial(self, outcome, rng):
        self.last = outcome.choice
