"""Reads the trials table of an NWB file."""

import datetime
from pathlib import Path

import pandas as pd

from mousesim.runs.reading.columns import Columns
from mousesim.support.errors import InputError, require_extra


def read_nwb(path: Path) -> tuple[Columns, str, tuple[str, ...]]:
    """The trials' columns, the subject, and the session's start."""
    pynwb = require_extra("pynwb", "nwb")
    try:
        with pynwb.NWBHDF5IO(path, "r") as reader:
            file = reader.read()
            if file.trials is None:
                raise ValueError("it has no trials table")
            columns = {name: file.trials[name] for name in file.trials.colnames}
            flat = {
                name: column.data[:]
                for name, column in columns.items()
                if not hasattr(column, "target") and len(column.data.shape) == 1
            }
            subject = getattr(file.subject, "subject_id", None) or path.stem
            start = file.session_start_time.astimezone(datetime.UTC).isoformat()
    except Exception as error:  # h5py and hdmf raise many kinds for a damaged file
        raise InputError(f"{path} cannot be read as NWB trials: {error}") from None
    table = pd.DataFrame(flat).map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell)
    return Columns.of(path, table), str(subject), (start,)
