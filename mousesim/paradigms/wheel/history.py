"""How earlier trials bear on a choice."""

from functools import partial

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.statistics import Columns
from mousesim.paradigms.wheel.time_constant import fit_switch, least_squares
from mousesim.paradigms.wheel.trials import Mice
from mousesim.stats.conditions import with_intervention
from mousesim.stats.logistic import fit_logistic
from mousesim.stats.trials import MOUSE
from mousesim.support.lazy import special

_MIN_TRIALS = 200


def switch_curve(trials: pd.DataFrame, before: int = 10, after: int = 40) -> pd.DataFrame:
    """The share of zero-contrast choices that `followed` the new block, by `lag` from a switch.

    A switch is from one biased block straight to the opposite one; lag 0 is its first trial.
    """
    rows = [
        (*who.values(), int(lag), followed / count, int(count))
        for who, columns, among in Mice(trials).each_condition()
        for lag, followed, count in statistics.switch_counts(columns, before, after, among).T
        if count
    ]
    keys = with_intervention(trials, *MOUSE)
    return pd.DataFrame(rows, columns=[*keys, "lag", "followed", "trials"])


def switch_tau(curve: pd.DataFrame, resamples: int = 500) -> pd.DataFrame:
    """The time constant `tau` (trials) of each group's pooled `switch_curve`.

    `low` and `high` are a 95% t interval of log τ, whose error is from resampling mice, if there
    are five. All are NaN unless the curve rises by three standard errors, and levels off enough to
    put τ below 300 trials.
    """
    rows, keys = [], with_intervention(curve, "group")
    for group, own in curve[curve.lag >= 0].groupby(keys):
        own = own.assign(count=own.followed * own.trials)
        trials, followed = (
            own.pivot(index="mouse", columns="lag", values=v).fillna(0) for v in ("trials", "count")
        )
        lags, counts = trials.columns.to_numpy(float), np.array([followed, trials], float)
        tau, end, rise = fit_switch(lags, *counts.sum(1))
        interval, mice = [np.nan, np.nan], len(trials)
        if mice >= 5 and np.isfinite(tau):
            draws = np.random.default_rng(0).multinomial(mice, [1 / mice] * mice, resamples)
            taus = least_squares(lags, *(draws.astype(float) @ counts))[0]
            error = np.log(taus).std() * np.sqrt(mice / (mice - 1))  # resamples vary too little
            if np.ptp(taus):
                interval = list(tau * np.exp(special.stdtrit(mice - 1, [0.025, 0.975]) * error))
        rows.append([*group, tau, *interval, end, rise])
    return pd.DataFrame(rows, columns=[*keys, "tau", "low", "high", "end", "rise"])


def weights_by_lag(trials: Columns, among: np.ndarray, lags: int = 5) -> Columns:
    choice, correct = trials["choice"], trials["correct"].astype(float)
    rows = np.flatnonzero((among & (choice != 0))[lags:]) + lags
    back = np.arange(1, lags + 1)
    for lag in back:
        rows = rows[
            (trials["session"][rows] == trials["session"][rows - lag])
            & (trials["trial"][rows] == trials["trial"][rows - lag] + lag)
        ]
    outcomes = np.column_stack([choice * correct, choice * (1 - correct)])
    terms = outcomes.take(rows[:, None] - back, axis=0).reshape(len(rows), 2 * lags)
    known = ~np.isnan(terms).any(axis=1)
    terms, rows = terms[known], rows[known]
    names = {"outcome": np.tile(["rewarded", "unrewarded"], lags), "lag": back.repeat(2)}
    if len(rows) < _MIN_TRIALS or np.ptp(choice[rows]) == 0:
        return {name: values[:0] for name, values in names.items()} | {"weight": np.zeros(0)}
    levels = trials["contrast"][rows]
    if len(np.unique(levels)) > 30:
        levels = pd.qcut(levels, 20, labels=False, duplicates="drop")
    design = np.column_stack([terms, levels[:, None] == np.unique(levels), np.ones(len(rows))])
    ridge = np.append(np.full(design.shape[1] - 1, 1 / 9), 0)  # none on the intercept
    found, _ = fit_logistic(np.asfortranarray(design), choice[rows] == 1, ridge)
    return names | {"weight": np.where(terms.any(axis=0), found[: 2 * lags], np.nan)}


def history_weights(trials: pd.DataFrame, lags: int = 5) -> pd.DataFrame:
    """The `weight`, in log odds of going right, of the choice `lag` trials ago, by its `outcome`.

    One logistic regression a mouse, with a term for each signed contrast and a weak ridge
    (a normal prior of SD 3). A mouse with under 200 usable trials, or one choice, has no rows.
    A trial goes by its own intervention, whatever acted on those before it.
    """
    return Mice(trials).table(partial(weights_by_lag, lags=lags))
