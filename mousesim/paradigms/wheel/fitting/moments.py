"""What a simulated mouse must share with the real one.

Choices are compared by the efficient method of moments (Gallant and Tauchen 1996). A flexible
logistic regression is fitted to the real mouse once; a simulated mouse is then as close as the
gradient of that regression's likelihood, on the simulated trials, is to the real mouse's.
Accuracies and the shift are added, so that a model that cannot match everything keeps to those.
So is the share of rightward choices: where habits are strong, the gradient hardly tells a mouse
that is stuck on the left from one that is stuck on the right.
Response times are compared by their quantiles.
"""

import numpy as np
import pandas as pd
from scipy import linalg, special

from mousesim.fitting.history import trace
from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.statistics import Columns

MIN_TIMED = 100
TIME_TOLERANCE = 0.04
"""A log time's sampling error is cut to this, and then this is added to it. Otherwise exact times
would outweigh all the choices, and the loose median of guesses would count for nothing."""

_TRACES = (0, 3, 20)  # time constants in trials; 0 is the last trial alone
_LEVELS = np.array([0, 0.0625, 0.125, 0.25, 0.5, 1])
_QUANTILES = (0.25, 0.75)
_EMPHASIS = 2  # times that an accuracy or the shift counts
_LARGE = 3.0
_MIN_AT_LEVEL = 20
_OVERALL = 0.02  # the error allowed in the shares of unanswered and of rightward trials
_RESAMPLES, _CHUNK = 100, 50


def _counted(trials: pd.DataFrame) -> np.ndarray:
    return np.array(trials.get("counted", np.ones(len(trials))), bool)


def _timed(trials: pd.DataFrame) -> np.ndarray:
    return _counted(trials) & np.array((trials.choice != 0) & (trials.response_time > 0))


def has_times(trials: pd.DataFrame) -> bool:
    """Whether there are enough response times to fit."""
    return bool(_timed(trials).sum() >= MIN_TIMED)


class Statistics:
    """Measures any mouse that met the real one's stimuli. `real` is the real one's own."""

    def __init__(self, trials: pd.DataFrame, rng: np.random.Generator) -> None:
        real = {name: trials[name].to_numpy() for name in trials}
        self.sessions, self.sides = real["session"], real["side"]
        self.counted = _counted(trials)
        strength = np.abs(real["contrast"])
        self.levels = np.searchsorted((_LEVELS[1:] + _LEVELS[:-1]) / 2, strength)
        self.stimuli = self._stimuli(real)
        blocks = statistics.block_sides(real["p_right"])
        pairs = [((self.levels == 0) & (blocks != 0), blocks)]
        pairs += [(self.levels == level, self.sides) for level in range(1, len(_LEVELS))]
        self.conditions, self.targets = map(np.array, zip(*pairs, strict=True))
        self.conditions &= self.counted
        self.conditions &= self.conditions.sum(axis=1, keepdims=True) >= _MIN_AT_LEVEL
        self.timed, self.has_times = _timed(trials), has_times(trials)
        counts = np.bincount(self.levels[self.timed], minlength=len(_LEVELS))
        self.timed_levels = np.flatnonzero(counts >= _MIN_AT_LEVEL)
        self.weights, information = self._regress(real)
        self.real = self(real)
        shares = np.diag(self._shares(real["choice"])[1]) / _EMPHASIS
        self.first_time = len(information) + len(shares)
        covariance = linalg.block_diag(information, shares, *self._time_errors(real, rng))
        self.whiten = np.linalg.inv(np.linalg.cholesky(covariance))

    def _stimuli(self, real: Columns) -> np.ndarray:
        blocks, faint = statistics.block_sides(real["p_right"]), self.levels == 0
        columns = [np.ones(len(blocks)), blocks, blocks * faint]
        columns += [self.sides * (self.levels == level) for level in range(len(_LEVELS))]
        met = [c for c in columns if np.count_nonzero(c[self.counted]) >= _MIN_AT_LEVEL]
        return np.array(met, float)

    def _inputs(self, choices: np.ndarray) -> np.ndarray:
        kinds = [choices * (choices == self.sides), choices * (choices != self.sides)]
        past = [trace(kind, self.sessions, trials) for kind in kinds for trials in _TRACES]
        lean = trace(choices, self.sessions, 4)
        uses = [lean * (self.levels == 0), lean * (self.levels >= 4)]
        return np.vstack([self.stimuli, *past, *uses]) * (self.counted & (choices != 0))

    def _regress(self, real: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The weights, by Newton's method with a weak ridge, and the gradient's covariance."""
        inputs = self._inputs(real["choice"])
        weights, ridge = np.zeros(len(inputs)), 0.1 * np.eye(len(inputs))
        for _ in range(25):
            p = special.expit(weights @ inputs)
            information = (inputs * p * (1 - p)) @ inputs.T + ridge
            gradient = inputs @ ((real["choice"] == 1) - p) - ridge @ weights
            weights += np.linalg.solve(information, gradient)
        return weights, information

    def _times(self, times: np.ndarray, rows: np.ndarray) -> list[float]:
        """Over the `rows` on which the real mouse has a time."""
        slow = np.clip(np.log(np.nan_to_num(times).clip(0.01) / statistics.SLOW) + 0.5, 0, 1)
        logs, levels = np.log(times[rows]), self.levels[rows]
        medians = [np.median(logs[levels == level]) for level in self.timed_levels]
        # Roots make the shares' errors even, so that they can be treated as log times are.
        shares = [slow[rows].mean(), (slow[rows] * slow[rows - 1]).mean()]
        return [*medians, *np.quantile(logs, _QUANTILES), *(4 * np.sqrt(shares))]

    def _time_errors(self, real: Columns, rng: np.random.Generator) -> list[np.ndarray]:
        if not self.has_times:
            return []
        rows = np.flatnonzero(self.timed)
        starts = rng.integers(len(rows), size=(_RESAMPLES, len(rows) // _CHUNK, 1))
        resampled = rows[(starts + np.arange(_CHUNK)).reshape(_RESAMPLES, -1) % len(rows)]
        needed = rows[np.unique(self.levels[rows], return_index=True)[1]]  # one at each level
        found = [self._times(real["response_time"], np.append(r, needed)) for r in resampled]
        covariance = np.cov(found, rowvar=False)
        cut = TIME_TOLERANCE / np.sqrt(np.diag(covariance)).clip(TIME_TOLERANCE)
        return [covariance * np.outer(cut, cut) + TIME_TOLERANCE**2 * np.eye(len(cut))]

    def _shares(self, choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Guesses that follow the block, accuracies and overall shares; and the variances."""
        answered = self.conditions & (choices != 0)
        counts = answered.sum(axis=1).clip(1)
        shares = (answered & (choices == self.targets)).sum(axis=1) / counts
        variances = (shares * (1 - shares) + 1 / counts) / counts
        met = self.conditions.any(axis=1)
        overall = [np.mean(choices[self.counted] == choice) for choice in (0, 1)]
        return np.append(shares[met], overall), np.append(variances[met], [_OVERALL**2] * 2)

    def __call__(self, trials: Columns) -> np.ndarray:
        inputs = self._inputs(trials["choice"])
        gradient = inputs @ ((trials["choice"] == 1) - special.expit(self.weights @ inputs))
        found = np.append(gradient, self._shares(trials["choice"])[0])
        if not self.has_times:
            return found
        times = np.where(self.timed, trials["response_time"], np.nan)
        return np.append(found, self._times(times, np.flatnonzero(self.timed)))

    def residuals(self, trials: Columns) -> np.ndarray:
        """Simulated minus real, in units of the errors.

        Large gaps in time count for less, so that times which a model cannot reach do not drag
        its choices with them.
        """
        gaps = self.whiten @ (self(trials) - self.real)
        gaps[self.first_time :] = _LARGE * np.arcsinh(gaps[self.first_time :] / _LARGE)
        return np.asarray(gaps)
