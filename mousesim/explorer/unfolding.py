"""The figures of one session and of one trial."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.explorer.watching import LEAN, PROBABILITIES, Session, Trial, blocks
from mousesim.pages.drawing import DARKS, GUIDE, INK, MODEL, SERIES, SIDES, labelled
from mousesim.pages.plotted import note
from mousesim.pages.saving import Sheet

_MOST = 6  # lines in a panel
_SMOOTH = 9  # trials


def _rows(count: int, height: float) -> tuple[Figure, list[Axes]]:
    """Their margins are fixed, which is quicker than finding them and keeps the figures in line."""
    figure = Sheet(figsize=(9.4, total := height * count + 0.5))
    axes = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
    figure.subplots_adjust(0.075, 0.42 / total, 0.79, 1 - 0.08 / total, hspace=0.16)
    return figure, list(axes)


def _keyed(ax: Axes, y: str) -> None:
    labelled(ax, "", y).legend(loc="center left", bbox_to_anchor=(1.005, 0.5))
    ax.yaxis.set_label_coords(-0.062, 0.5)


def session(own: Session, variable: str | None, at: int) -> Figure:
    figure, (top, bottom) = _rows(2, 1.0)
    trials = own.trials
    if (odds := blocks(trials)) is not None:
        shade = top.fill_between(
            trials.trial, odds, step="mid", color="#E4E4E4", lw=0, label="Block"
        )
        note(shade, x=trials.trial.array, y=odds.array)
    roles = {role: name for name, role in own.roles.items()}
    sided = "choice" in roles and trials[roles["choice"]].isin([-1, 0, 1]).all()
    if sided:
        choice = trials[roles["choice"]]
        for side, name in [(1, "Chose right"), (-1, "Chose left")]:
            x = trials.trial[choice == side]
            top.plot(
                x,
                np.full(len(x), 0.5 + 0.6 * side),
                "|",
                color=SIDES[side],
                ms=4,
                mew=0.6,
                label=name,
            )
        values = (choice == 1).where(choice != 0).astype(float)
    else:
        values = trials[roles.get("outcome", "reward")].astype(float)
    smooth = values.rolling(_SMOOTH, center=True, min_periods=1).mean()
    top.plot(trials.trial, smooth, color=INK, linewidth=0.8, label=f"Mean of {_SMOOTH} trials")
    _keyed(top, "Rightward" if sided else roles.get("outcome", "reward"))
    if odds is not None:
        across = bottom.get_xaxis_transform()
        note(
            bottom.fill_between(
                trials.trial, odds, step="mid", color="#E4E4E4", lw=0, transform=across
            )
        )
    name = variable or "n_ticks"
    if name == LEAN and trials.n_ticks.max() > 1:  # that tick's evidence makes it noisy
        bottom.plot(trials.trial, trials[name], ".", color=MODEL, ms=1.5, label="Each trial")
        mean = trials[name].rolling(_SMOOTH, center=True, min_periods=1).mean()
        bottom.plot(trials.trial, mean, color=MODEL, lw=0.9, label=f"Mean of {_SMOOTH} trials")
    else:
        label = "Its chance of going right" if name == LEAN else f" {name}"
        bottom.plot(trials.trial, trials[name], color=MODEL, linewidth=0.9, label=label)
    _keyed(bottom, "Rightward" if name == LEAN else "")
    for ax in (top, bottom):
        ax.axvline(at, color=SERIES[1], linewidth=1.2)
    bottom.set(xlabel=f"Trial of session {own.number}", xlim=(0, len(trials) + 1))
    return figure


def _changing(ticks: pd.DataFrame, slot: str) -> list[str]:
    own = [name for name in ticks if name.startswith(f"{slot}.") and ticks[name].dtype == float]
    return [name for name in own if ticks[name].nunique() > 1 or len(ticks) == 1][:_MOST]


def _lines(own: Trial) -> dict[str, list[tuple[str, Any, str]]]:
    """For each panel: each line's label, values and colour."""
    ticks, found = own.ticks, {}

    def several(name: str, colours: Any) -> list[tuple[str, Any, str]]:
        columns: Any = np.stack(ticks[name]).T[: len(colours)] if name in ticks else []
        names = [name.capitalize() + f" {i + 1}" * (len(columns) > 1) for i in range(len(columns))]
        return list(zip(names, columns, colours, strict=False))

    def state(slot: str, *usual: str) -> list[tuple[str, Any, str]]:
        names = [name for name in usual if name in ticks] or _changing(ticks, slot)
        return [(name, ticks[name], colour) for name, colour in zip(names, SERIES, strict=False)]

    found["Senses"] = several("evidence", SERIES[:3]) + several("stimulus", DARKS)
    found["Belief"] = state("belief", "belief.mean")
    found["Attention"] = [("Engaged", ticks.engaged.astype(float), MODEL)]
    if PROBABILITIES in ticks and len(chances := np.stack(ticks[PROBABILITIES]).T) in (2, 3):
        sides = [-1, 0, 1] if len(chances) == 3 else [-1, 1]
        names = {-1: "Left (first action)", 0: "Still", 1: "Right (last action)"}
        found["Probability"] = [
            (names[k], p, SIDES[k]) for k, p in zip(sides, chances, strict=False)
        ]
    elif PROBABILITIES not in ticks or len(chances) > 1:
        found["Action"] = [("Action taken", ticks.action, MODEL)]
    found["Movement"] = state("plant", "plant.position", "plant.x", "plant.y")
    found["Learning"] = [line for line in state("learning_rule") if line[0].endswith("_error")]
    return {name: lines for name, lines in found.items() if lines}


def trial(own: Trial) -> Figure:
    panels, ticks = _lines(own), own.ticks
    figure, axes = _rows(len(panels), 0.72)
    time, marks = ticks.tick * own.tick, "o" * (len(ticks) < 20)
    for ax, (name, lines) in zip(axes, panels.items(), strict=True):
        for label, values, colour in lines:
            ax.plot(time, values, color=colour, marker=marks, ms=3, lw=1, label=label)
        if name == "Belief" and {"belief.mean", "belief.variance"} <= set(ticks):
            mean, sd = ticks["belief.mean"].array, np.sqrt(ticks["belief.variance"].array)
            shade = ax.fill_between(
                time, mean - sd, mean + sd, color=MODEL, alpha=0.2, lw=0, label="± its SD"
            )
            note(shade, x=time.array, low=mean - sd, high=mean + sd)
        if name in ("Attention", "Probability"):
            ax.set(ylim=(-0.08, 1.08), yticks=[0, 1])
        elif name != "Action":
            ax.axhline(0, color=GUIDE, linewidth=0.7, zorder=0)
        for side in (1, -1) if name == "Movement" and own.bound else ():
            label = f"Bound, {'right' if side == 1 else 'left'}"
            ax.axhline(side * (own.bound or 0), color=SIDES[side], ls="--", lw=0.8, label=label)
        _keyed(ax, name)
    axes[-1].set(xlabel="Time from the trial's start (s)", xlim=(0, time.iloc[-1] + own.tick))
    return figure
