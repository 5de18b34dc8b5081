"""Tests a saved mouse with chosen units silenced, against controls that are matched to them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.simulation import checkpoint
from mousesim.simulation.mouse import Mouse

TRIALS = 400
_CONTROLS = 2


def matched_sets(
    members: np.ndarray,
    active: np.ndarray,
    layers: np.ndarray,
    share: float,
    rng: np.random.Generator,
) -> list[list[int]]:
    """A `share` of a class's units, and then controls: as many other active units, layer by layer.

    Where a layer has too few others, fewer of the class are taken too.
    """
    sets: list[list[int]] = [[] for _ in range(1 + _CONTROLS)]
    for layer in np.unique(layers):
        own, others = (np.flatnonzero((layers == layer) & x) for x in (members, active & ~members))
        count = round(share * min(len(own), len(others)))
        for chosen, pool in zip(sets, [own, *[others] * _CONTROLS], strict=True):
            chosen += rng.choice(pool, count, replace=False).tolist()
    return sets


def silence(path: Path, conditions: Mapping[str, list[int]], trials: int = TRIALS) -> pd.DataFrame:
    """The saved mouse's trials, without learning, in a phase for each set of silenced units.

    The blocks are those of its last phase. Its scenario's plugins run.
    """
    saved = checkpoint.read(path)
    group = next(group for group in saved.scenario["cohort"] if group["name"] == saved.group)
    blocks = group.get("protocol", saved.scenario["protocol"])[-1]["blocks"]
    protocol = [{"name": name, "trials": trials, "blocks": blocks} for name in conditions]
    plans = {
        f"silenced-{number}": {"phases": [name], "freeze": True, "silence": units}
        for number, (name, units) in enumerate(conditions.items())
    }
    scenario = saved.scenario | {"interventions": plans, "record": {}, "compare": {}}
    scenario["cohort"] = [group | {"protocol": protocol, "size": 1, "start_from": path}]
    return Mouse(None, scenario, number=saved.number).run().trials
