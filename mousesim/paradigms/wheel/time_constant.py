"""The exponential that choices follow after a block switch."""

import numpy as np

_TAUS = np.geomspace(0.3, 300, 700)


def least_squares(lags: np.ndarray, followed: np.ndarray, trials: np.ndarray) -> tuple[float, ...]:
    """For end - rise × exp(-lag / τ): τ, end, rise, and the rise's z score."""
    share, weights = followed / np.maximum(trials, 1), trials / max(trials.sum(), 1)
    decay = np.exp(-lags / _TAUS[:, None])
    centred, mean = decay - (decay @ weights)[:, None], share @ weights
    spread = centred**2 @ weights + 1e-300
    slope = centred @ (weights * share) / spread
    best = int(np.argmax(slope**2 * spread))
    z = -slope[best] * np.sqrt(spread[best] * trials.sum() / max(mean * (1 - mean), 1e-9))
    return _TAUS[best], mean - slope[best] * (decay[best] @ weights), -slope[best], z


def fit_switch(lags: np.ndarray, followed: np.ndarray, trials: np.ndarray) -> tuple[float, ...]:
    """τ, end and rise; NaN unless the rise is three standard errors and τ is below 300 trials."""
    if np.count_nonzero(trials) >= 4:
        tau, end, rise, z = least_squares(lags, followed, trials)
        if z >= 3 and tau < _TAUS[-1]:
            return tau, end, rise
    return np.nan, np.nan, np.nan
