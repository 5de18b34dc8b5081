"""What the stand-in is told of a trial, beside the parameters and the state that can be followed.

These summaries serve the rest of the state, which is hidden, such as drowsiness or weights.
"""

import numpy as np

from mousesim.fitting.simulator import Endings
from mousesim.fitting.survey import Survey
from mousesim.numerics.history import fade

_SLOW = 4  # times the usual


def history(survey: Survey, conditions: np.ndarray, first: np.ndarray, past: Endings) -> np.ndarray:
    """Trials × summaries. A row has its own trial's conditions, and only earlier endings."""
    rows, timed = np.arange(len(first)), past.times > 0
    seen = [
        np.interp(conditions[:, place], knots, np.linspace(-1, 1, len(knots)))
        for place, knots in survey.seen.items()
    ]
    won, lost = past.choices * past.won, past.choices * ~past.won
    ratios = np.where(timed, past.times / survey.habits.time, 1)
    slow = (ratios > _SLOW) | (past.choices == 0)
    faded = [(won, (0, 2, 5, 15, 50)), (lost, (0, 2, 5, 15, 50)), (past.won, (10,))]
    faded += [(slow, (0, 2, 6, 20)), (np.log(ratios).clip(-1, 3), (0, 3, 30)), (timed, (0, 10))]
    for x in seen:
        faded += [(x, (0, 5)), (slow * abs(x), (0, 3, 10))]
        faded += [(won * abs(x), (2, 8)), (lost * abs(x), (2, 8))]
    values = np.array([own for own, lives in faded for _ in lives], np.float32).T.copy()
    lives = np.array([life for _, own in faded for life in own], np.float32)
    fade(values, lives / (1 + lives), first, means := np.empty_like(values))
    began, spent = (
        np.maximum.accumulate(rows * first),
        np.cumsum(ratios.clip(0, 50)) - ratios.clip(0, 50),
    )
    trial = rows - began
    earlier = [np.roll(own, lag) * (trial >= lag) for own in (won, lost) for lag in (2, 3)]
    clocks = (
        trial / 1000,
        (spent - spent[began]) / 1000,
        np.minimum(trial, 20) / 20,
        np.log1p(rows / 1000),
    )
    return np.column_stack([*seen, *map(abs, seen), *clocks, *earlier, means]).astype(np.float32)
