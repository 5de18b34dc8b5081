"""Simulated mice as IBL's ALF sessions."""

import datetime
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel.importing import THRESHOLD_RADIANS
from mousesim.paradigms.wheel.movements import MOVED
from mousesim.paradigms.wheel.samples import WHEEL_VARIABLES, wheel_traces
from mousesim.paradigms.wheel.task import WheelTask
from mousesim.runs import claims
from mousesim.runs.folder import Run, require_columns
from mousesim.scenario import Recording, load_scenario
from mousesim.simulation.mouse import Mouse
from mousesim.support.errors import InputError
from mousesim.support.layout import SCENARIO

_FIRST_DAY = datetime.date(2000, 1, 1)
_PAUSE = 2.0  # seconds between one trial's response and the next stimulus
_REWARD = 1.5  # µL, as in IBL's trained mice


def export_alf(run: str | Path, out: str | Path, wheel: bool = True) -> list[Path]:
    """Write each session to `out/mousesim/Subjects/MOUSE/DATE/001/alf`, and return the folders.

    For the `wheel`, the run's scenario is simulated again, plugins included, and must give the
    same trials. No session appears until all are written.
    """
    source, target = Run(run), Path(out)
    require_columns(source, WheelTask.columns, WheelTask.__name__)
    if not claims.is_empty(target):
        raise InputError(f"{out} is not empty; choose a new folder")
    if wheel and source.info["kind"] != "simulated":
        raise InputError(f"{run} holds real mice, whose wheel cannot be simulated; pass --no-wheel")
    with claims.claim(target, []) as draft:
        # No session is named as one until all are written, since ONE searches hidden folders too.
        places = list(_write_sessions(source, draft.inbox, wheel))
        for number, place in enumerate(places):
            (draft.inbox / place).parent.mkdir(parents=True)
            (draft.inbox / str(number)).rename(draft.inbox / place)
    return [target / place for place in places]


def _write_sessions(source: Run, folder: Path, wheel: bool) -> Iterator[Path]:
    """Into `folder/0` and so on. Gives the place that each is meant for."""
    traces = _resimulate(source) if wheel else None
    numbers, taken = itertools.count(), set[str]()
    for trials in source.by_mouse():
        turns = dict(list(next(traces).groupby("session"))) if traces else {}
        subject = re.sub(r"[^A-Za-z0-9_-]", "_", trials.mouse.iloc[0])
        while subject.lower() in taken:
            subject += "_"
        taken.add(subject.lower())
        for day, (number, session) in enumerate(trials.groupby("session")):
            date = (_FIRST_DAY + datetime.timedelta(day)).isoformat()
            _write_session(folder / str(next(numbers)), session, turns.get(number))
            yield Path("mousesim", "Subjects", subject, date, "001", "alf")


def _resimulate(run: Run) -> Iterator[pd.DataFrame]:
    scenario = load_scenario(run.path / SCENARIO)
    for (group, number), trials in zip(scenario.members(), run.by_mouse(), strict=True):
        mouse = Mouse(None, scenario, group=group.name, number=number)
        mouse.recordings = {"wheel": Recording(variables=WHEEL_VARIABLES, every="tick")}
        if not mouse.run().trials[["choice", "n_ticks"]].equals(trials[["choice", "n_ticks"]]):
            raise InputError(f"{mouse.name} no longer gives the same trials; pass --no-wheel")
        yield wheel_traces(mouse.recording("wheel")).assign(tick=mouse.task.tick)


def _write_session(folder: Path, trials: pd.DataFrame, traces: pd.DataFrame | None) -> None:
    times = trials.response_time.to_numpy()
    lengths = np.nan_to_num(times).clip(0) + _PAUSE
    onsets = np.cumsum(lengths) - lengths + _PAUSE / 2
    moved = trials.get("firstMovement_times", np.nan) - trials.get("stimOn_times", np.nan)
    if traces is not None:
        far = traces[traces.position.abs() >= MOVED]
        moved = trials.trial.map(far.groupby("trial").time.min())
    table = {
        "intervals_0": onsets - _PAUSE / 2,
        "intervals_1": onsets + lengths - _PAUSE / 2,
        "goCue_times": onsets,
        "stimOn_times": onsets,
        "response_times": onsets + times,
        "feedback_times": onsets + times,
        "firstMovement_times": onsets + np.asarray(moved),
        "rewardVolume": np.asarray(trials.get("rewardVolume", trials.correct * _REWARD)),
        "choice": -trials.choice.to_numpy(),  # in ALF, -1 is a rightward choice
        "contrastLeft": np.where(trials.side < 0, trials.contrast.abs(), np.nan),
        "contrastRight": np.where(trials.side > 0, trials.contrast.abs(), np.nan),
        "feedbackType": np.where(trials.correct, 1, -1),
        "probabilityLeft": (1 - trials.p_right).round(12).to_numpy(),
    }
    folder.mkdir(parents=True)
    pd.DataFrame(table).to_parquet(folder / "_ibl_trials.table.pqt", index=False)
    if traces is None:
        return
    # The wheel is still until each trial's first tick, and stays where the last trial left it.
    first = traces.groupby("trial").head(1)
    still = first.assign(time=first.time - first.tick, position=0.0)
    samples = pd.concat([still, traces]).sort_values(["trial", "time"])
    ends = traces.groupby("trial").position.last()
    turned = samples.position + samples.trial.map(ends.cumsum() - ends)
    stamps = samples.time + samples.trial.map(pd.Series(onsets, trials.trial))
    np.save(folder / "_ibl_wheel.timestamps.npy", stamps.to_numpy())
    np.save(folder / "_ibl_wheel.position.npy", turned.to_numpy() * THRESHOLD_RADIANS)
