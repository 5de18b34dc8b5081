"""Turns a filter's few tries of each trial into chances, by pooling them over trials.

The share of n tries that end some way is a noisy chance, and costs 1 / 2n nats a trial. So all the
tries so far are regressed on what the stand-in sees in a trial, starting from the stand-in's own
answer. A trial's own tries then count for as much as they are found to know beyond that regression.
Two independent filters tell what is shared from what is luck. Nothing here looks ahead.
"""

from collections.abc import Sequence

import numpy as np

_REPLICATES = 32
_BLOCK = 64  # trials, after which the regression is brought up to date
_PRIOR = 400.0  # the precision of each of its coefficients, times the number of classes
_SURE = 2  # SEs are taken from what a trial's own tries seem to know
_LEAST, _RARE = 1e-5, 0.02


def pool(
    chances: np.ndarray,
    units: np.ndarray,
    counts: Sequence[np.ndarray],
    wanted: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """From the stand-in's `chances` and `units`, and two filters' `counts` by trial and class.

    It gives each trial's `wanted` classes, with a last axis for the estimate and then for what
    other luck might have made it. Such a replicate takes, in each block, one filter twice.
    """
    (trials, classes), (one, other) = chances.shape, counts
    inputs = np.column_stack([np.full(trials, 2.0), units]).astype(float)
    odds, size = np.log(chances + _LEAST) - np.log1p(_LEAST - chances), inputs.shape[1]
    precision = np.tile(_PRIOR / classes * np.eye(size), (classes, 1, 1))
    slopes = np.zeros((classes, size, 1 + _REPLICATES))
    found = np.empty((*wanted.shape, 1 + _REPLICATES), np.float32)
    shared, unsure, pairs = 0.0, 0.0, 1.0  # for the correlation of two tries of one trial
    for start in range(0, trials, _BLOCK):
        x, a, b, own = (y[start : start + _BLOCK] for y in (inputs, one, other, odds))
        signs = np.append(0, rng.choice([-1, 1], _REPLICATES))
        seen = (a + b)[..., None] + (a - b)[..., None] * signs
        tries = seen.sum(1, keepdims=True)
        smooth = 1 / (1 + np.exp(-own[..., None] - (x @ slopes).clip(-6, 6).transpose(1, 0, 2)))
        smooth /= smooth.sum(1, keepdims=True)
        spread = np.clip((shared - _SURE * unsure**0.5) / pairs, 0, 0.5)
        rows, mixed = slice(start, start + _BLOCK), (smooth + spread * seen) / (1 + spread * tries)
        found[rows] = np.take_along_axis(mixed, wanted[rows, :, None], 1)

        variances = smooth[..., 0] * (1 - smooth[..., 0])
        worth = 1 / (1 + spread * tries[:, 0, :1])  # of a try, beside others of its trial
        precision += (x.T * (variances * tries[..., 0] * worth).T[:, None]) @ x
        residuals = (seen - tries * smooth) * worth[..., None]
        slopes += np.linalg.solve(precision, x.T @ residuals.transpose(1, 0, 2))
        left, right = (y - y.sum(1, keepdims=True) * smooth[..., 0] for y in (a, b))
        products = (left * right).sum(1)
        shared, unsure = shared + products.sum(), unsure + products @ products
        pairs += (a.sum(1) * b.sum(1)) @ variances.sum(1)
    return found


def _mean(terms: np.ndarray) -> tuple[float, float]:
    return float(terms.mean()), float(terms.std() / np.sqrt(len(terms)))


def disagreement(chances: np.ndarray, counts: Sequence[np.ndarray]) -> tuple[float, float]:
    """What these chances lose against the filter's, in bits a trial, and its standard error.

    It is half the chi-square distance, from the product of two filters' gaps, so luck cancels.
    """
    tries = [own.sum(1, keepdims=True) for own in counts]
    left, right = (own - n * chances for own, n in zip(counts, tries, strict=True))
    pairs = (tries[0] * tries[1])[:, 0]
    if not pairs.any():
        return 0.0, 0.0
    return _mean((left * right / (chances + _RARE)).sum(1) / (2 * np.log(2) * pairs.mean()))


def unsteadiness(chances: np.ndarray, counts: Sequence[np.ndarray]) -> tuple[float, float]:
    """The same for one filter against the mean of many, apart from the luck of counting.

    It grows where hidden state lasts from trial to trial, and falls as particles are added.
    """
    (one, other), n = counts, counts[0].sum(1).max(initial=2)
    excess = (one - other) ** 2 - (one * (n - one) + other * (n - other)) / (n - 1)
    return _mean((excess / (chances + _RARE)).sum(1) / (4 * np.log(2) * n * n))
