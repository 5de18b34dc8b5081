"""Maps of an arena, and the units or neurons whose maps follow value or policy.

All functions take one row for each moment: a `position` (x, y), and `activity` (moments × units).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage, sparse, stats

from mousesim.errors import InputError

BINS = 20
DIRECTIONS = 8
MIN_BINS = 30
_TUNING = 2.0  # the concentration of the von Mises curve around a direction
Arena = Sequence[float]
"""Left, right, bottom and top."""

ARENA = (-1.0, 1.0, -1.0, 1.0)


def _numbers(name: str, values: Any, rows: int | None = None, columns: int | None = None) -> Any:
    array = np.asarray(values)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or columns not in (None, array.shape[1]) or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be numbers, moments × {columns or 'units'}")
    if rows not in (None, len(array)):
        raise InputError(f"{name} has {len(array):,} rows, and position has {rows:,}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity; drop those moments from every array")
    return array


def _membership(position: Any, bins: int, arena: Arena) -> Any:
    """Bins × moments. Bins run along x, and then up y."""
    low, high = np.reshape(arena, (2, 2)).T
    shares = (_numbers("position", position, columns=2) - low) / (high - low)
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
    sums = (members @ _numbers("activity", activity, members.shape[1])).T.reshape(-1, bins, bins)

    def smooth(values: np.ndarray) -> np.ndarray:
        return np.asarray(
            ndimage.gaussian_filter(values, smoothing, mode="constant", axes=(-2, -1))
        )

    visited = counts > 0
    weights = np.where(visited, smooth(visited * 1.0), np.nan)
    return np.asarray(smooth(sums / counts.clip(1)) / weights)


def discounted_success(steps_left: Any, success: Any, discount: float = 0.95) -> np.ndarray:
    """What each moment turned out to be worth: γ to the steps left, or 0 in a failed trial."""
    return np.where(success, discount ** np.asarray(steps_left, float), 0.0)


def policy_field(position: Any, movement: Any, bins: int = 10, arena: Arena = ARENA) -> np.ndarray:
    """The mean movement from each bin (2 × y × x)."""
    return spatial_maps(_numbers("movement", movement, len(position), 2), position, bins, 0, arena)


def _match(maps: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r of each map with each target, and the chance of one so high if unrelated.

    Smooth maps have far fewer degrees of freedom than bins. Their number is estimated from both
    maps' autocorrelations, as in Clifford, Richardson and Hémon (1989).
    """
    visited, size = np.isfinite(targets[0]), 2 * len(targets[0])

    def standard(values: np.ndarray) -> np.ndarray:
        centred = np.nan_to_num(values - np.nanmean(values, axis=(1, 2), keepdims=True))
        length = np.linalg.norm(centred, axis=(1, 2), keepdims=True)
        flat = length <= 1e-6 * np.nanmax(np.abs(values), axis=(1, 2), keepdims=True)
        return np.asarray(centred / np.where(flat, np.inf, length))

    def lagged(values: np.ndarray) -> np.ndarray:
        power = np.abs(np.fft.rfft2(values, (size, size))) ** 2
        return np.fft.irfft2(power, (size, size)).reshape(len(values), -1)

    ours, theirs = standard(maps), standard(targets)
    r = np.clip(np.einsum("uyx,tyx->ut", ours, theirs), -1 + 1e-12, 1 - 1e-12)
    pairs = lagged(visited[None] * 1.0).round().clip(1)
    variance = (lagged(ours) / pairs) @ lagged(theirs).T
    freedom = (1 / variance.clip(1 / visited.sum()) - 1).clip(1)
    return r, stats.t.sf(r * np.sqrt(freedom / (1 - r**2)), freedom)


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
    from `discounted_success`. A value unit's map correlates with the map of value, with either
    sign. A policy unit's map correlates with that of moving in one of eight directions, its
    `direction` in degrees. Each class has its own false discovery rate, `fdr`.
    """
    maps = spatial_maps(activity, position, arena=arena)
    if (visited := np.isfinite(maps[0]).sum()) < MIN_BINS:
        raise InputError(f"position covers {visited} bins of the arena, and {MIN_BINS} are needed")
    dx, dy = _numbers("movement", movement, len(position), 2).T
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    toward = np.exp(_TUNING * np.cos(np.arctan2(dy, dx)[:, None] - angles))
    toward *= (np.hypot(dx, dy) > 0)[:, None]
    r, p = _match(maps, spatial_maps(toward, position, arena=arena))
    units, best = np.arange(len(maps)), p.argmin(axis=1)
    table = {"unit": units, "policy_r": r[units, best], "policy_p": DIRECTIONS * p[units, best]}
    table["direction"] = np.degrees(angles[best])
    if value is not None:
        worth = spatial_maps(_numbers("value", value, len(position), 1), position, arena=arena)
        r, p = (found[:, 0] for found in _match(maps, worth))
        table |= {"value_r": r, "value_p": 2 * np.minimum(p, 1 - p)}
    for kind in ("policy", "value")[: 1 if value is None else 2]:
        table[f"{kind}_p"] = table[f"{kind}_p"].clip(0, 1)
        table[kind] = stats.false_discovery_control(table[f"{kind}_p"]) <= fdr
    return pd.DataFrame(table)
