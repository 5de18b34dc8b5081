"""IBL's psychometric function, fitted by maximum likelihood from fixed starting points."""

import numpy as np
import pandas as pd
from scipy import optimize, special

from mousesim.paradigms.wheel.behaviour import psychometric
from mousesim.stats.conditions import with_intervention
from mousesim.stats.trials import MOUSE

PARAMETERS = ["bias", "threshold", "lapse_low", "lapse_high"]
_BOUNDS = [(-1, 1), (1e-3, 2), (0, 0.5), (0, 0.5)]


def erf_curve(
    contrast: np.ndarray, bias: float, threshold: float, lapse_low: float, lapse_high: float
) -> np.ndarray:
    """P(right) = γ₁ + (1 - γ₁ - γ₂) (1 + erf((c - bias) / threshold)) / 2."""
    rise = (1 + special.erf((contrast - bias) / threshold)) / 2
    return np.asarray(lapse_low + (1 - lapse_low - lapse_high) * rise)


def _with_slopes(values: np.ndarray, contrast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bias, threshold, low, high = values
    z = (contrast - bias) / threshold
    rise = (1 + special.erf(z)) / 2
    steepness = (1 - low - high) * np.exp(-(z**2)) / (np.sqrt(np.pi) * threshold)
    p = np.clip(erf_curve(contrast, *values), 1e-9, 1 - 1e-9)
    return p, np.array([-steepness, -steepness * z, 1 - rise, -rise])


def fit_curve(contrast: np.ndarray, rightward: np.ndarray, n: np.ndarray) -> np.ndarray | None:
    """The best parameters, or None where the data leave them open."""
    if len(contrast) < 5 or not contrast.min() < 0 < contrast.max():
        return None
    share = n / n.sum()

    def misfit(p: np.ndarray) -> float:
        return float(-share @ (special.xlogy(rightward, p) + special.xlogy(1 - rightward, 1 - p)))

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        p, slopes = _with_slopes(values, contrast)
        return misfit(p), slopes @ (share * (p - rightward) / (p * (1 - p)))

    tries = [
        optimize.minimize(cost, [bias, threshold, 0.05, 0.05], jac=True, bounds=_BOUNDS, tol=1e-12)
        for bias, threshold in [(0, 0.1), (-0.1, 0.2), (0.1, 0.2), (0, 0.5)]
    ]
    best = min(tries, key=lambda result: result.fun)
    flat = misfit(np.full(len(n), share @ rightward))
    if special.chdtrc(3, max(0, 2 * n.sum() * (flat - best.fun))) > 0.01:
        return None  # the choices do not depend on the contrast
    p, slopes = _with_slopes(best.x, contrast)
    information = (slopes * n / (p * (1 - p))) @ slopes.T
    sizes, directions = np.linalg.eigh(information)  # singular for a mouse that never errs
    errors = np.sqrt(directions**2 @ (1 / sizes.clip(1e-9)))
    return np.asarray(best.x) if errors[:2].max() < best.x[1] < _BOUNDS[1][1] else None


def fit_psychometric(trials: pd.DataFrame) -> pd.DataFrame:
    """`bias`, `threshold`, `lapse_low` and `lapse_high` for each mouse and `block`.

    They are NaN, and `fit` is "not identifiable", unless there are five contrasts covering both
    sides, the curve beats a flat line (p < 0.01), and the standard errors of the bias and the
    threshold are smaller than the threshold.
    """
    rows, by = [], [*with_intervention(trials, *MOUSE), "block"]
    for keys, curve in psychometric(trials).groupby(by):
        values = fit_curve(
            *(curve[name].to_numpy(float) for name in ("contrast", "rightward", "trials"))
        )
        found = ["not identifiable", *[np.nan] * 4] if values is None else ["ok", *values]
        rows.append([*keys, curve.trials.sum(), *found])
    return pd.DataFrame(rows, columns=[*by, "trials", "fit", *PARAMETERS])
