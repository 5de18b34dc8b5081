"""The GLM-HMM of Ashwood et al. (2022): a mouse moves between a few logistic models."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mousesim.fitting.baselines.glm import Glm
from mousesim.fitting.baselines.regressors import Design
from mousesim.numerics.history import filter_states

_STATES = 3
_ROUNDS = 30
_RIDGE = 3.0  # the precision of the prior on a weight, which is centred on the history GLM's
_STAYS, _LEAVES = 100.0, 1.0  # the prior on the moves, as counts
_FLOOR = 1e-3  # no choice is less likely


class Hmm(NamedTuple):
    weights: np.ndarray  # states × inputs
    moves: np.ndarray  # from × to
    start: np.ndarray  # the states' chances as a session begins

    def filter(self, design: Design) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Trials × states: p(right), p(the real choice), and p(the state | earlier trials)."""
        rightward, choices = special.expit(design.inputs @ self.weights.T), design.choices[:, None]
        fits = (0.5 + choices * (rightward - 0.5)).clip(1e-12)
        before = np.empty_like(fits)
        filter_states(fits, self.moves, self.start, design.first, before)
        return rightward, fits, before

    def improved(self, design: Design, centre: np.ndarray) -> "Hmm":
        """After a round of expectation-maximisation, with one Newton step for the weights."""
        rightward, fits, before = self.filter(design)
        later, last = np.empty_like(fits), np.append(True, design.first[:0:-1])[: len(fits)]
        filter_states(fits[::-1].copy(), self.moves.T.copy(), np.ones(_STATES), last, later)
        ahead = fits * later[::-1]  # in proportion to p(this choice and later ones | the state)
        shares = before * ahead
        shares /= shares.sum(axis=1, keepdims=True)
        behind = (before * fits)[:-1]
        scale = ~design.first[1:] / (behind @ self.moves * ahead[1:]).sum(axis=1)
        moves = self.moves * (behind.T * scale @ ahead[1:]) + _prior_moves()
        start = shares[design.first].sum(axis=0) + 1

        inputs, weights = design.inputs, self.weights.copy()
        for own, share, p in zip(
            weights, shares.T * (design.choices != 0), rightward.T, strict=True
        ):
            slope = share * ((design.choices > 0) - p) @ inputs - _RIDGE * (own - centre)
            scaled = inputs * np.sqrt(share * p * (1 - p))[:, None]
            step = np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(own)), slope)
            own += step / max(1, np.abs(step).max())
        return Hmm(weights, moves / moves.sum(axis=1, keepdims=True), start / start.sum())


def _prior_moves() -> np.ndarray:
    return np.where(np.eye(_STATES), _STAYS, _LEAVES)


def fit_hmm(design: Design, centre: np.ndarray) -> Hmm:
    """It starts from a sharp state, and two blunt ones that lean to either side."""
    weights = np.outer([1.3, 0.7, 0.7], centre)
    weights[:, 0] += [0, -0.5, 0.5]
    model = Hmm(weights, _prior_moves() / _prior_moves()[0].sum(), np.ones(_STATES) / _STATES)
    for _ in range(_ROUNDS):
        model = model.improved(design, centre)
    return model


def predict_hmm(design: Design, glm: Glm) -> np.ndarray:
    rightward, _, before = fit_hmm(design.fitted, glm.weights).filter(design)
    return np.asarray((before * rightward).sum(axis=1).clip(_FLOOR, 1 - _FLOOR))
