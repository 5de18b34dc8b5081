"""A value learner's prediction errors, from a recording of them on each tick."""

import pandas as pd

from mousesim.runs.samples import ERROR
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE, SESSION, annotate

STIMULUS_TICKS = 5
_TRIAL = [*SESSION, "trial"]
_MARGIN = 8  # ticks shown before the cue and after the reward


def wheel_errors(recording: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Each mouse's mean `error` by `event`, `block` and signed `contrast`.

    The event "stimulus" is the sum over the first five ticks; "reward" and "error" are the last
    tick of a correct and of a wrong choice.
    """
    trial = with_intervention(trials, *_TRIAL)
    kept = [*trial, "n_ticks", "choice", "correct", "block", "contrast"]
    ticks = recording.merge(annotate(trials)[kept], on=_TRIAL).rename(columns={ERROR: "error"})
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


def cue_errors(recording: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """A Pavlovian task's `error` on each tick near the cue, with its `lag` and the trial's `kind`.

    `lag` is in ticks from the cue, or from where it would be, and `reward_lag` is the reward's.
    """
    kind = trials.cued.map({True: "paired", False: "uncued"}).where(trials.rewarded, "omitted")
    trial = with_intervention(trials, *_TRIAL)
    known = trials[[*trial, "cue_tick"]].assign(
        kind=kind, reward_lag=trials.reward_tick - trials.cue_tick
    )
    ticks = recording.merge(known, on=_TRIAL).rename(columns={ERROR: "error"})
    ticks = ticks.assign(lag=ticks.tick - ticks.cue_tick)
    near = ticks.lag.between(-_MARGIN, ticks.reward_lag + _MARGIN)
    return ticks.loc[near, [*trial, "phase", "kind", "lag", "reward_lag", "error"]]
