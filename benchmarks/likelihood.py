"""Hattori's model three ways: a user's class, a hand-written Numba likelihood, and the peer's."""

import numba
import numpy as np
from pydantic import Field

from mousesim import SoftmaxPolicy, State
from mousesim.fitting.likelihood import Odds
from mousesim.fitting.points import differences

BOUNDS = {
    "gain": (0, 1),
    "loss": (0, 1),
    "forgetting": (0, 1),
    "beta": (0, 20),
    "bias": (-3, 3),
}


class Mine(SoftmaxPolicy):
    gain: float = Field(0.5, ge=0, le=1)
    loss: float = Field(0.3, ge=0, le=1)
    forgetting: float = Field(0.3, ge=0, le=1)
    beta: float = Field(4.0, ge=0)
    bias: float = 0.0
    left: float = State(0.0)
    right: float = State(0.0)

    def start_session(self, rng):
        self.left = self.right = 0.0

    def forward(self, inputs, rng):
        self.logits[0], self.logits[1] = self.beta * self.left, self.beta * self.right + self.bias

    def end_trial(self, outcome, rng):
        rate = self.gain if outcome.rewarded else self.loss
        if outcome.choice == 1:
            self.right += rate * (outcome.rewarded - self.right)
            self.left *= 1 - self.forgetting
        elif outcome.choice == -1:
            self.left += rate * (outcome.rewarded - self.left)
            self.right *= 1 - self.forgetting


def scenario():
    free = {name: {"free": list(bounds)} for name, bounds in BOUNDS.items()}
    return {"extends": "bandit", "mouse": {"policy": {"type": Mine, **free}}}


@numba.njit
def _odds(values, first, choices, rewards):
    odds = np.empty((len(values), len(choices)))
    for point in range(len(values)):
        gain, loss, forgetting, beta, bias = values[point]
        left = right = 0.0
        for t in range(len(choices)):
            if first[t]:
                left = right = 0.0
            odds[point, t] = beta * right + bias - beta * left
            rate = gain if rewards[t] else loss
            if choices[t] == 1:
                right += rate * (rewards[t] - right)
                left *= 1 - forgetting
            elif choices[t] == -1:
                left += rate * (rewards[t] - left)
                right *= 1 - forgetting
    return odds


class ByHand(Odds):
    """What mousesim's optimiser takes."""

    size, step, slopes_of = len(BOUNDS), 1e-6, staticmethod(differences)

    def __init__(self, trials):
        first = np.diff(trials.session, prepend=-1) != 0
        self.signs, self.starts = trials.choice.to_numpy(float), np.flatnonzero(first)
        self.columns = first, trials.choice.to_numpy(), trials.rewarded.to_numpy(float)
        self.low, self.high = np.array(list(BOUNDS.values()), float).T

    def odds(self, points):
        return _odds(self.low + (self.high - self.low) * points, *self.columns)


PEER = """
import sys, time
import pandas as pd
from aind_dynamic_foraging_models.generative_model import ForagerCollection

trials = pd.read_csv(sys.argv[1]).query("choice != 0")
forager, start = ForagerCollection().get_preset_forager("Hattori2019"), time.perf_counter()
history = (trials.choice.to_numpy() + 1) / 2, trials.rewarded.to_numpy(float)
forager.fit(*history, DE_kwargs={"workers": 1, "seed": 0})
print(time.perf_counter() - start, forager.fitting_result.log_likelihood)
"""
"""A program for aind-dynamic-foraging-models, with its default search on one core."""
