"""The exponential that choices follow after a block switch."""

import numpy as np

_TAUS = np.geomspace(0.3, 300, 700)


def least_squares(lags: np.ndarray, followed: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """For end - rise × exp(-lag / τ): τ, end, rise, and the rise's z score, of curves × lags."""
    total = trials.sum(axis=1)
    share, weights = followed / np.maximum(trials, 1), trials / np.maximum(total, 1)[:, None]
    decay, mean = np.exp(-lags[:, None] / _TAUS), (share * weights).sum(axis=1)
    centre, square = weights @ decay, weights @ decay**2
    spread = np.maximum(square - centre**2, 1e-12 * square) + 1e-300
    slope = (weights * (share - mean[:, None])) @ decay / spread
    best = np.argmax(slope**2 * spread, axis=1)
    slope, spread, centre = (x[np.arange(len(best)), best] for x in (slope, spread, centre))
    z = -slope * np.sqrt(spread * total / np.maximum(mean * (1 - mean), 1e-9))
    return np.array([_TAUS[best], mean - slope * centre, -slope, z])


def fit_switch(lags: np.ndarray, followed: np.ndarray, trials: np.ndarray) -> tuple[float, ...]:
    """τ, end and rise; NaN unless the rise is three standard errors and τ is below 300 trials."""
    if np.count_nonzero(trials) >= 4:
        tau, end, rise, z = least_squares(lags, followed[None], trials[None])[:, 0]
        if z >= 3 and tau < _TAUS[-1]:
            return tau, end, rise
    return np.nan, np.nan, np.nan
