"""A value learner's prediction errors, from a recording of them on each tick."""

import pandas as pd

from mousesim.runs.samples import PREDICTION_ERROR
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import TRIAL

_MARGIN = 8  # ticks shown before the cue and after the reward


def cue_errors(recording: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """A Pavlovian task's `error` on each tick near the cue, with its `lag` and the trial's `kind`.

    `lag` is in ticks from the cue, or from where it would be, and `reward_lag` is the reward's.
    """
    kind = trials.cued.map({True: "paired", False: "uncued"}).where(trials.rewarded, "omitted")
    trial = with_intervention(trials, *TRIAL)
    known = trials[[*trial, "cue_tick"]].assign(
        kind=kind, reward_lag=trials.reward_tick - trials.cue_tick
    )
    ticks = recording.merge(known, on=TRIAL).rename(columns={PREDICTION_ERROR: "error"})
    ticks = ticks.assign(lag=ticks.tick - ticks.cue_tick)
    near = ticks.lag.between(-_MARGIN, ticks.reward_lag + _MARGIN)
    return ticks.loc[near, [*trial, "phase", "kind", "lag", "reward_lag", "error"]]
