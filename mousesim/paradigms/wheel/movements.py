"""Wheel movements. A trace has `time` (s from the stimulus) and `position` (±1 at the bounds)."""

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel.trials import annotate
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE, TRIAL

MOVED = 0.25
"""The wheel has moved once it is this share of the way to a bound."""

LATE = 1.0
_SPEED_WINDOW = 0.1


def trajectories(traces: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """The traces, each with its trial's `contrast`, `strength`, `choice` and intervention."""
    kept = [*with_intervention(trials, *TRIAL), "contrast", "strength", "choice"]
    return traces.merge(annotate(trials)[kept], on=TRIAL)


def movements(traces: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each answered trial.

    `first_movement` (s) is when the wheel is first a quarter of the way to either bound.
    `peak_speed` (bounds a second) is the largest over any 100 ms. `changed_mind` is whether the
    wheel was a quarter of the way to the side that was not chosen.
    """
    numbers = traces.groupby(TRIAL).ngroup().to_numpy()
    order = np.lexsort((traces.time, numbers))
    starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
    times, positions = (
        np.split(traces[name].to_numpy()[order], starts)[1:] for name in ("time", "position")
    )
    firsts = traces[TRIAL].iloc[order[starts]].assign(trace=np.arange(len(starts)))
    joined = trajectories(firsts, trials)
    joined, rows = joined[joined.choice != 0].reset_index(drop=True), []
    for trace, choice in zip(joined.trace, joined.choice, strict=True):
        time, position = times[trace], positions[trace]
        moved = time[np.abs(position) >= MOVED]
        start = time[0] - (time[1] - time[0] if len(time) > 1 else 0)
        path = np.concatenate([[start], time]), np.concatenate([[0], position])
        earlier = np.interp(time - _SPEED_WINDOW, *path, left=0)
        speed = np.abs(position - earlier).max() / _SPEED_WINDOW
        rows.append(
            (moved[0] if len(moved) else np.nan, speed, (position * choice).min() <= -MOVED)
        )
    measures = pd.DataFrame(rows, columns=["first_movement", "peak_speed", "changed_mind"])
    return joined[[*with_intervention(trials, *TRIAL), "strength"]].join(measures)


def movement_summary(moves: pd.DataFrame) -> pd.DataFrame:
    """By mouse and `strength`: the two medians, and the shares `changed_mind` and `late` (1 s)."""
    moves = moves.assign(late=moves.first_movement > LATE)
    alike = moves.groupby([*with_intervention(moves, *MOUSE), "strength"])
    medians = alike[["first_movement", "peak_speed"]].median()
    return medians.join(alike[["changed_mind", "late"]].mean()).reset_index()
