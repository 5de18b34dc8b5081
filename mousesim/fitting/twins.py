"""A twin is a simulated mouse that stands in for one real mouse, and meets its conditions."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim.importing.replay import Replay
from mousesim.scenario import Phase
from mousesim.scenario.recipe import Recipe
from mousesim.simulation import log
from mousesim.simulation.mouse import Mouse
from mousesim.stats import conditions

TWINS_SHOWN = 10
"""The most twins whose mean is set beside a mouse, and the size of its group in `fitted.yaml`."""


class _TableReplay(Replay):
    """Replays a table that is in memory."""

    get_table: Any  # a function, since a recipe copies its values for each mouse

    def table(self) -> pd.DataFrame:
        return self.get_table()


def replaying(name: str, trials: pd.DataFrame) -> Phase:
    """A twin's last phase."""
    replay = Recipe(_TableReplay, {"file": Path(), "get_table": lambda: trials}, {})
    return Phase.model_construct(name=name, blocks=replay)


class TooSlow(Exception):
    """A simulation passed its limit of ticks."""


class Twin(Mouse):
    @property
    def replay(self) -> Any:
        return self.schedules[self.plan[-1].phase]

    @property
    def replayed(self) -> int:
        """How many of the real mouse's trials it has met."""
        last = self.plan[-1].phase
        ended = (p.trials for p in self.plan[: self.sessions_done] if p.phase == last)
        return sum(ended) + self.trials_done

    def interventions_on(
        self, phase: str, sessions: np.ndarray, trials: np.ndarray, earlier: int
    ) -> dict[str, np.ndarray]:
        """One whose name is in the real trials acts on just those that bear it."""
        active = super().interventions_on(phase, sessions, trials, earlier)
        if active and phase == self.plan[-1].phase:
            masks = conditions.masks(self.replay.table())
            rows = self.replay.starts[sessions - earlier - 1] + trials - 1
            for name, plan in self.experimenter.plans.items():
                named = [on[rows] for label, on in masks.items() if name in conditions.names(label)]
                if named and plan.fraction:
                    active[name] = np.logical_or.reduce(named)
        return active

    @property
    def ticks(self) -> int:
        """Those of its whole life so far."""
        return int(sum(rows.columns["n_ticks"].sum() for rows in self.log.rows[log.TRIALS]))

    def simulate(self, most_ticks: float = np.inf) -> dict[str, np.ndarray]:
        """Run to the end, and return the columns of the replayed phase."""

        def watch(share: float) -> None:
            if self.ticks > most_ticks:
                raise TooSlow

        try:
            self.run(watch)
            watch(1)
        finally:
            self.remove()
        parts = [r.columns for r in self.log.rows[log.TRIALS] if r.phase == self.plan[-1].phase]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
