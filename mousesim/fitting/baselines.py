"""The standard models of choice that every fit is scored beside."""

import numpy as np
import pandas as pd
from scipy import optimize, special

from mousesim.fitting.subjects import Subject
from mousesim.numerics.history import trace
from mousesim.stats.logistic import fit_logistic

_KERNEL_TRIALS = 5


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

    start = np.append([0.03, 0.03, 0], 3 * (np.arange(1, inputs.shape[1]) == 1))
    limits = [(1e-3, 0.45)] * 2 + [(-50, 50)] * inputs.shape[1]
    found = optimize.minimize(loss, start, jac=True, bounds=limits)
    plain = np.append([1e-3, 1e-3], fit_logistic(inputs, right, 0.1)[0])
    if loss(plain)[0] < found.fun - 1:  # it is stuck where the curve is flat
        found = optimize.minimize(loss, plain, jac=True, bounds=limits)
    return np.asarray(found.x)


def baseline_inputs(subject: Subject) -> dict[str, list[np.ndarray]]:
    """The task's baselines, and the first of them with a fading mean of earlier choices."""
    found = subject.task.fit_baselines(subject.columns)
    kernel = trace(subject.choices, subject.columns, _KERNEL_TRIALS)
    return found | {"action-kernel": [*next(iter(found.values()), []), kernel]}


def predict_baselines(subject: Subject) -> pd.DataFrame:
    """Each one's chance of a rightward choice: logistic, with a bias and two lapse rates."""
    fitted, found = subject.answered & ~subject.held_out, {}
    for name, own in baseline_inputs(subject).items():
        inputs = np.column_stack([np.ones(len(fitted)), *own])
        found[name] = _predict(_fit(inputs[fitted], subject.choices[fitted] == 1), inputs)
    return pd.DataFrame(found)
