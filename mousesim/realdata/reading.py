"""One mouse's trials from a CSV export of IBL's database."""

from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.realdata.delimited import normal, read_table

_COLUMNS = ("session_num", "trial_num", "stim_probability_left", "contrast", "position")


def read_stimuli(path: Path) -> pd.DataFrame:
    """`session`, `trial`, `p_right`, `side` and signed `contrast`, in order."""
    needed = {normal(name) for name in _COLUMNS}
    table = read_table(path, lambda names: needed <= set(names), ", ".join(_COLUMNS))
    session, trial, p_left, contrast, position = (table.numbers(name) for name in _COLUMNS)
    table.require("session_num", session % 1 == 0, "is not a whole number")
    table.require("trial_num", trial % 1 == 0, "is not a whole number")
    table.require("stim_probability_left", p_left.between(0, 1), "is not from 0 to 1")
    table.require("contrast", contrast.between(0, 1), "is not a fraction from 0 to 1")
    table.require("position", (position.abs() > 0) | (contrast == 0), "names no side")
    side = np.sign(position).where(position.abs() > 0, np.where(p_left < 0.5, 1, -1))
    trials = pd.DataFrame(
        {
            "session": session.astype(int),
            "trial": trial.astype(int),
            "p_right": (1 - p_left).round(12),
            "side": side.astype(int),
            "contrast": side * contrast + 0.0,
        }
    )
    table.require("trial_num", ~trials.duplicated(["session", "trial"]), "is in its session twice")
    return trials.sort_values(["session", "trial"], ignore_index=True)
