"""Finds and reads ALF sessions, alone or in the folder tree of a ONE cache."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.paradigms.wheel.formats import ibl
from mousesim.paradigms.wheel.formats.standard import THRESHOLD_RADIANS, Source
from mousesim.runs.reading import Columns
from mousesim.support.errors import InputError
from mousesim.support.files import read_parquet

_DATASET = re.compile(r"(?:_[a-z]+_)?(trials|wheel)\.([A-Za-z_]+)(?:\.[\w-]+)*\.(?:npy|pqt)")
_SESSION = re.compile(r"([^/]+)/(\d{4}-\d\d-\d\d)/(\d{1,3})(?:/(.*))?$")
_USED = {*ibl.ALF, "probabilityLeft", "stimOn_times", "response_times", "feedback_times"}

Datasets = dict[tuple[str, str], Path]


def is_dataset(path: Path) -> bool:
    return bool(_DATASET.fullmatch(path.name))


def in_session(path: Path) -> bool:
    return bool(_SESSION.search(path.parent.as_posix()))


def collections(files: Iterable[Path]) -> dict[Path, Datasets]:
    """Each folder with trials, and the latest revision of each of its datasets."""
    found: dict[Path, Datasets] = defaultdict(dict)
    for revision, file in sorted((f.parent.name.startswith("#") * f.parent.name, f) for f in files):
        if named := _DATASET.fullmatch(file.name):
            found[file.parent.parent if revision else file.parent][named[1], named[2]] = file
    return {k: datasets for k, datasets in found.items() if any(o == "trials" for o, _ in datasets)}


def _array(path: Path) -> np.ndarray:
    try:
        values = np.squeeze(np.load(path, allow_pickle=False, mmap_mode="r"))
        if values.ndim > 1:
            raise ValueError(f"its shape is {values.shape}")
        return np.array(values, float, ndmin=1)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read as a list of numbers: {error}") from None


def identify(folder: Path) -> tuple[str, tuple[str, ...]]:
    """The mouse and the session's place in time, from subject/date/number, or else the name."""
    if named := _SESSION.search(folder.as_posix()):
        return named[1], (named[2], named[3].zfill(3), named[4] or "")
    return (folder.parent if folder.name == "alf" else folder).name, ("", "", "")


def read_session(folder: Path, datasets: Datasets) -> Source:
    table = datasets.get(("trials", "table"))
    columns = {name: x.to_numpy() for name, x in read_parquet(table).items()} if table else {}
    for (kind, name), path in datasets.items():
        revised = table and path.parent.name.startswith("#") and path.parent > table.parent
        if kind == "trials" and name in _USED and (name not in columns or revised):
            columns[name] = _array(path)
    if len({len(values) for values in columns.values()}) > 1:
        lengths = ", ".join(f"{name} {len(values)}" for name, values in columns.items())
        raise InputError(f"{folder}: the datasets differ in length ({lengths})")
    cells = Columns.of(folder, pd.DataFrame(columns))
    mouse, when = identify(folder)
    source = ibl.from_alf(cells, mouse)
    source.when = when
    wheel = [("wheel", "timestamps"), ("wheel", "position")]
    if set(wheel) <= datasets.keys() and "stimOn_times" in cells:
        times, turned = (_array(datasets[name]) for name in wheel)
        if len(times) == len(turned) > 1 and (np.diff(times) >= 0).all():
            source.wheel = _traces(source.trials, cells.numbers("stimOn_times"), times, turned)
        else:
            source.notes.append("a wheel whose times and positions do not match was left out")
    return source


def _traces(
    trials: pd.DataFrame, onsets: pd.Series, times: np.ndarray, turned: np.ndarray
) -> pd.DataFrame | None:
    """Each trial's turn, every 10 ms. Anticlockwise, which is positive, is a rightward choice."""
    timed = trials[trials.response_time.between(0, 120, inclusive="right")]
    if timed.empty:
        return None
    steps = np.ceil(timed.response_time.to_numpy() * 100 - 1e-6).astype(int)
    row = np.repeat(np.arange(len(timed)), steps)
    since = (np.arange(len(row)) - np.repeat(np.cumsum(steps) - steps, steps) + 1) / 100
    onset = onsets[timed.index].to_numpy()[row]
    change = np.interp(onset + since, times, turned) - np.interp(onset, times, turned)
    trial, position = timed.trial.to_numpy()[row], change / THRESHOLD_RADIANS
    return pd.DataFrame({"trial": trial, "time": since, "position": position})
