"""Checks on the arrays that analyses take, and folds that respect time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mousesim.support.errors import InputError

FOLDS = 5
Split = tuple[np.ndarray, np.ndarray]


def numbers(name: str, values: Any, rows: int | None = None, columns: int | None = None) -> Any:
    """`values` as moments × columns; further axes are flattened."""
    array = np.asarray(values)
    if array.size and array.ndim:
        array = array.reshape(len(array), -1)
    if (
        array.ndim != 2
        or not array.size
        or array.dtype.kind not in "biuf"
        or columns not in (None, array.shape[1])
    ):
        raise InputError(f"{name} must be numbers, moments × {columns or 'units'}")
    if rows not in (None, len(array)):
        raise InputError(f"{name} has {len(array):,} rows, and the other arrays have {rows:,}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity; drop those moments from every array")
    return array


def named(features: Any, rows: int) -> dict[str, np.ndarray]:
    """One array, or a mapping of layers, as a checked mapping."""
    layers = features if isinstance(features, Mapping) else {"features": features}
    if not layers:
        raise InputError("there are no features")
    return {name: numbers(name, values, rows) for name, values in layers.items()}


def run_numbers(runs: Any, rows: int) -> np.ndarray:
    """0 for the first run's moments, 1 for the next, and so on; all 0 if there are no runs."""
    labels = np.zeros(rows) if runs is None else np.asarray(runs)
    if labels.shape != (rows,) or (labels != labels).any():
        raise InputError(f"runs needs a label for each of the {rows:,} moments")
    order = np.cumsum(np.append(False, labels[1:] != labels[:-1]))
    if order[-1] + 1 != len(np.unique(labels)):
        raise InputError("each run's moments must be together, in the order of time")
    return order


def splits(runs: np.ndarray, gap: int, forward: bool = False) -> list[Split]:
    """Rows to train on and to test on: whole runs, in at most five folds, or fifths of one run.

    Training leaves out the `gap` rows on each side of a test that are in its run. With `forward`,
    it has earlier rows alone.
    """
    rows, count = np.arange(len(runs)), runs[-1] + 1
    fold = rows * FOLDS // len(rows) if count == 1 else runs * min(count, FOLDS) // count
    found = []
    for number in range(forward, fold[-1] + 1):
        test = rows[fold == number]
        reach = gap if count == 1 else 0
        before, after = rows < test[0] - reach, rows > test[-1] + reach
        found.append((rows[before if forward else before | after], test))
    return found


def require_enough(folds: list[Split]) -> list[Split]:
    if not folds or min(min(len(train), 2 * len(test)) for train, test in folds) < 20:
        raise InputError("too few moments: each fold needs 20 to train on and 10 to test on")
    return folds


def reduced(values: np.ndarray, train: np.ndarray, components: int | None) -> np.ndarray:
    """All rows, as standardised principal components of the training rows.

    With no more columns than `components`, they are only standardised. Constant ones are dropped.
    """
    from sklearn.decomposition import PCA

    varied = np.ptp(values[train].astype(np.float32), axis=0) > 0
    centred = (values[:, varied] - values[train][:, varied].mean(axis=0)).astype(np.float32)
    if components is not None and centred.shape[1] > components:
        pca = PCA(min(components, len(train) - 1), svd_solver="randomized", random_state=0)
        sizes = pca.fit(centred[train]).singular_values_
        centred = pca.transform(centred)[:, sizes > 1e-5 * sizes[0]]
    return np.asarray(centred / centred[train].std(axis=0))


def unit_length(values: np.ndarray) -> np.ndarray:
    """Each column less its mean, at length 1; zero if it is constant."""
    centred = values - values.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    varies = (np.ptp(values, axis=0) > 0) & (length > 0)
    return np.asarray(centred / np.where(varies, length, np.inf), values.dtype)
