"""Follows the levels of a model's `Wander` mechanisms along one mouse's trials.

Particles cannot: a level drifts for hundreds of trials, and their family trees last about ten.
So the stand-in is given the levels, a Kalman filter finds them from how the stand-in's chances
change with each, and the particles are told the result. Nothing here looks ahead.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mousesim.fitting.stand_in import FLOORS, Examples, StandIn
from mousesim.numerics import tracking

_REACH = 1.5  # SDs to each side, from which slopes and curvatures are found
_SMALLEST = 1e-9


class Course(NamedTuple):
    """By trial, in units of the levels' SDs, which are the first of `laws`."""

    means: np.ndarray
    spreads: np.ndarray
    laws: np.ndarray

    @property
    def levels(self) -> np.ndarray:
        return np.asarray(self.means * self.laws[0])

    @property
    def errors(self) -> np.ndarray:
        return np.asarray(np.sqrt(self.spreads.diagonal(axis1=1, axis2=2)) * self.laws[0])


class Tracker:
    """For one run of endings. It is made at one point, and serves those near it.

    `examples` have their levels at 0, in the `columns` of their inputs.
    """

    def __init__(
        self,
        stand_in: StandIn,
        examples: Examples,
        columns: slice,
        sizes: np.ndarray,
        timed: Sequence[bool],
        heads: int,
        first: np.ndarray,
        counted: np.ndarray,
    ) -> None:
        self.stand_in, self.first, self.heads = stand_in, first, heads
        ended = np.column_stack([examples.choices + 1, examples.bins])[:, :heads]
        self.ended = np.where(counted[:, None], ended, -1).astype(np.int64)
        self.heard = np.column_stack([np.ones(len(timed)), timed])[:, :heads]  # levels × heads
        usual = self._logs(examples)
        self.edges = np.array([0, 3, usual.shape[1]])
        self.bends = np.empty((*usual.shape, len(sizes), 2), np.float32)
        for i, step in enumerate(np.maximum(_REACH * sizes, _SMALLEST)):
            level, moved = examples.inputs[:, columns][:, i], []
            for level[:] in (step, -step):
                moved.append(self._logs(examples) - usual)
            level[:] = 0
            self.bends[:, :, i, 0] = (moved[0] - moved[1]) / (2 * step)
            self.bends[:, :, i, 1] = (moved[0] + moved[1]) / step**2
            self.bends[:, self.edges[1] :, i] *= timed[i]

    def _logs(self, examples: Examples) -> np.ndarray:
        heads = (self.stand_in.raw_chances(head, examples)[0] for head in range(self.heads))
        return np.hstack([np.log(p + FLOORS[h] / p.shape[1]) for h, p in enumerate(heads)])

    def courses(self, examples: Examples, laws: Sequence[np.ndarray]) -> list[Course]:
        """One for each of the `laws`, whose rows are the mechanisms' values of `LAW`."""
        logs, found = self._logs(examples), []
        for sizes, lifetimes, overnight in laws:
            trials, count = len(logs), len(sizes)
            own = np.array([sizes, 1 - 1 / lifetimes, overnight])
            course = Course(np.empty((trials, count)), np.empty((trials, count, count)), own)
            given = logs, self.bends, self.edges, self.ended, self.first, own
            tracking.track(*given, *course[:2], np.zeros((logs.shape[1] + 4, count + 1)))
            found.append(course)
        return found

    def net(
        self, scores: np.ndarray, pulls: np.ndarray, course: Course, rows: np.ndarray
    ) -> list[np.ndarray]:
        """Shares × trials × heads of `scores`, once the levels have made up for a change.

        `pulls` is trials × levels × heads, the slopes of each trial's log-likelihood.
        The second result is levels × shares, the slopes of the levels' means over `rows`.
        """
        found = np.array(scores.transpose(1, 2, 0), float, order="C")
        pulls = np.array(pulls.swapaxes(1, 2) * course.laws[0], float, order="C")
        moved, total = np.zeros((2, pulls.shape[2], len(scores)))
        given = np.array(self.heard.T, order="C"), self.first, course.laws, course.spreads
        tracking.through_tracking(found, pulls, *given, rows, moved, total)
        return [found.transpose(2, 0, 1), total / rows.sum()]

    def scatter(self, course: Course, rows: np.ndarray) -> np.ndarray:
        """About how much each true level's mean over these trials varies, in its own variances."""
        (_, kept, overnight), sessions = course.laws, self.first[rows].sum().clip(1)
        within = 1 + (1 - kept) * rows.sum() / sessions / 2
        return np.asarray(np.minimum((1 + overnight) / (1 - overnight) / sessions, 1) / within)
