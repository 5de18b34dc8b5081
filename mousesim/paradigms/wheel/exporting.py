"""Simulated mice as IBL's ALF sessions."""

import datetime
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from mousesim.paradigms.wheel.importing import AZIMUTH, RADIUS, USUAL_GAIN
from mousesim.paradigms.wheel.movements import MOVED
from mousesim.paradigms.wheel.samples import WHEEL_VARIABLES, wheel_traces
from mousesim.paradigms.wheel.task import WheelTask
from mousesim.runs import claims
from mousesim.runs.folder import Run, require_columns
from mousesim.scenario import Recording, load_scenario
from mousesim.simulation.log import TRIALS, Log
from mousesim.simulation.lone import LoneMouse
from mousesim.stats.trials import MOUSE
from mousesim.support.errors import InputError
from mousesim.support.files import reading
from mousesim.support.layout import SCENARIO

_FIRST_DAY = datetime.date(2000, 1, 1)
_PAUSE = 2.0  # seconds between one trial's response and the next stimulus
_REWARD = 1.5  # µL, as in IBL's trained mice
_READ, _SIMULATED = 10_000, 1000  # trials at a time


class _Traces(NamedTuple):
    """The wheel on each tick of a session, as `wheel_traces` gives it, and a tick's length."""

    time: np.ndarray
    position: np.ndarray
    tick: float


def export_alf(run: Run | str | Path, out: str | Path, wheel: bool = True) -> list[Path]:
    """Write each session to `out/mousesim/Subjects/MOUSE/DATE/001/alf`, and return the folders.

    For the `wheel`, the run's scenario is simulated again, plugins included, and must give the
    same trials. No session appears until all are written.
    """
    source, target = run if isinstance(run, Run) else Run(run), Path(out)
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
    mice = _newborn(source) if wheel else [None] * source.size
    numbers, taken = itertools.count(), set[str]()
    for file, mouse in zip(source.files(), mice, strict=True):
        for day, trials in enumerate(_sessions(file)):
            if not day:
                subject = re.sub(r"[^A-Za-z0-9_-]", "_", trials.mouse.iloc[0])
                while subject.lower() in taken:
                    subject += "_"
                taken.add(subject.lower())
            traces = _resimulate(mouse, trials) if mouse else None
            _write_session(folder / str(next(numbers)), trials, traces)
            date = (_FIRST_DAY + datetime.timedelta(day)).isoformat()
            yield Path("mousesim", "Subjects", subject, date, "001", "alf")
        if mouse and not mouse.finished:
            raise _changed(mouse)


def _sessions(file: Path) -> Iterator[pd.DataFrame]:
    """One mouse's, with no more of its file in memory than it takes."""
    with reading(file), pq.ParquetFile(file, buffer_size=2**16, pre_buffer=False) as source:
        batches = source.iter_batches(_READ, use_threads=False)
        pieces = (piece for batch in batches for piece in batch.to_pandas().groupby("session"))
        for _, own in itertools.groupby(pieces, key=lambda piece: piece[0]):
            yield pd.concat([trials for _, trials in own], ignore_index=True)


def _newborn(run: Run) -> Iterator[LoneMouse]:
    scenario = load_scenario(run.path / SCENARIO)
    for group, number in scenario.members():
        mouse = LoneMouse(scenario, group.name, number)
        mouse.recordings = {"wheel": Recording(variables=WHEEL_VARIABLES, every="tick")}
        yield mouse


def _changed(mouse: LoneMouse) -> InputError:
    return InputError(f"{mouse.name} no longer gives the same trials; pass --no-wheel")


def _resimulate(mouse: LoneMouse, trials: pd.DataFrame) -> _Traces:
    """The mouse's next session, which must have these trials."""
    if mouse.finished or mouse.plan[mouse.sessions_done].trials != len(trials):
        raise _changed(mouse)
    parts = []
    for start in range(0, len(trials), _SIMULATED):
        wanted = trials[start : start + _SIMULATED]
        mouse.run_trials(len(wanted))
        rows, mouse.log = mouse.log.rows, Log()
        for name in ("choice", "n_ticks"):
            found = np.concatenate([part.columns[name] for part in rows[TRIALS]])
            if not np.array_equal(found, wanted[name]):
                raise _changed(mouse)
        for part in rows["wheel"]:  # the mouse's names would take longer to repeat than all else
            traces = wheel_traces(pd.DataFrame(dict.fromkeys(MOUSE, 0) | part.columns, copy=False))
            parts.append((traces["time"].to_numpy(), traces["position"].to_numpy()))
    time, position = map(np.concatenate, zip(*parts, strict=True))
    return _Traces(time, position, mouse.task.tick)


def _write_session(folder: Path, trials: pd.DataFrame, traces: _Traces | None) -> None:
    times = trials.response_time.to_numpy()
    lengths = np.nan_to_num(times).clip(0) + _PAUSE
    onsets = np.cumsum(lengths) - lengths + _PAUSE / 2
    moved = trials.get("firstMovement_times", np.nan) - trials.get("stimOn_times", np.nan)
    if traces is not None:
        ticks = trials.n_ticks.to_numpy()
        firsts, far = np.cumsum(ticks) - ticks, np.abs(traces.position) >= MOVED
        moved = np.fmin.reduceat(np.where(far, traces.time, np.nan), firsts)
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
    stamps = np.insert(traces.time, firsts, traces.time[firsts] - traces.tick)
    stamps += onsets.repeat(ticks + 1)
    np.save(folder / "_ibl_wheel.timestamps.npy", stamps)
    turned, ends = np.insert(traces.position, firsts, 0), traces.position[firsts + ticks - 1]
    turned += (ends.cumsum() - ends).repeat(ticks + 1)
    np.save(folder / "_ibl_wheel.position.npy", turned * (AZIMUTH / USUAL_GAIN / RADIUS))
