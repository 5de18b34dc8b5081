"""Tests a saved mouse with chosen units silenced, against controls that are matched to them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.paradigms.joystick.measures import ALL, BEST, HALF, KINDS, PLACE, all_units
from mousesim.runs.folder import Run
from mousesim.scenario import load_scenario
from mousesim.simulation import checkpoint
from mousesim.simulation.lone import LoneMouse
from mousesim.support import layout
from mousesim.support.chance import stream
from mousesim.support.errors import InputError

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
    return LoneMouse(load_scenario(scenario), number=saved.number).run().trials


def _doses(saved: Path, units: pd.DataFrame, mouse: str) -> pd.DataFrame:
    """Mean steps with each dose of each class silenced, with the controls, and intact."""
    rng, conditions, rows = stream("silencing", mouse), {"intact": list[int]()}, []
    active, layers = units.active.to_numpy(), units.groupby(PLACE).ngroup().to_numpy()
    matches = {"value": units.value_r.abs(), "policy": -units.policy_p}
    for kind in KINDS:
        doses = {HALF: (units[kind], 0.5), ALL: (units[kind], 1)}
        if kind in matches:
            ranks = matches[kind].where(active).rank(ascending=False, method="first")
            doses[BEST] = ranks <= len(units) / 10, 1
        for dose, (members, share) in doses.items():
            sets = matched_sets(members.to_numpy(), active, layers, share, rng)
            names = [f"{kind} {dose} {i}" for i in range(len(sets))]
            if sets[0]:
                conditions |= dict(zip(names, sets, strict=True))
                rows.append((kind, dose, len(sets[0]), names))
    steps = silence(saved, conditions).groupby("phase").n_ticks.mean()
    return pd.DataFrame(
        [(*row, steps[names[0]], steps[names[1:]].mean(), steps["intact"]) for *row, names in rows],
        columns=["kind", "dose", "units", "silenced", "control", "intact"],
    )


def study(run: Run, plugins: bool) -> tuple[dict[str, pd.DataFrame], str | None]:
    """A joystick run's "units" and the effects of "silencing" them, and why any are missing."""
    units, found, obstacle = all_units(run), [], None
    if not (run.path / layout.SAVED).exists():
        obstacle = "it needs the mice, which 'save_mice: true' keeps"
    elif run.written_scenario().get("plugins") and not plugins:
        obstacle = "it would run the scenario's plugins, which --run-plugins allows"
    experts, names = units[units.stage == "expert"], list(run.mice.mouse)
    try:
        for mouse, own in () if obstacle else experts.groupby("mouse", sort=False):
            saved = run.path / layout.SAVED / layout.file_name(names.index(mouse), ".npz")
            control = own.group.iloc[0]
            doses = _doses(saved, own[own.group == control], mouse)
            found.append(doses.assign(group=control, mouse=mouse))
    except InputError as error:
        obstacle = str(error)
    none = pd.DataFrame(columns=["group", "mouse", "kind", "dose"])
    return {"units": units, "silencing": pd.concat(found or [none], ignore_index=True)}, obstacle
