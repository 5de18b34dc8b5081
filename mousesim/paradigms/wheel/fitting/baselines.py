"""The standard models of choice that every fit is scored beside."""

import numpy as np
import pandas as pd
from scipy import optimize, special

from mousesim.fitting.history import trace
from mousesim.fitting.subjects import Subject
from mousesim.paradigms.wheel.statistics import block_sides

NAMES = ("contrast", "true-block", "stimulus-kernel", "action-kernel")
KERNEL_TRIALS = 5


def _predict(parameters: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    low, high = parameters[:2]
    return np.asarray(low + (1 - low - high) * special.expit(inputs @ parameters[2:]))


def _fit(inputs: np.ndarray, right: np.ndarray) -> np.ndarray:
    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        curve, p = special.expit(inputs @ parameters[2:]), _predict(parameters, inputs)
        slope = np.where(right, -1 / p, 1 / (1 - p))
        inner = slope * (1 - parameters[:2].sum()) * curve * (1 - curve)
        gradient = np.array([slope @ (1 - curve), -slope @ curve, *(inner @ inputs)])
        return float(-np.log(np.where(right, p, 1 - p)).sum()), gradient

    start = np.array([0.03, 0.03, 0, 3, 0])[: 2 + inputs.shape[1]]
    limits = [(1e-3, 0.45)] * 2 + [(-50, 50)] * inputs.shape[1]
    return np.asarray(optimize.minimize(loss, start, jac=True, bounds=limits).x)


def predict_baselines(subject: Subject) -> pd.DataFrame:
    """Each baseline's probability of a rightward choice on each trial.

    All are logistic in tanh(5 × contrast), with a bias and two lapse rates. The last three add
    the block's side, or a fading mean of earlier sides or choices.
    """
    trials = subject.trials
    sessions, choices = trials.session.to_numpy(), trials.choice.to_numpy()
    extras = [
        [],
        [block_sides(trials.p_right)],
        [trace(trials.side, sessions, KERNEL_TRIALS)],
        [trace(choices, sessions, KERNEL_TRIALS)],
    ]
    fitted, found = np.array(~trials.held_out & trials.counted) & (choices != 0), {}
    for name, extra in zip(NAMES, extras, strict=True):
        inputs = np.column_stack([np.ones(len(trials)), np.tanh(5 * trials.contrast), *extra])
        found[name] = _predict(_fit(inputs[fitted], choices[fitted] == 1), inputs)
    return pd.DataFrame(found)
