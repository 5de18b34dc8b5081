"""Measures mice on the joystick task, naive and expert."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.paradigms.joystick import spatial
from mousesim.runs.folder import Run
from mousesim.stats.arms import Arms
from mousesim.support import layout

STAGES = ("naive", "expert")
KINDS = {"value": "value units", "shuffle": "value units by shuffles", "policy": "policy units"}
PLACE = ["network", "layer"]
HALF, ALL, BEST = "half the class", "the whole class", "the best-matching tenth"
_PATHS, _EXAMPLES = 12, 3


class Stage:
    """One mouse's ticks in one phase, with its hidden units' if they were recorded."""

    def __init__(self, ticks: pd.DataFrame) -> None:
        self.ticks, self.paths = ticks, ticks[ticks.trial.rank(method="dense") <= _PATHS]
        self.position = ticks[["plant.from_x", "plant.from_y"]].to_numpy()
        self.movement = ticks[["plant.x", "plant.y"]].to_numpy() - self.position
        self.worth = spatial.discounted_success(ticks.n_ticks - ticks.tick, ticks.success)
        self.value = spatial.spatial_maps(self.worth, self.position)[0]
        self.arrows = spatial.policy_field(self.position, self.movement)

    def classify(self, activity: np.ndarray) -> pd.DataFrame:
        return spatial.classify_units(activity, self.position, self.movement, self.worth)

    def classified(self) -> pd.DataFrame | None:
        """Each hidden unit's classes, and its `PLACE`: separate networks are actor and critic."""
        if "policy.hidden" not in self.ticks or np.isfinite(self.value).sum() < spatial.MIN_BINS:
            return None
        activity, first = np.stack(self.ticks["policy.hidden"]), self.ticks.iloc[0]
        units = self.classify(activity)
        level = units.unit // first.get("policy.units", len(units))
        stack, layer = divmod(level, first.get("policy.layers", len(units)))
        network = np.take(["actor", "critic"], stack.clip(upper=1)) if stack.any() else "shared"
        return units.assign(network=network, layer=layer + 1, active=np.ptp(activity, axis=0) > 0)

    def examples(self, units: pd.DataFrame) -> dict[str, list[tuple[str, np.ndarray]]]:
        """The names and maps of the clearest `units` of each class, and of some of neither."""
        activity, found = np.stack(self.ticks["policy.hidden"]), {}
        neither = units[units.active & ~units.value & ~units.policy]
        chosen = {
            kind: units[units[kind]].nsmallest(_EXAMPLES, f"{kind}_p")
            for kind in ("value", "policy")
        }
        chosen["other"] = neither[:: max(len(neither) // _EXAMPLES, 1)][:_EXAMPLES]
        for kind, own in ((kind, own) for kind, own in chosen.items() if len(own)):
            maps = spatial.spatial_maps(activity[:, own.unit], self.position)
            places = own.network.replace("shared", "layer") + " " + own.layer.astype(str)
            names = places + ", unit " + own.unit.astype(str)
            found[kind] = list(zip(names, maps, strict=True))
        return found


def each_arm(run: Run, arms: Arms) -> Iterator[tuple[Path, str, pd.DataFrame]]:
    """Each mouse's file, with the name and the trials of each of its arms, the control first."""
    for file, everything in zip(run.files(), run.by_mouse(), strict=True):
        names = {everything.phase.iloc[0]: "naive", everything.phase.iloc[-1]: "expert"}
        staged = everything.assign(stage=everything.phase.map(names).fillna(""))
        yield from ((file, arm, trials) for arm, trials in arms.split(staged).items())


def stages(run: Run, file: Path, trials: pd.DataFrame) -> dict[str, Stage]:
    """Those recorded on these trials: the first phase is "naive", and the last "expert"."""
    known = trials[["session", "trial", "n_ticks", "success"]]
    found = {
        name: ticks.merge(known, on=["session", "trial"])
        for name in STAGES
        if (ticks := run.recorded_for(layout.SAMPLE + name, file)) is not None
    }
    return {name: Stage(ticks) for name, ticks in found.items() if len(ticks)}


def where_sought(units: pd.DataFrame, kind: str) -> pd.DataFrame:
    """The rows of the network in which the study looks for this kind of unit."""
    return units[units.network != ("critic" if kind == "policy" else "actor")]


def all_units(run: Run) -> pd.DataFrame:
    """A row for each unit of each sampled mouse, in each arm and stage."""
    found = [
        units.assign(stage=name, group=arm, mouse=trials.mouse.iloc[0])
        for file, arm, trials in each_arm(run, Arms(run))
        for name, stage in stages(run, file, trials).items()
        if (units := stage.classified()) is not None
    ]
    none = pd.DataFrame(columns=["group", "mouse", "stage", *PLACE, *KINDS])
    return pd.concat(found or [none], ignore_index=True)
