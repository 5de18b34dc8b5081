"""Mice with a known truth, for the calibration of fits. Nothing here uses mousesim.

A mouse is a Q-learner with a side bias. `Design` says what else its experiment has.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

PLUGIN = """
from pydantic import Field
from mousesim import SoftmaxPolicy, State

class Learner(SoftmaxPolicy):
    rate: float = Field(0.4, ge=0, le=1)
    beta: float = Field(3.0, ge=0)
    bias: float = 0.0
    kept: float = 0.0  # the share of the values that lasts overnight
    fading: float = 1.0  # the share of the bias that does
    noise: float = 0.0
    left: float = State(0.0)
    right: float = State(0.0)
    strength: float = State(0.0)

    def start_session(self, rng):
        self.left *= self.kept
        self.right *= self.kept
        self.strength = self.strength * self.fading if self.strength > 0 else 1.0

    def forward(self, inputs, rng):
        self.logits[0] = 0.0
        self.logits[1] = self.beta * (self.right - self.left) + self.bias * self.strength
        if self.noise > 0:
            self.logits[1] += self.noise * rng.normal()

    def end_trial(self, outcome, rng):
        if outcome.choice == 1:
            self.right += self.rate * (outcome.reward - self.right)
        elif outcome.choice == -1:
            self.left += self.rate * (outcome.reward - self.left)
"""
BOUNDS = {"rate": [0, 1], "beta": [0, 12], "bias": [-4, 4]}
SESSIONS = {"one": (1, 1200), "few": (4, 400), "many": (12, 200)}
DRIFT = 0.03  # the SD of beta's step between sessions, as a share of its bounds
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(21)


class Design(NamedTuple):
    """`drug` is given by "trial", by "day" or by "mouse", and multiplies beta by `effect`."""

    overnight: bool = False
    drug: str | None = None
    interrupted: bool = False  # a quarter of the trials are forced, and a twentieth missed
    sessions: str = "few"
    noisy: bool = False
    drifting: bool = False
    effect: float = 0.5
    amounts: tuple[float, float] = (0.0, 1.0)  # of a failure and of a success

    def fixed(self):
        memory = {"kept": 1.0, "fading": 0.7} if self.overnight else {"kept": 0.0, "fading": 1.0}
        return memory | {"noise": 1.0 * self.noisy}

    def scenario(self, name="true", **changes):
        """The true model, whose plugin is to be written to learner.py."""
        policy = {key: {"free": bounds} for key, bounds in BOUNDS.items()} | self.fixed()
        if self.drifting:
            policy["beta"] = policy["beta"] | {"drift": DRIFT}
        policy = {"type": "Learner", **policy, **changes}
        return {"name": name, "extends": "bandit", "plugins": ["learner.py"]} | {
            "mouse": {"policy": policy}
        }


def _logistic(odds):
    return 1 / (1 + np.exp(-odds))


def mouse(design, values, rng, name="m", treated=False):
    """Its trials, with the true `beta` on each and the true `chance` of going right."""
    fixed, (sessions, trials) = design.fixed(), SESSIONS[design.sessions]
    worth, usual_beta, rows = {-1: 0.0, 1: 0.0}, values["beta"], []
    for session in range(1, sessions + 1):
        worth = {side: fixed["kept"] * value for side, value in worth.items()}
        bias = values["bias"] * fixed["fading"] ** (session - 1)
        if design.drifting and session > 1:
            usual_beta = abs(usual_beta + rng.normal(0, DRIFT * BOUNDS["beta"][1]))
        better = rng.choice([-1, 1])
        draws = zip(rng.random((trials, 7)).tolist(), rng.normal(size=trials), strict=True)
        for trial, (luck, noise) in enumerate(draws, 1):
            better *= -1 if luck[0] < 0.03 else 1
            given = {"trial": luck[1] < 0.3, "day": session % 2 == 0, "mouse": treated}
            drug = given.get(design.drug, False)
            beta = usual_beta * (design.effect if drug else 1)
            odds = beta * (worth[1] - worth[-1]) + bias
            chance = _logistic(odds + fixed["noise"] * _NODES) @ _WEIGHTS / _WEIGHTS.sum()
            choice = 1 if luck[2] < _logistic(odds + fixed["noise"] * noise) else -1
            forced = design.interrupted and luck[3] < 0.25
            if forced:
                choice = 1 if luck[4] < 0.5 else -1
            if design.interrupted and luck[5] < 0.05:
                choice = 0
            won = choice != 0 and luck[6] < (0.8 if choice == better else 0.2)
            reward = design.amounts[won] if choice else 0.0
            if choice:
                worth[choice] += values["rate"] * (reward - worth[choice])
            chances = 0.5 - 0.3 * better, 0.5 + 0.3 * better
            rows.append((session, trial, choice, won, reward, *chances, forced, drug, beta, chance))
    names = (
        "session trial choice rewarded reward p_reward_left p_reward_right forced drug beta chance"
    )
    table = pd.DataFrame(rows, columns=names.split())
    return table.assign(
        mouse=name, drug=table.drug.astype(int), rate=values["rate"], bias=values["bias"]
    )


def usual_values(rng, spread=1.0):
    return {
        "rate": float(np.clip(rng.normal(0.4, 0.07 * spread), 0.05, 0.95)),
        "beta": max(rng.normal(4, 0.4 * spread), 0.5),
        "bias": rng.normal(1, 0.2 * spread),
    }


def cohort(design, mice, seed, values=None):
    rng = np.random.default_rng(seed)
    tables = [
        mouse(design, values or usual_values(rng), rng, f"m{i:03d}", treated=i % 3 == 0)
        for i in range(mice)
    ]
    return pd.concat(tables, ignore_index=True)


def two_groups(design, sizes, spreads, seed):
    """Groups "a" and "b", whose means are the same."""
    rng, tables = np.random.default_rng(seed), []
    for group, size, spread in zip("ab", sizes, spreads, strict=True):
        for i in range(size):
            table = mouse(design, usual_values(rng, spread), rng, f"{group}{i:03d}")
            tables.append(table.assign(group=group))
    return pd.concat(tables, ignore_index=True)


def as_recorded(trials):
    """Without the truth."""
    return trials.drop(columns=["rate", "beta", "bias", "chance"])


def bits(chance, choice):
    return 1 + np.log(np.where(choice == 1, chance, 1 - chance)).mean() / math.log(2)
