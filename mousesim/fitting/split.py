"""Chooses the trials that are held out of a fit, to be scored.

A split is a mask over a mouse's whole life. A trial that is held out stays in that life as
history, so a model that remembers overnight meets every session in its turn.
"""

import numpy as np
import pandas as pd

MIN_LEVEL_TRIALS = 30
"""A level's trials are scored only if its parameters were fitted to so many others."""

_STRETCHES = 10  # of a mouse's only session, at least


def _session_folds(sessions: np.ndarray, treatments: np.ndarray, folds: int) -> np.ndarray:
    """Deal the sessions into folds in turn, separately for each treatment.

    A session that has several treatments goes with the rarest of them.
    """
    session_index = pd.factorize(sessions)[0]
    has_treatment = np.zeros((session_index.max() + 1, treatments.max() + 1), bool)
    has_treatment[session_index, treatments] = True
    sessions_with = has_treatment.sum(axis=0)
    rarest = pd.Series(np.where(has_treatment, sessions_with, np.inf).argmin(axis=1))
    turn = rarest.groupby(rarest).cumcount().to_numpy()
    return np.asarray(turn[session_index] % folds)


def _stretch_folds(answered: np.ndarray, folds: int) -> np.ndarray:
    """Deal equal stretches of the answered trials into folds in turn."""
    stretches = folds * -(-_STRETCHES // folds)
    earlier = np.cumsum(answered) - answered
    return np.asarray(earlier * stretches // max(answered.sum(), 1) % folds)


def has_one_session(sessions: np.ndarray, answered: np.ndarray) -> bool:
    return len(np.unique(sessions[answered])) == 1


def held_out_masks(
    sessions: np.ndarray,
    treatments: np.ndarray,
    levels: np.ndarray,
    answered: np.ndarray,
    folds: int | None,
) -> list[np.ndarray]:
    """A mask for each fold; or, without `folds`, one for every second session.

    Each array has an entry for each trial. `levels` have parameters of their own. `treatments`
    number the combinations of a level and an intervention, from 0.
    """
    if has_one_session(sessions, answered):
        fold = _stretch_folds(answered, folds or 2)
    else:
        fold = _session_folds(sessions, treatments, folds or 2)
        even = sessions % 2 == 0
        sessions_with = pd.Series(sessions).groupby(treatments).nunique()
        treated_alike = (sessions_with == len(np.unique(sessions))).all()
        if not folds and treated_alike and len(np.unique(even[answered])) == 2:
            fold = even
    masks = []
    for number in range(folds) if folds else [1]:
        fitted = answered & (fold != number)
        level_trials = np.bincount(levels[fitted], minlength=levels.max() + 1)
        can_be_scored = (level_trials >= MIN_LEVEL_TRIALS) | (len(level_trials) == 1)
        masks.append((fold == number) & can_be_scored[levels])
    return [mask for mask in masks if (mask & answered).any()]
