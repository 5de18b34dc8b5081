"""How far a model's twins are from one mouse."""

from dataclasses import dataclass

import numpy as np

from mousesim.components.task import Trials
from mousesim.engine.driver import Engine
from mousesim.fitting.model import Model
from mousesim.fitting.moments import Moments
from mousesim.fitting.subjects import Subject
from mousesim.fitting.twins import TooSlow, Twin
from mousesim.scenario import Scenario
from mousesim.support.errors import InputError, SimulationError

_SLOWEST = 8  # times the ticks of the starting point, or of the real mouse


@dataclass
class Objective:
    model: Model
    subject: Subject
    engine: Engine
    moments: Moments
    most_ticks: float

    @classmethod
    def near(
        cls, point: np.ndarray, model: Model, subject: Subject, engine: Engine, moments: Moments
    ) -> "Objective":
        """One that gives up on twins that are far slower than those at this point."""
        twin = model.born(Twin, model.of_twins(subject.name, point, subject.trials), engine)
        twin.simulate()
        real = np.nansum((subject.times / twin.task.tick).clip(0, twin.task.max_ticks()))
        return cls(model, subject, engine, moments, _SLOWEST * max(twin.ticks, real))

    def scenario(self, point: np.ndarray) -> Scenario:
        return self.model.of_twins(self.subject.name, point, self.subject.trials)

    def simulate(self, spec: Scenario, number: int = 1) -> Trials | None:
        """A twin's trials; None if it cannot live with its values."""
        try:
            return self.model.born(Twin, spec, self.engine, number).simulate(self.most_ticks)
        except (TooSlow, SimulationError, InputError):
            return None

    def at(self, point: np.ndarray, number: int = 1) -> Trials | None:
        return self.simulate(self.scenario(point), number)
