"""Logistic models of choice, with a lapse rate to each side."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from mousesim.fitting.baselines.regressors import Design
from mousesim.stats.logistic import fit_logistic

_LAPSES = [(1e-3, 0.45)] * 2
_LOOSE = 0.05  # the precision of the prior on every weight
_RIDGE = 4.0  # added to it for the history, times the regressor's mean square


def _predict(parameters: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    low, high = parameters[:2]
    return np.asarray(low + (1 - low - high) * special.expit(inputs @ parameters[2:]))


def _loss(
    parameters: np.ndarray, inputs: np.ndarray, right: np.ndarray
) -> tuple[float, np.ndarray]:
    curve, span = special.expit(inputs @ parameters[2:]), 1 - parameters[0] - parameters[1]
    p = parameters[0] + span * curve
    slope = np.where(right, -1 / p, 1 / (1 - p))
    inner = slope * span * curve * (1 - curve)
    gradient = np.array([slope @ (1 - curve), -slope @ curve, *(inner @ inputs)])
    return float(-np.log(np.where(right, p, 1 - p)).sum()), gradient


def predict_simple(inputs: np.ndarray, right: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Every row's chance of a rightward choice, at the maximum likelihood of the `fitted` ones."""
    data = inputs[fitted], right[fitted]
    start = np.append([0.03, 0.03, 0], 3 * (np.arange(1, inputs.shape[1]) == 1))
    limits = _LAPSES + [(-50, 50)] * inputs.shape[1]
    found = optimize.minimize(_loss, start, data, jac=True, bounds=limits)
    plain = np.append([1e-3, 1e-3], fit_logistic(*data, 0.1)[0])
    if _loss(plain, *data)[0] < found.fun - 1:  # it is stuck where the curve is flat
        found = optimize.minimize(_loss, plain, data, jac=True, bounds=limits)
    return _predict(found.x, inputs)


class Glm(NamedTuple):
    """The history GLM, from which the GLM-HMM and PsyTrack start."""

    lapses: np.ndarray  # to the right, and to the left
    weights: np.ndarray
    covariance: np.ndarray  # of the weights

    @classmethod
    def fit(cls, design: Design) -> "Glm":
        """The mode under a normal prior. The search is scaled by that of a model with no lapses."""
        inputs, right = design.inputs[design.choices != 0], design.choices[design.choices != 0] > 0
        squares = (inputs**2).sum(axis=0) / max(len(right), 1)
        ridge = _LOOSE + _RIDGE * squares * (np.arange(len(squares)) > design.stimuli)
        plain, information = fit_logistic(inputs, right, ridge)
        covariance = np.linalg.inv(information)
        axes, unit = np.linalg.cholesky(covariance), 0.3 / np.sqrt(1 + len(right))

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights = plain + axes @ point[2:]
            value, slope = _loss(np.append(unit * point[:2], weights), inputs, right)
            slope = np.append(unit * slope[:2], (slope[2:] + ridge * weights) @ axes)
            return value + ridge @ weights**2 / 2, slope

        start = np.append([0.005 / unit] * 2, 0 * plain)
        limits = [*(np.array(_LAPSES) / unit), *[(None, None)] * len(plain)]
        point = optimize.minimize(loss, start, jac=True, bounds=limits, tol=1e-7).x
        return cls(unit * point[:2], plain + axes @ point[2:], covariance)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return _predict(np.append(self.lapses, self.weights), inputs)
