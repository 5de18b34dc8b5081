"""Permutation tests of many units at once, and one that suits signals that are slow in time."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft

from mousesim.stats.arrays import unit_length

_COUNTS = np.array([1, 3, 4, 5, 6, 8, 12, 16, 24, 32])  # of blocks
_MEMORIES = 8  # in a block
_ORDER = 10  # earlier moments from which a signal is predicted, to whiten it
_RIDGE = 0.3  # without it, whitening a smooth signal would leave only its faintest ripples
_ENOUGH = 10  # permutations that do as well as the data
_BATCH, _MOST = 1000, 10_000_000  # permutations

Pair = tuple[np.ndarray, np.ndarray]
"""Predictions and observations, both moments × units."""


def permutation_p(
    exceedances: Callable[[np.ndarray, int], np.ndarray], units: int, least: int, fdr: float
) -> np.ndarray:
    """Each unit's p, from as many permutations as the false discovery rate `fdr` needs.

    `exceedances(chosen, count)` draws `count` permutations, and says for each chosen unit how many
    do as well as the data. Every unit gets `least` of them. The p of n permutations is at least
    1 / (n + 1), which cannot pass a correction for many units. So a unit goes on until ten have
    done as well (a sequential Monte Carlo test), or until all that go on are sure to pass.
    """
    exceeded, drawn = np.zeros(units), np.zeros(units)
    chosen, total = np.arange(units), 0
    while len(chosen) and total < max(least, _MOST):
        count = min(least - total, _BATCH) if total < least else _BATCH
        exceeded[chosen] += exceedances(chosen, count)
        total += count
        drawn[chosen] = total
        if total >= least:
            chosen = chosen[exceeded[chosen] < _ENOUGH]
            if _ENOUGH / total <= fdr * len(chosen) / units:
                break
    return (1 + exceeded) / (1 + drawn)


def _autocorrelations(values: np.ndarray) -> np.ndarray:
    """Lags × units, for columns that are centred and of length 1."""
    power = np.abs(fft.rfft(values, 2 * len(values), axis=0)) ** 2
    return np.asarray(fft.irfft(power, axis=0)[: len(values)])


def whitened(pair: Pair, runs: np.ndarray) -> Pair:
    """Both sides, through the filter that takes out what a unit's past predicts of it.

    This is prewhitening by an autoregressive model. Without it a slow signal gives only a few
    blocks, whose few orders allow no small p. Each run loses the moments that start the filter.
    """
    order = min(_ORDER, len(runs) // len(np.unique(runs)) // 10)
    lags = np.arange(order)
    correlations = _autocorrelations(unit_length(pair[1]))[: order + 1].T
    among_lags = correlations[:, np.abs(lags[:, None] - lags)] + _RIDGE * np.eye(order)
    weights = np.linalg.solve(among_lags, correlations[:, 1:, None])[:, :, 0]  # Yule and Walker's
    rows = order + np.flatnonzero(runs[order:] == runs[: len(runs) - order])
    predicted, observed = (
        side[rows] - sum(weights[:, lag] * side[rows - lag - 1] for lag in lags) for side in pair
    )
    return predicted, observed


def _memory(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """For each column, the moments that count as one in the two's correlation (Bartlett)."""
    products = _autocorrelations(predicted) * _autocorrelations(observed)
    return np.asarray(1 + 2 * products[1 : len(predicted) // 4].sum(axis=0))


def block_test(pairs: Sequence[Pair], permutations: int, seed: int, fdr: float = 1) -> np.ndarray:
    """For each column, how often shuffled blocks of time correlate as well.

    A pair is one fold's. A column's blocks are at least eight times the two's joint memory, so
    that shuffling leaves nearly all of it in place. Each block's mean is taken out, since two
    signals that drift are often alike by chance.
    """
    pairs = [(unit_length(a), unit_length(b)) for a, b in pairs]
    memory = np.mean([_memory(*pair) for pair in pairs], axis=0).clip(1)
    # At one variance, since a short fold would otherwise be louder on both sides at once.
    joined = [
        np.concatenate([x * len(x) ** 0.5 for x in side]) for side in zip(*pairs, strict=True)
    ]
    rows, rng = len(joined[0]), np.random.default_rng(seed)
    counts = _COUNTS[np.searchsorted(_COUNTS[1:], rows / (_MEMORIES * memory), "right")]

    def exceedances(chosen: np.ndarray, draws: int) -> np.ndarray:
        found = np.zeros(len(chosen))
        for count in np.unique(counts[chosen]):
            own = counts[chosen] == count
            a, b = (x[rows % count :, chosen[own]].T.reshape(own.sum(), count, -1) for x in joined)
            a, b = (x - x.mean(axis=2, keepdims=True) for x in (a, b))
            crossed = (a @ b.swapaxes(1, 2)).reshape(own.sum(), -1)
            orders = rng.permuted(np.tile(np.arange(count), (draws, 1)), axis=1)
            moves = (np.eye(count)[orders] - np.eye(count)).reshape(draws, -1)
            found[own] = (crossed @ moves.T.astype(crossed.dtype) >= 0).sum(axis=1)
        return found

    return permutation_p(exceedances, len(counts), permutations, fdr)
