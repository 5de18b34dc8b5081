"""How one mouse plays a bandit. Lags go by trial number, and never reach into another session."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from mousesim.stats.logistic import fit_logistic
from mousesim.support.lazy import pd

REVERSAL, HISTORY, LAG, INCOME = (
    "Trials from a reversal",
    "The last two trials",
    "Trials back",
    "Rewards from the right (share)",
)
BEFORE, AFTER, LAGS = 10, 30, 8
HISTORIES = ("aa", "aA", "Aa", "AA", "ab", "aB", "Ab", "AB")
MIN_REWARDS = 5  # in a block, for matching
MIN_BLOCKS = 5
MIN_REGRESSED = 100


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


def _means(codes: np.ndarray, values: np.ndarray, levels: Any, name: str) -> pd.Series:
    """The mean at each level that occurs. `codes` are places in `levels`."""
    counts, sums = (np.bincount(codes, own, len(levels)) for own in (None, values))
    seen = counts > 0
    return pd.Series(sums[seen] / counts[seen], pd.Index(np.asarray(levels)[seen], name=name))


class Play:
    """One mouse's trials, in order. Forced ones, and any not `among` the counted, are history."""

    def __init__(self, trials: Mapping[str, Any] | pd.DataFrame, among: np.ndarray) -> None:
        self.choice, self.trial = (np.asarray(trials[name], int) for name in ("choice", "trial"))
        self.won = np.asarray(trials["rewarded"], bool)
        self.left, self.right = (
            np.asarray(trials[name], float) if name in trials else np.full(len(self.won), np.nan)
            for name in ("p_reward_left", "p_reward_right")
        )
        self.better = np.nan_to_num(np.sign(self.right - self.left)).astype(int)
        among = among & (np.asarray(trials.get("forced", False)) != 1)
        self.among, self.answered = among, among & (self.choice != 0)
        self.opens = np.diff(np.asarray(trials["session"]), prepend=np.nan) != 0
        steps = np.diff(self.trial, prepend=0).clip(1, LAGS + 1)
        self.places = np.cumsum(np.where(self.opens, LAGS + 1, steps))

    def back(self, values: np.ndarray, lags: int = 1) -> np.ndarray:
        """Lags × trials: the values 1, 2, ... trials earlier, or 0 where there is no such trial."""
        spread = np.bincount(self.places, values)
        return spread[self.places - np.arange(1, lags + 1)[:, None]]

    @functools.cached_property
    def last(self) -> tuple[np.ndarray, np.ndarray]:
        """The choices and the rewards of the last two trials."""
        return self.back(self.choice, 2), self.back(self.won, 2) > 0

    @functools.cached_property
    def switches(self) -> tuple[np.ndarray, np.ndarray]:
        """Which trials have a choice that follows one, and which of all differ from the last."""
        previous = self.last[0][0]
        return self.answered & (previous != 0), self.choice != previous

    def blocks(self) -> np.ndarray:
        """Choices to the left and right, and rewards from each, in each block with enough."""
        changes = (np.diff(self.left, prepend=0) != 0) | (np.diff(self.right, prepend=0) != 0)
        block = np.cumsum(self.opens | changes)  # without probabilities, every trial is one
        sides = [self.answered & (self.choice == side) for side in (-1, 1)]
        counts = np.array([np.bincount(block, x) for x in [*sides, *(s & self.won for s in sides)]])
        return np.asarray(counts[:, counts[2:].sum(axis=0) >= MIN_REWARDS])

    def matching_slope(self) -> float:
        """Of the log ratio of choices on that of rewards, over blocks where both ports paid."""
        counts = self.blocks()
        logs = np.log(counts[:, counts.all(axis=0)])
        choices, rewards = logs[1] - logs[0], logs[3] - logs[2]
        if len(rewards) < MIN_BLOCKS or np.ptp(rewards) < 1e-9:
            return np.nan
        return float(np.cov(rewards, choices)[0, 1] / rewards.var(ddof=1))

    def statistics(self) -> dict[str, float]:
        (follows, switched), won = self.switches, self.last[1][0]
        return {
            "rewarded": _mean(self.won[self.answered]),
            "better_port": _mean((self.choice == self.better)[self.answered & (self.better != 0)]),
            "switch": _mean(switched[follows]),
            "win_stay": _mean(~switched[follows & won]),
            "lose_shift": _mean(switched[follows & ~won]),
            "matching_slope": self.matching_slope(),
            "rightward": _mean(self.choice[self.answered] == 1),
            "no_choice": _mean(self.choice[self.among] == 0),
        }

    def reversals(self) -> np.ndarray:
        """The rows at which a port becomes the better one, when the other last was."""
        rows = np.arange(len(self.better))
        held = self.better[np.maximum.accumulate(rows * (self.opens | (self.better != 0)))]
        turns = (held * np.roll(held, 1) < 0) & ~self.opens
        return np.flatnonzero(turns & (np.diff(self.trial, prepend=0) == 1))

    def around_reversals(self) -> dict[str, pd.Series]:
        """A trial counts toward the reversals on either side of it, while no other intervenes."""
        if not len(events := self.reversals()):
            return {}
        rows = (events[:, None] + np.arange(-BEFORE, AFTER + 1)).ravel()
        event = np.repeat(events, BEFORE + AFTER + 1)
        inside = (rows >= 0) & (rows < len(self.trial))
        rows, event = rows[inside], event[inside]
        lag, new = self.trial[rows] - self.trial[event], self.better[event]
        spell = np.cumsum(self.opens + np.isin(np.arange(len(self.trial)), events))
        kept = (spell[rows] == spell[event] - (rows < event)) & (lag >= -BEFORE) & (lag <= AFTER)
        kept &= np.where(lag < 0, self.better[rows] != new, self.better[rows] == new)
        lags, (follows, switched) = np.arange(-BEFORE, AFTER + 1), self.switches
        curves = {
            "Chooses the newly better port (share)": (self.answered, self.choice[rows] == new),
            "Switches port (share)": (follows, switched[rows]),
        }
        return {
            label: _means(lag[own] + BEFORE, values[own], lags, REVERSAL)
            for label, (counted, values) in curves.items()
            for own in [kept & counted[rows]]
        }

    def by_history(self) -> dict[str, pd.Series]:
        (choices, won), (follows, switched) = self.last, self.switches
        own = follows & (choices[1] != 0)
        codes = 4 * (choices[0] != choices[1]) + 2 * won[1] + won[0]
        return {"Switches next (share)": _means(codes[own], switched[own], HISTORIES, HISTORY)}

    def weights(self) -> dict[str, pd.Series]:
        """A logistic regression of the choice on earlier ones, with a normal prior of SD 1."""
        if self.answered.sum() < MIN_REGRESSED:
            return {}
        past = [self.back(self.choice * kind, LAGS) for kind in (self.won, ~self.won)]
        inputs = np.vstack([*past, np.ones(len(self.won))]).compress(self.answered, axis=1)
        found = fit_logistic(inputs.T, self.choice[self.answered] == 1, 1.0)[0]
        lags = pd.Index(np.arange(1, LAGS + 1), name=LAG)
        return {
            "Weight of a rewarded choice": pd.Series(found[:LAGS], lags),
            "Weight of an unrewarded choice": pd.Series(found[LAGS:-1], lags),
        }

    def matching(self) -> dict[str, pd.Series]:
        left, right, from_left, from_right = self.blocks()
        tenths = np.floor(10 * from_right / (from_left + from_right) + 0.5).astype(int)
        shares = _means(tenths, right / (left + right), np.arange(11) / 10, INCOME)
        return {"Rightward choices (share)": shares}

    def curves(self) -> dict[str, pd.Series]:
        found = self.around_reversals() | self.by_history() | self.weights() | self.matching()
        return {label: curve for label, curve in found.items() if len(curve)}


def play(trials: pd.DataFrame, context: pd.DataFrame) -> Play:
    whole = len(trials) == len(context)
    return Play(context, np.ones(len(trials), bool) if whole else context.index.isin(trials.index))
