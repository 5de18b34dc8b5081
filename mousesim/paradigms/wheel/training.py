"""Learning by the day under IBL's curriculum, as IBL measures it, and beside IBL's mice."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mousesim.pages.drawing import INK, SERIES, labelled, reference
from mousesim.pages.panels import grid, with_legend
from mousesim.pages.plotted import note
from mousesim.pages.tables import Table
from mousesim.paradigms.wheel.psychometric_fit import fit_curves
from mousesim.stats.trials import MOUSE, in_window

CAPTION = (
    "Medians and quartiles across mice. The real ones are 140 mice of The International Brain "
    "Laboratory et al. (2021), all of which learned in the end."
)
REAL, DAYS = "IBL mice", 41
_SHOWN = 0, 5, 10, 15, 20
_QUARTILES = {"low": 0.25, "median": 0.5, "high": 0.75}
_BUNDLED = Path(__file__).with_name("real_training.json")


def _trained(trials: pd.DataFrame, day: np.ndarray, days: np.ndarray) -> np.ndarray:
    """For each of these `days`, whether a fit to it and the two before meets the criterion."""
    contrast, right = trials.contrast.to_numpy(float).round(6), trials.choice.to_numpy() == 1
    curves = []
    for last in days:
        among = (last - 3 < day) & (day <= last) & ~np.isnan(contrast)
        levels, places, n = np.unique(contrast[among], return_inverse=True, return_counts=True)
        curves.append(np.column_stack([levels, np.bincount(places, right[among]) / n, n]))
    return np.asarray((np.abs(fit_curves(curves)) < [0.16, 0.19, 0.2, 0.2]).all(axis=1))


def training_days(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each mouse and `day` from 0: its `trials`, `easy_accuracy` and `trained`.

    Easy trials have 50% contrast or more. A mouse is trained from the day that it meets IBL's
    criterion: three sessions in a row of over 200 trials and over 80% correct on easy ones, with
    zero contrast among them; and, fitted to those three, a bias under 16%, a threshold under 19%
    and both lapse rates under 20%.
    """
    found = []
    for (group, mouse), own in trials.groupby(MOUSE):
        day = np.unique(own.session, return_inverse=True)[1]
        strength, correct = own.contrast.abs().to_numpy(), own.correct.to_numpy(bool)
        counts, easy = np.bincount(day), strength >= 0.5
        with np.errstate(invalid="ignore"):
            accuracy = np.bincount(day, easy & correct) / np.bincount(day, easy)
        good = in_window((counts > 200) & (accuracy > 0.8), 3) == 3
        good &= in_window(np.bincount(day, strength == 0), 3) > 0
        good[good] = _trained(own, day, np.flatnonzero(good))
        table = {"day": np.arange(len(good)), "trials": counts, "easy_accuracy": accuracy}
        table["trained"] = np.logical_or.accumulate(good)
        found.append(pd.DataFrame({"group": group, "mouse": mouse, **table}))
    return pd.concat(found, ignore_index=True)


def across_days(days: pd.DataFrame) -> pd.DataFrame:
    """By `day`: the quartiles of accuracy across mice, and the share `trained` by then."""
    accuracy = days.groupby("day").easy_accuracy
    table = pd.DataFrame({name: accuracy.quantile(share) for name, share in _QUARTILES.items()})
    firsts = days.day.where(days.trained.astype(bool)).groupby(days.mouse).min()
    return table.assign(trained=[(firsts <= day).mean() for day in table.index]).reset_index()


def ibl_days() -> pd.DataFrame:
    """`across_days` of IBL's mice."""
    return pd.DataFrame(json.loads(_BUNDLED.read_text(encoding="utf-8"))["days"])


def table(groups: dict[str, pd.DataFrame]) -> Table:
    rows = []
    for name, own in [*groups.items(), (REAL, ibl_days())]:
        medians = own.set_index("day")["median"].reindex(_SHOWN)
        days = (own.day[own.trained >= share].min() for share in _QUARTILES.values())
        rows.append(
            [
                name,
                *("–" if np.isnan(x) else f"{100 * x:.0f}" for x in medians),
                ", ".join(f"after {own.day.max()}" if np.isnan(x) else f"{x:g}" for x in days),
            ]
        )
    header = ["", *(f"Day {day}" for day in _SHOWN), "Day trained: quartiles"]
    remark = "The median mouse's accuracy on easy trials (%), and the days to IBL's criterion."
    return Table("Training", remark, header, rows)


def figure(groups: dict[str, pd.DataFrame]) -> Figure:
    made, (left, right) = grid(2, 2, (3.6, 2.7))
    labelled(left, "Day of training", "Correct at contrasts ≥ 50% (%)").set_ylim(20, 102)
    labelled(right, "Day of training", "Mice that are trained (%)").set_ylim(-2, 102)
    reference(left, 50)
    lines = [(REAL, ibl_days(), INK), *zip(groups, groups.values(), SERIES, strict=False)]
    for name, own, colour in lines:
        own = own[own.day < DAYS]
        low, median, high = (100 * own[key].to_numpy() for key in _QUARTILES)
        style: Any = {
            "color": colour,
            "label": f" {name}",
            "linestyle": "--" if colour == INK else "-",
        }
        note(left.fill_between(own.day, low, high, color=colour, alpha=0.15, lw=0))
        note(*left.plot(own.day, median, **style), x=own.day.array, y=median, low=low, high=high)
        right.step(own.day, 100 * own.trained, where="post", **style)
    return with_legend(made, 3)
