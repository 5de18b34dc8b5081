"""The stand-in's likelihood of one mouse's choices and times."""

from typing import NamedTuple

import numpy as np

from mousesim.engine.driver import Engine
from mousesim.fitting.history import history
from mousesim.fitting.model import Model
from mousesim.fitting.points import Layout
from mousesim.fitting.simulator import Endings, Simulator
from mousesim.fitting.stand_in import Examples, StandIn
from mousesim.fitting.subjects import Subject
from mousesim.support.errors import SimulationError

_FARTHEST = 0.2  # of the bounds; a larger bias cannot be judged by slopes
_STEP = 0.004  # of the bounds, for the slopes of the state


class Bias(NamedTuple):
    """The stand-in's error in each share, as found from so many simulated trials."""

    shift: np.ndarray
    trials: float


class Learned:
    """A `Surface`, whose `weights` are those of choices and, if they are fitted, of times."""

    tolerance, secants = 0.15, 6

    def __init__(self, model: Model, stand_in: StandIn, subject: Subject, engine: Engine) -> None:
        self.model, self.stand_in, self.subject, self.engine = model, stand_in, subject, engine
        self.follower = Simulator(model, stand_in.survey.habits, subject.trials, engine)
        self.layout = Layout(model, subject)
        self.counted = subject.answered if model.decides else subject.columns["counted"]
        self.size, self.real = self.layout.size, self.follower.real
        self.past = self._history(self.real)
        self.timed, weight = model.timed and subject.has_times, model.spec.fit.time_weight
        self.weights = (1.0, weight) if self.timed and weight else (1.0,)

    def _history(self, ended: Endings) -> np.ndarray:
        return history(self.stand_in.survey, self.follower.conditions, self.follower.first, ended)

    def _state(self, point: np.ndarray, ended: Endings | None) -> np.ndarray:
        self.follower.aim("following")
        return self.follower.follow(self.layout.values(point), ended)

    def _examples(self, point: np.ndarray, ended: Endings) -> Examples:
        shares = point[self.layout.index][self.layout.level].astype(np.float32)
        past = self.past if ended is self.real else self._history(ended)
        return Examples(
            np.hstack([shares, self._state(point, ended), past]), ended.choices, ended.bins
        )

    def chances(self, point: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For choices and for times: each trial's chances, and the units behind them."""
        examples = self._examples(point, self.real)
        return [self.stand_in.chances(head, examples) for head in range(2)]

    def value(self, point: np.ndarray) -> float:
        try:
            examples = self._examples(point, self.real)
        except SimulationError:
            return -np.inf
        total = 0.0
        for head, weight in enumerate(self.weights):
            logs = self.stand_in.log_chances(head, examples)
            total += weight * logs[self.counted].sum(dtype=float)
        return float(total)

    def scores(self, point: np.ndarray, ended: Endings | None = None) -> np.ndarray:
        """Shares × trials × heads: the slopes of each trial's log-likelihood."""
        examples, free = self._examples(point, ended or self.real), len(self.model.free)
        columns = slice(examples.inputs.shape[1] - self.past.shape[1])
        heads = [self.stand_in.log_chances(h, examples, columns) for h in range(len(self.weights))]
        direct, pulls = np.split(np.stack(heads, 2) * self.counted[:, None, None], [free], axis=1)
        state = examples.inputs[:, columns][:, free:]
        moving = np.isin(self.layout.parameters, self.stand_in.survey.moving)

        def change(points: np.ndarray) -> np.ndarray:
            changes = np.zeros((len(points), len(state), len(heads)))
            for i in np.flatnonzero((points != point) @ moving):
                changes[i] = np.einsum("ts,tsh->th", self._state(points[i], None) - state, pulls)
            return changes

        return np.asarray(
            self.layout.spread(direct.swapaxes(0, 1)) + self.layout.slopes(change, point, _STEP)
        )

    def _summed(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and the information as the scores' products have it."""
        flat = (scores * np.sqrt(self.weights)).reshape(self.size, -1)
        return scores.sum(1) @ self.weights, flat @ flat.T

    def slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            return self._summed(self.scores(point))
        except SimulationError:
            return np.zeros(self.size), np.full((self.size, self.size), np.nan)

    def scatter(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(point) @ self.weights
        return scores @ scores.T, np.add.reduceat(scores, self.subject.starts, axis=1)

    def bias(self, point: np.ndarray, precision: np.ndarray, twins: int, seed: int) -> Bias:
        """How far it puts twins that are truly at this point. `precision` is the prior's."""
        values, twin, found = self.layout.values(point), self.follower, []
        if self.model.through:
            twin = Simulator(self.model, twin.habits, self.subject.trials, self.engine, values[0])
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
        return Bias(shift, len(found) * self.counted.sum())
