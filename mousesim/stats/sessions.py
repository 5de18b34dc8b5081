"""Describes a session of a two-choice task by a few numbers, each named by its label."""

from collections.abc import Callable, Mapping

import numpy as np

Session = Mapping[str, np.ndarray]
"""Its columns; and `choice`, `won` and `time`, the log of it, which is NaN where there is none."""

Features = tuple[dict[str, float], dict[str, float]]
"""Those of choices, and those of times."""

Describe = Callable[[Session], Features]


def mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def median(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan


def persistence(values: np.ndarray, nearest: int, farthest: int) -> float:
    """The mean autocorrelation over these lags."""
    centred = np.nan_to_num(values - mean(values))
    total = centred @ centred
    sums = [centred[lag:] @ centred[:-lag] for lag in range(nearest, farthest + 1)]
    return float(np.mean(sums) / total) if total > 0 else np.nan


def describe(start: Session, end: Session) -> Features:
    """From a session's first trials, and its last."""
    choice, won, time = start["choice"], start["won"], start["time"]
    both = (choice[1:] != 0) & (choice[:-1] != 0)
    same, paid = np.where(both, choice[1:] == choice[:-1], np.nan), won[:-1] > 0
    choices = {
        "Lean to one side": abs(mean(choice)),
        "Successes": mean(won),
        "No choice": float(np.mean(np.append(choice, end["choice"]) == 0)),
        "Repeats after a success": mean(same[paid]),
        "Repeats after a failure": mean(same[~paid]),
        "Choices alike, 2 to 5 trials apart": persistence(choice, 2, 5),
        "Choices alike, 6 to 30 trials apart": persistence(choice, 6, 30),
        "Outcomes alike, 1 to 8 trials apart": persistence(won, 1, 8),
        "Successes at the end, less the start": mean(end["won"]) - mean(won),
    }
    if np.isnan(time).all():
        return choices, {}
    ranks = np.where(np.isnan(time), np.nan, np.searchsorted(np.sort(time), time) / len(time))
    shares = 1, 5, 25, 50, 75, 95
    times = {
        f"Time, percentile {share} (log s)": float(value)
        for share, value in zip(shares, np.nanpercentile(time, shares), strict=True)
    }
    return choices, times | {
        "Times alike, 1 to 3 trials apart": persistence(ranks, 1, 3),
        "Times alike, 10 to 40 trials apart": persistence(ranks, 10, 40),
        "Failures slower than successes (log)": median(time[won == 0]) - median(time[won > 0]),
        "Slower after a failure (log)": mean(time[1:][~paid]) - mean(time[1:][paid]),
        "Switches slower than repeats (log)": median(time[1:][same == 0])
        - median(time[1:][same == 1]),
        "Slower at the end (log)": mean(end["time"]) - mean(time),
    }
