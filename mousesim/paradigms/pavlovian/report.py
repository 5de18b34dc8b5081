"""The report on a Pavlovian task: the prediction error, set against Schultz's three results."""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.pages.display import Display
from mousesim.pages.drawing import GUIDE, labelled, reference, trace
from mousesim.pages.panels import MAX_PANELS, Drawn, Plot, draw, grid
from mousesim.pages.progress import Source
from mousesim.pages.report import Report
from mousesim.pages.tables import MEANS, Table, estimate
from mousesim.paradigms.pavlovian.dopamine import cue_errors
from mousesim.runs.folder import Run
from mousesim.stats.arms import Arms
from mousesim.stats.measures import Findings
from mousesim.stats.trials import across_mice
from mousesim.support import layout
from mousesim.support.files import read_parquet

_FIRST = 5
# Each condition: whether it is from the last phase, and the kind of trial.
CONDITIONS = {
    f"First {_FIRST} pairings": (False, "paired"),
    "Learned: no cue": (True, "uncued"),
    "Learned: cue and reward": (True, "paired"),
    "Learned: reward left out": (True, "omitted"),
}


def _by_arm(errors: pd.DataFrame, arms: Arms) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each of its arms: the mean error by condition and lag, and the error on each pairing."""
    pairing = errors[errors.kind == "paired"].groupby(["session", "trial"]).ngroup() + 1
    errors = errors.assign(pairing=pairing, learned=errors.phase == errors.phase.iloc[-1])
    return [_one_arm(own) for own in arms.split(errors).values()]


def _one_arm(errors: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    paired, last = errors[errors.kind == "paired"], errors[errors.learned]
    parts = []
    for name, (learned, kind) in CONDITIONS.items():
        own = last[last.kind == kind] if learned else paired[paired.pairing <= _FIRST]
        parts.append(own.assign(condition=name))
    keys = ["group", "mouse", "condition", "lag", "reward_lag"]
    means = pd.concat(parts).groupby(keys, as_index=False).error.mean()
    return means, paired[["group", "mouse", "pairing", "lag", "error"]]


def _table(means: pd.DataFrame) -> Table:
    rows = []
    for group, own in means.groupby("group", sort=False):
        for name in (name for name in CONDITIONS if (own.condition == name).any()):
            part = own[own.condition == name]
            moments = part[part.lag == 0], part[part.lag == part.reward_lag]
            rows.append(
                [group, name, *(estimate(across_mice(m, "error").iloc[0]) for m in moments)]
            )
    note = (
        f"{MEANS} Schultz et al. (1997) found a burst at a reward that is not predicted, its move "
        "to the cue, and a dip when the reward is left out."
    )
    return Table("Prediction error", note, ["Group", "Trials", "At the cue", "At the reward"], rows)


def _trace(condition: str, groups: Drawn, ax: Axes) -> None:
    reference(labelled(ax, "Ticks from the cue's time", f"δ: {condition.lower()}"), 0)
    for group, look in groups:
        for lag in (0, group.mice[condition].reward_lag.median()):
            ax.axvline(lag, color=GUIDE, linewidth=0.7, linestyle=":", zorder=0)
        trace(ax, group.tables[condition], "lag", look, marker="")


_PLOTS = [
    Plot(f"dopamine_{name}", condition, condition, functools.partial(_trace, condition))
    for name, condition in zip(["first", "uncued", "paired", "omitted"], CONDITIONS, strict=True)
]


def _errors(run: Run, arms: Arms) -> tuple[int, list[pd.DataFrame]]:
    """The number of mice that were recorded, and what `_one_arm` gives for them all."""
    found = [
        _by_arm(cue_errors(recording, read_parquet(file)), arms)
        for file in run.files()
        if (recording := run.recorded_for(f"{layout.SAMPLE}errors", file)) is not None
    ]
    parts = (arm for mouse in found for arm in mouse)
    return len(found), [pd.concat(tables) for tables in zip(*parts, strict=True)]


def _findings(run: Run, means: pd.DataFrame) -> list[Findings]:
    groups = []
    for arm, own in means.groupby("group", sort=False):
        label = run.label(arm)
        groups.append(found := Findings(label, own.mouse.nunique(), False, arm, label=label))
        for condition, rows in own.groupby("condition"):
            found.mice[condition] = rows
            found.average(condition, condition, "error", ["lag"])
    return groups


class PavlovianDisplay(Display):
    sample = 5

    def measure(self, source: Source, wanted: str = "") -> list[Findings]:
        groups, (count, found) = super().measure(source), _errors(source.run, Arms(source.run))
        controls = {group.group: group for group in reversed(groups)}
        for arm in source.mark(_findings(source.run, found[0]) if count else []):
            if arm.group in controls:
                controls[arm.group].absorb(arm)
            else:
                groups.append(arm)
        return groups

    def plots(self, groups: Sequence[Findings]) -> list[Plot]:
        return _PLOTS + super().plots(groups)

    def main_plots(self, groups: Sequence[Findings]) -> list[Plot]:
        plots = super().main_plots(groups)
        return [plot for plot in plots if plot in _PLOTS] or plots


def _transfer(pairings: pd.DataFrame) -> Figure:
    groups = list(pairings.groupby("group", sort=False))
    figure, axes = grid(len(groups), 3, (3.6, 2.8))
    for ax, (group, own) in zip(axes, groups, strict=True):
        cells = own.pivot_table("error", "pairing", "lag")
        most = np.nanmax(np.abs(cells.to_numpy()))
        mesh = ax.pcolormesh(
            cells.columns, cells.index, cells, cmap="RdBu_r", vmin=-most, vmax=most, rasterized=True
        )
        ax.set(xlabel="Ticks from the cue", ylabel="Pairing", title=group)
        figure.colorbar(mesh, ax=ax, label="δ")
    return figure


def build(report: Report) -> None:
    run, arms = report.run, Arms(report.run)
    count, found = _errors(run, arms)
    if not count:
        return report.add_general()
    means, pairings = found
    shown = means.group.unique()[:MAX_PANELS]
    means, pairings = means[means.group.isin(shown)], pairings[pairings.group.isin(shown)]
    caption = "Dotted lines: the times of cue and reward. “Learned” is the last phase."
    report.add_figure(
        draw(_PLOTS, _findings(run, means), same_scale=True),
        "dopamine",
        "The model's dopamine",
        caption,
    )
    if len(pairings):
        caption = "Trials with cue and reward, averaged across mice."
        report.add_figure(_transfer(pairings), "transfer", "From reward to cue", caption)
    report.lead += [
        f"From {count} of {run.size} simulated mice; the scenario's 'sample' sets how many.",
        *arms.notes(),
    ]
    report.opening.append(_table(means))
    report.add_measures_if_asked()
