"""Representational similarity analysis."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from scipy import stats
from scipy.spatial import distance

from mousesim.stats import arrays
from mousesim.support.errors import InputError

Method = Literal["spearman", "pearson"]
MAX_CONDITIONS = 10_000


def rdm(patterns: Any, metric: str = "correlation") -> np.ndarray:
    """The dissimilarity of each pair of rows (conditions × units), by one of SciPy's metrics."""
    values = arrays.numbers("patterns", patterns)
    if len(values) > MAX_CONDITIONS:
        raise InputError(f"a matrix may have {MAX_CONDITIONS:,} conditions, not {len(values):,}")
    pairs = distance.pdist(values, metric)
    if not np.isfinite(pairs).all():
        raise InputError(f"{metric} is undefined where all units are alike; try 'euclidean'")
    return np.asarray(distance.squareform(pairs))


def _squares(matrices: Iterable[Any]) -> list[np.ndarray]:
    found = [np.array(matrix, float) for matrix in matrices]
    for matrix in found:
        if matrix.ndim != 2 or len(matrix) < 3 or matrix.shape != (len(found[0]),) * 2:
            shapes = " and ".join(dict.fromkeys(str(m.shape) for m in found))
            raise InputError(f"the matrices must be square, of one size, and at least 3: {shapes}")
        np.fill_diagonal(matrix, 0)
        if not np.isfinite(matrix).all():
            raise InputError("a matrix holds NaN or infinity; drop those conditions from all")
        if not np.allclose(matrix, matrix.T, atol=1e-5 * np.abs(matrix).max()):
            raise InputError("a matrix is not symmetric")
    return found


def _pairs(matrix: np.ndarray, method: Method) -> np.ndarray:
    """The values above the diagonal, or their ranks, centred and at length 1."""
    if method not in ("spearman", "pearson"):
        raise InputError(f"the method is spearman or pearson, not {method!r}")
    values = distance.squareform(matrix, checks=False)
    if np.ptp(values) == 0:
        raise InputError("a matrix has the same value for every pair, so it has no correlation")
    return arrays.unit_length(stats.rankdata(values) if method == "spearman" else values)


def compare_rdms(a: Any, b: Any, method: Method = "spearman") -> float:
    """The correlation of two square matrices over their pairs, leaving out the diagonal."""
    first, second = (_pairs(matrix, method) for matrix in _squares([a, b]))
    return float(np.clip(first @ second, -1, 1))


def noise_ceiling(subjects: Iterable[Any], method: Method = "spearman") -> tuple[float, float]:
    """Limits on a true model's mean correlation with each subject's matrix.

    The lower is each subject's correlation with the others' mean; the upper includes itself.
    """
    pairs = np.array([_pairs(matrix, method) for matrix in _squares(subjects)])
    if len(pairs) < 2:
        raise InputError("a noise ceiling needs at least two subjects")
    total, square = pairs.sum(axis=0), distance.squareform
    scores = [
        [compare_rdms(square(own), square(mean.round(12)), method) for mean in (total - own, total)]
        for own in pairs
    ]
    low, high = np.mean(scores, axis=0)
    return float(low), float(high)


def rdm_test(
    a: Any,
    b: Any,
    *,
    gap: int,
    permutations: int = 1000,
    method: Method = "spearman",
    seed: int = 0,
) -> float:
    """The chance of so high a correlation, if the two matrices are unrelated.

    For independent conditions, pass `gap=0`, and they are shuffled. If they are moments in time,
    `gap` is how many apart they must be to be independent. Closer pairs are then left out, and the
    moments are shifted in a circle, which keeps their order.
    """
    first, second = (distance.squareform(_pairs(m, method)) for m in _squares([a, b]))
    rng, rows = np.random.default_rng(seed), np.arange(len(first))
    if not 0 <= gap < len(rows) / 4:
        raise InputError(f"gap must be from 0 to under a quarter of the {len(rows)} conditions")
    apart = np.abs(rows[:, None] - rows)
    first *= np.minimum(apart, len(rows) - apart) > gap
    if gap:
        orders = [np.roll(rows, shift) for shift in rng.permutation(rows[1:])[:permutations]]
    else:
        orders = [rng.permutation(rows) for _ in range(permutations)]
    found, *null = (np.vdot(first, second[np.ix_(order, order)]) for order in [rows, *orders])
    return float((1 + np.sum(np.array(null) >= found - 1e-12)) / (1 + len(null)))
