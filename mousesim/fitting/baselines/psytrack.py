"""PsyTrack (Roy et al. 2021): a logistic model whose weights take a random walk.

Its authors smooth the weights, which lets them see the future. These are filtered forward.
"""

import numpy as np
from scipy import optimize

from mousesim.fitting.baselines.glm import Glm
from mousesim.fitting.baselines.regressors import Design
from mousesim.numerics.history import filter_weights

_USUAL = np.log([[0.03, 0.01, 0.01], [0.2, 0.2, 0.1]])
"""The log SDs of a step between trials, and between sessions: bias, stimulus and history."""

_SPREAD = 1.5  # of the prior on them
_ROUNDS = 6


def follow(design: Design, glm: Glm, steps: np.ndarray) -> np.ndarray:
    """Each trial's chance of a rightward choice. `steps` is 2 × weights, of variances."""
    found, start = np.empty(len(design.choices)), (glm.weights.copy(), glm.covariance.copy())
    data = design.inputs, design.choices, design.first
    filter_weights(*data, steps, glm.lapses, *start, np.empty(len(glm.weights)), found)
    return found


def predict_psytrack(design: Design, glm: Glm) -> np.ndarray:
    """The steps' sizes are those of the greatest evidence, on the trials to fit.

    The weights last overnight, so they are followed through the held-out trials too.
    """
    places = np.arange(len(glm.weights))
    kinds = (places > 0).astype(int) + (places > design.stimuli)
    used, kinds = np.unique(kinds, return_inverse=True)

    def steps(point: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.exp(2 * (_USUAL[:, used] + point.reshape(2, -1)))[:, kinds])

    def loss(point: np.ndarray) -> float:
        chances = 0.5 + design.choices * (follow(design, glm, steps(point)) - 0.5)
        return float(point @ point / (2 * _SPREAD**2) - np.log(chances[~design.held_out]).sum())

    start, options = np.zeros(2 * len(used)), {"maxiter": _ROUNDS, "eps": 1e-5}
    found = optimize.minimize(loss, start, bounds=[(-4, 2)] * len(start), options=options)
    return follow(design, glm, steps(found.x))
