"""Finds the free parameters that a fit cannot estimate, since they do not change the twin."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mousesim import influence
from mousesim.engine.driver import Engine
from mousesim.errors import InputError, SimulationError
from mousesim.fitting.model import Model, TooSlow
from mousesim.fitting.statistics import Statistics
from mousesim.scenario import Scenario

_LITTLE = 2  # times the distance between two twins with the same values
_FAR_MORE = 3

IN_TRAINING = (
    "it works through training, and all twins start from one trained mouse; to fit it, "
    "use --set fit.shared_training=null, and no start_from"
)
NO_TIMES = "it changes response times alone, and the mouse has too few"


@dataclass
class Probe:
    """Twins of one mouse, at its fitted `point` and with one parameter at each of its bounds."""

    model: Model
    name: str
    trials: pd.DataFrame
    statistics: Statistics
    engine: Engine
    most_ticks: float
    point: np.ndarray

    def _scenario(self, model: Model, point: np.ndarray) -> Scenario:
        last = model.replaying(self.trials)
        return model.with_twins([model.twin(self.name, model.values(point), last)])

    def _run(self, model: Model, spec: Scenario, number: int = 1) -> dict[str, np.ndarray] | None:
        try:
            twin = model.born(spec, self.engine, number)
            ticks = self.most_ticks * (1 + (model is not self.model))  # for its training
            return model.simulate(model.follow(twin, self.trials), ticks)[0]
        except (TooSlow, SimulationError, InputError):
            return None

    def _seen(self, twin: dict[str, np.ndarray] | None) -> bytes | None:
        names = ["choice", *["response_time"] * self.statistics.has_times]
        return twin and b"".join(twin[name].tobytes() for name in names)  # type: ignore[return-value]

    def _apart(self, *twins: dict[str, np.ndarray] | None) -> float:
        """The largest distance between their statistics, in units of the errors."""
        if any(twin is None for twin in twins):
            return np.inf
        found = [self.statistics.residuals(twin) for twin in twins if twin]
        return max(float(np.linalg.norm(a - b)) for a, b in itertools.combinations(found, 2))

    def reasons(self) -> list[str]:
        """For each free parameter, why it has no effect; "" if it has one."""
        model, fitted = self.model, self._scenario(self.model, self.point)
        twin, other = (self._run(model, fitted, number) for number in (1, 2))
        if twin is None or other is None:
            return [""] * len(self.point)
        return [self._reason(i, twin, self._apart(twin, other)) for i in range(len(self.point))]

    def _reason(self, i: int, twin: dict[str, np.ndarray], chance: float) -> str:
        model = self.model
        points = [np.where(np.arange(len(self.point)) == i, end, self.point) for end in (0, 1)]
        specs = [self._scenario(model, point) for point in points]
        ends = [self._run(model, spec) for spec in specs]
        effect = self._apart(twin, *ends)
        # What learning has all but settled still turns a choice now and then.
        if model.ancestor(self.engine) and effect <= _LITTLE * chance:
            own = model.unshared()
            trained = self._apart(*(self._run(own, self._scenario(own, p)) for p in points))
            if trained > max(_FAR_MORE * effect, chance):
                return IN_TRAINING
        if any(self._seen(end) != self._seen(twin) for end in ends):
            return ""
        if not all(
            end and np.array_equal(end["response_time"], twin["response_time"]) for end in ends
        ):
            return NO_TIMES
        return influence.why_idle(model.names[i], specs, lambda s: self._seen(self._run(model, s)))
