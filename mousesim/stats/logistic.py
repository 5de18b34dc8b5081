"""Logistic regression."""

import numpy as np

from mousesim.support.lazy import special


def fit_logistic(
    inputs: np.ndarray, outcomes: np.ndarray, ridge: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest weights for rows × columns, by Newton's method, and the information there.

    `ridge` is the precision of a normal prior, on every weight or on each, and is part of the
    information. No intercept is added.
    """
    weights = np.zeros(inputs.shape[1])
    prior = ridge * np.eye(len(weights))
    for _ in range(100):
        p = special.expit(inputs @ weights)
        information = (inputs.T * (p * (1 - p))) @ inputs + prior
        step = np.linalg.solve(information, inputs.T @ (outcomes - p) - prior @ weights)
        weights += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            break
    return weights, information
