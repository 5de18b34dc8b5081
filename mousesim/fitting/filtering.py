"""Runs a particle filter over one mouse's trials, and gives its predictions and latents."""

import functools

import numpy as np
import pandas as pd

from mousesim.fitting import pooling, variables
from mousesim.fitting.held_out import Forecast
from mousesim.fitting.learned import Learned
from mousesim.fitting.simulator import BINS, Filtered, Simulator, binned
from mousesim.fitting.stand_in import FLOORS
from mousesim.fitting.variables import SPREAD
from mousesim.support.chance import stream

_TRIES = 60_000  # of one filter, over all the trials
_PARTICLES = 4, 128, 2000  # the fewest; the most at an effort of 1; and the most
_MOST_BIRTHS = 256
_MOST_BYTES = 200_000_000  # of particles


def _usual_bits(bins: np.ndarray, answered: np.ndarray) -> np.ndarray:
    """Each trial's log2 chance of its bin, or of no answer, from the counts in earlier trials."""

    def chances(classes: np.ndarray, count: int) -> np.ndarray:
        earlier = pd.Series(classes).groupby(classes).cumcount().to_numpy()
        return np.asarray((earlier + 1 / count) / (np.arange(len(classes)) + 1))

    bits = np.log2(chances(answered, 2))
    bits[bins >= 0] += np.log2(chances(bins[bins >= 0], BINS))
    return bits


class Filter:
    """Independent runs at one point, on all the trials of `learned`."""

    def __init__(self, learned: Learned, point: np.ndarray, effort: float) -> None:
        self.learned, self.point, self.values = learned, point, learned.layout.values(point)
        model, subject, habits = learned.model, learned.subject, learned.follower.habits
        fewest, usual, most = _PARTICLES
        most = min(most, _MOST_BYTES // (2 * learned.follower.root.bank.buffer[0].nbytes))
        wanted = effort * np.clip(_TRIES / len(subject.trials), 2 * fewest, usual)
        particles = int(max(min(wanted, most), fewest))
        births = min(4 * particles, _MOST_BIRTHS)
        self.twin = Simulator(
            model, habits, subject.trials, learned.engine, self.values[0], particles, births
        )
        self.path = model.spec.seed, subject.name, "filter"
        self.twin.aim(*self.path)
        self.runs: list[Filtered] = []
        self.course = learned.course(point)

    def run(self, count: int = 2, predicting: bool = True) -> "Filter":
        """So many more."""
        levels = self.course.levels if self.course else 0
        for _ in range(count):
            self.runs.append(self.twin.filter(self.values, len(self.runs), predicting, levels))
        return self

    @functools.cached_property
    def _chances(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return self.learned.chances(self.point)

    def _halves(self, head: int) -> list[np.ndarray]:
        return [np.sum([run[head] for run in self.runs[i::2]], 0, float) for i in range(2)]

    def disagreement(self, head: int, rows: np.ndarray) -> tuple[float, float]:
        """With the stand-in, on these trials: of choices (0), or of times (1)."""
        rows = rows & (self.twin.real.choices != 0) if head else rows
        return pooling.disagreement(
            self._chances[head][0][rows], [x[rows] for x in self._halves(head)]
        )

    def unsteadiness(self, rows: np.ndarray) -> float:
        """What the first two runs' choices surely show of it, on these trials."""
        counts = [run.choices[rows].astype(float) for run in self.runs[:2]]
        found, error = pooling.unsteadiness(self._chances[0][0][rows], counts)
        return max(found - 2 * error, 0.0)

    def _pooled(self, head: int, wanted: np.ndarray) -> np.ndarray:
        """Trials × the `wanted` classes × (the estimate, its replicates)."""
        usable = self.twin.controls & ((self.twin.real.choices != 0) | (not head))
        counts = [own * usable[:, None] for own in self._halves(head)]
        rng = stream(*self.path, "pooling", head)
        found = pooling.pool(*self._chances[head], counts, wanted, rng)
        return found * (1 - FLOORS[head]) + FLOORS[head] / counts[0].shape[1]

    def forecast(self, wanted: np.ndarray, timed: bool = True) -> Forecast:
        real, subject = self.twin.real, self.learned.subject
        bins = binned(real.times, stream("bins", -1))  # the same for every model
        left, none, right = self._pooled(0, np.tile(range(3), (len(wanted), 1))).transpose(1, 0, 2)
        rightward, answered = right / (left + right), real.choices != 0
        counted = wanted & subject.columns["counted"]
        own = np.where(real.choices[:, None] == 1, rightward, 1 - rightward)
        totals = [np.log2(own[counted & answered]).sum(0, float), np.zeros(own.shape[1])]
        bits = np.full(len(wanted), np.nan)
        if timed and self.learned.timed:
            own = np.where(answered[:, None], 1 - none, none)
            own *= np.where(bins[:, None] >= 0, self._pooled(1, bins[:, None])[:, 0], 1)
            totals[1] = np.log2(own[counted]).sum(0, float)
            bits[counted] = (np.log2(own[:, 0]) - _usual_bits(bins, answered))[counted]
        variances = np.array([total[1:].var(ddof=1) for total in totals])
        return Forecast(np.where(wanted, rightward[:, 0].astype(float), np.nan), bits, variances)

    def latents(self) -> pd.DataFrame:
        names = variables.columns(self.twin.latents)
        means, squares = np.hsplit(np.mean([run.moments for run in self.runs], 0), 2)
        variances = squares - means**2
        spreads = np.sqrt(np.where(variances < 1e-12 * squares, 0, variances))
        table = pd.DataFrame(
            np.hstack([means, spreads]), columns=names + [n + SPREAD for n in names]
        )
        if self.course:
            wandering = [f"{name}.level{SPREAD}" for name in self.learned.model.wandering]
            table[wandering] = self.course.errors
        return table[[name + suffix for name in names for suffix in ("", SPREAD)]]

    @property
    def unexplained(self) -> np.ndarray:
        """The trials whose ending no try of any run had."""
        return np.asarray(np.all([run.unexplained for run in self.runs], 0))
