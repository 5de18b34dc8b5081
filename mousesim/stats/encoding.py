"""Ridge models that predict many voxels or neurons from a network's layers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, stats

from mousesim.stats import arrays
from mousesim.stats.permutation import block_test, whitened
from mousesim.support.errors import InputError

PENALTIES = 10.0 ** np.arange(-1, 8)
GAP = 20


def _by_run(values: np.ndarray, runs: np.ndarray, change: Callable[[np.ndarray], Any]) -> Any:
    parts = np.split(values, np.flatnonzero(np.diff(runs)) + 1)
    return np.concatenate([change(part) for part in parts], dtype=np.float32)


def haemodynamic(features: Any, interval: float, runs: Any = None) -> np.ndarray:
    """Each column convolved, run by run, with a haemodynamic response sampled every `interval` s.

    The response is a gamma density of shape 6, less a sixth of one of shape 16, over 32 s.
    """
    if not 0.001 <= interval <= 8:
        raise InputError(f"the interval between moments is in seconds, up to 8, not {interval}")
    times, values = np.arange(0, 32, interval), arrays.numbers("features", features)
    response = stats.gamma.pdf(times, 6) - stats.gamma.pdf(times, 16) / 6
    taps = response / response.sum()
    order = arrays.run_numbers(runs, len(values))
    return np.asarray(_by_run(values, order, lambda run: signal.lfilter(taps, 1, run, axis=0)))


def delayed(features: Any, lags: Sequence[int], runs: Any = None) -> np.ndarray:
    """The columns as they were each of `lags` moments before, side by side; 0 beyond a run."""
    values = arrays.numbers("features", features)

    def shift(run: np.ndarray) -> np.ndarray:
        return np.hstack([pd.DataFrame(run * 1.0).shift(lag, fill_value=0) for lag in lags])

    return np.asarray(_by_run(values, arrays.run_numbers(runs, len(values)), shift))


def ridge(x: np.ndarray, y: np.ndarray, folds: Sequence[arrays.Split]) -> np.ndarray:
    """Weights for centred arrays, with the penalty that does best on `folds` for each column."""
    gram, cross = x.T @ x, x.T @ y

    def modes(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        powers, directions = np.linalg.eigh(matrix.astype(float))
        return powers.clip(0)[:, None], directions.astype(x.dtype)

    losses = np.zeros((len(PENALTIES), y.shape[1]))
    for train, test in folds:
        rest = np.setdiff1d(np.arange(len(x)), train)
        powers, directions = modes(x[train].T @ x[train])
        seen = directions.T @ (cross - x[rest].T @ y[rest])
        unseen = x[test] @ directions
        unseen_gram, unseen_cross = unseen.T @ unseen, unseen.T @ y[test]
        for loss, penalty in zip(losses, PENALTIES, strict=True):
            weights = seen / (powers + penalty).astype(x.dtype)
            loss += (weights * (unseen_gram @ weights - 2 * unseen_cross)).sum(axis=0)
    powers, directions = modes(gram)
    shrink = (powers + PENALTIES[losses.argmin(axis=0)]).astype(x.dtype)
    return np.asarray(directions @ (directions.T @ cross / shrink))


def encode(
    features: Any,
    responses: Any,
    runs: Any = None,
    *,
    lags: Sequence[int] = (0,),
    interval: float | None = None,
    components: int | None = 100,
    permutations: int = 1000,
    fdr: float = 0.05,
    gap: int = GAP,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each column of `responses`, with the held-out `r` of a ridge model.

    `features` is an array or a mapping of layers, each reduced to its first `components`. With
    `interval`, the seconds between moments, they pass through a haemodynamic response; then come
    the `lags`. Each layer's column is its share of `r`, and the shares add up to it. `p` and
    `significant` are from block permutations, of predictions made from the past alone. Each column
    gets at least `permutations` of them, and more if it needs them to reach the `fdr`.
    """
    y = arrays.numbers("responses", responses)
    layers, order = arrays.named(features, len(y)), arrays.run_numbers(runs, len(y))
    if not len(lags) or permutations < 0:
        raise InputError("lags needs at least one entry, and permutations cannot be negative")

    def predict(train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        """Each layer's part of the prediction."""
        parts = [arrays.reduced(values, train, components) for values in layers.values()]
        if interval is not None:
            parts = [haemodynamic(p, interval, order) if p.size else p for p in parts]
        parts = [delayed(p, lags, order) if p.size else p for p in parts]
        x, target = np.hstack(parts), y[train]
        x -= x[train].mean(axis=0)
        inner = arrays.splits(arrays.run_numbers(order[train], len(train)), gap)
        weights = ridge(x[train], (target - target.mean(axis=0)).astype(np.float32), inner)
        edges = np.cumsum([part.shape[1] for part in parts])[:-1]
        pieces = zip(np.split(x[test], edges, axis=1), np.split(weights, edges), strict=True)
        return [own @ own_weights for own, own_weights in pieces]

    folds = arrays.require_enough(arrays.splits(order, gap))
    shares = np.zeros((len(layers), y.shape[1]))
    for train, test in folds:
        parts, observed = predict(train, test), arrays.unit_length(y[test] * 1.0)
        length = np.sqrt(len(test)) * np.sum(parts, axis=0).std(axis=0).clip(1e-30)
        shares += [(part * observed).sum(axis=0) / length / len(folds) for part in parts]
    varies = np.ptp(y * 1.0, axis=0) > 0
    table = pd.DataFrame({"r": shares.sum(axis=0)})
    if permutations:
        forward = arrays.require_enough(arrays.splits(order, gap, forward=True))
        pairs = [
            whitened((np.sum(predict(train, test), axis=0), y[test] * 1.0), order[test])
            for train, test in forward
        ]
        table["p"] = block_test(pairs, permutations, seed, fdr)
        table["significant"] = varies
        table.loc[varies, "significant"] = stats.false_discovery_control(table.p[varies]) <= fdr
    if len(layers) > 1:
        table = table.join(pd.DataFrame(shares.T, columns=[f"share_{name}" for name in layers]))
    table.loc[~varies, table.columns != "significant"] = np.nan
    return table
