"""Finds the free parameters that a fit cannot estimate, since they do not change the twin."""

import functools
import itertools
from dataclasses import dataclass, replace

import numpy as np

from mousesim.components.task import Trials
from mousesim.fitting.objective import Objective
from mousesim.runs import influence

_FAR_MORE = 5

IN_TRAINING = (
    "it works through training, which all twins share, and does little after it; to fit it, "
    "use --set fit.shared_training=null, and no start_from"
)
NO_TIMES = "it changes response times alone, and the mouse has too few"


def _ends(point: np.ndarray, i: int) -> list[np.ndarray]:
    return [np.where(np.arange(len(point)) == i, end, point) for end in (0, 1)]


@dataclass
class Probe:
    """Twins of one mouse, at its fitted `point` and with one parameter at each of its bounds."""

    objective: Objective
    point: np.ndarray

    def _seen(self, twin: Trials | None, *more: str) -> bytes | None:
        """The columns that the fit compares, and those of `more` roles."""
        moments = self.objective.moments
        names = [moments.choice, *moments.time, *moments.task.columns_with(*more)]
        return b"".join(twin[name].tobytes() for name in names) if twin else None

    def _apart(self, *twins: Trials | None) -> float:
        """The largest distance between their statistics, in units of the errors."""
        if any(twin is None for twin in twins):
            return np.inf
        found = [self.objective.moments.residuals(twin) for twin in twins if twin]
        return max(float(np.linalg.norm(a - b)) for a, b in itertools.combinations(found, 2))

    def reasons(self, unconstrained: list[bool]) -> list[str]:
        """For each free parameter, why it has no effect; "" if it has one."""
        twin = self.objective.at(self.point)
        return [
            self._reason(i, twin, loose) if twin else "" for i, loose in enumerate(unconstrained)
        ]

    def _chance(self, objective: Objective, point: np.ndarray) -> float:
        """How far apart two twins with the same values are."""
        return self._apart(objective.at(point, 1), objective.at(point, 2))

    @functools.cached_property
    def chance(self) -> float:
        return self._chance(self.objective, self.point)

    def _works_through_training(self, i: int) -> bool:
        """By size, since learning that has all but settled still turns a choice now and then.

        It is judged at the starting values, since a twin may fail to learn at the fitted ones.
        """
        shared, start = self.objective, self.objective.model.start()
        own = replace(shared, model=shared.model.unshared(), most_ticks=2 * shared.most_ticks)
        after, through = (self._apart(*map(each.at, _ends(start, i))) for each in (shared, own))
        return through > _FAR_MORE * after and through > self._chance(own, start)

    def _reason(self, i: int, twin: Trials, unconstrained: bool) -> str:
        objective = self.objective
        specs = [objective.scenario(point) for point in _ends(self.point, i)]
        ends = [objective.simulate(spec) for spec in specs]
        if (
            objective.model.ancestor(objective.engine)
            and (unconstrained or self._apart(twin, *ends) <= self.chance)
            and self._works_through_training(i)
        ):
            return IN_TRAINING
        if any(self._seen(end) != self._seen(twin) for end in ends):
            return ""
        if any(self._seen(end, "time") != self._seen(twin, "time") for end in ends):
            return NO_TIMES
        name = objective.model.names[i]
        return influence.why_idle(name, specs, lambda spec: self._seen(objective.simulate(spec)))
