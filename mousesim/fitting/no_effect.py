"""Finds the free parameters that a fit cannot estimate, since they do not change the twin."""

from dataclasses import dataclass

import numpy as np

from mousesim.engine.driver import Engine
from mousesim.fitting.maximising import with_entry
from mousesim.fitting.model import Model
from mousesim.fitting.simulator import Endings, Habits, Simulator
from mousesim.fitting.subjects import Subject
from mousesim.fitting.twins import Twin
from mousesim.runs import influence
from mousesim.scenario import Scenario
from mousesim.support.errors import SimulationError

NO_TIMES = "it changes response times alone, and the fit has none"

_FIRST = 100  # trials, which is enough for most to show an effect


@dataclass
class Probe:
    """Twins of one mouse with the same random numbers, and one parameter at each of its bounds."""

    model: Model
    habits: Habits
    subject: Subject
    engine: Engine
    timed: bool

    def _seen(self, spec: Scenario) -> bytes:
        columns = self.model.born(Twin, spec, self.engine).simulate()
        roles = self.model.task.columns_with("choice", *["time"] * self.timed)
        return b"".join(columns[name].tobytes() for name in roles)

    def _twin(self, values: np.ndarray) -> Simulator:
        twin = Simulator(self.model, self.habits, self.subject.trials, self.engine, values)
        twin.aim("no effect")
        return twin

    def _differ(self, one: Endings, other: Endings, timed: bool) -> bool:
        same_times = not timed or np.array_equal(one.times, other.times, equal_nan=True)
        return not (same_times and np.array_equal(one.choices, other.choices))

    def reasons(self, point: np.ndarray) -> list[str]:
        """For each parameter, why it has no effect about this point; "" if it has one."""
        usual = self._twin(self.model.spread(point))
        return [self._reason(usual, point, j) for j in range(len(point))]

    def _reason(self, usual: Simulator, point: np.ndarray, j: int) -> str:
        model = self.model
        ends = [model.spread(with_entry(point, j, end)) for end in (0, 1)]
        try:
            twins = [*map(self._twin, ends)] if j in model.through else [usual] * 2
            for rows in (slice(0, _FIRST), slice(0, None)):
                one, other = (twin.live(x, rows) for twin, x in zip(twins, ends, strict=True))
                if self._differ(one, other, self.timed):
                    return ""
        except SimulationError:
            return ""
        if self._differ(one, other, timed=True):
            return NO_TIMES
        specs = [model.of_twins(self.subject.name, x, self.subject.trials) for x in ends]
        if self._seen(specs[0]) != self._seen(specs[1]):
            return ""  # it acts so seldom that it took other luck
        return influence.why_idle(model.names[j], specs, self._seen)
