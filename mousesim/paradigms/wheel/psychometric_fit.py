"""IBL's psychometric function, fitted by maximum likelihood from fixed starting points."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from mousesim.paradigms.wheel.behaviour import psychometric
from mousesim.stats.bounded import minimise
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE

PARAMETERS = ["bias", "threshold", "lapse_low", "lapse_high"]
_LOW, _HIGH = np.array([(-1, 1), (1e-3, 2), (0, 0.5), (0, 0.5)]).T
_STARTS = np.array(  # a short session's likelihood has a peak between each pair of contrasts
    [(*own, 0.05, 0.05) for own in [(0, 0.1), (-0.1, 0.2), (0.1, 0.2), (0, 0.5)]]
    + [(b, th, 0.1, 0.1) for b in (-0.18, -0.09, -0.03, 0.03, 0.09, 0.18) for th in (0.02, 0.08)]
    + [(b, 0.4, 0.02, 0.02) for b in (-0.3, 0.3)]
)
_TOGETHER = 500  # curves


def erf_curve(
    contrast: np.ndarray, bias: float, threshold: float, lapse_low: float, lapse_high: float
) -> np.ndarray:
    """P(right) = γ₁ + (1 - γ₁ - γ₂) (1 + erf((c - bias) / threshold)) / 2."""
    rise = (1 + special.erf((contrast - bias) / threshold)) / 2
    return np.asarray(lapse_low + (1 - lapse_low - lapse_high) * rise)


def _with_slopes(values: np.ndarray, contrast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P(right), as curves × contrasts, and its slopes, as curves × parameters × contrasts."""
    bias, threshold, low, high = values.T[:, :, None]
    z = (contrast - bias) / threshold
    rise = (1 + special.erf(z)) / 2
    steepness = (1 - low - high) * np.exp(-(z**2)) / (np.sqrt(np.pi) * threshold)
    p = np.clip(erf_curve(contrast, bias, threshold, low, high), 1e-9, 1 - 1e-9)
    return p, np.stack([-steepness, -steepness * z, 1 - rise, -rise], axis=1)


def _misfit(p: np.ndarray, right: np.ndarray, left: np.ndarray) -> np.ndarray:
    return np.asarray(-(special.xlogy(right, p) + special.xlogy(left, 1 - p)).sum(axis=1))


def _fit_together(contrast: np.ndarray, rightward: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Each array is curves × contrasts."""
    total = n.sum(axis=1)
    right, left = (n * share / total[:, None] for share in (rightward, 1 - rightward))

    def cost(values: np.ndarray, tries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = tries // len(_STARTS)
        p, slopes = _with_slopes(values, contrast[own])
        up, down = right[own] / p, left[own] / (1 - p)
        curvature = (slopes * (up / p + down / (1 - p))[:, None]) @ slopes.mT
        return _misfit(p, right[own], left[own]), (slopes * (down - up)[:, None]).sum(2), curvature

    values, misfits = minimise(cost, np.tile(_STARTS, (len(n), 1)), _LOW, _HIGH)
    best = misfits.reshape(len(n), -1).argmin(axis=1) + len(_STARTS) * np.arange(len(n))
    values, flat = values[best], _misfit(right.sum(axis=1, keepdims=True).clip(0, 1), right, left)
    sloped = special.chdtrc(3, np.maximum(0, 2 * total * (flat - misfits[best]))) <= 0.01
    p, slopes = _with_slopes(values, contrast)
    information = (slopes * (n / (p * (1 - p)))[:, None]) @ slopes.mT
    sizes, directions = np.linalg.eigh(information)  # singular for a mouse that never errs
    errors = np.sqrt((directions**2 / sizes.clip(1e-9)[:, None]).sum(axis=2))
    known = sloped & (errors[:, :2].max(axis=1) < values[:, 1]) & (values[:, 1] < _HIGH[1])
    return np.where(known[:, None], values, np.nan)


def fit_curves(curves: Sequence[np.ndarray]) -> np.ndarray:
    """Curves × the best parameters, which are NaN where the data leave them open.

    A curve has a row for each contrast: that, the share of rightward choices, and their number.
    """
    found = np.full((len(curves), len(PARAMETERS)), np.nan)
    fit = [i for i, x in enumerate(curves) if len(x) >= 5 and x[:, 0].min() < 0 < x[:, 0].max()]
    for start in range(0, len(fit), _TOGETHER):
        chosen = fit[start : start + _TOGETHER]
        padded = np.zeros((3, len(chosen), max(len(curves[i]) for i in chosen)))
        for row, i in enumerate(chosen):
            padded[:, row, : len(curves[i])] = curves[i].T
        found[chosen] = _fit_together(*padded)
    return found


def fit_table(choices: pd.DataFrame) -> pd.DataFrame:
    """`fit_psychometric`, from the table that `psychometric` gives."""
    keys = [*with_intervention(choices, *MOUSE), "block"]
    starts = np.flatnonzero(~choices.duplicated(keys))
    curves = np.split(choices[["contrast", "rightward", "trials"]].to_numpy(float), starts)[1:]
    values = fit_curves(curves)
    return (
        choices[keys]
        .iloc[starts]
        .reset_index(drop=True)
        .assign(
            trials=np.add.reduceat(choices.trials.to_numpy(), starts),
            fit=np.where(np.isnan(values[:, 0]), "not identifiable", "ok"),
            **dict(zip(PARAMETERS, values.T, strict=True)),
        )
    )


def fit_psychometric(trials: pd.DataFrame) -> pd.DataFrame:
    """`bias`, `threshold`, `lapse_low` and `lapse_high` for each mouse and `block`.

    They are NaN, and `fit` is "not identifiable", unless there are five contrasts covering both
    sides, the curve beats a flat line (p < 0.01), and the standard errors of the bias and the
    threshold are smaller than the threshold.
    """
    return fit_table(psychometric(trials))
