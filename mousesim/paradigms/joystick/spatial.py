"""Maps of an arena, and the units or neurons whose maps follow value or policy.

All functions take one row for each moment: a `position` (x, y), and `activity` (moments × units).
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, ndimage, sparse, spatial, stats

from mousesim.stats.arrays import numbers
from mousesim.stats.permutation import permutation_p
from mousesim.support.errors import InputError

BINS = 20
DIRECTIONS = 8
MIN_BINS = 30
SHUFFLES = 1000
_TUNING = 2.0  # the concentration of the von Mises curve around a direction
_SMOOTH_LENGTHS = (0.05, 0.075, 0.11, 0.165, 0.25, 0.4, 0.65, 1.25)  # in arenas
_ROUGH_LENGTHS = (0.05, 0.15, 0.5)
_NOISES = 10 ** np.arange(-6, 3, 0.5)

Arena = Sequence[float]
"""Left, right, bottom and top."""

ARENA = (-1.0, 1.0, -1.0, 1.0)


def _membership(position: Any, bins: int, arena: Arena) -> Any:
    """Bins × moments. Bins run along x, and then up y."""
    low, high = np.reshape(arena, (2, 2)).T
    shares = (numbers("position", position, columns=2) - low) / (high - low)
    if ((shares < 0) | (shares > 1)).any():
        raise InputError(
            f"position lies outside {tuple(arena)}; pass arena=(left, right, bottom, top)"
        )
    x, y = np.minimum((shares * bins).astype(int), bins - 1).T
    moments = np.arange(len(x))
    return sparse.csr_array((np.ones(len(x)), (y * bins + x, moments)), (bins * bins, len(x)))


def spatial_maps(
    activity: Any, position: Any, bins: int = BINS, smoothing: float = 1, arena: Arena = ARENA
) -> np.ndarray:
    """Each unit's mean in each bin (units × y × x), smoothed by a Gaussian of `smoothing` bins.

    Bins that were never visited are NaN.
    """
    members = _membership(position, bins, arena)
    counts = members.sum(axis=1).reshape(bins, bins)
    sums = (members @ numbers("activity", activity, members.shape[1])).T.reshape(-1, bins, bins)
    smooth = partial(ndimage.gaussian_filter, sigma=smoothing, mode="constant", axes=(-2, -1))
    visited = counts > 0
    weights = np.where(visited, smooth(visited * 1.0), np.nan)
    return np.asarray(smooth(sums / counts.clip(1)) / weights)


def discounted_success(steps_left: Any, success: Any, discount: float = 0.95) -> np.ndarray:
    """What each moment turned out to be worth: γ to the steps left, or 0 in a failed trial."""
    return np.where(success, discount ** np.asarray(steps_left, float), 0.0)


def policy_field(position: Any, movement: Any, bins: int = 10, arena: Arena = ARENA) -> np.ndarray:
    """The mean movement from each bin (2 × y × x)."""
    return spatial_maps(numbers("movement", movement, len(position), 2), position, bins, 0, arena)


def _centred(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row in a basis that leaves out the mean, at unit length; zero if it is constant."""
    rest = rows @ basis
    length = np.linalg.norm(rest, axis=1, keepdims=True)
    flat = length <= 1e-6 * np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rest / np.where(flat, np.inf, length))


def _test(means: np.ndarray, targets: np.ndarray, places: np.ndarray, counts: np.ndarray) -> Any:
    """For each unit and target, the chance of so positive a match if the unit is only smooth.

    A unit's bin `means` are taken for a Gaussian process over the bins' `places`, plus noise, with
    the smoothness and the noise that are likeliest for that unit. Each target is then tested as
    one more regressor, by generalised least squares.
    """
    root, apart = np.sqrt(counts), spatial.distance.cdist(places, places)
    basis = linalg.null_space(root[None])
    means, targets = _centred(means * root, basis), _centred(targets * root, basis)
    kernels = [np.exp(-0.5 * (apart / length) ** 2) for length in _SMOOTH_LENGTHS]
    kernels += [(1 + apart / length) * np.exp(-apart / length) for length in _ROUGH_LENGTHS]
    size, lowest = basis.shape[1], np.full(len(means), np.inf)
    r = np.zeros((len(means), len(targets)))
    for kernel in kernels:
        powers, modes = np.linalg.eigh(basis.T @ (kernel * np.outer(root, root)) @ basis)
        ours, theirs = means @ modes, targets @ modes
        for noise in _NOISES:
            weights = 1 / (powers.clip(0) / powers.mean() + noise)
            squares = ours**2 @ weights + 1e-30
            deviance = size * np.log(squares) - np.log(weights).sum()
            better, lowest = deviance < lowest, np.minimum(deviance, lowest)
            scale = np.sqrt(np.outer(squares[better], theirs**2 @ weights + 1e-30))
            r[better] = (ours[better] * weights) @ theirs.T / scale
    return stats.t.sf(r * np.sqrt((size - 1) / (1 - r**2).clip(1e-12)), size - 1)


def _shuffle_test(
    maps: np.ndarray, target: np.ndarray, basis: np.ndarray, fdr: float = 0.05
) -> np.ndarray:
    """For each map, the chance of so large a correlation with the target's bins in any order."""
    rng, centred = np.random.default_rng(0), _centred(maps, basis)

    def exceedances(chosen: np.ndarray, count: int) -> np.ndarray:
        shuffled = rng.permuted(np.tile(target, (count, 1)), axis=1)
        r = np.abs(centred[chosen] @ _centred(np.vstack([target, shuffled]), basis).T)
        return np.asarray((r[:, 1:] >= r[:, :1]).sum(axis=1))

    return permutation_p(exceedances, len(maps), SHUFFLES, fdr)


def classify_units(
    activity: Any,
    position: Any,
    movement: Any,
    value: Any = None,
    *,
    fdr: float = 0.05,
    arena: Arena = ARENA,
) -> pd.DataFrame:
    """A row for each unit, saying whether it is a `policy` unit and, given `value`, a `value` one.

    `movement` is the step (dx, dy) made from each position, and `value` each moment's worth, as
    from `discounted_success`. A value unit's map follows the map of value, with either sign, and a
    policy unit's that of moving in one of eight directions, its `direction` in degrees; each more
    closely than smoothness explains. Each class has its own false discovery rate, `fdr`.
    `shuffle` is for value by the study's test, which most smooth maps pass.
    """
    counts = _membership(position, BINS, arena).sum(axis=1)
    if (visited := counts > 0).sum() < MIN_BINS:
        raise InputError(f"position covers {visited.sum()} bins, and {MIN_BINS} are needed")

    def maps(values: Any, smoothing: float) -> np.ndarray:
        whole = spatial_maps(values, position, BINS, smoothing, arena)
        return whole.reshape(-1, BINS**2)[:, visited]

    dx, dy = numbers("movement", movement, len(position), 2).T
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    codes = np.exp(_TUNING * np.cos(np.arctan2(dy, dx)[:, None] - angles))
    codes *= (np.hypot(dx, dy) > 0)[:, None]
    if value is not None:
        codes = np.hstack([codes, numbers("value", value, len(position), 1)])
    targets, basis = maps(codes, 1), linalg.null_space(np.ones((1, visited.sum())))
    smoothed = maps(activity, 1)
    r = _centred(smoothed, basis) @ _centred(targets, basis).T
    places = maps(position, 0).T / np.diff(np.reshape(arena, (2, 2))).T
    p = _test(maps(activity, 0), targets, places, counts[visited])
    toward = np.where(r > 0, p, 1)[:, :DIRECTIONS]
    units, best = np.arange(len(r)), toward.argmin(axis=1)
    table = {"unit": units, "direction": np.degrees(angles[best]), "policy_r": r[units, best]}
    table["policy_p"] = (DIRECTIONS * toward[units, best]).clip(0, 1)
    if value is not None:
        along = np.where(r[:, -1] > 0, p[:, -1], 1 - p[:, -1])
        table |= {"value_r": r[:, -1], "value_p": (2 * along).clip(0, 1)}
        table["shuffle_p"] = _shuffle_test(smoothed, targets[-1], basis, fdr)
    for kind in ["policy"] if value is None else ["policy", "value", "shuffle"]:
        table[kind] = stats.false_discovery_control(table[f"{kind}_p"]) <= fdr
    return pd.DataFrame(table)
