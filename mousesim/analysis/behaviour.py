"""Choices and response times, with a row for each mouse and condition."""

import numpy as np
import pandas as pd

from mousesim.analysis.trials import MOUSE, annotate, previous

SLOW = 2.0
"""A response is slow if it takes more than this many seconds."""

TIME_EDGES = np.geomspace(0.01, 100, 41)


def _answered(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[trials.choice != 0]


def _timed(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[(trials.choice != 0) & (trials.response_time > 0)]


def psychometric(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of answered `trials` that went `rightward`, by `block` and signed `contrast`."""
    answered = _answered(annotate(trials))
    choices = answered.assign(right=answered.choice == 1).groupby([*MOUSE, "block", "contrast"])
    return choices.right.agg(rightward="mean", trials="size").reset_index()


def response_times(trials: pd.DataFrame) -> pd.DataFrame:
    """The `median` and `average` time of answered trials, by `block` and signed `contrast`."""
    times = _timed(annotate(trials)).groupby([*MOUSE, "block", "contrast"]).response_time
    return times.agg(median="median", average="mean", trials="size").reset_index()


def time_distribution(trials: pd.DataFrame) -> pd.DataFrame:
    """The `share` of answered trials in bins a tenth of a decade wide, centred on `time`."""
    centres, rows = np.sqrt(TIME_EDGES[1:] * TIME_EDGES[:-1]), []
    for (group, mouse), own in _timed(trials).groupby(MOUSE):
        counts, _ = np.histogram(own.response_time.clip(centres[0], centres[-1]), TIME_EDGES)
        rows += [(group, mouse, *row) for row in zip(centres, counts / len(own), strict=True)]
    return pd.DataFrame(rows, columns=[*MOUSE, "time", "share"])


def block_shift(trials: pd.DataFrame) -> pd.DataFrame:
    """P(right) at zero contrast in right blocks, minus that in left blocks. NaN without both."""
    curves = psychometric(trials)
    zero = curves[curves.contrast == 0].set_index(MOUSE)
    shift = zero.rightward[zero.block == 1] - zero.rightward[zero.block == -1]
    everyone = pd.MultiIndex.from_frame(trials[MOUSE].drop_duplicates())
    return shift.reindex(everyone).rename("shift").reset_index()


def summary(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each mouse, of the statistics that `docs/analysis.md` defines."""
    trials = annotate(trials)
    trials = trials.assign(
        last_choice=previous(trials, "choice"),
        last_correct=previous(trials, "correct"),
        last_slow=previous(trials, "response_time") > SLOW,
    )
    rows = [
        {"group": group, "mouse": mouse, **_statistics(own)}
        for (group, mouse), own in trials.groupby(MOUSE)
    ]
    return block_shift(trials).merge(pd.DataFrame(rows), on=MOUSE)


def _statistics(trials: pd.DataFrame) -> dict[str, float]:
    chosen, timed = _answered(trials), _timed(trials)
    if (chosen.block != 0).any():
        chosen = chosen[chosen.block != 0]
    guesses = chosen[(chosen.strength == 0) & chosen.last_choice.isin([-1, 1])]
    repeated, slow = guesses.choice == guesses.last_choice, timed.response_time > SLOW
    accuracy = chosen.groupby("strength").correct.mean()
    times = timed.groupby("strength").response_time.median()
    return {
        "trials": len(trials),
        **{f"accuracy_{strength:g}": value for strength, value in accuracy.items()},
        "repeat_after_reward": repeated[guesses.last_correct == 1].mean(),
        "repeat_after_error": repeated[guesses.last_correct == 0].mean(),
        **{f"time_{strength:g}": value for strength, value in times.items()},
        "slow": slow.mean(),
        "slow_after_slow": slow[timed.last_slow].mean(),
        "no_choice": (trials.choice == 0).mean(),
    }


def learning_curve(trials: pd.DataFrame, width: int = 250) -> pd.DataFrame:
    """`accuracy` at contrasts of 50% and up, in bins of `width` trials centred on `trial`.

    Trials are counted over a mouse's whole life, and one without a choice counts as wrong.
    """
    trials = annotate(trials)
    trials["trial"] = (trials.groupby(MOUSE).cumcount() // width + 0.5) * width
    easy = trials[trials.strength >= 0.5].groupby([*MOUSE, "trial"])
    return easy.correct.mean().rename("accuracy").reset_index()
