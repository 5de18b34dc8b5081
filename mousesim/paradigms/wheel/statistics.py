"""The statistics that must be cheap, for sweeps and large runs: one mouse's columns, in order."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mousesim.support.errors import InputError
from mousesim.support.lazy import pd

Columns = Mapping[str, np.ndarray]

_NEEDED = ("session", "trial", "p_right", "contrast", "choice", "correct", "response_time")

LAGS = np.arange(-10, 40)
"""From a block switch, in trials: those that `switch_counts` gives by default."""

SLOW = 2.0
"""A response is slow if it takes more than this many seconds."""


def block_sides(p_right: np.ndarray) -> np.ndarray:
    """-1 in a block that favours the left, +1 the right, and 0 in an unbiased one."""
    return np.sign(np.round(np.asarray(p_right, float) - 0.5, 6)).astype(int)


def columns_of(trials: pd.DataFrame) -> Columns:
    return {name: trials[name].to_numpy() for name in _NEEDED}


def block_sessions(trials: pd.DataFrame) -> pd.DataFrame:
    """One mouse's sessions that have blocks of both sides; all of them, if none has."""
    if missing := [name for name in _NEEDED if name not in trials]:
        raise InputError(f"the wheel task's measures need the columns {', '.join(missing)}")
    sides, sessions = block_sides(trials.p_right), trials.session.to_numpy()
    kept = np.isin(sessions, np.intersect1d(sessions[sides == 1], sessions[sides == -1]))
    return trials[kept] if kept.any() else trials


def _before(trials: Columns, values: np.ndarray) -> np.ndarray:
    """Each value one trial earlier in its session; 0 where the table lacks that trial."""
    follows = (np.diff(trials["session"]) == 0) & (np.diff(trials["trial"]) == 1)
    return np.roll(values, 1) * np.append(False, follows)


def _share(flags: np.ndarray, among: np.ndarray) -> float:
    return np.count_nonzero(flags & among) / count if (count := np.count_nonzero(among)) else np.nan


def statistics(trials: Columns, among: np.ndarray | None = None) -> dict[str, float]:
    """The statistics that `docs/analysis.md` defines under `summary`.

    Only the trials `among` count, though any trial can be the one before.
    """
    choice, time = trials["choice"], trials["response_time"]
    correct = trials["correct"].astype(bool)
    sides, strength = block_sides(trials["p_right"]), np.abs(trials["contrast"]).round(6)
    among = np.ones(len(choice), bool) if among is None else among
    answered = among & (choice != 0)
    timed, slow = answered & (time > 0), time > SLOW
    chosen = answered & (sides != 0) if (answered & (sides != 0)).any() else answered
    guess, last = chosen & (strength == 0), _before(trials, choice)
    repeats, rewarded = choice == last, _before(trials, correct)
    return {
        "shift": _share(choice == 1, guess & (sides == 1))
        - _share(choice == 1, guess & (sides == -1)),
        "trials": int(among.sum()),
        **{
            f"accuracy_{s:g}": _share(correct, chosen & (strength == s))
            for s in np.unique(strength[chosen])
        },
        "repeat_after_reward": _share(repeats, guess & (last != 0) & rewarded),
        "repeat_after_error": _share(repeats, guess & (last != 0) & ~rewarded),
        **{
            f"time_{s:g}": float(np.median(time[timed & (strength == s)]))
            for s in np.unique(strength[timed])
        },
        "slow": _share(slow, timed),
        "slow_after_slow": _share(slow, timed & _before(trials, slow)),
        "no_choice": _share(choice == 0, among),
    }


def switch_counts(
    trials: Columns, before: int = 10, after: int = 40, among: np.ndarray | None = None
) -> np.ndarray:
    """Three rows: lags from a switch, zero-contrast choices toward the new block, and all such."""
    sides, row = block_sides(trials["p_right"]), np.arange(len(trials["choice"]))
    last = _before(trials, sides)
    begins = (sides != last) | np.append(True, np.diff(trials["session"]) != 0)
    starts, block = np.append(np.flatnonzero(begins), len(row)), np.cumsum(begins) - 1
    switched = np.append((sides * last == -1)[starts[:-1]], False)
    guess = (np.abs(trials["contrast"]) < 1e-6) & (trials["choice"] != 0)
    guess &= True if among is None else among
    counts, numbers = np.zeros((2, before + after)), np.append(trials["trial"], 0).astype(int)
    for which, toward in [(block, sides), (block + 1, -sides)]:
        lag = numbers[row] - numbers[starts[which]]
        near = guess & switched[which] & (lag >= -before) & (lag < after)
        for i, weights in enumerate([(trials["choice"] == toward)[near], None]):
            counts[i] += np.bincount(lag[near] + before, weights, before + after)
    return np.vstack([np.arange(-before, after), counts])
