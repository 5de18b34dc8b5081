"""Whether activity tells the block, tested so that slow drift cannot pass for a code.

Blocks and neural activity both change slowly, so any drifting signal predicts the block of a
neighbouring trial. Folds are therefore made of whole blocks, and the null is the same decoder on
pseudo-sessions: block sequences drawn afresh (Findling et al. 2025, Nature 645:192).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, ndimage

from mousesim.components.schedule import BlockSchedule
from mousesim.paradigms.wheel.blocks import IBLBlocks
from mousesim.paradigms.wheel.statistics import block_sides
from mousesim.support.errors import InputError

_FOLDS = 5
_RIDGE = 1.0  # for units scaled to variance 1


def _as_array(activity: Any, p_right: Any) -> np.ndarray:
    values = np.asarray(activity, float)
    if values.ndim != 2 or len(values) != len(p_right):
        raise InputError(f"activity must be {len(p_right)} trials × units, not {values.shape}")
    if not np.isfinite(values).all():
        raise InputError("activity has NaN or infinite values; leave out those trials")
    return values


def block_activity(activity: Any, p_right: Any) -> pd.DataFrame:
    """Each `unit`'s mean in `left` and `right` blocks, and their fractional `difference`.

    That is right minus left, over the mean of the two magnitudes; 0 for a silent unit.
    """
    values, sides = _as_array(activity, p_right), block_sides(p_right)
    if not {-1, 1} <= set(sides):
        raise InputError("comparing blocks needs trials from both a left and a right block")
    left, right = values[sides == -1].mean(0), values[sides == 1].mean(0)
    size = (np.abs(left) + np.abs(right)) / 2
    difference = np.divide(right - left, size, out=np.zeros_like(size), where=size > 0)
    units = np.arange(len(left))
    return pd.DataFrame({"unit": units, "left": left, "right": right, "difference": difference})


def overall_difference(units: pd.DataFrame) -> float:
    """From `block_activity`: the units' total change between blocks, over their total activity."""
    size = (units.left.abs() + units.right.abs()).sum() / 2
    return float((units.right - units.left).abs().sum() / size) if size else 0.0


class _StandInTask(list[float]):
    """Stands for the task, and keeps each trial's probability."""

    def draw(self, p_right: float, rng: Any) -> None:
        self.append(p_right)


def pseudo_session(schedule: BlockSchedule, trials: int, rng: np.random.Generator) -> np.ndarray:
    """`p_right` for a session drawn afresh from a schedule."""
    schedule, task = schedule.model_copy(), _StandInTask()
    schedule.setup(rng)
    schedule.start_session(rng)
    for _ in range(trials):
        schedule.next_trial(task, rng)
    return np.array(task)


def _accuracy(values: np.ndarray, sides: np.ndarray, sessions: np.ndarray) -> float:
    """Balanced accuracy of a linear discriminant on held-out blocks; NaN with too few blocks."""
    starts = np.append(True, (sides[1:] != sides[:-1]) | (sessions[1:] != sessions[:-1]))
    x, y = values[sides != 0], sides[sides != 0].astype(float)
    pair = (np.cumsum(starts[sides != 0]) - 1) // 2  # a left and a right block go together
    if not len(y) or pair[-1] < 1:
        return np.nan
    folds = pair * min(_FOLDS, pair[-1] + 1) // (pair[-1] + 1)
    x = x - x.mean(0)  # for precision alone: each training set is centred again
    edges = np.searchsorted(folds, np.arange(folds[-1] + 2))
    parts, members = [*map(slice, edges, edges[1:])], np.array([y < 0, y > 0], float)
    products = [x[part].T @ x[part] for part in parts]
    sums = np.array([members[:, part] @ x[part] for part in parts])  # folds × sides × units
    whole, guesses = sum(products), np.zeros(len(y))
    for part, product, own in zip(parts, products, sums.sum(0) - sums, strict=True):
        counts = members.sum(1) - members[:, part].sum(1)
        if not counts.all():
            return np.nan
        mean, (left, right) = own.sum(0) / counts.sum(), own / counts[:, None]
        covariance = (whole - product) / counts.sum()
        covariance -= np.outer(mean, mean)
        variance = np.diag(covariance).copy()
        varies = variance > 1e-12 * np.diag(whole) / len(y) + 1e-300
        covariance[~varies], covariance[:, ~varies] = 0, 0
        np.fill_diagonal(covariance, np.where(varies, variance * (1 + _RIDGE), 1))
        factor = linalg.cho_factor(covariance.T, overwrite_a=True, check_finite=False)
        direction = linalg.cho_solve(factor, (right - left) * varies, check_finite=False)
        guesses[part] = np.sign((x[part] - (left + right) / 2) @ direction)
    return float(np.mean([((guesses[y == side] * side + 1) / 2).mean() for side in (-1, 1)]))


def _by_session(values: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    return np.split(values, np.flatnonzero(labels[1:] != labels[:-1]) + 1)


def decode_block(
    activity: Any,
    p_right: Any,
    sessions: Any = None,
    *,
    noise: Sequence[float] = (0.0,),
    pseudo_sessions: int = 200,
    schedule: BlockSchedule | None = None,
    window: int | None = 101,
    seed: int = 0,
    among: Any = None,
) -> pd.DataFrame:
    """Decode each trial's block from any trials × units array, in the order of time.

    A row for each level of added `noise`, whose SD is that share of the array's root mean square.
    It gives the held-out balanced `accuracy`, the mean and 95th percentile of the same on
    pseudo-sessions (`null`, `null_high`), and `p`. All are NaN with fewer than four blocks.

    The running mean over `window` trials is taken out first, since drift hides a weak code.
    Pseudo-sessions come from `schedule`: by default IBL's law, after the data's own unbiased
    opening. `among` marks the trials to decode, such as those without a laser; the others still
    count toward the lengths of blocks.
    """
    values, sides = _as_array(activity, p_right), block_sides(p_right)
    labels = np.zeros(len(sides)) if sessions is None else np.asarray(sessions)
    if len(labels) != len(sides):
        raise InputError(f"there are {len(sides)} trials but {len(labels)} session labels")
    kept = np.ones(len(sides), bool) if among is None else np.asarray(among, bool)
    if kept.shape != sides.shape or not kept.any():
        raise InputError(f"among must mark some of the {len(sides)} trials")
    rng, parts = np.random.default_rng(seed), _by_session(sides, labels)
    values, sides, labels = values[kept], sides[kept], labels[kept]
    jitter = rng.standard_normal(values.shape) * np.sqrt((values**2).mean())
    openings = (int(np.argmax(part != 0)) if part.any() else len(part) for part in parts)
    laws = [schedule or IBLBlocks(unbiased_trials=opening) for opening in openings]
    fakes = []
    for _ in range(pseudo_sessions):
        drawn = [pseudo_session(law, len(part), rng) for law, part in zip(laws, parts, strict=True)]
        fakes.append(block_sides(np.concatenate(drawn))[kept])
    rows, width = [], max(round((window or 0) * kept.mean()), 2)
    for level in noise:
        noisy = values + level * jitter
        if window:
            drift = [ndimage.uniform_filter1d(x, width, axis=0) for x in _by_session(noisy, labels)]
            noisy = noisy - np.concatenate(drift)
            noisy[np.abs(noisy) < 1e-12 * np.abs(values).max(0)] = 0  # a constant unit's rounding
        accuracy = _accuracy(noisy, sides, labels)
        tried = [] if np.isnan(accuracy) else fakes
        null = pd.Series([_accuracy(noisy, fake, labels) for fake in tried], dtype=float).dropna()
        p = (1 + (null >= accuracy).sum()) / (1 + len(null)) if len(null) else np.nan
        rows.append((level, accuracy, null.mean(), null.quantile(0.95), p))
    return pd.DataFrame(rows, columns=["noise", "accuracy", "null", "null_high", "p"])
