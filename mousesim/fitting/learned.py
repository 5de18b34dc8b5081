"""The stand-in's likelihood of one mouse's choices and times."""

from typing import NamedTuple

import numpy as np

from mousesim.engine.driver import Engine
from mousesim.fitting.history import history
from mousesim.fitting.model import LAW, Model
from mousesim.fitting.points import Layout
from mousesim.fitting.simulator import Endings, Simulator
from mousesim.fitting.stand_in import Examples, StandIn
from mousesim.fitting.subjects import Subject
from mousesim.fitting.tracking import Course, Tracker
from mousesim.support.errors import SimulationError

_ANCHORING = 0.05  # the precision that each trial adds to a level's mean, in SDs
_FARTHEST = 0.2  # of the bounds; a larger bias cannot be judged by slopes
_STEP, _LAW_STEP = 0.004, 0.02  # of the bounds, for the slopes of the state and of the levels


class Bias(NamedTuple):
    """The stand-in's error in each share, as found from so many simulated trials."""

    shift: np.ndarray
    trials: float


class Scores(NamedTuple):
    """Slopes by each share: of each trial's log-likelihood, and of the wandering levels' means."""

    by_trial: np.ndarray  # shares × trials × heads
    of_means: np.ndarray  # levels × shares
    means: np.ndarray  # in SDs; for a twin, less the true ones
    scatter: np.ndarray  # the variance of those true ones


class Learned:
    """A `Surface`, whose `weights` are those of choices and, if they are fitted, of times.

    A level that wanders is held to a mean of 0 over the trials. Otherwise tracking would make up
    for any error in the parameter that it wanders about, which would then describe no mouse.
    """

    tolerance, secants = 0.15, 6

    def __init__(self, model: Model, stand_in: StandIn, subject: Subject, engine: Engine) -> None:
        self.model, self.stand_in, self.subject, self.engine = model, stand_in, subject, engine
        self.follower = Simulator(model, stand_in.survey.habits, subject.trials, engine)
        self.layout = Layout(model, subject)
        self.counted = subject.answered if model.decides else subject.columns["counted"]
        self.shown = ~subject.held_out  # levels are tracked through the others, but no more
        self.fitted = self.counted & self.shown
        self.size, self.real = self.layout.size, self.follower.real
        self.past = self._history(self.real)
        self.timed, weight = model.timed and subject.has_times, model.spec.fit.time_weight
        self.weights = (1.0, weight) if self.timed and weight else (1.0,)
        self.levels = slice(len(model.free), len(model.free) + len(model.wandering))  # of inputs
        self.tracker: Tracker | None = None
        centred = np.array([own.centred for own in model.wandering.values()], bool)
        self.anchoring = _ANCHORING * self.fitted.sum() * centred

    def _history(self, ended: Endings) -> np.ndarray:
        return history(self.stand_in.survey, self.follower.conditions, self.follower.first, ended)

    def _state(self, point: np.ndarray, ended: Endings | None) -> np.ndarray:
        self.follower.aim("following")
        return self.follower.follow(self.layout.values(point), ended)

    def _unwandered(self, point: np.ndarray, ended: Endings) -> Examples:
        shares = point[self.layout.index][self.layout.level]
        past = self.past if ended is self.real else self._history(ended)
        parts = shares, np.zeros_like(ended.levels), self._state(point, ended), past
        return Examples(np.hstack(parts, dtype=np.float32), ended.choices, ended.bins)

    def _laws(self, point: np.ndarray) -> np.ndarray:
        free = dict(zip(self.model.variables, self.layout.values(point)[0], strict=True))
        parts = self.model.wandering.items()
        return np.array(
            [[free.get((name, key), getattr(own, key)) for name, own in parts] for key in LAW]
        )

    def _tracker(self, point: np.ndarray, examples: Examples) -> Tracker:
        timed = [own.timed for own in self.model.wandering.values()]
        given = self.levels, self._laws(point)[0], timed, len(self.weights)
        return Tracker(self.stand_in, examples, *given, self.follower.first, self.counted)

    def centre(self, point: np.ndarray) -> None:
        """Make the tracking of what wanders most exact here."""
        if self.model.wandering:
            self.tracker = self._tracker(point, self._unwandered(point, self.real))

    def _examples(self, point: np.ndarray) -> tuple[Examples, Course | None]:
        examples = self._unwandered(point, self.real)
        if not self.model.wandering:
            return examples, None
        self.tracker = self.tracker or self._tracker(point, examples)
        (course,) = self.tracker.courses(examples, [self._laws(point)])
        examples.inputs[:, self.levels] = course.levels
        return examples, course

    def course(self, point: np.ndarray) -> Course | None:
        return self._examples(point)[1]

    def chances(self, point: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For choices and for times: each trial's chances, and the units behind them."""
        examples = self._examples(point)[0]
        return [self.stand_in.chances(head, examples) for head in range(2)]

    def value(self, point: np.ndarray) -> float:
        try:
            examples, course = self._examples(point)
        except SimulationError:
            return -np.inf
        total = -self.anchoring @ course.means[self.shown].mean(0) ** 2 / 2 if course else 0.0
        examples = examples.of_rows(self.fitted)
        for head, weight in enumerate(self.weights):
            total += weight * self.stand_in.log_chances(head, examples).sum(dtype=float)
        return float(total)

    def scores(self, point: np.ndarray, ended: Endings | None = None) -> Scores:
        examples, free = self._unwandered(point, ended or self.real), len(self.model.free)
        tracker, courses, steps = None, [], np.where(point < 0.5, _LAW_STEP, -_LAW_STEP)
        laws = np.flatnonzero(self.model.laws)
        if self.model.wandering:
            tracker = (not ended and self.tracker) or self._tracker(point, examples)
            points = [point, *(point + np.diag(steps))[laws]]
            courses = tracker.courses(examples, [*map(self._laws, points)])
            examples.inputs[:, self.levels] = courses[0].levels
        columns = slice(examples.inputs.shape[1] - self.past.shape[1])
        needed, heads = self.counted if tracker else self.fitted, range(len(self.weights))
        slopes = np.zeros((len(needed), columns.stop, len(heads)), np.float32)
        of_needed = examples.of_rows(needed)
        for head in heads:
            slopes[needed, :, head] = self.stand_in.log_chances(head, of_needed, columns)
        direct, by_level, pulls = np.split(slopes, [free, self.levels.stop], axis=1)
        state = examples.inputs[:, columns][:, self.levels.stop :]
        moving = np.isin(self.layout.parameters, self.stand_in.survey.moving)

        def change(points: np.ndarray) -> np.ndarray:
            changes = np.zeros((len(points), len(state), len(heads)))
            for i in np.flatnonzero((points != point) @ moving):
                changes[i] = np.einsum("ts,tsh->th", self._state(points[i], None) - state, pulls)
            return changes

        found = self.layout.spread(direct.swapaxes(0, 1)) + self.layout.slopes(change, point, _STEP)
        if not tracker:
            return Scores(found, np.zeros((0, self.size)), np.zeros(0), np.zeros(0))
        course = courses[0]
        found, means = tracker.net(found, by_level, course, self.shown)
        for j, own in zip(laws, courses[1:], strict=True):
            found[j] += np.einsum("tl,tlh->th", own.levels - course.levels, by_level) / steps[j]
        found[:, ~self.shown] = 0
        lived = ended.levels[self.shown].mean(0) / course.laws[0].clip(1e-300) if ended else 0
        tracked = course.means[self.shown].mean(0)
        return Scores(found, means, tracked - lived, tracker.scatter(course, self.shown))

    def _summed(self, scores: Scores) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and the information as the scores' products have it."""
        flat = (scores.by_trial * np.sqrt(self.weights)).reshape(self.size, -1)
        held = self.anchoring * scores.of_means.T
        gradient = scores.by_trial.sum(1) @ self.weights - held @ scores.means
        return gradient, flat @ flat.T + held @ scores.of_means

    def slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self._summed(self.scores(point))
        except SimulationError:
            return np.zeros(self.size), np.full((self.size, self.size), np.nan)

    def scatter(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self.scores(point)
        scores, held = found.by_trial @ self.weights, self.anchoring * found.of_means.T
        variance = scores @ scores.T + (held * found.scatter) @ held.T
        by_session = np.add.reduceat(scores, self.subject.starts, axis=1)
        return variance, by_session[:, np.logical_or.reduceat(self.fitted, self.subject.starts)]

    def bias(self, point: np.ndarray, precision: np.ndarray, twins: int, seed: int) -> Bias:
        """How far it puts twins that are truly at this point. `precision` is the prior's."""
        values, twin, found = self.layout.values(point), self.follower, []
        if self.model.through or self.model.drawn:
            trials, born = self.subject.trials, values[0]
            twin = Simulator(self.model, twin.habits, trials, self.engine, born, births=twins)
        for number in range(twins):
            twin.aim(seed, "bias")
            ended = twin.live(values, number=number)
            if len(ended.choices) == len(self.counted):
                missing = np.isnan(self.real.times) & (self.real.choices != 0)
                times, bins = (
                    np.where(missing, np.nan, ended.times),
                    np.where(missing, -1, ended.bins),
                )
                ended = ended._replace(times=times, bins=bins)
                found.append(self._summed(self.scores(point, ended)))
        if not found:
            return Bias(np.zeros(self.size), np.inf)
        gradient, information = (np.mean(own, 0) for own in zip(*found, strict=True))
        shift = np.linalg.solve(information + precision, gradient)
        shift /= max(np.abs(shift).max() / _FARTHEST, 1)
        return Bias(shift, len(found) * self.fitted.sum())
