"""The report on a Pavlovian task: the prediction error, set against Schultz's three results."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mousesim.pages.drawing import INK, band, labelled, reference
from mousesim.pages.panels import MAX_PANELS, grid
from mousesim.pages.report import Report
from mousesim.pages.tables import MEANS, Table, estimate
from mousesim.paradigms.pavlovian.dopamine import cue_errors
from mousesim.stats.arms import Arms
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


def _traces(means: pd.DataFrame) -> Figure:
    groups = list(means.groupby("group", sort=False))
    figure, axes = grid(len(groups) * len(CONDITIONS), len(CONDITIONS), (2.1, 2.1))
    panels = ((group, own, name) for group, own in groups for name in CONDITIONS)
    for ax, (group, own, name) in zip(axes, panels, strict=True):
        trace = across_mice(own[own.condition == name], "error", ["lag"])
        reference(labelled(ax, "Ticks from the cue's time", "δ"), 0)
        for lag in (0, own.reward_lag.median()):
            ax.axvline(lag, color="#BBBBBB", linewidth=0.7, linestyle=":", zorder=0)
        band(ax, trace.lag, trace, INK, marker="")
        ax.set_title(f"{group}\n{name}")
        ax.sharey(axes[0])
        ax.set_visible(bool(len(trace)))
    axes[0].autoscale()
    return figure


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
    found = [
        _by_arm(cue_errors(recording, read_parquet(file)), arms)
        for file in run.files()
        if (recording := run.recorded_for(f"{layout.SAMPLE}errors", file)) is not None
    ]
    if not found:
        return report.add_general()
    parts = (arm for mouse in found for arm in mouse)
    means, pairings = (pd.concat(tables) for tables in zip(*parts, strict=True))
    shown = means.group.unique()[:MAX_PANELS]
    means, pairings = means[means.group.isin(shown)], pairings[pairings.group.isin(shown)]
    caption = "Dotted lines: the times of cue and reward. “Learned” is the last phase."
    report.add_figure(_traces(means), "dopamine", "The model's dopamine", caption)
    if len(pairings):
        caption = "Trials with cue and reward, averaged across mice."
        report.add_figure(_transfer(pairings), "transfer", "From reward to cue", caption)
    report.lead += [
        f"From {len(found)} of {run.size} simulated mice; the scenario's 'sample' sets how many.",
        *arms.notes(),
    ]
    report.opening.append(_table(means))
    report.add_measures_if_asked()
