"""Whether activity tells the block, tested so that slow drift cannot pass for a code.

Blocks and neural activity both change slowly, so any drifting signal predicts the block of a
neighbouring trial. Folds are therefore made of whole blocks, and the null is the same decoder on
pseudo-sessions: block sequences drawn afresh (Findling et al. 2025, Nature 645:192).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from mousesim.components.base import is_built_in
from mousesim.components.schedule import BlockSchedule
from mousesim.paradigms.wheel.blocks import AlternatingBlocks, IBLBlocks
from mousesim.paradigms.wheel.statistics import block_sides
from mousesim.stats.discriminant import discriminate
from mousesim.support.errors import InputError

_FOLDS = 5
_RIDGE = 1.0  # for units scaled to variance 1
_TOGETHER = 10  # sequences of blocks that are decoded at once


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
    while len(task) < trials:
        schedule.next_trial(task, rng)
        if isinstance(schedule, AlternatingBlocks) and is_built_in(
            type(schedule)
        ):  # nothing is drawn within a block
            task += task[-1:] * min(schedule.remaining, trials)
            schedule.remaining = 0
    return np.array(task[:trials])


def _held_out(sides: np.ndarray, sessions: np.ndarray) -> np.ndarray:
    """Folds × trials, of whole blocks; no folds if any would leave a side with no trials."""
    starts = np.append(True, (sides[1:] != sides[:-1]) | (sessions[1:] != sessions[:-1]))
    pair = (np.cumsum(starts & (sides != 0)) - 1) // 2  # a left and a right block go together
    count = min(_FOLDS, pairs := pair[-1] + 1)
    folds = (pair * count // max(pairs, 1) == np.arange(count)[:, None]) & (sides != 0)
    enough = all((~folds & (sides == side)).any(axis=1).all() for side in (-1, 1))
    return folds if enough else folds[:0]


def _accuracies(
    values: np.ndarray, sequences: np.ndarray, sessions: np.ndarray, used: np.ndarray
) -> np.ndarray:
    """For each sequence of sides: balanced accuracy on held-out blocks; NaN with too few.

    `values` has only the trials `used`, which are in a block in some sequence.
    """
    found = np.full(len(sequences), np.nan)
    folds = np.concatenate(each := [_held_out(sides, sessions)[:, used] for sides in sequences])
    if len(folds):
        owners = np.repeat(np.arange(len(each)), [*map(len, each)])
        sides = sequences[owners][:, used]
        hits = (discriminate(values, sides, folds, _RIDGE) * sides + 1) / 2
        for own in np.unique(owners):
            tested = folds & (owners == own)[:, None]
            found[own] = np.mean([hits[tested & (sides == side)].mean() for side in (-1, 1)])
    return found


def _by_session(values: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    return np.split(values, np.flatnonzero(labels[1:] != labels[:-1]) + 1)


def _without_drift(values: np.ndarray, labels: np.ndarray, width: int) -> np.ndarray:
    drift = [ndimage.uniform_filter1d(x, width, axis=0) for x in _by_session(values, labels)]
    rest = values - np.concatenate(drift)
    rest[np.abs(rest) < 1e-12 * np.abs(values).max(0)] = 0  # a constant unit's rounding
    return rest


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
    sequences = [sides]
    for _ in range(pseudo_sessions):
        drawn = [pseudo_session(law, len(part), rng) for law, part in zip(laws, parts, strict=True)]
        sequences.append(block_sides(np.concatenate(drawn))[kept])
    if window:
        width = max(round(window * kept.mean()), 2)
        values, jitter = (_without_drift(x, labels, width) for x in (values, jitter))
    used = np.any(sequences, axis=0)
    values, jitter, rows = values[used], jitter[used], []
    batches = np.split(np.array(sequences), range(_TOGETHER, len(sequences), _TOGETHER))
    for level in noise:
        noisy = values + level * jitter
        accuracy, *fakes = np.concatenate(
            [_accuracies(noisy, own, labels, used) for own in batches]
        )
        null = np.array([fake for fake in fakes if not np.isnan(fake + accuracy)])
        if len(null):
            p = (1 + (null >= accuracy).sum()) / (1 + len(null))
            rows.append((level, accuracy, null.mean(), np.quantile(null, 0.95), p))
        else:
            rows.append((level, accuracy, np.nan, np.nan, np.nan))
    return pd.DataFrame(rows, columns=["noise", "accuracy", "null", "null_high", "p"])
