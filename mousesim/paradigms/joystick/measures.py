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
KINDS = ("value", "policy")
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

    def classified(self) -> pd.DataFrame | None:
        if "policy.hidden" not in self.ticks or np.isfinite(self.value).sum() < spatial.MIN_BINS:
            return None
        activity = np.stack(self.ticks["policy.hidden"])
        units = spatial.classify_units(activity, self.position, self.movement, self.worth)
        width = self.ticks["policy.units"].iloc[0] if "policy.units" in self.ticks else len(units)
        return units.assign(layer=units.unit // width + 1, active=np.ptp(activity, axis=0) > 0)

    def examples(self, units: pd.DataFrame) -> dict[str, list[tuple[str, np.ndarray]]]:
        """The names and maps of the clearest `units` of each class, and of some of neither."""
        activity, found = np.stack(self.ticks["policy.hidden"]), {}
        neither = units[units.active & ~units.value & ~units.policy]
        chosen = {kind: units[units[kind]].nsmallest(_EXAMPLES, f"{kind}_p") for kind in KINDS}
        chosen["other"] = neither[:: max(len(neither) // _EXAMPLES, 1)][:_EXAMPLES]
        for kind, own in ((kind, own) for kind, own in chosen.items() if len(own)):
            maps = spatial.spatial_maps(activity[:, own.unit], self.position)
            names = [f"layer {row.layer}, unit {row.unit}" for row in own.itertuples()]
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


def all_units(run: Run) -> pd.DataFrame:
    """A row for each unit of each sampled mouse, in each arm and stage."""
    found = [
        units.assign(stage=name, group=arm, mouse=trials.mouse.iloc[0])
        for file, arm, trials in each_arm(run, Arms(run))
        for name, stage in stages(run, file, trials).items()
        if (units := stage.classified()) is not None
    ]
    none = pd.DataFrame(columns=["group", "mouse", "stage", "layer", *KINDS])
    return pd.concat(found or [none], ignore_index=True)
