"""A scenario's mice, as a Mesa model."""

from __future__ import annotations

import inspect
import traceback
from typing import Any

import mesa
import numpy as np

from mousesim.engine.driver import Engine
from mousesim.scenario import DEFAULT, Source, load_scenario
from mousesim.simulation.log import TRIALS, frame
from mousesim.simulation.mouse import Mouse
from mousesim.support.chance import stream
from mousesim.support.errors import InputError
from mousesim.support.lazy import pd
from mousesim.support.options import EngineName


def _seed_from(rng: Any) -> Any:
    if isinstance(rng, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**63))
    return rng


def _iteration() -> int:
    """Which of `batch_run`'s iterations is making a cohort. Mesa does not pass it on."""
    for caller, _ in traceback.walk_stack(inspect.currentframe()):
        if caller.f_globals.get("__name__") == "mesa.batchrunner":
            return int(caller.f_locals.get("iteration", 0))
    return 0


class Cohort(mesa.Model):
    """All the mice of a scenario. One `step` is one session for each.

    Keywords override the scenario by slot or dotted path, as in
    `Cohort("paper", mice=5, belief=LeakyBelief(), **{"sensor.noise": 0.3})`.
    `seed` is one of them, and `rng` is Mesa's name for it: a number, or a generator to draw one.
    The scenario is kept as `spec`, since Mesa reserves the attribute `scenario`.
    """

    def __init__(
        self,
        scenario: Source = DEFAULT,
        *,
        mice: int | None = None,
        rng: Any = None,
        engine: EngineName = "auto",
        **overrides: Any,
    ) -> None:
        # Were `seed` in the signature, Mesa 3.5's `batch_run` would overwrite it with None.
        seed = overrides.pop("seed", None)
        if rng is not None:
            if seed is not None:
                raise InputError("Cohort takes seed or rng, not both")
            seed = _seed_from(rng)
        self.spec = load_scenario(scenario, overrides, mice=mice, seed=seed)
        if rng is None and (iteration := _iteration()):
            seed = _seed_from(stream(self.spec.seed, "iteration", iteration))
            self.spec = load_scenario(self.spec, seed=seed)
        super().__init__(rng=self.spec.seed)
        self.engine = Engine(engine)
        for group, number in self.spec.members():
            Mouse(self, group=group.name, number=number)
        self.datacollector = mesa.DataCollector(model_reporters={"accuracy": "accuracy"})

    @property
    def mice(self) -> list[Mouse]:
        return [agent for agent in self.agents if isinstance(agent, Mouse)]

    def step(self) -> None:
        self.agents.do("step")
        self.running = not all(mouse.finished for mouse in self.mice)
        self.datacollector.collect(self)

    def run(self) -> Cohort:
        """Run the rest of the protocol."""
        self.run_model()
        return self

    @property
    def accuracy(self) -> float:
        """The mean of the mice's accuracies in their latest sessions."""
        return float(np.mean([mouse.accuracy for mouse in self.mice] or np.nan))

    @property
    def trials(self) -> pd.DataFrame:
        """Every mouse's trials so far, with the columns of a run folder's table."""
        return frame([mouse.log for mouse in self.mice], TRIALS)

    def recording(self, name: str) -> pd.DataFrame:
        """The rows so far of one of the scenario's recordings."""
        return frame([mouse.log for mouse in self.mice], self.spec.recording(name))
