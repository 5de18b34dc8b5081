"""The stand-in's likelihood of one mouse's choices and times."""

import numpy as np
import torch

from mousesim.engine.driver import Engine
from mousesim.engine.streams import stream
from mousesim.fitting.history import history
from mousesim.fitting.model import Model
from mousesim.fitting.points import Layout
from mousesim.fitting.simulator import Endings, Simulator
from mousesim.fitting.stand_in import Examples, StandIn
from mousesim.fitting.subjects import Subject
from mousesim.support.errors import SimulationError

_STEP = 0.004  # of the bounds, for the slopes of the state


class Learned:
    """A `Surface`. Once it is levelled, the model's own mice pull it no way on average."""

    tolerance, secants = 0.1, 6

    def __init__(self, model: Model, stand_in: StandIn, subject: Subject, engine: Engine) -> None:
        self.model, self.stand_in, self.subject, self.engine = model, stand_in, subject, engine
        self.follower = Simulator(model, stand_in.survey.habits, subject.trials, engine)
        self.layout, self.counted = Layout(model, subject), subject.columns["counted"]
        self.size, self.real = self.layout.size, self.follower.blurred(self.follower.real, stream())
        self.past = self._history(self.real)
        timed = model.timed and subject.has_times
        self.weights = (1.0, model.spec.fit.time_weight)[
            : 1 + bool(timed and model.spec.fit.time_weight)
        ]
        self.tilt, self.twins = np.zeros(self.size), np.inf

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
        inputs, choices, _ = map(torch.from_numpy, self._examples(point, self.real))
        heads = (self.stand_in(head, inputs, choices) for head in range(2))
        return [(chances.numpy().astype(float), units.numpy()) for chances, units in heads]

    def value(self, point: np.ndarray) -> float:
        try:
            examples = self._examples(point, self.real)
        except SimulationError:
            return -np.inf
        inputs, total = torch.from_numpy(examples.inputs), -self.tilt @ point
        for head, weight in enumerate(self.weights):
            logs = self.stand_in.log_chances(head, inputs, examples).numpy()
            total += weight * logs[self.counted].sum(dtype=float)
        return float(total)

    def scores(self, point: np.ndarray, ended: Endings | None = None) -> np.ndarray:
        """Shares × trials × heads: the slopes of each trial's log-likelihood."""
        examples, free = self._examples(point, ended or self.real), len(self.model.free)
        inputs, found = torch.from_numpy(examples.inputs).requires_grad_(), []
        for head in range(len(self.weights)):
            logs = self.stand_in.log_chances(head, inputs, examples)
            found.append(torch.autograd.grad(logs.sum(), inputs)[0].numpy() * self.counted[:, None])
        columns = slice(free, examples.inputs.shape[1] - self.past.shape[1])
        pulls, state = np.stack([own[:, columns] for own in found], 2), examples.inputs[:, columns]
        moving = np.isin(self.layout.parameters, self.stand_in.survey.moving)

        def change(points: np.ndarray) -> np.ndarray:
            changes = np.zeros((len(points), len(state), len(found)))
            for i in np.flatnonzero((points != point) @ moving):
                changes[i] = np.einsum("ts,tsh->th", self._state(points[i], None) - state, pulls)
            return changes

        direct = np.stack([own[:, :free].T for own in found], 2)
        return np.asarray(self.layout.spread(direct) + self.layout.slopes(change, point, _STEP))

    def _summed(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and the information as the scores' products have it."""
        flat = (scores * np.sqrt(self.weights)).reshape(self.size, -1)
        return scores.sum(1) @ self.weights, flat @ flat.T

    def slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            gradient, information = self._summed(self.scores(point))
        except SimulationError:
            return self.tilt, np.full((self.size, self.size), np.nan)
        return gradient - self.tilt, information

    def scatter(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(point) @ self.weights
        by_session = np.add.reduceat(scores, self.subject.starts, axis=1)
        return scores @ scores.T * (1 + 1 / self.twins), by_session

    def level_as(self, other: "Learned") -> None:
        """Take over the tilt of another part of the same mouse's trials."""
        share = other.counted.sum() / self.counted.sum()
        self.tilt, self.twins = other.tilt / share, other.twins * share

    def level(self, point: np.ndarray, precision: np.ndarray, twins: int, seed: int) -> None:
        """Tilt it, to undo the shift that it gives to the estimates of twins that are truly there.

        Its errors then cost precision, but bias nothing. `precision` is the search's prior's.
        """
        values, twin, found = self.layout.values(point), self.follower, []
        if self.model.through:
            twin = Simulator(self.model, twin.habits, self.subject.trials, self.engine, values[0])
        for number in range(twins):
            twin.aim(seed, "level")
            ended = twin.blurred(twin.live(values, number=number), stream(seed, "level", number))
            if len(ended.choices) == len(self.counted):
                missing = np.isnan(self.real.times) & (self.real.choices != 0)
                ended = ended._replace(times=np.where(missing, np.nan, ended.times))
                found.append(self._summed(self.scores(point, ended)))
        if found:
            gradient, information = (np.mean(own, 0) for own in zip(*found, strict=True))
            shift = np.linalg.solve(information + precision, gradient)
            self.tilt, self.twins = (self.slopes(point)[1] + precision) @ shift, len(found)
