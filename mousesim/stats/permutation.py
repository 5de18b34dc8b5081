"""Whether held-out predictions follow what was observed, when both are slow in time."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from mousesim.stats.arrays import unit_length

_COUNTS = np.array([1, 3, 4, 5, 6, 8, 12, 16, 24, 32])  # of blocks
_MEMORIES = 8  # in a block


def _memory(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """For each column, the moments that count as one in the two's correlation (Bartlett)."""
    rows = len(predicted)
    first, second = (
        fft.irfft(np.abs(fft.rfft(x, 2 * rows, axis=0)) ** 2, axis=0)[1 : rows // 4]
        for x in (predicted, observed)
    )
    return np.asarray(1 + 2 * (first * second).sum(axis=0))


def block_test(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]], permutations: int, seed: int
) -> np.ndarray:
    """For each column, how often shuffled blocks of time correlate as well.

    A pair is one fold's predictions and observations. A column's blocks are at least eight times
    the two's joint memory, so that shuffling leaves nearly all of it in place.
    """
    pairs = [(unit_length(a), unit_length(b)) for a, b in pairs]
    memory = np.mean([_memory(*pair) for pair in pairs], axis=0).clip(1)
    joined = [np.concatenate(side) for side in zip(*pairs, strict=True)]
    rows, p = len(joined[0]), np.ones(len(memory))
    counts = _COUNTS[np.searchsorted(_COUNTS[1:], rows / (_MEMORIES * memory), "right")]
    for count in np.unique(counts):
        own = counts == count
        a, b = (x[rows % count :, own].T.reshape(own.sum(), count, -1) for x in joined)
        crossed = (a @ b.swapaxes(1, 2)).reshape(own.sum(), -1)
        still = np.tile(np.arange(count), (permutations, 1))
        moves = np.eye(count)[np.random.default_rng(seed).permuted(still, axis=1)] - np.eye(count)
        gain = crossed @ moves.reshape(permutations, -1).T.astype(crossed.dtype)
        p[own] = (1 + (gain >= 0).sum(axis=1)) / (1 + permutations)
    return p
