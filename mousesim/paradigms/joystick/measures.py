"""Measures one mouse on the joystick task, naive and expert."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim import analysis
from mousesim.engine.streams import stream
from mousesim.paradigms.joystick.spatial import MIN_BINS
from mousesim.studies import silencing
from mousesim.support import layout

STAGES = ("naive", "expert")
KINDS = ("value", "policy")
HALF, ALL, BEST = "half the class", "the whole class", "the best-matching tenth"
_PATHS, _EXAMPLES = 12, 3


@dataclass
class Stage:
    """Behaviour in one phase; and the hidden units', if they were recorded."""

    paths: pd.DataFrame
    value: np.ndarray
    arrows: np.ndarray
    units: pd.DataFrame | None = None
    examples: dict[str, list[tuple[str, np.ndarray]]] = field(default_factory=dict)


def _stage(ticks: pd.DataFrame) -> Stage:
    position = ticks[["plant.from_x", "plant.from_y"]].to_numpy()
    movement = ticks[["plant.x", "plant.y"]].to_numpy() - position
    value = analysis.discounted_success(ticks.n_ticks - ticks.tick, ticks.success)
    stage = Stage(
        ticks[ticks.trial.rank(method="dense") <= _PATHS].drop(
            columns="policy.hidden", errors="ignore"
        ),
        analysis.spatial_maps(value, position)[0],
        analysis.policy_field(position, movement),
    )
    if "policy.hidden" not in ticks or np.isfinite(stage.value).sum() < MIN_BINS:
        return stage
    activity = np.stack(ticks["policy.hidden"])
    units = analysis.classify_units(activity, position, movement, value)
    width = ticks["policy.units"].iloc[0] if "policy.units" in ticks else len(units)
    stage.units = units.assign(layer=units.unit // width + 1, active=np.ptp(activity, axis=0) > 0)
    neither = stage.units[stage.units.active & ~units.value & ~units.policy]
    chosen = {kind: stage.units[units[kind]].nsmallest(_EXAMPLES, f"{kind}_p") for kind in KINDS}
    chosen["other"] = neither[:: max(len(neither) // _EXAMPLES, 1)][:_EXAMPLES]
    for kind, own in ((kind, own) for kind, own in chosen.items() if len(own)):
        maps = analysis.spatial_maps(activity[:, own.unit], position)
        names = [f"layer {row.layer}, unit {row.unit}" for row in own.itertuples()]
        stage.examples[kind] = list(zip(names, maps, strict=True))
    return stage


def stages(run: Any, file: Path, trials: pd.DataFrame) -> dict[str, Stage]:
    """Those recorded on these trials: the first phase is "naive", and the last "expert"."""
    recordings = (run.recorded_for(name, file) for name in (layout.NAIVE, layout.EXPERT))
    known = trials[["session", "trial", "n_ticks", "success"]]
    found = {
        name: ticks.merge(known, on=["session", "trial"])
        for name, ticks in zip(STAGES, recordings, strict=True)
        if ticks is not None
    }
    return {name: _stage(ticks) for name, ticks in found.items() if len(ticks)}


def silenced(saved: Path, units: pd.DataFrame, mouse: str) -> pd.DataFrame:
    """Mean steps with each dose of each class silenced, with the controls, and intact."""
    rng, conditions, rows = stream("silencing", mouse), {"intact": list[int]()}, []
    active, layers = units.active.to_numpy(), units.layer.to_numpy()
    for kind in KINDS:
        match = units.value_r.abs() if kind == "value" else -units.policy_p
        best = match.where(active).rank(ascending=False, method="first") <= len(units) / 10
        doses = {HALF: (units[kind], 0.5), ALL: (units[kind], 1), BEST: (best, 1)}
        for dose, (members, share) in doses.items():
            sets = silencing.matched_sets(members.to_numpy(), active, layers, share, rng)
            names = [f"{kind} {dose} {i}" for i in range(len(sets))]
            if sets[0]:
                conditions |= dict(zip(names, sets, strict=True))
                rows.append((kind, dose, len(sets[0]), names))
    steps = silencing.silence(saved, conditions).groupby("phase").n_ticks.mean()
    return pd.DataFrame(
        [(*row, steps[names[0]], steps[names[1:]].mean(), steps["intact"]) for *row, names in rows],
        columns=["kind", "dose", "units", "silenced", "control", "intact"],
    )
