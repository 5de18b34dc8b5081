"""Finds the free parameters that a fit cannot estimate, since they do not change the twin."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine
from mousesim.fitting.model import Model, TooSlow
from mousesim.paradigms.wheel.fitting.moments import Statistics
from mousesim.runs import influence
from mousesim.scenario import Scenario
from mousesim.support.errors import InputError, SimulationError

_FAR_MORE = 5

IN_TRAINING = (
    "it works through training, which all twins share, and does little after it; to fit it, "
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

    def reasons(self, unconstrained: list[bool]) -> list[str]:
        """For each free parameter, why it has no effect; "" if it has one."""
        twin = self._run(self.model, self._scenario(self.model, self.point))
        return [
            self._reason(i, twin, loose) if twin else "" for i, loose in enumerate(unconstrained)
        ]

    def _ends(self, model: Model, point: np.ndarray, i: int) -> list[Scenario]:
        moved = np.arange(len(point)) == i
        return [self._scenario(model, np.where(moved, end, point)) for end in (0, 1)]

    def _chance(self, model: Model, point: np.ndarray) -> float:
        """How far apart two twins with the same values are."""
        spec = self._scenario(model, point)
        return self._apart(*(self._run(model, spec, number) for number in (1, 2)))

    @functools.cached_property
    def chance(self) -> float:
        return self._chance(self.model, self.point)

    def _works_through_training(self, i: int) -> bool:
        """By size, since learning that has all but settled still turns a choice now and then.

        It is judged at the starting values, since a twin may fail to learn at the fitted ones.
        """
        start, own = self.model.start(), self.model.unshared()
        after, through = (
            self._apart(*(self._run(model, spec) for spec in self._ends(model, start, i)))
            for model in (self.model, own)
        )
        return through > _FAR_MORE * after and through > self._chance(own, start)

    def _reason(self, i: int, twin: dict[str, np.ndarray], unconstrained: bool) -> str:
        model = self.model
        specs = self._ends(model, self.point, i)
        ends = [self._run(model, spec) for spec in specs]
        if (
            model.ancestor(self.engine)
            and (unconstrained or self._apart(twin, *ends) <= self.chance)
            and self._works_through_training(i)
        ):
            return IN_TRAINING
        if any(self._seen(end) != self._seen(twin) for end in ends):
            return ""
        if not all(
            end and np.array_equal(end["response_time"], twin["response_time"]) for end in ends
        ):
            return NO_TIMES
        return influence.why_idle(model.names[i], specs, lambda s: self._seen(self._run(model, s)))
