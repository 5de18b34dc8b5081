"""A twin is a simulated mouse that stands in for one real mouse, and meets its conditions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim.importing.replay import Replay, assigned
from mousesim.scenario import Phase
from mousesim.scenario.recipe import Recipe
from mousesim.simulation import log
from mousesim.simulation.lone import LoneMouse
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


def actions(twin: LoneMouse, choices: np.ndarray) -> np.ndarray:
    """The first action for left, the last for right, and -1 for no choice."""
    return np.take([0, -1, twin.policy.n_actions - 1], choices + 1)


def real_trials(twin: LoneMouse, trials: pd.DataFrame, columns: Sequence[str]) -> dict[str, Any]:
    """The fields of a `Replaying` that hold these trials. What is not a number in them is NaN."""
    names = twin.task.replayed_columns()
    table = trials.reindex(columns=[*{*names, *columns}]).apply(pd.to_numeric, errors="coerce")
    choices = table[twin.task.columns_with("choice")[0]].fillna(0).to_numpy(int)
    return {
        "real": np.array(table[[*names, *columns]], float, order="C"),
        "split": len(names),
        "actions": actions(twin, choices),
    }


def replayed(twin: LoneMouse) -> dict[str, Any]:
    """The fields of a `Replaying` through which the twin's task is given its conditions."""
    targets = assigned(twin.task)
    return {"replayed": targets, "pasted": len(targets)}


class Twin(LoneMouse):
    levelled = False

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

    def levels(self, phase: str, sessions: np.ndarray, earlier: int) -> np.ndarray:
        """Those of the real trials, if it has been given values for them."""
        if not self.levelled:
            return super().levels(phase, sessions, earlier)
        return np.asarray(self.replay.table().level)[self.replayed :][: len(sessions)]

    def simulate(self) -> dict[str, np.ndarray]:
        """Run to the end, and return the columns of the replayed phase."""
        self.run()
        parts = [r.columns for r in self.log.rows[log.TRIALS] if r.phase == self.plan[-1].phase]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
