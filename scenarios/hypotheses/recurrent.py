"""A recurrent torch network whose activity lasts from trial to trial. Its network runs in torch."""

from pydantic import Field

from mousesim import KalmanBelief, State, TorchPolicy


class FeedbackBelief(KalmanBelief):
    """Also shows the policy which side the last trial rewarded."""

    last_side: int = State(0, "-1 left, +1 right, 0 unknown")

    def end_trial(self, outcome, rng):
        super().end_trial(outcome, rng)
        self.last_side = outcome.choice if outcome.rewarded else -outcome.choice

    def inputs(self, engaged):
        return *super().inputs(engaged), self.last_side


class RecurrentPolicy(TorchPolicy):
    """A GRU and a linear read-out. Its memory crosses trials; its gradient does not."""

    units: int = Field(16, ge=1, description="Number of recurrent units")
    recurrent: bool = True
    keep_memory: bool = True

    def build(self, n_inputs, n_actions):
        from torch import nn

        class Network(nn.Module):
            def __init__(self, units):
                super().__init__()
                self.cell, self.out = nn.GRUCell(n_inputs, units), nn.Linear(units, n_actions)

            def forward(self, inputs, memory):
                memory = self.cell(inputs, memory)
                return self.out(memory), memory

        return Network(self.units)
