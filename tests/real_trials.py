"""Small tables as labs have them, and what they mean."""

from pathlib import Path

import numpy as np
import pandas as pd

import mousesim as ms

NAN = np.nan
ALF = {
    "contrastLeft": [1.0, NAN, 0.0, NAN],
    "contrastRight": [NAN, 0.25, NAN, 0.0],
    "choice": [1, -1, -1, 0],
    "feedbackType": [1, 1, -1, -1],
    "probabilityLeft": [0.5, 0.8, 0.8, 0.2],
    "stimOn_times": [1.0, 5.0, 9.0, NAN],
    "response_times": [1.5, 5.25, 10.0, 73.0],
}
EXPECTED = pd.DataFrame(
    {
        "p_right": [0.5, 0.2, 0.2, 0.8],
        "side": [-1, 1, -1, 1],
        "contrast": [-1, 0.25, 0, 0],
        "choice": [-1, 1, 1, 0],
        "correct": [True, True, False, False],
        "response_time": [0.5, 0.25, 1, NAN],
    }
)


def save_alf(folder, **changes):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, values in (ALF | changes).items():
        np.save(f"{folder}/_ibl_trials.{name}.npy", values)
    return folder


def imported(path, **options):
    return ms.import_mice(path, "out", overwrite=True, **options).trials


def assert_expected(trials):
    pd.testing.assert_frame_equal(trials[EXPECTED.columns].reset_index(drop=True), EXPECTED)


LAB = """\
Animal,Date,Stim,Contrast,Resp,Rewarded,RT,Prior
m1,2024-03-13,L,100,ccw,1,500,0.5
m1,2024-03-13,R,25,cw,1,250,0.2
m1,2024-03-13,L,0,cw,0,1000,0.2
m1,2024-03-13,R,0,,0,,0.8
m1,2024-03-02,R,6.25,cw,1,1234.5,0.5
"""
MAPPING = {
    "columns": {
        "mouse": "Animal",
        "session": "Date",
        "side": "Stim",
        "choice": "Resp",
        "correct": "Rewarded",
        "response_time": "RT",
        "p_right": "Prior",
    },
    "choices": {"left": "ccw", "right": "cw"},
    "contrast_unit": "percent",
    "time_unit": "ms",
}


def made_up(trials=40, seed=0, **columns):
    """One session under our own names, with sensible choices."""
    rng = np.random.default_rng(seed)
    contrast = rng.choice([-1, -0.25, -0.0625, 0.0625, 0.25, 1], trials)
    contrast[:2] = -1, 1
    choice = np.where(rng.random(trials) < 1 / (1 + np.exp(-8 * contrast)), 1, -1)
    own = {"contrast": contrast, "choice": choice, "correct": (choice * contrast > 0).astype(int)}
    own["response_time"] = rng.lognormal(-0.7, 0.5, trials).round(3)
    return pd.DataFrame(columns | own)


def in_sessions(labels, column="session", **columns):
    """The session that is listed first has 4 trials, the next 5, and so on."""
    tables = [made_up(4 + i, i, **{column: label}, **columns) for i, label in enumerate(labels)]
    return pd.concat(tables, ignore_index=True)


def places(trials):
    """For each session of such a table, in order, the place at which it was listed."""
    return (trials.groupby("session").size() - 4).to_list()


def saved(table, path="lab.csv", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, **{"index": False} | options)
    return path
