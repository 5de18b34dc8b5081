"""A value learner's prediction errors on the wheel task, from a recording of them on each tick."""

import pandas as pd

from mousesim.paradigms.wheel.trials import annotate
from mousesim.runs.samples import PREDICTION_ERROR
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE, TRIAL

STIMULUS_TICKS = 5


def wheel_errors(recording: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Each mouse's mean `error` by `event`, `block` and signed `contrast`.

    The event "stimulus" is the sum over the first five ticks; "reward" and "error" are the last
    tick of a correct and of a wrong choice.
    """
    trial = with_intervention(trials, *TRIAL)
    kept = [*trial, "n_ticks", "choice", "correct", "block", "contrast"]
    errors = recording.rename(columns={PREDICTION_ERROR: "error"})
    ticks = errors.merge(annotate(trials)[kept], on=TRIAL)
    last = ticks.tick == ticks.n_ticks
    early = ticks[(ticks.tick <= STIMULUS_TICKS) & ~last]
    early = early.groupby([*trial, "block", "contrast"], as_index=False).error.sum()
    ends = ticks[last & (ticks.choice != 0)]
    events = [
        early.assign(event="stimulus"),
        ends.assign(event=ends.correct.map({True: "reward", False: "error"})),
    ]
    keys = [*with_intervention(trials, *MOUSE), "event", "block", "contrast"]
    return pd.concat(events).groupby(keys, as_index=False).error.mean()
