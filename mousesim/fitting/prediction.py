"""The probability of each of a real mouse's choices, given its past."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine
from mousesim.engine.loop import Batch
from mousesim.engine.rewinding import Snapshot
from mousesim.engine.shadowing import Shadowing
from mousesim.fitting.model import Model
from mousesim.simulation import batches
from mousesim.simulation.mouse import Mouse

TWINS = 15
ROLLOUTS = 20  # of each trial, by each twin


class _Shadow(Mouse):
    """In its last phase, it lives a real mouse's choices."""

    choices: np.ndarray
    predicted: np.ndarray
    counts: np.ndarray

    def _batch(self, phase: str, *place: Any) -> tuple[Batch, list[str]]:
        batch, names = batches.build(self, phase, *place)
        if phase != self.plan[-1].phase:
            return batch, names
        done = sum(p.trials for p in self.plan[: self.sessions_done] if p.phase == phase)
        rows = slice(done + self.trials_done, None)
        return Shadowing(
            **vars(batch),
            snapshot=Snapshot.of(self.parts().values()),
            rollouts=ROLLOUTS,
            choices=self.choices[rows],
            predicted=self.predicted[rows],
            counts=self.counts[rows],
        ), names


def shadow(
    model: Model,
    name: str,
    values: Sequence[float],
    trials: pd.DataFrame,
    wanted: np.ndarray,
    engine: Engine,
    repeat: int = 0,
) -> _Shadow:
    mouse: _Shadow = model.newborn(
        name, values, model.replaying(trials), engine, repeat + 1, _Shadow
    )
    model.follow(mouse, trials)
    mouse.predicted, mouse.choices = np.array(wanted, bool), np.array(trials.choice, np.int64)
    mouse.counts = np.zeros((len(trials), 3), np.int64)
    return mouse


def predict(
    model: Model,
    name: str,
    values: Sequence[float],
    trials: pd.DataFrame,
    wanted: np.ndarray,
    twins: int,
    engine: Engine,
    on_twin: Callable[[], None] = lambda: None,
) -> np.ndarray:
    """P(right), given that there is a choice, on the `wanted` trials; NaN on the others.

    What a twin learns from a trial depends on how it happened to reach the real choice, so the
    roll-outs of several are pooled. Half a roll-out is added to each side, so that no choice is
    called impossible.
    """
    counts = np.zeros((len(trials), 3))
    for repeat in range(twins if wanted.any() else 0):
        mouse = shadow(model, name, values, trials, wanted, engine, repeat)
        mouse.run().remove()
        counts += mouse.counts
        on_twin()
    left, _, right = counts.T
    return np.where(wanted, (right + 0.5) / (left + right + 1), np.nan)


def bits(p_right: np.ndarray, choices: np.ndarray) -> float:
    """How much better than a coin these choices were predicted, in bits a trial."""
    chosen = np.where(choices == 1, p_right, 1 - p_right)
    return float(1 + np.log2(chosen).mean()) if len(choices) else np.nan
