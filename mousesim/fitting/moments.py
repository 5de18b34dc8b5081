"""What a simulated mouse must share with the real one.

Choices are compared by the efficient method of moments (Gallant and Tauchen 1996). A flexible
logistic regression is fitted to the real mouse once; a simulated mouse is then as close as the
gradient of that regression's likelihood, on the simulated trials, is to the real mouse's.
A share of choices at each of the task's levels is added, so that a model that cannot match
everything keeps to those. So is the share of rightward choices: where habits are strong, the
gradient hardly tells a mouse that is stuck on the left from one that is stuck on the right.
Response times are compared by their quantiles.
"""

import numpy as np
from scipy import linalg, special

from mousesim.components.task import Trials
from mousesim.fitting.subjects import Subject
from mousesim.stats.logistic import fit_logistic

TIME_TOLERANCE = 0.04
"""A log time's sampling error is cut to this, and then this is added to it. Otherwise exact times
would outweigh all the choices, and the loose median of guesses would count for nothing."""

_SLOW = 2.0  # s
_RIDGE = 0.1
_QUANTILES = (0.25, 0.75)
_EMPHASIS = 2  # times that a level's share counts
_LARGE = 3.0
_MIN_AT_LEVEL = 20
_OVERALL = 0.02  # the error allowed in the shares of unanswered and of rightward trials
_RESAMPLES, _CHUNK = 100, 50


class Moments:
    """Measures any mouse that met the real one's conditions. `real` is the real one's own."""

    def __init__(self, subject: Subject, rng: np.random.Generator) -> None:
        self.task, real, self.counted = subject.task, subject.columns, subject.columns["counted"]
        given = *self.task.replayed_columns(), "session", "trial"
        self.given = {name: real[name] for name in given}
        self.choice, *self.time = self.task.columns_with("choice", *["time"] * subject.has_times)
        self.levels, self.targets = self.task.fit_levels(real)
        rows = (self.levels == np.unique(self.levels)[:, None]) & (self.targets != 0) & self.counted
        self.at_level = rows[rows.sum(axis=1) >= _MIN_AT_LEVEL]
        self.timed = np.flatnonzero(subject.answered & (subject.times > 0))
        self.timed_levels = np.flatnonzero(np.bincount(self.levels[self.timed]) >= _MIN_AT_LEVEL)
        self.longest = subject.times[self.timed].max(initial=0)
        self.weights, information = fit_logistic(self._inputs(real).T, subject.choices == 1, _RIDGE)
        self.real = self(real)
        shares = np.diag(self._shares(subject.choices)[1]) / _EMPHASIS
        self.first_time = len(information) + len(shares)
        times = [self._time_errors(real[name], rng) for name in self.time]
        covariance = linalg.block_diag(information, shares, *times)
        self.whiten = np.linalg.inv(np.linalg.cholesky(covariance))

    def _inputs(self, trials: Trials) -> np.ndarray:
        regressors = self.task.fit_regressors({**trials, **self.given, "counted": self.counted})
        return np.array(regressors, float) * (self.counted & (trials[self.choice] != 0))

    def _times(self, times: np.ndarray, rows: np.ndarray) -> list[float]:
        """Over the `rows` on which the real mouse has a time."""
        slow = np.clip(np.log(np.nan_to_num(times).clip(0.01) / _SLOW) + 0.5, 0, 1)
        logs, levels = np.log(times[rows]), self.levels[rows]
        medians = [np.median(logs[levels == level]) for level in self.timed_levels]
        # Roots make the shares' errors even, so that they can be treated as log times are.
        shares = [slow[rows].mean(), (slow[rows] * slow[rows - 1]).mean()]
        return [*medians, *np.quantile(logs, _QUANTILES), *(4 * np.sqrt(shares))]

    def _time_errors(self, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        rows = self.timed
        starts = rng.integers(len(rows), size=(_RESAMPLES, len(rows) // _CHUNK, 1))
        resampled = rows[(starts + np.arange(_CHUNK)).reshape(_RESAMPLES, -1) % len(rows)]
        needed = rows[np.unique(self.levels[rows], return_index=True)[1]]  # one at each level
        found = [self._times(times, np.append(r, needed)) for r in resampled]
        covariance = np.cov(found, rowvar=False)
        cut = TIME_TOLERANCE / np.sqrt(np.diag(covariance)).clip(TIME_TOLERANCE)
        return np.asarray(covariance * np.outer(cut, cut) + TIME_TOLERANCE**2 * np.eye(len(cut)))

    def _shares(self, choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shares at each level and overall, and their variances."""
        answered = self.at_level & (choices != 0)
        counts = answered.sum(axis=1).clip(1)
        shares = (answered & (choices == self.targets)).sum(axis=1) / counts
        variances = (shares * (1 - shares) + 1 / counts) / counts
        overall = [np.mean(choices[self.counted] == choice) for choice in (0, 1)]
        return np.append(shares, overall), np.append(variances, [_OVERALL**2] * 2)

    def __call__(self, trials: Trials) -> np.ndarray:
        inputs, choices = self._inputs(trials), trials[self.choice]
        gradient = inputs @ ((choices == 1) - special.expit(self.weights @ inputs))
        found = np.append(gradient, self._shares(choices)[0])
        for name in self.time:  # a task may give a twin no time where it made no choice
            times, own = np.full(len(choices), np.nan), trials[name][self.timed]
            times[self.timed] = np.where(own > 0, own, self.longest)
            found = np.append(found, self._times(times, self.timed))
        return found

    def residuals(self, trials: Trials) -> np.ndarray:
        """Simulated minus real, in units of the errors.

        Large gaps in time count for less, so that times which a model cannot reach do not drag
        its choices with them.
        """
        gaps = self.whiten @ (self(trials) - self.real)
        gaps[self.first_time :] = _LARGE * np.arcsinh(gaps[self.first_time :] / _LARGE)
        return np.asarray(gaps)
