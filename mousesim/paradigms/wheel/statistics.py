"""The statistics that must be cheap, for sweeps and large runs: one mouse's columns, in order."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from mousesim.support.errors import InputError
from mousesim.support.lazy import pd

Columns = Mapping[str, np.ndarray]

NEEDED = ("session", "trial", "p_right", "contrast", "choice", "correct", "response_time")

LAGS = np.arange(-10, 40)
"""From a block switch, in trials: those that `switch_counts` gives by default."""

SLOW = 2.0
"""A response is slow if it takes more than this many seconds."""


def block_sides(p_right: np.ndarray) -> np.ndarray:
    """-1 in a block that favours the left, +1 the right, and 0 in an unbiased one."""
    return np.sign(np.round(np.asarray(p_right, float) - 0.5, 6)).astype(int)


def columns_of(trials: pd.DataFrame) -> Columns:
    return {name: trials[name].to_numpy() for name in NEEDED}


def in_block_sessions(trials: Columns) -> np.ndarray:
    """Which of one mouse's trials are in sessions with blocks of both sides; all, if none is."""
    if missing := [name for name in NEEDED if name not in trials]:
        raise InputError(f"the wheel task's measures need the columns {', '.join(missing)}")
    sides, sessions = block_sides(trials["p_right"]), np.asarray(trials["session"])
    starts = _starts(sides) | _starts(sessions)
    blocks = set(zip(sessions[starts].tolist(), sides[starts].tolist(), strict=True))
    both = {session for session, side in blocks if side == 1 and (session, -1) in blocks}
    some = 0 < len(both) < len({session for session, _ in blocks})
    return np.isin(sessions, list(both)) if some else np.ones(len(sides), bool)


def block_sessions(trials: pd.DataFrame) -> pd.DataFrame:
    return trials if (kept := in_block_sessions(trials)).all() else trials[kept]


def _starts(values: np.ndarray) -> np.ndarray:
    """Whether each value begins a run of equal ones."""
    found = np.ones(len(values), bool)
    found[1:] = values[1:] != values[:-1]
    return found


def days(trials: Columns) -> np.ndarray:
    """Each trial's session, counted from 0."""
    return np.cumsum(_starts(trials["session"])) - 1


def median(values: np.ndarray) -> float:
    """As NumPy's, whose checks take longer than sorting a few hundred values."""
    ordered, count = np.sort(values), len(values)
    return float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2


def _before(trials: Columns, *columns: np.ndarray) -> list[np.ndarray]:
    """Each column one trial earlier in its session; 0 where the table lacks that trial."""
    session, trial = trials["session"], trials["trial"]
    follows = (session[1:] == session[:-1]) & (trial[1:] - trial[:-1] == 1)
    found = [np.zeros(len(values), values.dtype) for values in columns]
    for earlier, values in zip(found, columns, strict=True):
        earlier[1:] = values[:-1] * follows
    return found


def _share(flags: np.ndarray, among: np.ndarray) -> float:
    return np.count_nonzero(flags & among) / count if (count := np.count_nonzero(among)) else np.nan


def statistics(trials: Columns, among: np.ndarray | None = None) -> dict[str, float]:
    """The statistics that the manual defines under `summary`.

    Only the trials `among` count, though any trial can be the one before.
    """
    choice, time = trials["choice"], trials["response_time"]
    correct = trials["correct"].astype(bool)
    sides, strength = block_sides(trials["p_right"]), np.abs(trials["contrast"]).round(6)
    among = np.ones(len(choice), bool) if among is None else among
    answered = among & (choice != 0)
    timed, slow = answered & (time > 0), time > SLOW
    chosen = answered & (sides != 0) if (answered & (sides != 0)).any() else answered
    last, rewarded, was_slow = _before(trials, choice, correct, slow)
    guess, repeats = chosen & (strength == 0), choice == last
    accuracies, medians = {}, {}
    for level in np.unique(strength).tolist():
        rows = strength == level
        if not math.isnan(share := _share(correct, chosen & rows)):
            accuracies[f"accuracy_{level:g}"] = share
        if len(times := time[timed & rows]):
            medians[f"time_{level:g}"] = median(times)
    return {
        "shift": _share(choice == 1, guess & (sides == 1))
        - _share(choice == 1, guess & (sides == -1)),
        "trials": int(among.sum()),
        **accuracies,
        "repeat_after_reward": _share(repeats, guess & (last != 0) & rewarded),
        "repeat_after_error": _share(repeats, guess & (last != 0) & ~rewarded),
        **medians,
        "slow": _share(slow, timed),
        "slow_after_slow": _share(slow, timed & was_slow),
        "no_choice": _share(choice == 0, among),
    }


def switch_counts(
    trials: Columns, before: int = 10, after: int = 40, among: np.ndarray | None = None
) -> np.ndarray:
    """Three rows: lags from a switch, zero-contrast choices toward the new block, and all such."""
    sides, numbers = block_sides(trials["p_right"]), trials["trial"].astype(int)
    (last,) = _before(trials, sides)
    begins = (sides != last) | _starts(trials["session"])
    guess = (np.abs(trials["contrast"]) < 1e-6) & (trials["choice"] != 0)
    rows, starts = (guess if among is None else guess & among).nonzero()[0], begins.nonzero()[0]
    # Each guess comes after the start of its own block, and before that of the next.
    which = starts.searchsorted(rows, "right") + np.array([[-1], [0]])
    start, toward = starts.take(which, mode="clip"), sides[rows] * np.array([[1], [-1]])
    lag, switched = numbers[rows] - numbers[start], sides[start] * last[start] == -1
    near = switched & (which < len(starts)) & (lag >= -before) & (lag < after)
    places, followed = lag[near] + before, (trials["choice"][rows] == toward)[near]
    counts = [np.bincount(places, weights, before + after) for weights in (followed, None)]
    return np.array([np.arange(-before, after), *counts], float)
